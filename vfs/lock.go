package vfs

import (
	"cmp"
	"context"
	"time"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Lock is what protects a version from deletion: a retention period, a legal hold, or both.
type Lock = driver.Lock

// LockMode says who can lift a retention period. It is empty where there is
// none, or where the caller may not read it.
type LockMode = driver.LockMode

const (
	// Governance retention can be lifted by those with the right to.
	Governance = driver.Governance
	// Compliance retention can be lifted by nobody, and cannot be shortened.
	Compliance = driver.Compliance
)

// HasLocks reports whether versions in p's store can be locked. It fails if
// the caller may not know.
func HasLocks(ctx context.Context, p Path) (bool, error) {
	return op.Ask(ctx, "read lock settings", p, func(ctx context.Context, at store.Ref) (bool, error) {
		return at.Store.NewClient().HasLocks(ctx)
	})
}

// ReadLock returns the lock of one version of a file, or of the current version
// if versionID is empty.
func ReadLock(ctx context.Context, p Path, versionID string) (Lock, error) {
	return op.Ask(ctx, "read lock", p, func(ctx context.Context, file store.Ref) (Lock, error) {
		id, err := lockableID(file, versionID)
		if err != nil {
			return Lock{}, err
		}
		return file.Store.ReadLock(ctx, file.Key, id)
	})
}

// SetRetention sets or extends the retention period of one version of a file,
// or of the current version if versionID is empty. Shortening one fails with
// [ErrLocked], unless it is in [Governance] mode and [WithBypassGovernance] is
// given. With [WithDryRun] it changes nothing, and foresees that refusal if the
// caller may read the lock.
func SetRetention(ctx context.Context, p Path, versionID string, mode LockMode, until time.Time, opts ...SweepOption) error {
	_, err := op.Run(ctx, op.SetRetention, p, opts, func(ctx context.Context, t *op.Tree) error {
		id, err := lockableID(t.Ref(), versionID)
		if err = cmp.Or(store.CheckRetention(mode, until), err); err != nil {
			return err
		}
		req := driver.LockRequest{Key: t.Key, VersionID: id, Mode: mode, RetainUntil: until, BypassGovernance: t.BypassGovernance}
		if t.DryRun {
			return foreseeRefusal(ctx, t, req)
		}
		return t.Store.SetLock(ctx, req)
	})
	return err
}

// foreseeRefusal fails if a running period forbids req on every store.
func foreseeRefusal(ctx context.Context, t *op.Tree, req driver.LockRequest) error {
	lock, err := t.Store.ReadLock(ctx, req.Key, req.VersionID)
	if store.IsRefusal(err) {
		return nil
	}
	weakens := store.Lacking(Lock{Mode: req.Mode, RetainUntil: req.RetainUntil}, lock).Mode != ""
	bypassed := lock.Mode == Governance && req.BypassGovernance
	if err != nil || !weakens || bypassed {
		return err
	}
	now := t.Now
	if now.IsZero() {
		now, _ = t.Lister.ReadClock(ctx, t.Prefix) // a caller who may not list has only our clock
	}
	if !lock.RetainUntil.After(cmp.Or(now, time.Now())) {
		return nil
	}
	return &LockedError{VersionID: req.VersionID, Mode: lock.Mode, RetainUntil: lock.RetainUntil, LegalHold: lock.LegalHold}
}

// SetLegalHold sets or releases the legal hold on one version of a file, or on
// the current version if versionID is empty.
func SetLegalHold(ctx context.Context, p Path, versionID string, on bool) error {
	_, err := op.Ask(ctx, "set legal hold", p, func(ctx context.Context, file store.Ref) (struct{}, error) {
		id, err := lockableID(file, versionID)
		if err == nil {
			err = file.Store.SetLock(ctx, driver.LockRequest{Key: file.Key, VersionID: id, LegalHold: &on})
		}
		return struct{}{}, err
	})
	return err
}

// lockableID checks that a file can have a lock, and returns the backend's ID for a version.
func lockableID(file store.Ref, versionID string) (string, error) {
	id, err := file.Store.BackendID(versionID)
	return id, cmp.Or(file.CheckFile(), file.Store.CheckLockable(), err)
}
