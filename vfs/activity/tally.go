package activity

import (
	"sync"
	"time"
)

// tally sums up the changes of all listers.
type tally struct {
	Query

	mu sync.Mutex
	// before and after have what lies outside the query. They show what is usual.
	before, shown, after *cells
	undated              int64
}

func newTally(q Query) *tally {
	_, offset := time.Now().In(q.Location).Zone()
	return &tally{Query: q, before: newCells(offset), shown: newCells(offset), after: newCells(offset)}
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
		case c.at.Before(t.Since):
			t.before.add(levelOutside(t.Since.Sub(c.at)), one)
		default:
			t.after.add(levelOutside(c.at.Sub(t.Until)), one)
		}
	}
}

// levelOutside keeps seconds apart only close to the query, where they bear on the ends of its bursts.
func levelOutside(distance time.Duration) int {
	if distance <= 2*near {
		return 0
	}
	return 1
}

func (t *tally) log() Log {
	log := Log{Undated: t.undated}
	shown := t.shown.moveTo(make([]cell, 0, t.before.count()+t.shown.count()+t.after.count()))
	for _, c := range shown {
		log.Total.add(c.Counts)
	}
	log.Step, log.Spans = t.spans(shown)
	all := t.after.moveTo(shown)
	sums := newLedger(all[:len(shown)], all[len(shown):])
	log.Bursts, log.Routine = t.bursts(harmsOf(t.before.moveTo(all)), sums)
	return log
}
