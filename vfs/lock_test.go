package vfs_test

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// unreadableLocks is a store whose locks the caller may not read.
type unreadableLocks struct{ *lockingFake }

func (unreadableLocks) ReadLock(context.Context, driver.StatRequest) (vfs.Lock, error) {
	return vfs.Lock{}, driver.Classify(fs.ErrPermission, errors.New("denied"))
}

func TestADryRunThatMayNotReadTheLockSucceeds(t *testing.T) {
	type path struct{ vfs.Core }
	store := unreadableLocks{&lockingFake{fake: newFake(t, tree{"k": {"v1"}})}}
	k := vfs.NewPath(store, "k", func(c vfs.Core) path { return path{c} })
	assert.NoError(t, vfs.SetRetention(t.Context(), k, "", vfs.Compliance, epoch.Add(day), vfs.WithDryRun()))
}

// lockingFake has a hold on the versions that it lists in held.
type lockingFake struct {
	*fake
	held  []string
	reads atomic.Int32
}

func (f *lockingFake) HasLocks(context.Context) (bool, error) { return true, nil }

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

func TestSetRetentionChecksItsPathAndOptionsInADryRunToo(t *testing.T) {
	f := &lockingFake{fake: newFake(t, tree{"k": {"v1"}})}
	until := epoch.Add(day)
	assert.ErrorIs(t, vfs.SetRetention(t.Context(), f.path("k").Join(".."), "", vfs.Compliance, until, vfs.WithDryRun()), fs.ErrInvalid)
	spare := vfs.WithFilter(func(vfs.Path) bool { return false })
	assert.ErrorIs(t, vfs.SetRetention(t.Context(), f.path("k"), "", vfs.Compliance, until, spare), fs.ErrInvalid)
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
