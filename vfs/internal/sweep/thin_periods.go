package sweep

import (
	"slices"

	"github.com/versofs/versofs/vfs/internal/verify"
)

// checkPeriods checks the version that stays for a period which loses another, and notes
// those that must stay beside it.
func (f *thinning) checkPeriods(versions verify.Series, fates []entry, standIns [][]int) error {
	if !slices.ContainsFunc(fates, func(e entry) bool { return f.verdicts.isProven(e.VersionID) }) {
		return nil // reading others would show no more
	}
	periods := f.periods(versions, fates, standIns)
	for _, i := range verify.FirstStandIns(periods) {
		if versions.Verdict(i) != nil {
			continue
		}
		if err := versions.Read(i); err != nil {
			return err
		}
	}
	f.needed = map[string]bool{}
	for _, p := range periods {
		needed, err := versions.Needed(p, true)
		if err != nil {
			return err
		}
		for _, i := range needed {
			f.needed[fates[i].VersionID] = true
		}
	}
	return nil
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
