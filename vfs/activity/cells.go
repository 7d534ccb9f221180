package activity

import (
	"cmp"
	"math"
	"slices"
)

// maxCells is how many seconds are kept apart, and how many minutes.
const maxCells = 1 << 15

// maxFresh is how many cells wait to be sorted in.
const maxFresh = 1 << 11

// widths are those of the cells, in seconds.
var widths = [...]int64{1, 60, 3600}

// cell is the changes within one second, minute or hour.
type cell struct {
	start, width int64 // in seconds
	Counts
	harms, hits int64
	// first and last are the times of its harms, in Unix nanoseconds.
	first, last int64
}

func (c *cell) merge(other cell) {
	switch {
	case other.harms == 0:
	case c.harms == 0:
		c.first = other.first
		c.last = other.last
	default:
		c.first = min(c.first, other.first)
		c.last = max(c.last, other.last)
	}
	c.add(other.Counts)
	c.harms += other.harms
	c.hits += other.hits
}

func byStart(a, b cell) int { return cmp.Compare(a.start, b.start) }

// level is the cells of one width. A map would take three times the memory.
type level struct {
	sorted []cell
	// fresh are in no order, and may repeat each other.
	fresh []cell
	// floor is the start of the oldest cell, once the level has been full.
	floor int64
}

// sortIn merges from the end, so that it needs no second copy.
func (l *level) sortIn() {
	slices.SortFunc(l.fresh, byStart)
	unique := l.fresh[:0]
	for _, c := range l.fresh {
		if last := len(unique) - 1; last >= 0 && unique[last].start == c.start {
			unique[last].merge(c)
		} else {
			unique = append(unique, c)
		}
	}
	old := len(l.sorted) - 1
	l.sorted = append(l.sorted, unique...)
	for i, c := range slices.Backward(unique) {
		for ; old >= 0 && l.sorted[old].start > c.start; old-- {
			l.sorted[old+i+1] = l.sorted[old]
		}
		l.sorted[old+i+1] = c
	}
	l.fresh = l.fresh[:0]
}

// cells keeps the newest changes finely, and older ones more coarsely. What it holds in
// the end does not depend on the order in which it was given them.
type cells struct {
	// offset makes hours start where those of the query's zone do.
	offset int64
	levels [len(widths)]level
}

func newCells(offset int) *cells {
	c := &cells{offset: int64(offset)}
	for i := range c.levels {
		c.levels[i].floor = math.MinInt64
	}
	return c
}

func (c *cells) add(level int, part cell) {
	l := &c.levels[level]
	width := widths[level]
	start := part.start - (part.start+c.offset)%width
	if start < l.floor {
		c.add(level+1, part)
		return
	}
	part.start = start
	part.width = width
	if i, found := slices.BinarySearchFunc(l.sorted, part, byStart); found {
		l.sorted[i].merge(part)
		return
	}
	l.fresh = append(l.fresh, part)
	if len(l.fresh) == maxFresh {
		c.settle(level)
	}
}

// settle sorts a level, and passes its oldest cells on to the next. Hours are few enough to be kept.
func (c *cells) settle(level int) {
	l := &c.levels[level]
	l.sortIn()
	excess := len(l.sorted) - maxCells
	if excess <= 0 || level == len(widths)-1 {
		return
	}
	l.floor = l.sorted[excess].start
	for _, old := range l.sorted[:excess] {
		c.add(level+1, old)
	}
	l.sorted = slices.Delete(l.sorted, 0, excess)
}

// count settles every level.
func (c *cells) count() (n int) {
	for level := range c.levels {
		c.settle(level)
		n += len(c.levels[level].sorted)
	}
	return n
}

// moveTo appends the cells, in no order, and lets go of their memory. They must have been counted.
func (c *cells) moveTo(all []cell) []cell {
	for i := range c.levels {
		all = append(all, c.levels[i].sorted...)
		c.levels[i] = level{}
	}
	return all
}
