package activity

import (
	"cmp"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/timespec"
)

const (
	// near is how far from a burst a change may still be part of it.
	near = time.Minute
	// routineDays is how many other days must have a burst, for one to be a regular job's.
	routineDays = 3
	// sameTimeOfDay allows for summer time, and a late start.
	sameTimeOfDay = 90 * time.Minute
)

// bursts finds those that the query shows, newest first.
func (q Query) bursts(harms stretch, sums ledger) (unusual, routine []Burst) {
	found := harms.find(quietPace)
	slices.SortFunc(found, func(a, b window) int { return cmp.Compare(a.first, b.first) })
	found = joinBatches(found)
	pieces := harms.shareOut(found)
	for _, p := range pieces {
		for _, c := range p.cells {
			p.of.deleted += c.Deleted
		}
	}
	unusual = []Burst{}
	routine = []Burst{}
	for _, p := range slices.Backward(pieces) {
		own := p.cells.trim(func(c cell) bool { return !q.overlaps(time.Unix(0, c.first), time.Unix(0, c.last)) })
		switch {
		case len(own) == 0:
		case p.of.isRoutine(found):
			routine = append(routine, q.describe(own, harms, sums))
		default:
			unusual = append(unusual, q.describe(own, harms, sums))
		}
	}
	return unusual, routine
}

// harmsOf takes over the cells' memory.
func harmsOf(cells []cell) stretch {
	harms := slices.DeleteFunc(cells, func(c cell) bool { return c.harms == 0 })
	slices.SortFunc(harms, func(a, b cell) int { return cmp.Compare(a.first, b.first) })
	return harms
}

// piece is an unbroken part of a burst.
type piece struct {
	of    *window
	cells stretch
}

// shareOut gives each cell to the shortest burst that it lies in, so that no change counts twice.
func (s stretch) shareOut(found []window) (pieces []piece) {
	longestFirst := make([]*window, len(found))
	for i := range found {
		longestFirst[i] = &found[i]
	}
	slices.SortStableFunc(longestFirst, func(a, b *window) int { return cmp.Compare(b.last-b.first, a.last-a.first) })
	owners := make([]*window, len(s))
	for _, w := range longestFirst {
		// Amid other work, a burst's first and last second may have had too little of it to stand out.
		const second = int64(time.Second)
		from, to := s.indexes(w.first-w.first%second-second, w.last-w.last%second+2*second-1)
		for i := from; i < to; i++ {
			owners[i] = w
		}
	}
	start := 0
	for end := 1; end <= len(s); end++ {
		if end < len(s) && owners[end] == owners[start] {
			continue
		}
		if owners[start] != nil {
			pieces = append(pieces, piece{owners[start], s[start:end]})
		}
		start = end
	}
	return pieces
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
		isAsBad := w.isMatchedBy(other) && other.pace() <= w.pace()*faster/2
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

// isMatchedBy asks less of a burst at the same time of day, since a job's size varies.
func (w window) isMatchedBy(other window) bool {
	apart := time.Duration(w.first-other.first).Abs() % timespec.Day
	if min(apart, timespec.Day-apart) <= sameTimeOfDay {
		return 3*other.hits >= 2*w.hits
	}
	return 10*other.hits >= 9*w.hits
}

func (w window) day() int64 { return w.first / int64(24*time.Hour) }

// pace counts a short burst as lasting a minute, because a job's seconds vary widely.
func (w window) pace() time.Duration {
	return max(time.Duration(w.last-w.first), time.Minute) / time.Duration(w.hits)
}

// ledger answers what happened between two of the query's times.
type ledger struct {
	// starts are those of the query's cells, and since[i] sums up all changes from starts[i] on.
	starts []int64
	since  []Counts
}

// newLedger takes the query's cells in order, and those after its end.
func newLedger(shown, after []cell) ledger {
	l := ledger{starts: make([]int64, len(shown)), since: make([]Counts, len(shown)+1)}
	for _, c := range after {
		l.since[len(shown)].add(c.Counts)
	}
	for i, c := range slices.Backward(shown) {
		l.starts[i] = c.start
		l.since[i] = l.since[i+1]
		l.since[i].add(c.Counts)
	}
	return l
}

// from sums up the cells that start at or after a second.
func (l ledger) from(start int64) Counts {
	i, _ := slices.BinarySearch(l.starts, start)
	return l.since[i]
}

func (q Query) describe(own, harms stretch, sums ledger) Burst {
	head, tail := own[0], own[len(own)-1]
	b := Burst{Counts: sums.from(head.start), Later: sums.from(tail.start + 1), Rough: head.width > 1 || tail.width > 1}
	b.New -= b.Later.New
	b.Overwritten -= b.Later.Overwritten
	b.Deleted -= b.Later.Deleted

	for _, c := range harms.within(own.first()-int64(near), own.last()+int64(near)) {
		if c.first < head.first || c.first > tail.first {
			b.Near += c.Overwritten + c.Deleted
		}
	}
	first := time.Unix(0, own.first()).In(q.Location)
	last := time.Unix(0, own.last()).In(q.Location)
	unit := time.Millisecond
	if first.Nanosecond() == 0 && last.Nanosecond() == 0 {
		unit = time.Second
	}
	b.At = first.Add(-1).Truncate(unit)
	b.Until = last.Add(unit - 1).Truncate(unit)
	if !q.overlaps(b.Until, b.Until) {
		b.Until = last
	}
	return b
}
