package retention

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/vfs/internal/verify"
)

// sample picks the backups that the checks can reach for as long as they find nothing
// hollow or better. They go back to a group's newest sound backup that stays, and may probe
// those that go. Of other backups that are alike, only the ends matter.
type sample struct {
	now     time.Time
	locking *Locking
	// checksAll says that every backup that stays is read.
	checksAll bool
	// probes has the indices of each group's [verify.Probes].
	probes map[int]bool

	singles []int
	ends    map[likeness]*ends
}

// likeness is all that the checks go by, apart from a backup's place in its group.
type likeness struct {
	group                  string
	complete, remove, idle bool
}

type ends struct{ oldest, newest end }

type end struct {
	index int
	time  time.Time
	name  string
}

func (e end) compare(other end) int {
	return cmp.Or(e.time.Compare(other.time), strings.Compare(e.name, other.name))
}

func probesOf(all []Decision) map[int]bool {
	probes := map[int]bool{}
	start := 0
	for group := range groups(all) {
		var lost []int
		for i := range slices.Backward(group) {
			if group[i].Remove && group[i].sound() {
				lost = append(lost, start+i)
			}
		}
		for _, i := range verify.Probes(lost) {
			probes[i] = true
		}
		start += len(group)
	}
	return probes
}

func (s *sample) add(index int, d Decision) {
	if s.isSingle(&d) {
		s.singles = append(s.singles, index)
		return
	}
	if s.probes[index] {
		s.singles = append(s.singles, index)
	}
	like := likeness{group: d.Group, complete: d.State == Complete, remove: d.Remove, idle: d.Idle}
	at := end{index, d.Time, d.Name}
	switch known := s.ends[like]; {
	case known == nil:
		s.ends[like] = &ends{at, at}
	case at.compare(known.oldest) < 0:
		known.oldest = at
	case at.compare(known.newest) > 0:
		known.newest = at
	}
}

// isSingle reports whether a backup may be read wherever it is in its group.
func (s *sample) isSingle(d *Decision) bool {
	if d.State != Complete {
		return false
	}
	if s.locking != nil && !s.locking.Until[d.Name].IsZero() {
		return true
	}
	// An idle group may have been woken, and then all of it stays.
	mayStay := !d.Remove || d.Idle
	endsChecks := d.sound() && !d.Time.After(s.now) && !d.MaybeRestored
	return !endsChecks || (mayStay && s.checksAll)
}

func (s *sample) indices() []int {
	all := slices.Clone(s.singles)
	for _, e := range s.ends {
		all = append(all, e.oldest.index, e.newest.index)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
