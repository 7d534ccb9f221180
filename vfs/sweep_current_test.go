package vfs_test

import (
	"context"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestAFileWhoseCurrentVersionIsNotShownFailsAlone(t *testing.T) {
	for name, run := range selectiveSweeps {
		f := newFake(t, tree{"t/a": {"m", "v1"}, "t/k": {"m", "v2", "v1"}, "t/z": {"m", "v1"}})
		f.afterList = func(_ driver.ListRequest, page *driver.Page) {
			for i, e := range page.Entries {
				page.Entries[i].Current = e.Current && e.Key != "t/k"
			}
		}
		report, err := run(t.Context(), f.path("t"))
		assert.ErrorIs(t, err, vfs.ErrConflict, name)
		assert.ErrorContains(t, err, "t/k: the store's listing does not show which version is current", name)
		assert.EqualValues(t, 1, report.Failed.Files, name)
		assert.Zero(t, report.Kept.Files, name)
		assert.Equal(t, tree{"t/k": {"m", "v2", "v1"}}, f.content(), name)
	}
}

// selectiveSweeps are the operations that must know whether a file is live.
var selectiveSweeps = map[string]func(context.Context, vfs.Path) (vfs.Report, error){
	"prune": func(ctx context.Context, p vfs.Path) (vfs.Report, error) {
		return vfs.PruneTree(ctx, p, vfs.PrunePolicy{KeepNone: true})
	},
	"purge of deleted files": func(ctx context.Context, p vfs.Path) (vfs.Report, error) {
		return vfs.PurgeTree(ctx, p, vfs.WithOnlyDeleted(0))
	},
}

// unreadable is a store as a role that may only list and delete sees it.
type unreadable struct{ *fake }

func (unreadable) Stat(context.Context, driver.StatRequest) (vfs.Info, error) {
	return vfs.Info{}, errDenied
}

func TestADenialThatLeavesTheCurrentVersionUnknownIsTheCause(t *testing.T) {
	for name, run := range selectiveSweeps {
		f := newFake(t, tree{"t/k": {"v2", "v1"}, "t/z": {"m", "v1"}})
		f.afterList = func(_ driver.ListRequest, page *driver.Page) {
			for i, e := range page.Entries {
				page.Entries[i].Current = e.Current || e.Key == "t/k"
			}
		}
		_, err := run(t.Context(), vfs.NewPath(unreadable{f}, "t", func(c vfs.Core) *fakePath { return &fakePath{c} }))
		assert.ErrorIs(t, err, fs.ErrPermission, name)
		assert.ErrorContains(t, err, "which version is current", name)
		assert.Equal(t, tree{"t/k": {"v2", "v1"}}, f.content(), name)
	}
}
