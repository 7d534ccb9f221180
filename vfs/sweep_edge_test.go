package vfs_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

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

// lockingFake has a hold on the versions that it lists in held.
type lockingFake struct {
	*fake
	held  []string
	reads atomic.Int32
}

func (f *lockingFake) HasLocks(context.Context) (bool, error)            { return true, nil }
func (f *lockingFake) SetLock(context.Context, driver.LockRequest) error { return nil }

func (f *lockingFake) ReadLock(_ context.Context, req driver.StatRequest) (vfs.Lock, error) {
	f.reads.Add(1)
	return vfs.Lock{LegalHold: slices.Contains(f.held, req.VersionID)}, nil
}

func (f *lockingFake) path(key string) vfs.Path {
	return vfs.NewPath(f, key, func(c vfs.Core) *fakePath { return &fakePath{c} })
}

func TestADeniedRemoveAllIsNoLockWhereAMarkerCanCoverOne(t *testing.T) {
	f := &lockingFake{fake: newFake(t, tree{"t/a": {"v1", "null"}}), held: []string{"", "v1", "null"}}
	f.result = func(driver.Entry) *driver.DeleteResult { return &driver.DeleteResult{Err: errDenied} }
	err := f.path("t").RemoveAll(t.Context())
	assert.ErrorIs(t, err, fs.ErrPermission)
	assert.NotErrorIs(t, err, vfs.ErrLocked)
	assert.Zero(t, f.reads.Load())
}

func TestADeniedRemoveAllIsCheckedAgainstTheCurrentVersionsLock(t *testing.T) {
	f := &lockingFake{fake: newFake(t, tree{"t/a": {"v1"}}).likeGCS(), held: []string{"", "v1"}}
	f.result = func(driver.Entry) *driver.DeleteResult { return &driver.DeleteResult{Err: errDenied} }
	locked, ok := errs.As[*vfs.LockedError](f.path("t").RemoveAll(t.Context()))
	require.True(t, ok)
	assert.Equal(t, "fake://b/t/a is locked under a legal hold", locked.Error())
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

func TestSetRetentionChecksItsPathAndOptionsInADryRunToo(t *testing.T) {
	f := &lockingFake{fake: newFake(t, tree{"k": {"v1"}})}
	until := epoch.Add(day)
	assert.ErrorIs(t, vfs.SetRetention(t.Context(), f.path("k").Join(".."), "", vfs.Compliance, until, vfs.WithDryRun()), fs.ErrInvalid)
	spare := vfs.WithFilter(func(vfs.Path) bool { return false })
	assert.ErrorIs(t, vfs.SetRetention(t.Context(), f.path("k"), "", vfs.Compliance, until, spare), fs.ErrInvalid)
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

func TestADryRunForeseesLocksUnlessToldNotTo(t *testing.T) {
	content := tree{"t/a": {"m2", "v2", "m1", "v1"}, "t/b": {"v2"}}
	for name, sweep := range map[string]func(vfs.Path, ...vfs.SweepOption) (vfs.Report, error){
		"purge": func(p vfs.Path, opts ...vfs.SweepOption) (vfs.Report, error) {
			return vfs.PurgeTree(t.Context(), p, opts...)
		},
		"prune": func(p vfs.Path, opts ...vfs.SweepOption) (vfs.Report, error) {
			return vfs.PruneTree(t.Context(), p, vfs.PrunePolicy{KeepNone: true}, opts...)
		},
		"version": func(p vfs.Path, opts ...vfs.SweepOption) (vfs.Report, error) {
			return vfs.PurgeVersion(t.Context(), p.Join("a"), "v1", opts...)
		},
	} {
		f := &lockingFake{fake: newFake(t, content), held: []string{"v1"}}
		f.refuse(&vfs.LockedError{LegalHold: true}, "t/a v1")
		_, err := sweep(f.path("t"), vfs.WithDryRun(), vfs.WithNoLockCheck())
		assert.NoError(t, err, name)
		_, err = sweep(f.path("t"), vfs.WithDryRun(), vfs.WithNoLockCheck(), vfs.WithLockCheck())
		assert.ErrorContains(t, err, "contradict", name)
		_, err = sweep(f.path("t"), vfs.WithDryRun(), vfs.WithLockCheck())
		assert.ErrorIs(t, err, vfs.ErrLocked, name)
		dry, err := sweep(f.path("t"), vfs.WithDryRun())
		assert.ErrorIs(t, err, vfs.ErrLocked, name)
		assert.Empty(t, f.deletes)
		report, _ := sweep(f.path("t"))
		assert.Equal(t, []vfs.Tally{report.Removed, report.Locked, report.HeldBack}, []vfs.Tally{dry.Removed, dry.Locked, dry.HeldBack}, name)
	}
}

func TestDeletedFilesHaveTheirNewestDataAndTheTimeOfTheirFirstMarker(t *testing.T) {
	f := newFake(t, tree{"t/": {"m", "v1"}, "t/gone": {"m2", "m1", "v2", "v1"}, "t/live": {"v2", "m", "v1"}, "t/nothing": {"m"}})
	var got []string
	for v, err := range vfs.DeletedFiles(t.Context(), f.path("t")) {
		require.NoError(t, err)
		got = append(got, fmt.Sprint(v.Path.Base(), " ", v.ID, " ", v.Replaced.Sub(epoch)))
	}
	assert.Equal(t, []string{"gone v2 48h0m0s"}, got)
}

func TestEveryOptionIsTakenOrRefused(t *testing.T) {
	f := newFake(t, tree{"t/k": {"v1"}})
	_, err := vfs.MeasureUsage(t.Context(), f.path("t"), vfs.WithLockCheck())
	assert.ErrorContains(t, err, "WithLockCheck does not apply")
	_, err = vfs.MeasureUsage(t.Context(), f.path("t"), vfs.WithDryRun(), vfs.WithFilter(func(vfs.Path) bool { return true }))
	assert.NoError(t, err)
}
