package transfer

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

func hintLossOfLocks(err error) error {
	return store.Refuse(report.GuardLocks, err, "if the copy may lack its source's locks, allow LossLocks")
}

// partsOf returns a lock's hold and its period, as a write asks for them.
func partsOf(l driver.Lock) (hold, period driver.Lock) {
	period = driver.Lock{Mode: l.Mode, RetainUntil: l.RetainUntil}
	if period.Mode == "" && !period.RetainUntil.IsZero() {
		period.Mode = driver.Governance // it can be made stricter later, and the other cannot be undone
	}
	return driver.Lock{LegalHold: l.LegalHold}, period
}

// DescribeLock puts a lock that is not zero into words.
func DescribeLock(l driver.Lock) string {
	if l.RetainUntil.IsZero() {
		return "a legal hold"
	}
	text := "a retention period"
	if l.Mode != "" {
		text = "a " + string(l.Mode) + " period"
	}
	text += " until " + l.RetainUntil.UTC().Format(time.RFC3339)
	if l.LegalHold {
		return "a legal hold and " + text
	}
	return text
}

// chooseLock decides which lock the write asks for.
func (t *transfer) chooseLock(ctx context.Context) error {
	has, err := t.sourceLock(ctx)
	if err != nil {
		return err
	}
	if t.lock, err = t.carriable(ctx, has); err != nil {
		return err
	}
	if err := t.weighDefault(ctx); err != nil {
		return err
	}
	return t.checkHold(ctx)
}

func (t *transfer) sourceLock(ctx context.Context) (driver.Lock, error) {
	if !t.Locks {
		return driver.Lock{}, nil
	}
	has, err := t.src.ActiveLock(ctx, t.From.Key, t.id)
	switch {
	case errs.IsNotExist(err):
		return driver.Lock{}, nil // the read will say so
	case !errors.Is(err, fs.ErrPermission) || store.IsGone(err):
		return has, err
	case t.MayLoseLocks:
		t.src.NoteLocksUnread()
		return has, nil
	}
	unknown := errs.New(errs.ErrUnprotected, "the source has locks, and this version's cannot be read: %s", err.Error())
	return has, hintLossOfLocks(unknown)
}

// carriable returns as much of a source's lock as the copy can be given. It fails
// if that is not all, unless the loss is allowed.
func (t *transfer) carriable(ctx context.Context, has driver.Lock) (driver.Lock, error) {
	hold, period := partsOf(has)
	for _, part := range []*driver.Lock{&period, &hold} {
		switch err := t.checkCarriable(ctx, *part); {
		case errors.Is(err, errs.ErrUnprotected) && t.MayLoseLocks:
			t.losesLock = true
			*part = driver.Lock{}
		case err != nil:
			return driver.Lock{}, err
		}
	}
	period.LegalHold = hold.LegalHold
	return period, nil
}

func (t *transfer) checkCarriable(ctx context.Context, lock driver.Lock) error {
	switch err := t.dst.CanLock(ctx, lock); {
	case errors.Is(err, errors.ErrUnsupported):
		lost := errs.New(errs.ErrUnprotected, "the version has %s, which the target cannot keep: %s", DescribeLock(lock), err.Error())
		return hintLossOfLocks(lost)
	case err != nil:
		return err
	case lock.Mode == driver.Compliance && !t.Compliance:
		unasked := errs.New(errs.ErrUnprotected, "the version has %s, which nobody could lift from its copy", DescribeLock(lock))
		return store.Refuse(report.GuardCompliance, unasked, "ask for that with CopyCompliance, or allow the loss with LossLocks")
	}
	return nil
}

// periodEnded reports whether the period that the write asks for has run out since
// it was read. Stores refuse such a write.
func (t *transfer) periodEnded() bool {
	until := t.lock.RetainUntil.Add(-time.Second)
	return t.lock.Mode != "" && (until.Before(t.src.LockTime()) || until.Before(t.dst.LockTime()))
}

// confirmLock follows the write, because some servers accept a lock and do not store it.
func (t *transfer) confirmLock(ctx context.Context) error {
	want := t.asked.Lock
	if t.leavesPeriod() {
		_, period := partsOf(t.lock)
		want = stronger(want, period)
	}
	if t.byDefault == lost && want.Mode != "" {
		t.dropped.add(lostDefault)
	}
	if t.losesLock || stronger(want, t.lock) != want {
		t.dropped.add(lostLock)
	}
	if want == (driver.Lock{}) {
		return nil
	}
	has, err := t.dst.ReadWholeLock(ctx, t.To, t.written.VersionID)
	unreadable := errors.Is(err, fs.ErrPermission)
	if unreadable && t.byDefault != unknown {
		return nil // the store has taken the write with its lock
	}
	if unreadable {
		has.LegalHold = want.LegalHold // the write has named that
	}
	if err == nil || unreadable {
		err = t.dst.RaiseLock(ctx, t.To, t.written.VersionID, has, want)
	}
	switch {
	case err == nil, t.periodEnded() && !want.LegalHold:
		return nil
	case store.IsRefusal(err) && t.MayLoseLocks && t.given.Lock == driver.Lock{}:
		t.dropped.add(lostLock)
		return nil
	}
	// Without its kind, or the copy would be made again.
	return errs.New(errs.ErrUnprotected, "the version was copied, but it may lack %s: %s", DescribeLock(want), err.Error())
}
