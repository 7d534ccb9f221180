package sweep

import (
	"maps"
	"slices"

	"github.com/versofs/versofs/vfs/internal/verify"
)

// checkPeriods checks the version that stays for a period which loses another, and returns
// those that must stay beside it.
func (f *thinning) checkPeriods(versions verify.Series, tried trial) (needed []int, _ error) {
	if !slices.ContainsFunc(slices.Collect(maps.Values(f.verdicts)), verify.IsProven) {
		return nil, nil // reading others would show no more
	}
	periods := f.periods(versions, tried.fates, tried.standIns)
	for _, p := range periods {
		if err := versions.Read(p.StandIn); err != nil {
			return nil, err
		}
	}
	for _, p := range periods {
		more, err := versions.Needed(p, true)
		if err != nil {
			return nil, err
		}
		needed = append(needed, more...)
	}
	return needed, nil
}

// periods returns those that lose a version.
func (f *thinning) periods(versions verify.Series, fates []entry, standIns [][]int) (found []verify.Period) {
	for rule, r := range f.rules {
		step := 1
		if r.Oldest {
			step = -1
		}
		for _, standIn := range standIns[rule] {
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
