package store

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

var errNoLocks = errs.New(errors.ErrUnsupported, "this store has no locks")

// CheckLockable fails, without I/O, if the backend knows nothing of locks.
func (s *Store) CheckLockable() error {
	if _, ok := s.backend.(driver.Locker); !ok {
		return errNoLocks
	}
	return nil
}

// CheckRetention fails unless a retention period is whole.
func CheckRetention(mode driver.LockMode, until time.Time) error {
	switch {
	case mode != driver.Governance && mode != driver.Compliance:
		return errs.Invalid("the lock mode must be %q or %q, not %q", driver.Governance, driver.Compliance, mode)
	case until.IsZero():
		return errs.Invalid("a retention period needs the time at which it ends")
	}
	return nil
}

// SetLock changes the lock of a version, by the backend's ID.
func (s *Store) SetLock(ctx context.Context, req driver.LockRequest) error {
	locker, ok := s.backend.(driver.Locker)
	if !ok {
		return errNoLocks
	}
	err := s.call(ctx, "SetLock", func(ctx context.Context) error { return locker.SetLock(ctx, req) })
	if errors.Is(err, errs.ErrLocked) {
		return s.NewClient().Explain(ctx, driver.Entry{Key: req.Key, VersionID: req.VersionID}, err)
	}
	return err
}

// Lacking returns the parts of want that has does not make good.
func Lacking(has, want driver.Lock) driver.Lock {
	// Some stores keep whole seconds. GCS does not tell the mode of a bucket's policy.
	has.RetainUntil = has.RetainUntil.Add(time.Second - 1)
	if !has.Weakens(want) {
		want.Mode = ""
		want.RetainUntil = time.Time{}
	}
	want.LegalHold = want.LegalHold && !has.LegalHold
	return want
}

// RaiseLock gives a version, whose lock is has, what it lacks of want. It weakens nothing.
func (s *Store) RaiseLock(ctx context.Context, key, id string, has, want driver.Lock) error {
	want = Lacking(has, want)
	if want.LegalHold {
		if err := s.SetLock(ctx, driver.LockRequest{Key: key, VersionID: id, LegalHold: &want.LegalHold}); err != nil {
			return err
		}
	}
	if want.Mode == "" {
		return nil
	}
	// Some stores take the step to compliance for a change that governance forbids.
	tightens := has.Mode == driver.Governance && want.Mode == driver.Compliance && !want.RetainUntil.Before(has.RetainUntil)
	return s.SetLock(ctx, driver.LockRequest{
		Key: key, VersionID: id, Mode: want.Mode, RetainUntil: want.RetainUntil, BypassGovernance: tightens,
	})
}

// CanLock fails with errors.ErrUnsupported if the store is known to refuse such a lock.
func (c *Client) CanLock(ctx context.Context, lock driver.Lock) error {
	if lock == (driver.Lock{}) {
		return nil
	}
	if c.NoLocks(ctx) {
		return errs.New(errors.ErrUnsupported, "it has no locks")
	}
	target, ok := c.backend.(driver.CopyTarget)
	if !ok {
		return nil
	}
	kind := &c.locks.takesPeriods
	if lock.RetainUntil.IsZero() {
		kind = &c.locks.takesHolds
	}
	_, err := kind.get(func() (bool, error) {
		return true, c.call(ctx, "CheckLock", func(ctx context.Context) error { return target.CheckLock(ctx, lock) })
	})
	if errors.Is(err, fs.ErrPermission) {
		return nil // the write will tell
	}
	return err
}
