package vfs_test

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestAPageThatIsRepeatedOftenDoesNotCutAHistoryInTwo(t *testing.T) {
	for _, size := range []int{2, 1000} {
		content := tree{"t/a": {"v1"}, "t/k": history("v", 2*size)}
		f := newFake(t, content)
		var first driver.Page
		f.pageSize, f.afterList = size, func(_ driver.ListRequest, page *driver.Page) {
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
	f.beforeDelete = func(context.Context, driver.DeleteRequest) error {
		f.put("k", "null")
		f.beforeDelete = nil
		return nil
	}
	require.NoError(t, f.path("k").RemoveAllVersions(t.Context()))
	assert.Equal(t, tree{"k": {"null"}}, f.content())
}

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

func TestAnAgeThatCanNeverBeMetFailsItsFile(t *testing.T) {
	content := tree{"t/deleted": {"m", "v2", "v1"}, "t/live": {"v2", "v1"}}
	late := vfs.WithNow(epoch.Add(9 * day))
	for _, dryRun := range []vfs.SweepOption{vfs.WithDryRun(), nil} {
		f := newFake(t, content).likeGCS()
		report, err := vfs.PurgeTree(t.Context(), f.path("t"), vfs.WithOnlyDeleted(day), late, dryRun)
		assert.ErrorIs(t, err, errors.ErrUnsupported)
		assert.ErrorContains(t, err, "t/deleted: the store does not record when the file was deleted")
		assert.EqualValues(t, 1, report.Failed.Files)
		assert.Empty(t, f.deletes)

		report, err = vfs.PruneTree(t.Context(), f.path("t"), vfs.PrunePolicy{KeepFor: day}, late, dryRun)
		assert.ErrorIs(t, err, errors.ErrUnsupported)
		assert.Equal(t, vfs.Tally{Files: 1, Versions: 1, Bytes: 10}, report.Failed)
		assert.EqualValues(t, 2, report.Removed.Versions, "the versions that were replaced have a date")
		if dryRun == nil {
			assert.Equal(t, tree{"t/deleted": {"v2"}, "t/live": {"v2"}}, f.content())
		}
	}
}

func TestAnUndatedDeleteIsNoFailureWhereItsDateDecidesNothing(t *testing.T) {
	ctx := t.Context()
	f := newFake(t, tree{"t/k": {"m", "v1"}}).likeGCS()
	soon := vfs.WithNow(epoch.Add(day - time.Second))
	must(vfs.PurgeTree(ctx, f.path("t"), vfs.WithOnlyDeleted(day), soon))
	must(vfs.PruneTree(ctx, f.path("t"), vfs.PrunePolicy{KeepFor: day}, soon))
	must(vfs.PruneTree(ctx, f.path("t"), vfs.PrunePolicy{KeepFor: day, Keep: 1}))
	must(vfs.PruneTree(ctx, f.path("t"), vfs.PrunePolicy{KeepFor: day, Last: 1}))
	assert.Equal(t, tree{"t/k": {"v1"}}, f.content())

	must(vfs.PurgeTree(ctx, f.path("t"), vfs.WithOnlyDeleted(0)))
	assert.Empty(t, f.content())
}

func TestPurgingAFileSparesAWriteThatTookOverItsNullVersion(t *testing.T) {
	for _, ids := range [][]string{{"null", "v1"}, {"v2", "null", "v1"}, {"null"}} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(t, tree{"k": ids})
			f.beforeDelete = func(context.Context, driver.DeleteRequest) error {
				f.beforeDelete = nil
				f.put("k", "null")
				return errPassing
			}
			_, err := vfs.Purge(t.Context(), f.path("k"), vfs.WithConcurrency(1))
			require.NoError(t, err)
			assert.Equal(t, tree{"k": {"null"}}, f.content(), "of %v", ids)
		})
	}
}

func TestPurgingAFileWithoutHistoryListsItOnce(t *testing.T) {
	f := newFake(t, tree{"k": {"null"}})
	assert.EqualValues(t, 2, must(vfs.Purge(t.Context(), f.path("k"))).Requests)
	assert.Empty(t, f.content())
}

// undatedUploads is a store with one upload of the given size, whose age it does not tell.
type undatedUploads struct {
	*fake
	size int64
}

func (undatedUploads) ListUploads(context.Context, driver.ListRequest) (driver.UploadPage, error) {
	return driver.UploadPage{Uploads: []driver.UploadEntry{{Key: "k", ID: "1"}}}, nil
}

func (s undatedUploads) ReadUpload(_ context.Context, u driver.UploadEntry) (driver.UploadEntry, error) {
	u.Size = s.size
	return u, nil
}

func (s undatedUploads) AbortUpload(context.Context, driver.UploadEntry) error {
	assert.Fail(s.t, "an upload of unknown age was aborted")
	return nil
}

func TestAnUploadOfUnknownAgeFailsIfItHoldsData(t *testing.T) {
	abort := func(size int64) (vfs.Report, error) {
		k := vfs.NewPath(undatedUploads{newFake(t, nil), size}, "k", func(c vfs.Core) *fakePath { return &fakePath{c} })
		return vfs.AbortUploads(t.Context(), k, day)
	}
	report, err := abort(5)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.Equal(t, vfs.Tally{Uploads: 1, Bytes: 5}, report.Failed)
	assert.Equal(t, vfs.Tally{Uploads: 1}, must(abort(0)).Kept)
}
