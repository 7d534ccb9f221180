package sweep

import (
	"context"
	"errors"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/verify"
	"github.com/versofs/versofs/vfs/report"
)

// verdicts are those of one file's versions, by their IDs.
type verdicts map[string]report.Verdict

func (v verdicts) isHollow(id string) bool { return v[id].Health == report.Damaged || v[id].Empty }

func (v verdicts) isProven(id string) bool { return v[id].Health == report.Good && !v[id].Empty }

// check reads the versions that the thinning of a file relies on, before any of them goes.
// first is the plan of the other rules for its newest entries.
func (f *thinning) check(ctx context.Context, s Sweep, first plan, begin func() *thinning) error {
	if s.Verify == verify.None || first.refusal != nil {
		return nil
	}
	f.verdicts = verdicts{}
	history := make([]driver.Entry, len(first.entries))
	for i, e := range first.entries {
		history[i] = e.Entry
	}
	for {
		trial := begin()
		trial.verdicts = f.verdicts
		trial.standIns = make([][]int, len(f.rules))
		tried := first
		tried.entries = slices.Clone(first.entries)
		tried.last = true
		fates := trial.amend(tried).entries
		thins := !first.last || slices.ContainsFunc(fates, func(e entry) bool { return e.goes && e.IsData() })
		if !thins && len(f.verdicts) == 0 && s.Verify != verify.All {
			return nil
		}
		changed, err := f.checkRelied(ctx, s, history, fates)
		if err == nil && !changed {
			changed, err = f.checkPeriods(ctx, s, history, fates, trial.standIns)
		}
		if err != nil || !changed {
			return err
		}
	}
}

// checkRelied reports whether it has found a version that does not count after all.
func (f *thinning) checkRelied(ctx context.Context, s Sweep, history []driver.Entry, fates []entry) (changed bool, _ error) {
	var found, proven, damage bool
	for i, e := range fates {
		relied := !found || e.lastLarge || (s.Verify == verify.All && !e.goes)
		if !e.IsData() || e.IsFolder() || !relied {
			continue
		}
		if _, known := f.verdicts[e.VersionID]; !known {
			if err := f.read(ctx, s, history, i); err != nil {
				return false, err
			}
			changed = changed || (e.Size > 0 && f.verdicts.isHollow(e.VersionID))
		}
		found = found || !f.verdicts.isHollow(e.VersionID)
		proven = proven || f.verdicts.isProven(e.VersionID)
		damage = damage || f.verdicts[e.VersionID].Health == report.Damaged
	}
	f.noneGood = damage && !found
	if changed || proven || !found {
		return changed, nil
	}
	return false, f.checkGoing(ctx, s, history, fates)
}

func verdictOn(ctx context.Context, s Sweep, history []driver.Entry, i int) (report.Verdict, error) {
	checker := verify.Checker{Store: s.Store, Own: s.Check, Thrifty: true}
	verdict, err := checker.File(ctx, verify.Version(verify.Stored{History: history}, i))
	if err != nil {
		return verdict, errs.New(nil, "checking the version %s: %w", errs.Quote(history[i].VersionID), err)
	}
	return verdict, nil
}

// read gives a version its verdict, and reports damage.
func (f *thinning) read(ctx context.Context, s Sweep, history []driver.Entry, i int) error {
	verdict, err := verdictOn(ctx, s, history, i)
	if err != nil {
		return err
	}
	f.verdicts[history[i].VersionID] = verdict
	if verdict.Health == report.Damaged {
		s.Damage(history[i], verdict.Reason)
	}
	return nil
}

// checkGoing looks for a good version among those that are to go, as retention does among backups.
func (f *thinning) checkGoing(ctx context.Context, s Sweep, history []driver.Entry, fates []entry) error {
	var going []int
	for i, e := range fates {
		if e.goes && e.IsData() && e.Size > 0 {
			going = append(going, i)
		}
	}
	if len(going) == 0 {
		return nil
	}
	for _, i := range slices.Compact([]int{going[0], going[len(going)-1]}) {
		verdict, err := verdictOn(ctx, s, history, i)
		if errors.Is(err, errs.ErrChanged) {
			continue // another run has removed it
		}
		if err != nil {
			return err
		}
		if verdict.Health == report.Good && !verdict.Empty {
			f.verdicts[history[i].VersionID] = verdict
			break
		}
	}
	return nil
}

// size is zero for a version in which a check has found nothing to restore.
func (f *thinning) size(e *entry) int64 {
	if f.verdicts.isHollow(e.VersionID) {
		return 0
	}
	return e.Size
}
