package vfstest

import (
	"io/fs"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

var lockCases = []testCase{
	{"RetentionRefusesADeleteUnlessBypassed", retentionLocks},
	{"RetentionOnlyGrows", retentionGrows},
	{"LegalHoldOutranksBypass", holdLocks},
	{"LockedPastNeverComesBack", lockedPast},
	{"OneLockDoesNotStopTheRest", lockedTree},
}

// needLocks returns a time an hour ahead by the store's clock.
func (f *fixture) needLocks() time.Time {
	f.t.Helper()
	f.need(f.Locks, "Store.Locks")
	f.files("clock")
	now := f.stat("clock").ModTime
	f.NoError(f.at("clock").RemoveAllVersions(f.ctx))
	return now.Add(time.Hour).Truncate(time.Second)
}

// release lifts a hold at the end of the test, so that a failure leaves none.
func (f *fixture) release(name string) {
	f.t.Cleanup(func() {
		for _, id := range f.dataIDs(name) {
			f.NoError(vfs.SetLegalHold(f.ctx, f.at(name), id, false), "releasing a hold")
		}
	})
}

func (f *fixture) isLocked(err error, name, id string) vfs.LockedError {
	f.t.Helper()
	f.ErrorIs(err, vfs.ErrLocked)
	f.NotErrorIs(err, fs.ErrPermission)
	locked, ok := errs.As[*vfs.LockedError](err)
	f.True(ok, "a *LockedError is in: %v", err)
	f.Equal(f.at(name).String(), locked.Path)
	f.Equal(id, locked.VersionID)
	return *locked
}

func (f *fixture) retainedUntil(name string, want time.Time) {
	f.t.Helper()
	lock, err := vfs.ReadLock(f.ctx, f.at(name), "")
	f.NoError(err)
	f.Equal(vfs.Governance, lock.Mode)
	f.WithinDuration(want, lock.RetainUntil, 0)
	f.False(lock.LegalHold)
}

func retentionLocks(f *fixture) {
	until := f.needLocks()
	has, err := vfs.HasLocks(f.ctx, f.dir)
	f.NoError(err)
	f.True(has, "HasLocks")
	f.write("k", "v1", vfs.WithRetention(vfs.Governance, until))
	f.retainedUntil("k", until)
	before := f.state()

	r, err := vfs.Purge(f.ctx, f.at("k"))
	locked := f.isLocked(err, "k", f.stat("k").VersionID)
	f.Equal(vfs.Governance, locked.Mode)
	f.WithinDuration(until, locked.RetainUntil, 0)
	f.Zero(r.Removed)
	f.EqualValues(1, r.Locked.Versions)
	f.WithinDuration(until, r.LastUnlock, 0)
	f.Equal(before, f.state())

	f.ok(vfs.Purge(f.ctx, f.at("k"), vfs.WithBypassGovernance()))
	f.Empty(f.keys())
}

func retentionGrows(f *fixture) {
	until := f.needLocks()
	sooner := until.Add(-time.Minute)
	p := f.at("k")
	f.files("k")
	lock, err := vfs.ReadLock(f.ctx, p, "")
	f.NoError(err)
	f.Zero(lock)
	f.isNotExist(errOf(vfs.ReadLock(f.ctx, f.at("missing"), "")))

	f.NoError(vfs.SetRetention(f.ctx, p, "", vfs.Governance, sooner))
	f.NoError(vfs.SetRetention(f.ctx, p, "", vfs.Governance, until))
	f.ErrorIs(vfs.SetRetention(f.ctx, p, "", vfs.Governance, sooner), vfs.ErrLocked)
	f.retainedUntil("k", until)
	f.NoError(vfs.SetRetention(f.ctx, p, "", vfs.Governance, sooner, vfs.WithBypassGovernance()))
	f.retainedUntil("k", sooner)
}

func holdLocks(f *fixture) {
	f.needLocks()
	f.release("k")
	f.write("k", "v1", vfs.WithLegalHold())
	id := f.stat("k").VersionID
	f.True(f.isLocked(errOf(vfs.Purge(f.ctx, f.at("k"), vfs.WithBypassGovernance())), "k", id).LegalHold)
	f.Equal([]string{id}, f.dataIDs("k"))
	f.NoError(vfs.SetLegalHold(f.ctx, f.at("k"), "", false))
	f.NoError(f.at("k").RemoveAllVersions(f.ctx))
	f.Empty(f.keys())
}

// givenHeld plays a history, and puts a hold on its version "held".
func (f *fixture) givenHeld(name string, history ...string) map[string]string {
	f.t.Helper()
	f.release(name)
	ids := f.given(name, history...)
	f.NoError(vfs.SetLegalHold(f.ctx, f.at(name), ids["held"], true))
	return ids
}

func lockedPast(f *fixture) {
	f.needLocks()
	ids := f.givenHeld("deleted", marker, "v2", "held")
	f.isLocked(f.at("deleted").RemoveAllVersions(f.ctx), "deleted", ids["held"])
	f.keeps("deleted", ids, "held")
	f.Empty(f.live())
	f.absent(f.at("deleted"))

	ids = f.givenHeld("live", "v3", "held", "v1")
	f.isLocked(f.at("live").RemoveAllVersions(f.ctx), "live", ids["held"])
	f.NotContains(f.dataIDs("live"), ids["v1"])
	if data, err := f.at("live").ReadFile(f.ctx); err != nil {
		f.isNotExist(err)
	} else {
		f.Equal("v3", string(data), "a reader sees what it saw before, or nothing")
	}
}

func lockedTree(f *fixture) {
	f.needLocks()
	f.mixedTree("t")
	ids := f.givenHeld("t/locked", marker, "held")
	for _, run := range []func() (vfs.Report, error){
		func() (vfs.Report, error) { return vfs.PruneTree(f.ctx, f.at("t"), vfs.PrunePolicy{KeepNone: true}) },
		func() (vfs.Report, error) { return f.purgeTree() },
	} {
		r, err := run()
		f.isLocked(err, "t/locked", ids["held"])
		f.EqualValues(1, r.Locked.Versions)
		f.Zero(r.Failed)
		f.NotContains(f.keys(), "t/sub/deleted")
		f.NotContains(f.live(), "t/locked")
	}
	f.Equal([]string{"t/locked"}, f.keys())

	f.NoError(vfs.SetLegalHold(f.ctx, f.at("t/locked"), ids["held"], false))
	f.ok(f.purgeTree())
	f.Empty(f.keys())
}
