package activity

import (
	"cmp"
	"slices"
	"time"
)

const (
	// near is how far from a burst a change may still be part of it.
	near = time.Minute
	// routineDays is how many other days must have a burst, for one to be a regular job's.
	routineDays = 3
)

// bursts finds those that the query shows.
func (q Query) bursts(cells []cell) (unusual, routine []Burst) {
	all := newLedger(cells)
	found := all.harms.find(quietPace)
	slices.SortFunc(found, func(a, b window) int { return cmp.Compare(a.first, b.first) })
	found = joinBatches(found)
	described := make([]Burst, len(found))
	for i := range found {
		described[i] = all.describe(found[i], q.Location)
		found[i].deleted = described[i].Deleted
	}
	unusual = []Burst{}
	routine = []Burst{}
	for i, w := range found {
		switch {
		case !q.overlaps(time.Unix(0, w.first), time.Unix(0, w.last)):
		case w.isRoutine(found):
			routine = append(routine, described[i])
		default:
			unusual = append(unusual, described[i])
		}
	}
	return unusual, routine
}

// joinBatches makes one burst of those of about one size that follow each other at once.
// A smaller one stays apart, since it may be good work.
func joinBatches(found []window) (joined []window) {
	for i, w := range found {
		if i == 0 || !w.continues(found[i-1]) {
			joined = append(joined, w)
			continue
		}
		sum := &joined[len(joined)-1]
		sum.last = w.last
		sum.hits += w.hits
	}
	return joined
}

func (w window) continues(earlier window) bool {
	pause := time.Duration(w.first - earlier.last)
	return pause > 0 && pause <= near && 2*min(w.hits, earlier.hits) >= max(w.hits, earlier.hits)
}

// isRoutine reports whether enough other days have a burst like w, or a worse one.
func (w window) isRoutine(all []window) bool {
	days := map[int64]bool{}
	for _, other := range all {
		isAsBad := 2*other.hits >= w.hits && other.pace() <= w.pace()*faster/2
		// A job that overwrites does not explain deletes.
		explainsDeletes := w.deleted < minHits || 2*other.deleted >= w.deleted
		if isAsBad && explainsDeletes && other.day() != w.day() {
			days[other.day()] = true
		}
		if len(days) == routineDays {
			return true
		}
	}
	return false
}

func (w window) day() int64 { return w.first / int64(24*time.Hour) }

// pace counts a short burst as lasting a minute, because a job's seconds vary widely.
func (w window) pace() time.Duration {
	return max(time.Duration(w.last-w.first), time.Minute) / time.Duration(w.hits)
}

// ledger answers what happened between two times.
type ledger struct {
	harms stretch
	// starts are those of all cells, in order, and since[i] sums up the cells from starts[i] on.
	starts []int64
	since  []Counts
}

// newLedger takes over the cells' memory.
func newLedger(cells []cell) ledger {
	slices.SortFunc(cells, func(a, b cell) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.first, b.first)) })
	l := ledger{starts: make([]int64, len(cells)), since: make([]Counts, len(cells)+1)}
	for i, c := range slices.Backward(cells) {
		l.starts[i] = c.start
		l.since[i] = l.since[i+1]
		l.since[i].add(c.Counts)
	}
	l.harms = slices.DeleteFunc(cells, func(c cell) bool { return c.harms == 0 })
	slices.SortFunc(l.harms, func(a, b cell) int { return cmp.Compare(a.first, b.first) })
	return l
}

// from sums up the cells that start at or after a second.
func (l ledger) from(start int64) Counts {
	i, _ := slices.BinarySearch(l.starts, start)
	return l.since[i]
}

func (l ledger) describe(w window, zone *time.Location) Burst {
	// Amid other work, a burst's first and last second may have had too little of it to stand out.
	const second = int64(time.Second)
	own := l.harms.within(w.first-w.first%second-second, w.last-w.last%second+2*second-1)
	head, tail := own[0], own[len(own)-1]
	b := Burst{Counts: l.from(head.start), Later: l.from(tail.start + 1), Rough: head.width > 1 || tail.width > 1}
	b.New -= b.Later.New
	b.Overwritten -= b.Later.Overwritten
	b.Deleted -= b.Later.Deleted

	for _, c := range l.harms.within(own.first()-int64(near), own.last()+int64(near)) {
		if c.first < head.first || c.first > tail.first {
			b.Near += c.Overwritten + c.Deleted
		}
	}
	first := time.Unix(0, own.first()).In(zone)
	last := time.Unix(0, own.last()).In(zone)
	unit := time.Millisecond
	if first.Nanosecond() == 0 && last.Nanosecond() == 0 {
		unit = time.Second
	}
	b.At = first.Add(-1).Truncate(unit)
	b.Until = last.Add(unit - 1).Truncate(unit)
	return b
}
