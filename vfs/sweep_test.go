package vfs_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// These tests run in virtual time, where synctest also fails any that leaves a goroutine.

func TestListingsOutlastErrorsEmptyPagesAndRepeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t, deletedFiles(20))
		f.pageSize = 3
		var calls int
		var pages []driver.Page
		f.beforeList = func(driver.ListRequest) error {
			if calls++; calls >= 2 && calls <= 5 {
				return errPassing
			}
			return nil
		}
		f.afterList = func(req driver.ListRequest, page *driver.Page) {
			switch pages = append(pages, *page); len(pages) {
			case 3:
				*page = driver.Page{Next: req.Cursor + " ", Seamless: true}
			case 6:
				*page = pages[4]
			case 9:
				*page = pages[6]
			}
			page.Entries = append([]driver.Entry(nil), page.Entries...)
		}
		report, err := vfs.PurgeTree(t.Context(), f.path("t"), vfs.WithDryRun(), vfs.WithConcurrency(1))
		require.NoError(t, err)
		assert.Equal(t, vfs.Tally{Files: 20, Versions: 20, Markers: 20, Bytes: 200}, report.Removed)
	})
}

func TestAListingThatDoesNotAdvanceIsAnError(t *testing.T) {
	for _, period := range []int{1, 2, 40} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(t, deletedFiles(1))
			f.afterList = func(req driver.ListRequest, page *driver.Page) {
				var step int
				_, _ = fmt.Sscan(req.Cursor, &step) // the first page has no cursor
				page.Next = fmt.Sprintf(`%d "t/"`, (step+1)%period)
			}
			_, err := vfs.PurgeTree(t.Context(), f.path("t"), vfs.WithDryRun())
			assert.ErrorContains(t, err, "listing")
		})
	}
}

func TestOnlyTheEntriesThatFailedAreSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t, tree{"t/a": {"v1"}, "t/b": {"v1"}, "t/c": {"v1"}})
		tries := map[string]int{}
		f.result = func(e driver.Entry) *driver.DeleteResult {
			if tries[e.Key]++; e.Key == "t/b" && tries[e.Key] < 3 || e.Key == "t/c" {
				return &driver.DeleteResult{Err: errPassing}
			}
			return nil
		}
		_, err := vfs.PurgeTree(t.Context(), f.path("t"))
		assert.ErrorContains(t, err, "t/c")
		assert.Equal(t, tree{"t/c": {"v1"}}, f.content())
		assert.Equal(t, map[string]int{"t/a": 1, "t/b": 3, "t/c": 9}, tries)
	})
}

func TestBatchesThatTheStoreRefusesWholeGoOneByOne(t *testing.T) {
	for _, refusal := range []error{errors.ErrUnsupported, errLocked} {
		f := newFake(t, deletedFiles(30))
		f.beforeDelete = func(_ context.Context, req driver.DeleteRequest) error {
			if len(req.Entries) > 1 {
				return refusal
			}
			return nil
		}
		_, err := vfs.PurgeTree(t.Context(), f.path("t"))
		require.NoError(t, err)
		assert.Empty(t, f.content())
	}
}

func TestAFailedRequestEndsTheSweepAndIsNeverNotExist(t *testing.T) {
	missingFile := fmt.Errorf("reading credentials: %w", fs.ErrNotExist)
	for _, cause := range []error{driver.Classify(vfs.ErrNoBucket, missingFile), missingFile, errDenied} {
		f := newFake(t, deletedFiles(5000))
		f.beforeDelete = func(context.Context, driver.DeleteRequest) error { return cause }
		report, err := vfs.PurgeTree(t.Context(), f.path("t"), vfs.WithConcurrency(1))
		assert.ErrorContains(t, err, cause.Error())
		assert.NotErrorIs(t, err, fs.ErrNotExist)
		assert.Zero(t, report.Removed)
		assert.Len(t, f.deletes, 1)
	}
}

func TestTwoHundredThrottledRequestsOnlySlowTheWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t, deletedFiles(3000))
		var lists, deletes atomic.Int32
		throttle := func(count *atomic.Int32) error {
			if count.Add(1) <= 200 {
				return errThrottled
			}
			return nil
		}
		f.beforeList = func(driver.ListRequest) error { return throttle(&lists) }
		f.beforeDelete = func(context.Context, driver.DeleteRequest) error { return throttle(&deletes) }
		_, err := vfs.PurgeTree(t.Context(), f.path("t"))
		require.NoError(t, err)
		assert.Empty(t, f.content())
	})
}

func TestThrottlingWithoutEndIsAnErrorInTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t, deletedFiles(3))
		f.beforeDelete = func(context.Context, driver.DeleteRequest) error { return errThrottled }
		_, err := vfs.PurgeTree(t.Context(), f.path("t"))
		assert.ErrorIs(t, err, vfs.ErrThrottled)
	})
}

func TestThePaceSettlesAtTheStoresLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const entries, perSecond = 30000, 1000
		f := newFake(t, deletedFiles(entries/2))
		limit := rate.NewLimiter(perSecond, perSecond)
		var refused atomic.Int32
		f.beforeDelete = func(_ context.Context, req driver.DeleteRequest) error {
			time.Sleep(20*time.Millisecond + time.Duration(len(req.Entries))*380*time.Microsecond)
			return nil
		}
		f.result = func(driver.Entry) *driver.DeleteResult {
			if limit.Allow() {
				return nil
			}
			refused.Add(1)
			return &driver.DeleteResult{Err: errThrottled}
		}
		start := time.Now()
		_, err := vfs.PurgeTree(t.Context(), f.path("t"))
		require.NoError(t, err)
		assert.Empty(t, f.content())
		assert.Greater(t, entries/time.Since(start).Seconds(), 0.95*perSecond)
		assert.Less(t, refused.Load(), int32(entries*3/2), "it kept hammering")
	})
}

func TestTheConcurrencyCapsRequestsOfEveryKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t, deletedFiles(2000))
		f.pageSize, f.traits.MaxBatch = 50, 20
		var now atomic.Int32
		var reached atomic.Bool
		request := func() error {
			n := now.Add(1)
			assert.LessOrEqual(t, n, int32(6))
			reached.CompareAndSwap(false, n == 6)
			time.Sleep(time.Second)
			now.Add(-1)
			return nil
		}
		f.beforeList = func(driver.ListRequest) error { return request() }
		f.beforeDelete = func(context.Context, driver.DeleteRequest) error { return request() }
		_, err := vfs.PurgeTree(t.Context(), f.path("t"), vfs.WithConcurrency(6))
		require.NoError(t, err)
		assert.True(t, reached.Load())
	})
}

func TestTheRequestRateIsCapped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t, deletedFiles(5000))
		start := time.Now()
		report, err := vfs.PurgeTree(t.Context(), f.path("t"), vfs.WithRequestRate(2))
		require.NoError(t, err)
		assert.EqualValues(t, len(f.lists)+len(f.deletes), report.Requests)
		assert.GreaterOrEqual(t, time.Since(start), time.Duration(report.Requests-1)*time.Second/2)
	})
}

func TestAStalledRequestIsTriedAgainAndASilentStoreIsAnError(t *testing.T) {
	for _, stalls := range []int{2, 100} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(t, tree{"k": {"v1"}})
			f.beforeDelete = func(ctx context.Context, _ driver.DeleteRequest) error {
				if len(f.deletes) <= stalls {
					<-ctx.Done()
				}
				return ctx.Err()
			}
			start := time.Now()
			err := f.path("k").RemoveAllVersions(t.Context())
			if stalls == 2 {
				require.NoError(t, err)
				assert.Empty(t, f.content())
				return
			}
			assert.ErrorContains(t, err, "did not answer")
			assert.NotErrorIs(t, err, context.Canceled)
			assert.Equal(t, 3*time.Minute, time.Since(start))
		})
	}
}

func TestAStoreThatHasAnsweredIsWaitedForAndAWrongAddressIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t, tree{"k": {"v1"}})
		back := time.Now().Add(35 * time.Second)
		down := func() error {
			if time.Now().Before(back) {
				return &net.OpError{Op: "dial", Err: errors.New("connection refused")}
			}
			return nil
		}
		f.beforeList = func(driver.ListRequest) error { return down() }
		assert.ErrorContains(t, f.path("k").RemoveAllVersions(t.Context()), "connection refused")

		f.beforeList, f.beforeDelete = nil, func(context.Context, driver.DeleteRequest) error { return down() }
		require.NoError(t, f.path("k").RemoveAllVersions(t.Context()))
		assert.Greater(t, len(f.deletes), 10)
	})
}

func TestACancelReturnsPromptlyAndCountsTheRequestUnderWay(t *testing.T) {
	for delay, removed := range map[time.Duration]int64{100 * time.Millisecond: 1, time.Hour: 0} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(t, tree{"k": {"m", "v1"}})
			ctx, cancel := context.WithCancel(t.Context())
			f.beforeDelete = func(ctx context.Context, _ driver.DeleteRequest) error {
				cancel()
				select {
				case <-time.After(delay):
				case <-ctx.Done():
				}
				return ctx.Err()
			}
			start := time.Now()
			report, err := vfs.Purge(ctx, f.path("k"))
			assert.ErrorIs(t, err, context.Canceled)
			assert.Less(t, time.Since(start), time.Second)
			assert.Equal(t, removed, report.Removed.Versions)
			assert.Len(t, f.content()["k"], 2-int(removed))
		})
	}
}

func TestCallbacksRunOneAtATimeAndSeeEveryEntryOnce(t *testing.T) {
	f := newFake(t, deletedFiles(4000))
	f.pageSize = 100
	var busy sync.Mutex
	alone := func() func() {
		require.True(t, busy.TryLock())
		return busy.Unlock
	}
	seen := map[string]int{}
	var last vfs.Report
	report, err := vfs.PurgeTree(t.Context(), f.path("t"),
		vfs.WithFilter(func(vfs.Path) bool { defer alone()(); return true }),
		vfs.WithEvents(func(e vfs.Event) { defer alone()(); seen[e.Version.Path.Base()+e.Version.ID]++ }),
		vfs.WithProgress(func(r vfs.Report) {
			defer alone()()
			assert.GreaterOrEqual(t, r.Removed.Versions, last.Removed.Versions)
			last = r
		}))
	require.NoError(t, err)
	assert.Equal(t, report, last)
	assert.Len(t, seen, 8000)
	assert.EqualValues(t, 8000, report.Removed.Versions+report.Removed.Markers)
}

func TestRemoveTreeDoesNotCallAVersionNull(t *testing.T) {
	f := newFake(t, tree{"t/a": {"v1", "null"}, "t/b": {"v1"}})
	f.refuse(errDenied, "t/b null")
	var ids []string
	_, err := vfs.RemoveTree(t.Context(), f.path("t"), vfs.WithEvents(func(e vfs.Event) { ids = append(ids, e.Version.ID) }))
	assert.EqualError(t, err, "remove fake://b/t: fake://b/t/b: denied")
	assert.Equal(t, []string{"", ""}, ids)
}

func TestAKeyThatReadsLikeANetworkFailureIsOnlyText(t *testing.T) {
	const key = "t/Client.Timeout http2: .log"
	for _, refusal := range []error{
		driver.Classify(fs.ErrPermission, fmt.Errorf("not authorized to delete %s", key)),
		&vfs.LockedError{Path: key, LegalHold: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(t, tree{key: {"v1"}, "t/z": {"v1"}})
			f.traits.MaxBatch = 1
			f.refuse(refusal, key+" v1")
			report, _ := vfs.PurgeTree(t.Context(), f.path("t"), vfs.WithConcurrency(1))
			assert.EqualValues(t, 1, report.Failed.Files+report.Locked.Files)
			assert.Equal(t, tree{key: {"v1"}}, f.content())
			assert.Equal(t, 2, len(f.deletes))
		})
	}
}

func TestTheFirstSignThatVersionIDsAreIgnoredEndsTheLookUps(t *testing.T) {
	content := tree{}
	for key := range deletedFiles(500) {
		content[key] = []string{"v2", "v1"}
	}
	f := newFake(t, content)
	f.result = func(e driver.Entry) *driver.DeleteResult {
		f.put(e.Key, "m+")
		return &driver.DeleteResult{Unconfirmed: true}
	}
	_, err := vfs.PruneTree(t.Context(), f.path("t"), vfs.PrunePolicy{KeepNone: true}, vfs.WithConcurrency(1))
	assert.ErrorContains(t, err, "ignores version IDs")
	assert.Equal(t, 2, len(f.lists))
}

// slowStore shares its time evenly among the deletes under way, and keeps
// nothing of one that is cut.
func slowStore(perSecond int) func(context.Context, driver.DeleteRequest) error {
	var underWay atomic.Int64
	return func(ctx context.Context, req driver.DeleteRequest) error {
		underWay.Add(1)
		defer underWay.Add(-1)
		for left := float64(len(req.Entries)); left > 0; left -= float64(perSecond) / float64(underWay.Load()) {
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}
}

func TestASweepSendsLessAtOnceToAStoreThatIsSlow(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs a large tree")
	}
	for _, perSecond := range []int{100, 10, 0} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(t, deletedFiles(9000))
			f.beforeDelete = slowStore(perSecond)
			start := time.Now()
			_, err := vfs.PurgeTree(t.Context(), f.path("t"))
			if perSecond == 0 {
				assert.ErrorContains(t, err, "did not answer")
				assert.Less(t, time.Since(start), 4*time.Minute)
				return
			}
			require.NoError(t, err)
			assert.Zero(t, len(f.content()))
			assert.Less(t, time.Since(start), 2*18000*time.Second/time.Duration(perSecond))
		})
	}
}
