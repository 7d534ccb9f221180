package activity

import (
	"time"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
)

const (
	// A file that is changed again and again, such as a lock or a heartbeat, is not many
	// files. Of the changes that follow each other within followUp, only a few count as hits.
	followUp   = 10 * time.Minute
	hitsInARow = 3
	// instant is how long a file may seem to be missing in an overwrite, on a store without markers.
	instant = time.Second
)

// change is one write or delete.
type change struct {
	at time.Time
	Counts
	// harms says that it took the place of data. A write does so too if it completes a delete just before.
	harms bool
	// hit says that it counts towards the size of a burst.
	hit bool
}

// reader turns one lister's histories into changes.
type reader struct {
	driver.Traits
	tally *tally

	found []change
	file  file
}

// file is what is known of the history being read, which comes newest first.
type file struct {
	// newer is the entry whose meaning depends on the next, if its Key is set.
	newer    driver.Entry
	lastHarm time.Time
	inARow   int
}

func (r *reader) take(c *history.Chunk) error {
	if c.Head.IsFolder() {
		return nil
	}
	if c.First {
		r.file = file{}
	}
	r.found = r.found[:0]
	for _, e := range c.Entries {
		switch {
		case e.Snapshot:
		case r.OldestFirst && !c.First:
			// The part of a history that did not fit the lister's window is in no order.
			r.note(change{at: e.ModTime, Counts: Counts{Overwritten: 1}, harms: true})
		default:
			r.follow(e)
			r.file.newer = e
		}
	}
	if c.Last {
		r.follow(driver.Entry{})
	}
	r.tally.add(r.found, c.Misdated)
	return nil
}

// follow notes what happened between an entry and the newer one. Either may be missing.
func (r *reader) follow(older driver.Entry) {
	newer := r.file.newer
	hadData := older.Key != "" && !older.DeleteMarker
	isWrite := newer.Key != "" && !newer.DeleteMarker
	deleted := older.DeleteMarker
	deletedAt := older.ModTime
	if !r.Markers {
		deleted = hadData && !older.Current && (!isWrite || wasMissing(older, newer))
		deletedAt = older.Replaced
	}
	switch {
	case isWrite && hadData && !deleted:
		r.note(change{at: newer.ModTime, Counts: Counts{Overwritten: 1}, harms: true})
	case isWrite:
		completesDelete := deleted && newer.ModTime.Sub(deletedAt) < followUp
		r.note(change{at: newer.ModTime, Counts: Counts{New: 1}, harms: completesDelete})
	case newer.DeleteMarker && r.Markers && !older.DeleteMarker:
		r.note(change{at: newer.ModTime, Counts: Counts{Deleted: 1}, harms: true})
	}
	if deleted && !r.Markers {
		r.note(change{at: deletedAt, Counts: Counts{Deleted: 1}, harms: true})
	}
}

func wasMissing(older, newer driver.Entry) bool {
	return !older.Replaced.IsZero() && newer.ModTime.Sub(older.Replaced) >= instant
}

func (r *reader) note(c change) {
	if f := &r.file; c.New == 0 {
		if f.lastHarm.Sub(c.at).Abs() >= followUp {
			f.inARow = 0
		}
		f.lastHarm = c.at
		f.inARow++
		c.hit = f.inARow <= hitsInARow
	}
	r.found = append(r.found, c)
}
