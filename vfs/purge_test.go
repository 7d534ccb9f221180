package vfs_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestRemoveAllVersionsTakesOneKeyInThreeRequests(t *testing.T) {
	others := tree{"db.meta": {"v1"}, "db/x": {"v1"}}
	for i := range 3000 {
		others[fmt.Sprint("db-", i)] = []string{"v1"}
	}
	f := newFake(t, others)
	for _, id := range []string{"v1", "v2", "m"} {
		f.put("db", id)
	}
	require.NoError(t, f.path("db").RemoveAllVersions(t.Context()))
	assert.Equal(t, others, f.content())
	assert.Len(t, f.lists, 1)
	assert.Len(t, f.deletes, 2)

	assert.True(t, os.IsNotExist(f.path("db").RemoveAllVersions(t.Context())))
}

func TestPurgeTakesAHistoryOfManyPages(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs a long history")
	}
	for _, dialect := range []string{"", "replay", "skip", "always skip", "gcs"} {
		t.Run(dialect, func(t *testing.T) {
			f := newFake(t, tree{"k": slices.Concat(history("m", 401), history("v", 6000)), "k2": {"v1"}})
			want := vfs.Tally{Files: 1, Versions: 6000, Markers: 401, Bytes: 60000}
			if f.lostCursor = dialect; dialect == "gcs" {
				f.likeGCS()
				want.Markers = 0
			}
			if dialect == "always skip" {
				f.pageSize = 500
			}
			report, err := vfs.Purge(t.Context(), f.path("k"))
			require.NoError(t, err)
			assert.Equal(t, tree{"k2": {"v1"}}, f.content())
			assert.Equal(t, want, report.Removed)
		})
	}
}

func TestPurgeFindsSnapshotsAndTheBlobThatAListingSkips(t *testing.T) {
	f := newFake(t, tree{"k": {"null", "s5", "s4", "s3", "s2", "s1"}}).likeGCS()
	f.pageSize, f.lostCursor = 2, "always skip"
	require.NoError(t, f.path("k").RemoveAllVersions(t.Context()))
	assert.Empty(t, f.content())
}

func TestARefusedVersionHoldsBackTheMarkerAndNothingElse(t *testing.T) {
	content := deletedFiles(3000)
	content["t/000007"] = []string{"m", "v3", "v2", "v1"}
	f := newFake(t, content)
	f.refuse(errLocked, "t/000007 v2", "t/002500 v1")

	report, err := vfs.PurgeTree(t.Context(), f.path("t"))
	assert.Equal(t, tree{"t/000007": {"m", "v2"}, "t/002500": {"m", "v1"}}, f.content())
	require.ErrorIs(t, err, vfs.ErrLocked)
	assert.NotErrorIs(t, err, fs.ErrPermission)
	locked, ok := errs.As[*vfs.LockedError](err)
	require.True(t, ok)
	assert.Contains(t, []string{"fake://b/t/000007 v2", "fake://b/t/002500 v1"}, locked.Path+" "+locked.VersionID)
	assert.Equal(t, vfs.Tally{Files: 2, Versions: 2, Bytes: 20}, report.Locked)
	assert.Equal(t, vfs.Tally{Markers: 2}, report.HeldBack)
	assert.Equal(t, vfs.Tally{Files: 2998, Versions: 3000, Markers: 2998, Bytes: 30000}, report.Removed)
	assert.Equal(t, errLocked.RetainUntil, report.LastUnlock)
}

func TestOneFailureAmongManyLocksIsNotTryLater(t *testing.T) {
	f := newFake(t, deletedFiles(500))
	f.result = func(e driver.Entry) *driver.DeleteResult {
		if e.Key == "t/000499" {
			return &driver.DeleteResult{Err: errDenied}
		}
		return &driver.DeleteResult{Err: errLocked}
	}
	report, err := vfs.PurgeTree(t.Context(), f.path("t"))
	assert.NotErrorIs(t, err, vfs.ErrLocked)
	assert.ErrorIs(t, err, fs.ErrPermission)
	assert.ErrorContains(t, err, "t/000499")
	assert.Len(t, report.Failures, 100)
}

func TestPurgeSparesAVersionWrittenAfterItsListing(t *testing.T) {
	for _, size := range []int{2, 1000} {
		f := newFake(t, tree{"k": history("v", 5)})
		f.pageSize, f.lostCursor = size, "replay"
		f.afterList = func(driver.ListRequest, *driver.Page) {
			if len(f.lists) == 1 {
				f.put("k", "w1")
				f.put("k", "w2")
				f.erase("k", "v4") // the cursor
			}
		}
		require.NoError(t, f.path("k").RemoveAllVersions(t.Context()))
		assert.Equal(t, tree{"k": {"w2", "w1"}}, f.content(), "page size %d", size)
	}
}

func TestAMarkerStaysOverAVersionThatTheListingSkipped(t *testing.T) {
	f := newFake(t, tree{"t/k": {"m", "v2", "v1"}, "t/z": {"v1"}})
	f.pageSize, f.lostCursor = 2, "skip"
	f.refuse(errLocked, "t/k v1")
	var once sync.Once
	f.afterList = func(driver.ListRequest, *driver.Page) { once.Do(func() { f.erase("t/k", "v2") }) }
	_, err := vfs.PurgeTree(t.Context(), f.path("t"))
	assert.ErrorIs(t, err, vfs.ErrLocked)
	assert.Equal(t, tree{"t/k": {"m", "v1"}}, f.content())
}

func TestTheCursorsEntryStaysUntilTheNextPageHasArrived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t, tree{"k": history("v", 3500)})
		f.traits.MaxBatch = 1
		var cursor string
		f.afterList = func(_ driver.ListRequest, page *driver.Page) {
			if cursor = ""; page.Next != "" {
				cursor = page.Entries[len(page.Entries)-1].VersionID
			}
		}
		f.beforeList = func(driver.ListRequest) error {
			if synctest.Wait(); cursor != "" {
				assert.Contains(t, f.content()["k"], cursor)
			}
			return nil
		}
		require.NoError(t, f.path("k").RemoveAllVersions(t.Context()))
		assert.Empty(t, f.content())
	})
}

func TestTheStoreDecidesBetweenTwoCurrentEntries(t *testing.T) {
	// SeaweedFS lists null last, and as current, whether it is or not.
	for _, ids := range [][]string{{"m", "v1", "null"}, {"null", "m", "v1"}} {
		f := newFake(t, tree{"t/k": ids})
		f.afterList = func(_ driver.ListRequest, page *driver.Page) {
			if i := slices.IndexFunc(page.Entries, func(e driver.Entry) bool { return e.VersionID == "null" }); i >= 0 {
				null := page.Entries[i]
				page.Entries = append(slices.Delete(page.Entries, i, i+1), null)
				page.Entries[0].Current, page.Entries[len(page.Entries)-1].Current = true, true
			}
		}
		_, err := vfs.PurgeTree(t.Context(), f.path("t"), vfs.WithOnlyDeleted(0))
		require.NoError(t, err)
		if ids[0] == "null" {
			assert.Equal(t, tree{"t/k": ids}, f.content())
		} else {
			assert.Empty(t, f.content())
		}
	}
}

func TestOnlyDeletedSparesLiveAndRecentFiles(t *testing.T) {
	content := tree{"t/live": {"v2", "m", "v1"}, "t/old": {"m", "v1"}, "t/recent": {"m", "v3", "v2", "v1"}, "t2/old": {"m", "v1"}}
	f := newFake(t, content)
	opts := []vfs.SweepOption{nil, vfs.WithOnlyDeleted(2 * day), vfs.WithNow(epoch.Add(4 * day))}

	dry, err := vfs.PurgeTree(t.Context(), f.path("t"), append(opts, vfs.WithDryRun())...)
	require.NoError(t, err)
	assert.Empty(t, f.deletes)
	report, err := vfs.PurgeTree(t.Context(), f.path("t"), opts...)
	require.NoError(t, err)

	delete(content, "t/old")
	assert.Equal(t, content, f.content())
	assert.Equal(t, vfs.Tally{Files: 2, Versions: 5, Markers: 2, Bytes: 50}, report.Kept)
	assert.Equal(t, report.Removed, dry.Removed)
	assert.Equal(t, report.Kept, dry.Kept)
}

func TestAFilterSparesFiles(t *testing.T) {
	f := newFake(t, tree{"t/": {"v1"}, "t/a": {"m", "v1"}, "t/b": {"v1"}})
	report, err := vfs.PurgeTree(t.Context(), f.path("t"), vfs.WithFilter(func(p vfs.Path) bool { return p.Base() != "a" }))
	require.NoError(t, err)
	assert.Equal(t, tree{"t/a": {"m", "v1"}}, f.content())
	assert.Equal(t, vfs.Tally{Files: 1, Versions: 2, Bytes: 20}, report.Removed)
}

func TestALaterOptionNeverWidensAnEarlierOne(t *testing.T) {
	spare := func(name string) vfs.SweepOption {
		return vfs.WithFilter(func(p vfs.Path) bool { return p.Base() != name })
	}
	content := tree{"t/a": {"m", "v1"}, "t/b": {"m", "v1"}, "t/c": {"m", "v1"}, "t/recent": {"m", "v3", "v2", "v1"}}
	f := newFake(t, content)
	_, err := vfs.PurgeTree(t.Context(), f.path("t"), spare("a"), spare("b"), vfs.WithFilter(nil),
		vfs.WithOnlyDeleted(2*day), vfs.WithOnlyDeleted(0), vfs.WithNow(epoch.Add(4*day)))
	require.NoError(t, err)
	delete(content, "t/c")
	assert.Equal(t, content, f.content())
}

func TestTheRootIsRefusedUnlessAllowed(t *testing.T) {
	f := newFake(t, tree{"a": {"v2", "v1"}})
	_, purgeErr := vfs.PurgeTree(t.Context(), f.path(""))
	_, pruneErr := vfs.PruneTree(t.Context(), f.path(""), vfs.PrunePolicy{KeepNone: true})
	for _, err := range []error{purgeErr, pruneErr, f.path("").RemoveAll(t.Context())} {
		assert.ErrorIs(t, err, fs.ErrInvalid)
	}
	assert.Empty(t, f.deletes)
	_, err := vfs.PurgeTree(t.Context(), f.path(""), vfs.WithAllowRoot())
	require.NoError(t, err)
	assert.Empty(t, f.content())
}

func TestBadOptionsDeleteNothing(t *testing.T) {
	f := newFake(t, tree{"t/a": {"v1"}})
	for _, opt := range []vfs.SweepOption{
		vfs.WithConcurrency(-1), vfs.WithRequestRate(-1), vfs.WithOnlyDeleted(-day), vfs.WithDeletedSince(epoch), vfs.WithRemoveNewer(),
	} {
		_, err := vfs.PurgeTree(t.Context(), f.path("t"), opt)
		assert.ErrorIs(t, err, fs.ErrInvalid)
	}
	_, err := vfs.RemoveTree(t.Context(), f.path("t"), vfs.WithOnlyDeleted(0))
	assert.ErrorIs(t, err, fs.ErrInvalid)
	assert.Empty(t, f.deletes)
}

func TestAWrappedPathGivesNoAccessToVersions(t *testing.T) {
	f := newFake(t, tree{"t/a": {"v1"}})
	type byInterface struct{ vfs.Path }
	type byType struct{ *fakePath }
	for _, p := range []vfs.Path{byInterface{f.path("t")}, byType{f.path("t").(*fakePath)}} {
		_, err := vfs.PurgeTree(t.Context(), p)
		assert.ErrorIs(t, err, errors.ErrUnsupported)
	}
	assert.Empty(t, f.deletes)
}

func TestATreePurgeSweepsAgainForWhatAListingSkipped(t *testing.T) {
	f := newFake(t, tree{"t/a": {"v1"}, "t/b": {"m", "v1"}})
	f.afterList = func(_ driver.ListRequest, page *driver.Page) {
		if len(f.lists) == 1 {
			page.Entries = page.Entries[1:]
		}
	}
	_, err := vfs.PurgeTree(t.Context(), f.path("t"))
	require.NoError(t, err)
	assert.Empty(t, f.content())
}

func TestATreePurgeEndsUnderABusyWriter(t *testing.T) {
	f := newFake(t, tree{"t/a": {"v1"}})
	var writes int
	f.beforeList = func(driver.ListRequest) error {
		if writes++; writes > 1 {
			key := fmt.Sprint("t/new", writes)
			f.put(key, "v1")
			f.files[key][0].ModTime = epoch.Add(100 * 365 * day)
		}
		return nil
	}
	_, err := vfs.PurgeTree(t.Context(), f.path("t"))
	require.NoError(t, err)
	assert.NotContains(t, f.content(), "t/a")
}

func TestAStoreThatOnlySaysDeletedIsAnError(t *testing.T) {
	f := newFake(t, tree{"t/a": {"v1"}})
	f.result = func(driver.Entry) *driver.DeleteResult { return &driver.DeleteResult{} }
	_, err := vfs.PurgeTree(t.Context(), f.path("t"))
	assert.ErrorContains(t, err, "still lists")
	assert.Len(t, f.deletes, 2)
}

func TestAVagueReplyIsCheckedByAListing(t *testing.T) {
	f := newFake(t, tree{"t/gone": {"m", "v1"}, "t/stays": {"m", "v1"}})
	f.result = func(e driver.Entry) *driver.DeleteResult {
		if e.Key == "t/gone" {
			f.erase(e.Key, e.VersionID)
		}
		return &driver.DeleteResult{Unconfirmed: true}
	}
	report, err := vfs.PurgeTree(t.Context(), f.path("t"))
	assert.ErrorContains(t, err, "t/stays")
	assert.Equal(t, tree{"t/stays": {"m", "v1"}}, f.content())
	assert.Equal(t, vfs.Tally{Files: 1, Versions: 1, Markers: 1, Bytes: 10}, report.Removed)
}

func TestAStoreThatIgnoresVersionIDsIsLeftAtOnce(t *testing.T) {
	f := newFake(t, tree{"t/a": {"v2", "v1"}, "t/b": {"v2", "v1"}})
	f.result = func(e driver.Entry) *driver.DeleteResult {
		f.put(e.Key, "m+")
		return &driver.DeleteResult{Unconfirmed: true}
	}
	_, err := vfs.PruneTree(t.Context(), f.path("t"), vfs.PrunePolicy{KeepNone: true}, vfs.WithConcurrency(1))
	assert.ErrorContains(t, err, "ignores version IDs")
	assert.Equal(t, []string{"v2", "v1"}, f.content()["t/b"])
}

func TestAPurgeThatOnlyHidesIsAnError(t *testing.T) {
	f := newFake(t, tree{"k": {"v1"}})
	f.beforeList = func(req driver.ListRequest) error {
		if req.Versions {
			return errors.ErrUnsupported
		}
		return nil
	}
	report, err := vfs.Purge(t.Context(), f.path("k"))
	assert.ErrorContains(t, err, "only hidden")
	assert.False(t, report.Versioned)
}

func TestRemoveAllIsSoftAndBatched(t *testing.T) {
	f := newFake(t, tree{"t": {"v1"}, "t/": {"v1"}, "t/a": {"v2", "v1"}, "t/b": {"m", "v1"}, "t2/a": {"v1"}})
	require.NoError(t, f.path("t").RemoveAll(t.Context()))
	assert.Equal(t, tree{"t": {"v1"}, "t/": {"m+", "v1"}, "t/a": {"m+", "v2", "v1"}, "t/b": {"m", "v1"}, "t2/a": {"v1"}}, f.content())
	assert.Len(t, f.deletes, 1)
}

func TestASweepKilledAtAnyRequestIsFinishedByTheNext(t *testing.T) {
	for kill := int32(1); ; kill++ {
		f := newFake(t, tree{"t/a": {"m2", "v3", "m1", "v2", "v1"}, "t/b": {"v2", "v1"}, "t/c": {"m"}, "t/d": {"m", "v1"}})
		f.pageSize, f.traits.MaxBatch, f.lostCursor = 2, 2, "replay"
		ctx, cancel := context.WithCancel(t.Context())
		var requests atomic.Int32
		count := func() error {
			if requests.Add(1) == kill {
				cancel()
			}
			return ctx.Err()
		}
		f.beforeList = func(driver.ListRequest) error { return count() }
		f.beforeDelete = func(context.Context, driver.DeleteRequest) error { return count() }
		first, err := vfs.PurgeTree(ctx, f.path("t"))
		cancel()
		if err == nil {
			require.Empty(t, f.content())
			require.Greater(t, kill, int32(10))
			return
		}
		require.ErrorIs(t, err, context.Canceled)

		f.beforeList, f.beforeDelete = nil, nil
		second, err := vfs.PurgeTree(t.Context(), f.path("t"))
		require.NoError(t, err)
		require.Empty(t, f.content())
		assert.Equal(t, int64(6), first.Removed.Versions+second.Removed.Versions, "killed at request %d", kill)
	}
}

func TestTwoSweepsAtOnceBothSucceed(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs a long history")
	}
	for _, dialect := range []string{"", "replay", "skip"} {
		content := deletedFiles(300)
		content["t/long"] = slices.Concat([]string{"m"}, history("v", 2500))
		f := newFake(t, content)
		f.pageSize, f.traits.MaxBatch, f.lostCursor = 7, 5, dialect
		var sweeps sync.WaitGroup
		for range 2 {
			sweeps.Go(func() {
				_, err := vfs.PurgeTree(t.Context(), f.path("t"))
				assert.NoError(t, err, dialect)
			})
		}
		sweeps.Wait()
		assert.Empty(t, f.content())
	}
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

func TestADryRunOfPurgeVersionsRefusesWhatTheRealRunDoes(t *testing.T) {
	for _, given := range [][]int{{0}, {0, 1}, {0, 2}, {1}, {0, 1, 2}, {2, 1, 0}} {
		f := newFake(t, tree{"t/a": {"m", "v2", "v1"}})
		root := f.path("t")
		all := treeVersions(t, root)
		var versions []vfs.Version
		for _, i := range given {
			versions = append(versions, all[i])
		}
		dry, dryErr := vfs.PurgeVersions(t.Context(), root, slices.Values(versions), vfs.WithDryRun())
		assert.Empty(t, f.deletes)
		report, err := vfs.PurgeVersions(t.Context(), root, slices.Values(versions))
		assert.Equal(t, errors.Is(err, vfs.ErrConflict), errors.Is(dryErr, vfs.ErrConflict), given)
		assert.Equal(t, report.Removed, dry.Removed, given)
		assert.Equal(t, report.Failed, dry.Failed, given)
	}
}

func TestAFileWrittenAgainIsNotTakenForOneThatStayed(t *testing.T) {
	f := newFake(t, tree{"t/a": {"v1"}})
	f.beforeList = func(driver.ListRequest) error {
		if len(f.lists) == 1 {
			f.put("t/a", "v2")
			f.files["t/a"][0].ModTime = epoch.Add(day) // the store's clock is behind ours
		}
		return nil
	}
	require.NoError(t, f.path("t").RemoveAll(t.Context()))
	assert.Equal(t, tree{"t/a": {"m+", "v2", "v1"}}, f.content())
}
