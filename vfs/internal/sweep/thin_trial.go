package sweep

import (
	"maps"
	"slices"

	"github.com/versofs/versofs/vfs/driver"
)

// standing is a version that a rule keeps for a period.
type standing struct {
	position int
	driver.Entry
}

// trial is what would become of a file's next entries. Those whose fate is still open count as going.
type trial struct {
	// fates begin with those that the rules have judged already: the ones that stand
	// for a period which may go on, and the held ones.
	fates  []entry
	judged int
	// standIns has, for each rule by the calendar, the indices of the fates that it keeps.
	standIns [][]int
	refusal  error
}

// try leaves f as it is.
func (f *thinning) try(window plan) trial {
	passed := map[int]driver.Entry{}
	for _, s := range f.standing {
		if s.position < f.passed {
			passed[s.position] = s.Entry
		}
	}
	positions := slices.Sorted(maps.Keys(passed))
	t := trial{judged: len(positions) + len(f.held), standIns: make([][]int, len(f.rules))}
	for _, position := range positions {
		t.fates = append(t.fates, entry{Entry: passed[position]})
	}
	stands := func(rule, position int) {
		if position >= f.passed {
			t.standIns[rule] = append(t.standIns[rule], len(positions)+position-f.passed)
		} else if i := slices.Index(positions, position); i >= 0 {
			t.standIns[rule] = append(t.standIns[rule], i)
		}
	}
	for rule, s := range f.standing {
		stands(rule, s.position)
	}

	fork := *f
	fork.held = slices.Clone(f.held)
	fork.noneGood = false
	fork.walks = nil
	for rule, w := range f.walks {
		fork.walks = append(fork.walks, w.Fork(func(position int) {
			fork.spare(position)
			if f.rules[rule].ByCalendar() {
				stands(rule, position)
			}
		}))
	}
	decided := fork.amend(window)
	t.fates = slices.Concat(t.fates, decided.entries, fork.held)
	// Those that wait stand for their period so far.
	for _, w := range fork.walks {
		w.Settle()
	}
	t.refusal = decided.refusal
	return t
}
