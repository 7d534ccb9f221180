package transfer

import (
	"context"
	"errors"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
)

// LateLock asks to give the copy that an earlier run made the lock that its source has now.
type LateLock struct {
	Request
	// FindCopy returns the copy's version ID, or nothing if there is none. It is
	// called only if the source is locked.
	FindCopy func(context.Context) (string, error)
	DryRun   bool
}

// Carried says what became of a LateLock.
type Carried struct {
	// Raised says that the copy lacked some of the lock, and has been given it.
	Raised  bool
	Dropped []string
}

// CarryLock does what a LateLock asks.
func CarryLock(ctx context.Context, src *store.Client, dst *Target, c LateLock) (Carried, error) {
	t := &transfer{Request: c.Request, src: src, dst: dst}
	if err := t.prepare(); err != nil {
		return Carried{}, err
	}
	want, err := t.sourceLock(ctx)
	if err != nil || want == (driver.Lock{}) {
		return Carried{}, err
	}
	id, err := c.FindCopy(ctx)
	if err != nil || id == "" {
		return Carried{}, err
	}
	raised, err := t.carryTo(ctx, id, want, c.DryRun)
	if (store.IsRefusal(err) || errors.Is(err, errs.ErrLocked)) && t.MayLoseLocks {
		return Carried{Dropped: []string{lostLock}}, nil
	}
	carried := Carried{Raised: raised}
	if t.losesLock {
		carried.Dropped = []string{lostLock}
	}
	return carried, err
}

// carryTo gives an earlier copy the lock that its source has now.
func (t *transfer) carryTo(ctx context.Context, id string, want driver.Lock, dryRun bool) (raised bool, err error) {
	var has driver.Lock
	if !t.dst.NoLocks(ctx) {
		has, err = t.dst.ReadWholeLock(ctx, t.To, id)
	}
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return false, hintLossOfLocks(errs.New(nil, "reading the lock of its copy: %w", err))
	}
	want = store.Lacking(has, want)
	if has.Mode == driver.Compliance && has.RetainUntil.After(t.dst.LockTime()) && !want.RetainUntil.IsZero() {
		want.Mode = driver.Compliance // it can be made longer in no other mode
	}
	if want, err = t.carriable(ctx, want); err != nil || want == (driver.Lock{}) {
		return false, err
	}
	if !dryRun {
		err = t.dst.RaiseLock(ctx, t.To, id, has, want)
	}
	if store.IsRefusal(err) {
		err = hintLossOfLocks(errs.New(nil, "its copy lacks %s: %w", DescribeLock(want), err))
	}
	return err == nil, err
}
