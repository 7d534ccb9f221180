// Package activity tells when a tree was changed, and finds the bursts in which
// many files were overwritten or deleted at once.
//
// It shows what the store still has. A change whose versions have been purged or
// have expired is not seen, and the oldest version that is left counts as new.
package activity

import (
	"cmp"
	"context"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Query says what a [Log] is to show. The zero value is the whole history.
type Query struct {
	// Since and Until are the first and the last time to show. Zero is no bound.
	Since, Until time.Time
	// Step is the length of a span, in whole seconds. Zero chooses one that gives at most 40 spans.
	Step time.Duration
	// Location is the zone in which days and hours start. Nil means UTC.
	Location *time.Location
}

// Log is a tree's changes over time.
type Log struct {
	// Step is the length of the spans. It is longer than the query's where the times
	// were not kept that finely: see [Read].
	Step time.Duration `json:"-"`
	// Spans are those with any change, oldest first.
	Spans []Span `json:"spans"`
	Total Counts `json:"total"`
	// Bursts are newest first. Undo them in that order, since two may have changed the same
	// file. They do not overlap: a long one is cut by a faster one within it, and at the query's ends.
	Bursts []Burst `json:"bursts"`
	// Routine has the bursts that look like a regular job's: at least three other days
	// have one that is not far slower, with half of their deletes, and nine tenths of their
	// size. At the same time of day, two thirds will do.
	Routine []Burst `json:"routine"`
	// Undated counts the changes that are left out because the store does not tell
	// their time, such as deletes on Azure, or gives times that contradict their order.
	Undated int64 `json:"undated"`
}

// Counts counts changes. A file that was overwritten twice counts twice.
type Counts struct {
	// New counts the writes of a file that did not exist, or was deleted.
	New         int64 `json:"new"`
	Overwritten int64 `json:"overwritten"`
	Deleted     int64 `json:"deleted"`
}

// Sum returns the number of all changes.
func (c Counts) Sum() int64 { return c.New + c.Overwritten + c.Deleted }

func (c *Counts) add(other Counts) {
	c.New += other.New
	c.Overwritten += other.Overwritten
	c.Deleted += other.Deleted
}

// Span is the changes within one step.
type Span struct {
	Start time.Time `json:"start"`
	Counts
}

// Burst is a stretch in which 20 files or more were overwritten or deleted, far
// faster than before and after. A listing does not show who did that, or why: a
// restore is a burst too.
type Burst struct {
	// At is just before its first change, and Until is its last. To undo it, give the
	// one to [vfs.RestoreTree] and the other to [vfs.WithUntil].
	At    time.Time `json:"at"`
	Until time.Time `json:"until"`
	// Counts has the new files of its first and last second too.
	Counts
	// Near counts the overwrites and deletes in the minute before and the minute after
	// it. They may be other work, or the burst's slow start or end.
	Near int64 `json:"near"`
	// Later counts all changes since.
	Later Counts `json:"later"`
	// Rough says that its ends were not kept to the second, so that it may take in other
	// work. A query for a shorter time around it gives exact ones.
	Rough bool `json:"rough,omitempty"`
}

// Read lists the history below p once, and returns its changes. It reads
// [vfs.HistoryOf] p, and fails with [errors.ErrUnsupported] on a plain store. It takes
// the options that [vfs.MeasureUsage] does.
//
// Memory does not grow with the number of entries. For that, only the newest 32,768
// seconds with a change are kept apart. Older changes are kept by the minute, and
// beyond as many minutes by the hour. Those far outside the query take up no seconds.
func Read(ctx context.Context, p vfs.Path, q Query, opts ...vfs.SweepOption) (log Log, err error) {
	q.Location = cmp.Or(q.Location, time.UTC)
	_, err = op.Run(ctx, op.Log, vfs.HistoryOf(p), opts, func(ctx context.Context, t *op.Tree) error {
		if err := q.check(); err != nil {
			return err
		}
		if !t.Store.Versioned {
			return store.ErrPlain
		}
		all := newTally(q)
		request := driver.ListRequest{Prefix: t.Prefix, Versions: true}
		err := t.Copies.Dated().Split(ctx, request, t.Listers(), history.Window, func() func(*history.Chunk) error {
			r := &reader{Traits: t.Store.Traits, tally: all}
			return t.Reading(history.OrderUnknown, r.take)
		})
		switch {
		case err != nil:
			return err
		case !t.Store.HasVersions():
			return store.ErrNoVersions
		}
		log = all.log()
		return nil
	})
	return log, err
}

func (q Query) check() error {
	switch {
	case q.Step < 0 || q.Step%time.Second != 0:
		return errs.Invalid("the step, %v, must be a whole number of seconds above zero", q.Step)
	case !q.Until.IsZero() && q.Until.Before(q.Since):
		return errs.Invalid("the log would end at %s, before its start at %s", q.Until.Format(time.RFC3339), q.Since.Format(time.RFC3339))
	}
	return nil
}

// overlaps reports whether the query shows any time from first to last.
func (q Query) overlaps(first, last time.Time) bool {
	return !last.Before(q.Since) && (q.Until.IsZero() || !first.After(q.Until))
}
