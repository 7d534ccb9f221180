package vfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/engine"
)

// lockLookups is what an operation has learnt about reading locks.
type lockLookups struct {
	none answer
	// unsaid is why the bucket did not say whether it has any. It may be read once none has answered.
	unsaid error
	// exist is set once the bucket has said that it has locks, or one has been read.
	exist atomic.Bool
	// denied is the first refusal to show a lock.
	denied atomic.Pointer[error]
	// unread is set once a copy or a comparison has gone on without a lock that it may not read.
	unread atomic.Bool
}

// noLocks reports whether the store is known to have none. A caller who may not
// read the bucket's settings may still read its locks.
func (c *client) noLocks(ctx context.Context) bool {
	locker, ok := c.backend.(Locker)
	return !ok || c.locks.none.get(func() bool {
		has, err := call(ctx, c.store, "HasLocks", locker.HasLocks)
		if err == nil && has {
			c.locks.exist.Store(true)
		}
		c.locks.unsaid = err
		return err == nil && !has
	})
}

// seesLocks reports whether look-ups may tell anything. Where locks are known to
// exist a denial does not settle that: a caller who may read periods but not
// holds is denied only for the versions that have no period. The error is
// why the bucket's settings could not be read, which leaves the answer valid.
func (c *client) seesLocks(ctx context.Context) (bool, error) {
	sees := !c.noLocks(ctx) && (c.locks.denied.Load() == nil || c.locks.exist.Load())
	return sees, c.locks.unsaid
}

// readLock saves the request where earlier answers tell what it would give.
func (c *client) readLock(ctx context.Context, e entry, isLock bool) (Lock, error) {
	if !isLock && c.noLocks(ctx) {
		return Lock{}, nil
	}
	if denial := c.locks.denied.Load(); denial != nil {
		return Lock{}, *denial
	}
	return c.askLock(ctx, e)
}

func (c *client) askLock(ctx context.Context, e entry) (Lock, error) {
	locker, ok := c.backend.(Locker)
	if !ok {
		return Lock{}, nil
	}
	req := StatRequest{Key: e.Key}
	if c.lister.HasVersions() {
		req.VersionID = e.VersionID
	}
	lock, err := call(ctx, c.store, "ReadLock", func(ctx context.Context) (Lock, error) { return locker.ReadLock(ctx, req) })
	if err == nil {
		c.locks.exist.Store(true)
	} else if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
		c.locks.denied.CompareAndSwap(nil, &err)
	}
	return lock, err
}

func (d deleter) Foresee(ctx context.Context, e entry) (refusal, err error) {
	return d.foreseeAt(ctx, e, time.Time{})
}

// foreseer is a deleter whose dry run goes on where a lock cannot be read, and
// reports that, unless the caller insists on the check.
type foreseer struct {
	deleter
	r *recorder
}

func (f foreseer) Foresee(ctx context.Context, e entry) (refusal, err error) {
	refusal, err = f.deleter.Foresee(ctx, e)
	if f.r.opts.LockCheck || engine.EndsAll(err) || !errors.Is(err, fs.ErrPermission) {
		return refusal, err
	}
	f.r.mu.Lock()
	defer f.r.mu.Unlock()
	f.r.report.LocksUnread = true
	return nil, nil
}

// foreseeAt returns the refusal that an entry's lock would cause at a time. Zero
// is now, by the store's clock.
func (d deleter) foreseeAt(ctx context.Context, e entry, now time.Time) (refusal, err error) {
	if e.DeleteMarker {
		return nil, nil
	}
	var lock Lock
	if sees, _ := d.seesLocks(ctx); sees {
		lock, err = d.askLock(ctx, e)
	} else if denial := d.locks.denied.Load(); denial != nil {
		err = *denial
	}
	if now.IsZero() {
		now, _ = d.lister.Now() // the store ends its locks by its own clock, right or wrong
	}
	switch {
	case errs.IsNotExist(err), errors.Is(err, errors.ErrUnsupported):
		return nil, nil
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("the locks cannot be checked: %w", err)
	case err != nil || !lock.Active(now) || d.template.BypassGovernance && lock.Mode == Governance && !lock.LegalHold:
		return nil, err
	}
	return &LockedError{Path: d.url(e.Key), VersionID: e.VersionID, Mode: lock.Mode, RetainUntil: lock.RetainUntil, LegalHold: lock.LegalHold}, nil
}
