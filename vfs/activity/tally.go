package activity

import (
	"maps"
	"math"
	"slices"
	"sync"
	"time"
)

// maxCells is how many seconds are kept apart, and how many minutes.
const maxCells = 1 << 15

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

// cells keeps the newest changes finely, and older ones more coarsely. What it holds in
// the end does not depend on the order in which it was given them.
type cells struct {
	// offset makes hours start where those of the query's zone do.
	offset int64
	levels [len(widths)]map[int64]cell
	// floors has the start of each level's oldest cell, once it has been full.
	floors [len(widths)]int64
}

func newCells(offset int) *cells {
	c := &cells{offset: int64(offset)}
	for i := range c.levels {
		c.levels[i] = map[int64]cell{}
		c.floors[i] = math.MinInt64
	}
	return c
}

func (c *cells) add(level int, part cell) {
	width := widths[level]
	start := part.start - (part.start+c.offset)%width
	if start < c.floors[level] {
		c.add(level+1, part)
		return
	}
	sum := c.levels[level][start]
	sum.start = start
	sum.width = width
	sum.merge(part)
	c.levels[level][start] = sum
	if len(c.levels[level]) > maxCells+maxCells/2 {
		c.trim(level)
	}
}

// trim passes a level's oldest cells on to the next. Hours are few enough to be kept.
func (c *cells) trim(level int) {
	own := c.levels[level]
	if len(own) <= maxCells || level == len(widths)-1 {
		return
	}
	starts := slices.Sorted(maps.Keys(own))
	excess := len(starts) - maxCells
	c.floors[level] = starts[excess]
	for _, start := range starts[:excess] {
		c.add(level+1, own[start])
		delete(own, start)
	}
}

// all returns the cells, in no order.
func (c *cells) all() (all []cell) {
	for level := range c.levels {
		c.trim(level)
		all = slices.AppendSeq(slices.Grow(all, len(c.levels[level])), maps.Values(c.levels[level]))
	}
	return all
}

// tally sums up the changes of all listers.
type tally struct {
	Query

	mu sync.Mutex
	// others has what lies outside the query. It shows what is usual.
	shown, others *cells
	undated       int64
}

func newTally(q Query) *tally {
	_, offset := time.Now().In(q.Location).Zone()
	return &tally{Query: q, shown: newCells(offset), others: newCells(offset)}
}

func (t *tally) add(changes []change, misdated bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range changes {
		one := cell{start: c.at.Unix(), Counts: c.Counts, first: c.at.UnixNano(), last: c.at.UnixNano()}
		if c.harms {
			one.harms = 1
		}
		if c.hit {
			one.hits = 1
		}
		switch {
		case misdated || c.at.IsZero():
			t.undated++
		case t.overlaps(c.at, c.at):
			t.shown.add(0, one)
		default:
			t.others.add(1, one)
		}
	}
}

func (t *tally) log() Log {
	log := Log{Undated: t.undated}
	shown := t.shown.all()
	for _, c := range shown {
		log.Total.add(c.Counts)
	}
	log.Step, log.Spans = t.spans(shown)
	log.Bursts, log.Routine = t.bursts(append(shown, t.others.all()...))
	return log
}
