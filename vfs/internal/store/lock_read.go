package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// lockLookups is what an operation has learnt about reading locks.
type lockLookups struct {
	inBucket answer
	// exist is set once the bucket has said that it has locks, or one has been read.
	exist atomic.Bool
	// denied is the first refusal to show a lock.
	denied atomic.Pointer[error]
	// noneReadable is why no whole lock of this store can be read.
	noneReadable atomic.Pointer[error]
	// unread is set once the operation has gone on without a lock that it may not read.
	unread atomic.Bool

	takesPeriods, takesHolds setting
	peeks                    lockPeeks
	byDefault                atomic.Pointer[knownDefault]
}

// NoteLocksUnread records that the operation goes on without a lock that it may not read.
func (c *Client) NoteLocksUnread() { c.locks.unread.Store(true) }

// LocksUnread reports whether that has happened.
func (c *Client) LocksUnread() bool { return c.locks.unread.Load() }

// HasLocks reports whether versions can be locked. It fails if the caller may not know.
func (c *Client) HasLocks(ctx context.Context) (bool, error) {
	locker, ok := c.backend.(driver.Locker)
	if !ok {
		return false, nil
	}
	return c.locks.inBucket.get(func() (bool, error) {
		has, err := c.ask(ctx, "HasLocks", locker.HasLocks)
		if err == nil && has {
			c.locks.exist.Store(true)
		}
		return has, err
	})
}

// NoLocks reports whether the store is known to have none. A caller who may not
// read the bucket's settings may still read its locks.
func (c *Client) NoLocks(ctx context.Context) bool {
	has, err := c.HasLocks(ctx)
	return err == nil && !has
}

// SeesLocks reports whether look-ups may tell anything. Where locks are known to
// exist a denial does not settle that: a caller who may read periods but not
// holds is denied only for the versions that have no period.
func (c *Client) SeesLocks(ctx context.Context) bool {
	return !c.NoLocks(ctx) && (c.locks.denied.Load() == nil || c.locks.exist.Load())
}

// ReadLock returns the lock of a version, by the backend's ID.
func (s *Store) ReadLock(ctx context.Context, key, id string) (driver.Lock, error) {
	if err := s.CheckLockable(); err != nil {
		return driver.Lock{}, err
	}
	lock, err := s.askLock(ctx, key, id)
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		// The bucket has no locks, and has not said whether it has the file.
		if _, err := s.Stat(ctx, key, id); !errors.Is(err, fs.ErrPermission) {
			return driver.Lock{}, err
		}
		return driver.Lock{}, nil
	case err == nil, errors.Is(err, driver.ErrHalfLock) && lock.Active(time.Now()):
		// Half of a lock is worth knowing only if that half protects.
		return lock, nil
	}
	return driver.Lock{}, err
}

func (s *Store) askLock(ctx context.Context, key, id string) (driver.Lock, error) {
	locker, ok := s.backend.(driver.Locker)
	if !ok {
		return driver.Lock{}, errNoLocks
	}
	return call(ctx, s, "ReadLock", locker.ReadLock, driver.StatRequest{Key: key, VersionID: id})
}

// lockOf reads the lock of a listed entry, and notes what that shows of the others.
func (c *Client) lockOf(ctx context.Context, e driver.Entry) (driver.Lock, error) {
	if c.CheckLockable() != nil {
		return driver.Lock{}, nil
	}
	lock, err := c.ReadLock(ctx, e.Key, c.ListedID(e, true))
	if err == nil {
		c.locks.exist.Store(true)
	} else if IsRefusal(err) {
		c.locks.denied.CompareAndSwap(nil, &err)
	}
	return lock, err
}

// Explain completes the refusal of a change to an entry. It reads the details of a
// lock, and finds out whether a bare denial is a lock: S3 has one code for both.
func (c *Client) Explain(ctx context.Context, e driver.Entry, refusal error) error {
	locked := driver.LockedError{Err: refusal}
	known, isLock := errs.As[*driver.LockedError](refusal)
	if isLock {
		locked = *known
	} else if !errors.Is(refusal, fs.ErrPermission) || e.DeleteMarker {
		return refusal
	}
	locked.Path = c.URL(e.Key)
	if locked.VersionID == "" {
		locked.VersionID = e.VersionID
	}
	if locked.Mode != "" || locked.LegalHold {
		return &locked
	}
	if !isLock && c.NoLocks(ctx) {
		return refusal
	}
	lock, err := c.lockUnlessDenied(ctx, e)
	switch {
	case err == nil && (isLock || lock.Active(c.began())):
		locked.Mode = lock.Mode
		locked.LegalHold = lock.LegalHold
		if !lock.RetainUntil.IsZero() {
			locked.RetainUntil = lock.RetainUntil
		}
		return &locked
	case isLock:
		return &locked
	case err != nil:
		return fmt.Errorf("%w; it may also be a lock, whose state could not be read (%s)", refusal, err.Error())
	}
	return refusal
}

// lockUnlessDenied saves the request where an earlier one was refused.
func (c *Client) lockUnlessDenied(ctx context.Context, e driver.Entry) (driver.Lock, error) {
	if denial := c.locks.denied.Load(); denial != nil {
		return driver.Lock{}, *denial
	}
	return c.lockOf(ctx, e)
}

// began is when the operation began, by the clock that ends the store's locks, right or wrong.
func (c *Client) began() time.Time {
	now, _ := c.Now()
	return now
}

// Foresee returns the refusal that an entry's lock would cause at a time. Zero
// is now, by the store's clock.
func (d Deleter) Foresee(ctx context.Context, e driver.Entry, now time.Time) (refusal, err error) {
	if e.DeleteMarker {
		return nil, nil
	}
	var lock driver.Lock
	if d.SeesLocks(ctx) {
		lock, err = d.peekOrReadLock(ctx, e)
	} else if denial := d.locks.denied.Load(); denial != nil {
		err = *denial
	}
	if now.IsZero() {
		now = d.began()
	}
	bypassed := d.Like.BypassGovernance && lock.Mode == driver.Governance && !lock.LegalHold
	switch {
	case errs.IsNotExist(err), errors.Is(err, errors.ErrUnsupported):
		return nil, nil
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("the locks cannot be checked: %w", err)
	case err != nil || !lock.Active(now) || bypassed:
		return nil, err
	}
	return &driver.LockedError{
		Path: d.URL(e.Key), VersionID: e.VersionID, Mode: lock.Mode, RetainUntil: lock.RetainUntil, LegalHold: lock.LegalHold,
	}, nil
}

// ReadWholeLock reads both the period and the hold, for a copy. It returns what it
// could read also with an error.
func (c *Client) ReadWholeLock(ctx context.Context, key, id string) (driver.Lock, error) {
	if refusal := c.locks.noneReadable.Load(); refusal != nil {
		return driver.Lock{}, *refusal
	}
	lock, err := c.askLock(ctx, key, id)
	if c.LockRights && IsRefusal(err) && c.showsNoSignOfLocks(ctx, err) {
		c.locks.noneReadable.Store(&err)
	}
	return lock, err
}

// showsNoSignOfLocks is for a refusal to show a lock.
func (c *Client) showsNoSignOfLocks(ctx context.Context, refusal error) bool {
	_, unsaid := c.HasLocks(ctx)
	return IsRefusal(unsaid) && !errors.Is(refusal, driver.ErrHalfLock)
}

// ActiveLock returns what protects a version now. A lock that may not be read is
// a denial if anything shows that the store has locks. If nothing does, the role is
// one that has no dealings with locks, and the report says that they are unread.
func (c *Client) ActiveLock(ctx context.Context, key, id string) (driver.Lock, error) {
	if c.NoLocks(ctx) {
		return driver.Lock{}, nil
	}
	lock, err := c.ReadWholeLock(ctx, key, id)
	if !lock.RetainUntil.After(c.LockTime()) {
		lock = driver.Lock{LegalHold: lock.LegalHold}
	}
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return lock, nil
	case errors.Is(err, fs.ErrPermission) && c.showsNoSignOfLocks(ctx, err):
		c.NoteLocksUnread()
		return lock, nil
	}
	return lock, err
}
