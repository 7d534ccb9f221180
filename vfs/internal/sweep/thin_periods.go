package sweep

import (
	"context"
	"slices"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/verify"
	"github.com/versofs/versofs/vfs/report"
)

// checkPeriods checks the version that stays for a period which loses another, and notes
// those that must stay beside it. It reports whether it has found one that does not count after all.
func (f *thinning) checkPeriods(ctx context.Context, s Sweep, history []driver.Entry, fates []entry, standIns [][]int) (changed bool, _ error) {
	if !slices.ContainsFunc(fates, func(e entry) bool { return f.verdicts.isProven(e.VersionID) }) {
		return false, nil // reading others would show no more
	}
	versions := verify.Series{
		Sound: func(i int) bool { return fates[i].IsData() && f.size(&fates[i]) > 0 },
		Goes:  func(i int) bool { return fates[i].goes },
		Verdict: func(i int) *report.Verdict {
			if verdict, known := f.verdicts[fates[i].VersionID]; known {
				return &verdict
			}
			return nil
		},
		Read: func(i int) error {
			err := f.read(ctx, s, history, i)
			changed = changed || f.verdicts.isHollow(fates[i].VersionID)
			return err
		},
	}
	periods := f.periods(versions, fates, standIns)
	for _, i := range verify.FirstStandIns(periods) {
		if versions.Verdict(i) != nil {
			continue
		}
		if err := versions.Read(i); err != nil {
			return false, err
		}
	}
	f.needed = map[string]bool{}
	for _, p := range periods {
		needed, err := versions.Needed(p, true)
		if err != nil {
			return false, err
		}
		for _, i := range needed {
			f.needed[fates[i].VersionID] = true
		}
	}
	return changed, nil
}

// periods returns those that lose a version. The longest come first, and of them the oldest.
func (f *thinning) periods(versions verify.Series, fates []entry, standIns [][]int) (found []verify.Period) {
	for rule, r := range slices.Backward(f.rules) {
		step := 1
		if r.Oldest {
			step = -1
		}
		for _, standIn := range slices.Backward(standIns[rule]) {
			inside := func(i int) bool {
				if i < 0 || i >= len(fates) {
					return false
				}
				return !fates[i].IsData() || r.SamePeriod(fates[i].ModTime.In(f.zone), fates[standIn].ModTime.In(f.zone))
			}
			if period, loses := versions.PeriodOf(standIn, step, inside); loses {
				found = append(found, period)
			}
		}
	}
	return found
}
