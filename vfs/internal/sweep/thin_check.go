package sweep

import (
	"context"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/keep"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/verify"
	"github.com/versofs/versofs/vfs/report"
)

// checkWindow is how many of a file's entries one check sees. Each lister may hold as many.
const checkWindow = 10_000

// verdicts are those of one file's versions, by their IDs.
type verdicts map[string]*report.Verdict

func (v verdicts) isHollow(id string) bool  { return verify.IsHollow(v[id]) }
func (v verdicts) isProven(id string) bool  { return verify.IsProven(v[id]) }
func (v verdicts) isDamaged(id string) bool { return verify.IsDamaged(v[id]) }

// checksFurther reports whether a check must see older entries than these. It may read
// any version, so none must go before.
func checksFurther(s Sweep, window plan) bool {
	hasAllItCan := window.last || s.Lister.OldestFirst || len(window.entries) >= checkWindow
	return s.Verify != verify.None && window.refusal == nil && !hasAllItCan
}

// check reads the versions that the thinning of a window relies on, before any of them goes.
// window is the plan of the other rules for the file's next entries.
func (f *thinning) check(ctx context.Context, s Sweep, window plan) error {
	isSettled := f.provenStays && s.Verify != verify.All && !slices.ContainsFunc(f.rules, keep.Rule.ByCalendar)
	if s.Verify == verify.None || window.refusal != nil || isSettled {
		return nil
	}
	for {
		tried := f.try(window)
		thins := !window.last || slices.ContainsFunc(tried.fates, func(e entry) bool { return e.goes && e.IsData() })
		if tried.refusal != nil || (!thins && len(f.verdicts) == 0 && s.Verify != verify.All) {
			return nil
		}
		versions := f.series(ctx, s, tried)
		// A verdict can change the fates, so each step waits for a trial with all before it.
		known := len(f.verdicts)
		var needed []int
		err := f.checkRelied(ctx, versions, tried.fates, s.Verify == verify.All)
		if err == nil && len(f.verdicts) == known {
			needed, err = f.checkPeriods(versions, tried)
		}
		if err != nil || len(f.verdicts) == known {
			for _, i := range needed {
				f.needed[tried.fates[i].VersionID] = true
			}
			return err
		}
	}
}

// series reads each version once, into the verdicts, and reports damage.
func (f *thinning) series(ctx context.Context, s Sweep, tried trial) verify.Series {
	fates := tried.fates
	history := make([]driver.Entry, len(fates))
	for i, e := range fates {
		history[i] = e.Entry
	}
	checker := verify.Checker{Store: s.Store, Own: s.Check, Thrifty: true}
	return verify.Series{
		Sound: func(i int) bool {
			if i < tried.judged {
				return fates[i].IsData() && fates[i].Size > 0 // the rules may have gone by that
			}
			return fates[i].IsData() && f.size(&fates[i]) > 0
		},
		Goes:    func(i int) bool { return fates[i].goes },
		Verdict: func(i int) *report.Verdict { return f.verdicts[history[i].VersionID] },
		Read: func(i int) error {
			if f.verdicts[history[i].VersionID] != nil {
				return nil
			}
			verdict, err := checker.File(ctx, verify.Version(verify.Stored{History: history}, i))
			if err != nil {
				return errs.New(nil, "checking the version %s: %w", errs.Quote(history[i].VersionID), err)
			}
			f.verdicts[history[i].VersionID] = &verdict
			if verdict.Health == report.Damaged {
				s.Damage(history[i], verdict.Reason)
			}
			return nil
		},
	}
}

// checkRelied goes back until a version is fit to rely on. allKept also reads every one that stays.
func (f *thinning) checkRelied(ctx context.Context, versions verify.Series, fates []entry, allKept bool) error {
	found := f.passed > 0 && !f.noneGood
	damage := f.noneGood
	newestFirst := make([]int, len(fates))
	for i, e := range fates {
		newestFirst[i] = i
		relied := !found || e.lastLarge || (allKept && !e.goes)
		if !e.IsData() || e.IsFolder() || !relied {
			continue
		}
		if err := versions.Read(i); err != nil {
			return err
		}
		found = found || !f.verdicts.isHollow(e.VersionID)
		damage = damage || f.verdicts.isDamaged(e.VersionID)
	}
	f.noneGood = damage && !found
	if !found || f.provenStays {
		return nil
	}
	return versions.SeekGood(ctx, newestFirst, 1) // the verdicts have no lock
}

// size is zero for a version in which a check has found nothing to restore.
func (f *thinning) size(e *entry) int64 {
	if f.verdicts.isHollow(e.VersionID) {
		return 0
	}
	return e.Size
}
