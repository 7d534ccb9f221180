package vfs_test

import (
	"context"
	"io/fs"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
)

func TestAPageThatIsRepeatedOftenDoesNotCutAHistoryInTwo(t *testing.T) {
	for _, size := range []int{2, 1000} {
		content := tree{"t/a": {"v1"}, "t/k": history("v", 2*size)}
		f := newFake(t, content)
		var first vfs.Page
		f.pageSize, f.afterList = size, func(_ vfs.ListRequest, page *vfs.Page) {
			if n := len(f.lists); n == 1 {
				first = *page
				first.Entries = slices.Clone(page.Entries)
			} else if n%2 == 1 && n < 12 {
				*page = first
				page.Entries = slices.Clone(first.Entries)
			}
		}
		got, err := listed(t, f.path("t"))
		require.NoError(t, err)
		assert.True(t, assert.ObjectsAreEqual(content, got), "in pages of %d, t/a is %v", size, got["t/a"])
	}
}

func TestEveryMarkerStaysIfAVersionDoesAndTheOrderIsInDoubt(t *testing.T) {
	f := newFake(t, tree{"k": {"m2", "v2", "m1", "v1"}})
	f.afterList = tied(markersLast)
	f.refuse(fs.ErrPermission, "k v1")
	assert.ErrorIs(t, f.path("k").RemoveAllVersions(t.Context()), fs.ErrPermission)
	assert.Equal(t, tree{"k": {"m2", "m1", "v1"}}, f.content())
}

func TestAPurgeDeletesItsMarkersAlthoughAWriteTookOverTheHead(t *testing.T) {
	f := newFake(t, tree{"k": {"null", "m", "v1"}})
	f.pageSize = 2
	f.beforeDelete = func(context.Context, vfs.DeleteRequest) error {
		f.put("k", "null")
		f.beforeDelete = nil
		return nil
	}
	require.NoError(t, f.path("k").RemoveAllVersions(t.Context()))
	assert.Equal(t, tree{"k": {"null"}}, f.content())
}
