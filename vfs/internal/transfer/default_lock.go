package transfer

import (
	"context"
	"errors"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// A write that names a period turns off the one that its bucket gives by default.

// byDefault says how a copy's period stands to its target's default one.
type byDefault uint8

const (
	// outdone is a default that the period makes good, or none.
	outdone byDefault = iota
	// suffices is one that makes the period good, so the write names none.
	suffices
	// unknown may be either. The write names no period, and is given what it then lacks.
	unknown
	// lost is a longer governance period, which gives way to a compliance period.
	lost
)

// weighDefault decides between the period that is carried and the target's default.
func (t *transfer) weighDefault(ctx context.Context) error {
	_, carried := partsOf(t.lock)
	if carried.Mode == "" {
		return nil
	}
	if _, given := partsOf(t.given.Lock); given.Mode != "" {
		return t.weighGiven(carried, given)
	}
	standing, err := t.dst.DefaultLock(ctx)
	switch {
	case store.IsRefusal(err):
		t.byDefault = unknown
	case err != nil:
		return err
	case standing.Mode == "":
	case store.Lacking(standing, carried) == driver.Lock{}:
		t.byDefault = suffices
	case store.Lacking(carried, standing) == driver.Lock{}:
	case carried.Mode == driver.Compliance:
		t.byDefault = lost // a longer compliance period than anybody chose could not be undone
	case t.Compliance:
		t.lock.Mode = driver.Compliance
	case t.MayLoseLocks:
		t.losesLock = true
		t.lock = driver.Lock{LegalHold: t.lock.LegalHold}
	default:
		const why = "the version has %s, and the target gives a shorter compliance period by default; only a longer one, which nobody could lift, keeps both"
		return store.Refuse(report.GuardCompliance, errs.New(errs.ErrUnprotected, why, DescribeLock(carried)),
			"ask for that with CopyCompliance, or keep only the default with LossLocks")
	}
	return nil
}

// weighGiven keeps the mode of one period and the end of the other from making a longer
// compliance period than anybody chose.
func (t *transfer) weighGiven(carried, given driver.Lock) error {
	const why = "the version has %s, and its copy is to get %s; only a longer compliance period, which nobody could lift, keeps both"
	refusal := errs.New(errs.ErrUnprotected, why, DescribeLock(carried), DescribeLock(given))
	switch {
	case store.Lacking(given, carried) == driver.Lock{}, store.Lacking(carried, given) == driver.Lock{}:
	case carried.Mode == driver.Governance && t.Compliance:
	case t.MayLoseLocks:
		t.losesLock = true
		t.lock = driver.Lock{LegalHold: t.lock.LegalHold}
	case carried.Mode == driver.Compliance:
		return hintLossOfLocks(refusal)
	default:
		return store.Refuse(report.GuardCompliance, refusal, "ask for that with CopyCompliance, or keep only the given one with LossLocks")
	}
	return nil
}

// leavesPeriod reports whether the write is to name none.
func (t *transfer) leavesPeriod() bool { return t.byDefault == suffices || t.byDefault == unknown }

// checkHold fails if the write's hold would cost the default period, unless it may go without.
func (t *transfer) checkHold(ctx context.Context) error {
	carried := t.lock
	if t.leavesPeriod() {
		carried, _ = partsOf(carried)
	}
	_, err := t.dst.KeepDefault(ctx, stronger(carried, t.given.Lock))
	switch {
	case !errors.Is(err, errs.ErrUnprotected) || t.given.Lock.LegalHold:
		return err
	case !t.MayLoseLocks:
		return hintLossOfLocks(err)
	}
	t.losesLock = true
	t.lock.LegalHold = false
	return nil
}
