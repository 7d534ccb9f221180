package activity

import (
	"sync"
	"time"
)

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
	shown := t.shown.moveTo(make([]cell, 0, t.shown.count()+t.others.count()))
	for _, c := range shown {
		log.Total.add(c.Counts)
	}
	log.Step, log.Spans = t.spans(shown)
	log.Bursts, log.Routine = t.bursts(t.others.moveTo(shown))
	return log
}
