package vfs_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

// bucketWithHistory holds t/k: [v2, v1] and t/gone: [marker, v1]. open opens t with some options.
func bucketWithHistory(t *testing.T) (root *memfs.Path, open func(options string) vfs.Path) {
	root = memfs.New("b", memfs.WithVersions())
	for _, key := range []string{"t/k", "t/k", "t/gone"} {
		require.NoError(t, root.Join(key).WriteFile(t.Context(), strings.NewReader("vv")))
	}
	require.NoError(t, root.Join("t/gone").Remove(t.Context()))
	var mux vfs.Mux
	memfs.Register(&mux, memfs.WithStore(root))
	return root, func(options string) vfs.Path {
		p, err := mux.Open(t.Context(), "memfs://b/t"+options)
		require.NoError(t, err)
		return p
	}
}

func TestWhatDeletesOnlyHistoryFailsOnAPathThatHidesIt(t *testing.T) {
	root, open := bucketWithHistory(t)
	before := root.Dump()
	for options, want := range map[string]error{"": errors.ErrUnsupported, "?versions=false": nil} {
		p := open(options)
		_, err := vfs.PruneTree(t.Context(), p, vfs.PrunePolicy{KeepNone: true})
		assert.ErrorIs(t, err, want)
		_, err = vfs.Prune(t.Context(), p.Join("k"), vfs.PrunePolicy{KeepNone: true})
		assert.ErrorIs(t, err, want)
		_, err = vfs.PurgeTree(t.Context(), p, vfs.WithOnlyDeleted(0))
		assert.ErrorIs(t, err, want)
		assert.ErrorIs(t, vfs.CheckHistory(t.Context(), p), want)
	}
	assert.Equal(t, before, root.Dump())
}

func TestWhatReadsOnlyHistoryReachesIt(t *testing.T) {
	_, open := bucketWithHistory(t)
	for options, hidden := range map[string]int{"": 4, "?versions=false": 0} {
		u, err := vfs.MeasureUsage(t.Context(), open(options))
		require.NoError(t, err)
		assert.EqualValues(t, hidden, u.Total.HiddenBytes())
		deleted := 0
		for _, err := range vfs.DeletedFiles(t.Context(), open(options)) {
			require.NoError(t, err)
			deleted++
		}
		assert.Equal(t, hidden > 0, deleted == 1)
	}
}

func TestAPathThatBorrowsTheHistoryCannotDestroyIt(t *testing.T) {
	root, open := bucketWithHistory(t)
	before := root.Dump()
	p := vfs.HistoryOf(open(""))
	assert.True(t, vfs.IsVersioned(p))
	assert.Equal(t, "memfs://b/t", p.String())
	assert.ErrorIs(t, p.Join("k").RemoveAllVersions(t.Context()), errors.ErrUnsupported)
	_, err := vfs.PurgeTree(t.Context(), p)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.Equal(t, before, root.Dump())
}
