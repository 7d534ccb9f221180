package vfs_test

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestAPurgeKeepsTheMarkersThatHideALockedVersion(t *testing.T) {
	for locked, want := range map[string][]string{"": nil, "k v2": {"v4", "m2", "v2"}, "k v1": {"v4", "m2", "m1", "v1"}} {
		f := newFake(t, tree{"k": {"v4", "v3", "m2", "v2", "m1", "v1"}})
		f.refuse(errLocked, locked)
		_, err := vfs.Purge(t.Context(), f.path("k"))
		assert.Equal(t, locked != "", errors.Is(err, vfs.ErrLocked))
		assert.Equal(t, want, f.content()["k"])
		assert.LessOrEqual(t, len(f.lists)+len(f.deletes), 3)
	}
}

func TestAFileIsDeletedSinceItsFirstMarker(t *testing.T) {
	f := newFake(t, tree{"t/k": {"m3", "m2", "m1", "v1"}})
	_, err := vfs.PurgeTree(t.Context(), f.path("t"), vfs.WithOnlyDeleted(3*day), vfs.WithNow(epoch.Add(4*day)))
	require.NoError(t, err)
	assert.Empty(t, f.content())
}

func TestALockThatWasLiftedForGoodIsReportedAfterACancelOrAStall(t *testing.T) {
	for _, cancels := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(t, tree{"k": {"v1"}})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			f.beforeDelete = func(ctx context.Context, _ driver.DeleteRequest) error {
				if cancels {
					cancel()
				}
				<-ctx.Done()
				return driver.Classify(vfs.ErrLockLifted, errors.New("its retention could not be put back"))
			}
			report, err := vfs.Purge(ctx, f.path("k"), vfs.WithBypassGovernance())
			assert.ErrorIs(t, err, vfs.ErrLockLifted)
			assert.ErrorContains(t, err, "version v1 of fake://b/k: its retention could not be put back")
			assert.Equal(t, cancels, errors.Is(err, context.Canceled))
			assert.Len(t, report.Failures, 1)
		})
	}
}

func TestAStoreThatIgnoresVersionIDsHidesOneFileEvenAfterAFailure(t *testing.T) {
	content := tree{}
	for key := range deletedFiles(500) {
		content[key] = []string{"v2", "v1"}
	}
	prune := func(root vfs.Path) (vfs.Report, error) {
		return vfs.PruneTree(t.Context(), root, vfs.PrunePolicy{KeepNone: true})
	}
	purgeOld := func(root vfs.Path) (vfs.Report, error) {
		old := slices.DeleteFunc(treeVersions(t, root), func(v vfs.Version) bool { return v.Current })
		return vfs.PurgeVersions(t.Context(), root, slices.Values(old))
	}
	for _, sweep := range []func(vfs.Path) (vfs.Report, error){prune, purgeOld} {
		for _, failure := range []error{errPassing, errDenied} {
			f := newFake(t, content)
			var replies, hidden atomic.Int32
			f.result = func(e driver.Entry) *driver.DeleteResult {
				if replies.Add(1) == 1 {
					return &driver.DeleteResult{Err: failure}
				}
				hidden.Add(1)
				f.put(e.Key, "m+")
				return &driver.DeleteResult{Unconfirmed: true}
			}
			_, err := sweep(f.path("t"))
			assert.ErrorContains(t, err, "ignores version IDs")
			assert.EqualValues(t, 1, hidden.Load())
		}
	}
}

func TestEachAttemptToDeleteANullVersionListsItFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t, tree{"k": {"v1", "null"}})
		f.beforeDelete = func(context.Context, driver.DeleteRequest) error {
			if len(f.deletes) > 1 {
				return nil
			}
			f.put("k", "null")
			return &net.OpError{Op: "read", Err: errors.New("connection reset")}
		}
		_, err := vfs.Prune(t.Context(), f.path("k"), vfs.PrunePolicy{KeepNone: true})
		require.NoError(t, err)
		assert.Equal(t, tree{"k": {"null", "v1"}}, f.content())
	})
}

func TestARateCapPutsNoWaitBetweenListingANullVersionAndDeletingIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		content := tree{}
		for key := range deletedFiles(64) {
			content[key] = []string{"v1", "null"}
		}
		f := newFake(t, content)
		var listedAt sync.Map
		f.afterList = func(req driver.ListRequest, _ *driver.Page) { listedAt.Store(req.Prefix, time.Now()) }
		f.beforeDelete = func(_ context.Context, req driver.DeleteRequest) error {
			at, _ := listedAt.Load(req.Entries[0].Key)
			assert.Equal(t, time.Now(), at)
			return nil
		}
		start := time.Now()
		report, err := vfs.PruneTree(t.Context(), f.path("t"), vfs.PrunePolicy{KeepNone: true}, vfs.WithRequestRate(1))
		require.NoError(t, err)
		assert.Len(t, f.deletes, 64)
		assert.GreaterOrEqual(t, time.Since(start), time.Duration(report.Requests-1)*time.Second)
	})
}

func TestAnInvalidArgumentMeansThatNothingWasDeleted(t *testing.T) {
	f := newFake(t, deletedFiles(5000))
	root := f.path("t")
	_, err := vfs.PurgeVersions(t.Context(), root, slices.Values(append(treeVersions(t, root), vfs.Version{})))
	require.NotEmpty(t, f.deletes)
	assert.NotErrorIs(t, err, fs.ErrInvalid)
	assert.ErrorContains(t, err, "did not come from a listing")
}

func TestASumOfReportsDoesNotHideAPlainStore(t *testing.T) {
	versioned, plain := vfs.Report{Versioned: true, Requests: 1}, vfs.Report{Requests: 1}
	var sum vfs.Report
	for i, r := range []vfs.Report{versioned, {}, versioned, plain, versioned} {
		sum.Add(r)
		assert.Equal(t, i < 3, sum.Versioned, i)
	}
}

func TestABlockedCallbackDoesNotKeepACancelFromTheRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t, tree{"t/a": {"v1"}, "t/b": {"v1"}})
		f.traits.MaxBatch = 1
		ctx, cancel := context.WithCancel(t.Context())
		cut := make(chan struct{})
		f.beforeDelete = func(ctx context.Context, req driver.DeleteRequest) error {
			if req.Entries[0].Key == "t/b" {
				<-ctx.Done()
				close(cut)
			} else {
				time.Sleep(time.Millisecond) // until the other request is under way
			}
			return ctx.Err()
		}
		start := time.Now()
		_, err := vfs.PurgeTree(ctx, f.path("t"), vfs.WithEvents(func(vfs.Event) {
			cancel()
			<-cut
		}))
		assert.ErrorIs(t, err, context.Canceled)
		assert.Less(t, time.Since(start), time.Second)
	})
}

func TestASweepWaitsAsLongAsTheStoreAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t, tree{"k": {"v1"}})
		f.beforeDelete = func(context.Context, driver.DeleteRequest) error {
			if len(f.deletes) > 1 {
				return nil
			}
			return retry.After(errThrottled, http.Header{"Retry-After": {"7"}})
		}
		start := time.Now()
		require.NoError(t, f.path("k").RemoveAllVersions(t.Context()))
		assert.Equal(t, 7*time.Second, time.Since(start))
	})
}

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

func TestPurgeVersionsKeepsTheSafeOrderWhenGivenOldestFirst(t *testing.T) {
	for _, ids := range [][]string{{"m", "v1"}, {"v3", "v2", "v1"}} {
		f := newFake(t, tree{"t/a": ids})
		root := f.path("t")
		versions := treeVersions(t, root)
		slices.Reverse(versions)
		report, err := vfs.PurgeVersions(t.Context(), root, slices.Values(versions))
		require.NoError(t, err)
		assert.Empty(t, f.content())
		assert.EqualValues(t, len(ids), report.Removed.Versions+report.Removed.Markers)
	}
}
