// Package timeline says what a file's history means: what a reader saw at a time, and
// how long each version lived.
package timeline

import (
	"context"
	"errors"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Timeline is what is known of one file's history, in constant memory.
type Timeline struct {
	Key string
	// Head is the newest entry.
	Head driver.Entry
	// Found is the newest entry that was looked for, if its Key is set.
	Found driver.Entry
	// next is when the oldest entry after Found was written, of those with a time.
	next time.Time
	// Misdated says that the times contradict the order.
	Misdated bool
	// undated says that an entry newer than Found has no time.
	undated bool
	// olderLost says that the store has dropped what came before the oldest entry.
	olderLost bool
	// DeletedAt is when a deleted file stopped being readable, if the store tells.
	DeletedAt time.Time
	// HasNull says that a data version has the ID that a store may reuse.
	HasNull bool
	// NullMarker is a null delete marker that is newer than found, if its Key is set.
	// Such a marker replaces the null version, if there was one.
	NullMarker driver.Entry
	// Doubt says why the listing cannot be acted on.
	Doubt error
}

// Wanted picks out the entries that a timeline looks for.
type Wanted func(driver.Entry) bool

// WrittenBy wants what was written up to a time.
func WrittenBy(at time.Time) Wanted {
	return func(e driver.Entry) bool { return !e.Snapshot && !e.ModTime.IsZero() && !e.ModTime.After(at) }
}

// add takes the next older entry. If it is misplaced, times decide instead of its position.
func (t *Timeline) add(e driver.Entry, want Wanted, misplaced bool) {
	t.HasNull = t.HasNull || (e.VersionID == driver.NullVersion && !e.DeleteMarker)
	t.olderLost = e.OlderLost
	isAfterFound := (t.Found.Key == "" || misplaced) && !want(e)
	if isAfterFound && !e.Snapshot {
		t.next = earlier(t.next, e.ModTime)
	}
	switch {
	case t.Found.Key == "" && want(e):
		t.Found = e
	case t.Found.Key == "":
		t.undated = t.undated || (!e.Snapshot && e.ModTime.IsZero())
		if e.DeleteMarker && e.VersionID == driver.NullVersion {
			t.NullMarker = e
		}
	case misplaced:
		if want(e) && !t.Found.Current && e.ModTime.After(t.Found.ModTime) {
			t.Found = e
		}
	}
}

// Fold returns a function that folds one lister's chunks, and calls done
// when the listing has passed a file. So it cannot show what done writes.
func Fold(c *store.Client, want Wanted, done func(Timeline) error) func(*history.Chunk) error {
	var t Timeline
	return func(ch *history.Chunk) error {
		if !c.HasVersions() {
			return store.ErrNoVersions
		}
		if ch.First {
			t = Timeline{Key: ch.Key, Head: ch.Head}
		}
		// The part of a history that did not fit the lister's window is in no order.
		misplaced := c.OldestFirst && !ch.First
		for _, e := range ch.Entries {
			t.add(e, want, misplaced)
		}
		t.DeletedAt = ch.DeletedAt
		t.Misdated = ch.Misdated
		t.Doubt = ch.Doubt(history.OrderDisputed)
		if ch.HeadUnknown && t.Doubt == nil {
			t.Doubt = errs.Hint(errs.New(errs.ErrConflict, "the store's listing does not show which version is current"), "try again")
		}
		if !ch.Last {
			return nil
		}
		return done(t)
	}
}

// Of lists one file. If nothing is stored it fails with fs.ErrNotExist.
func Of(ctx context.Context, c *store.Client, from history.Histories, key string, want Wanted) (t Timeline, err error) {
	found, err := from.File(ctx, key, 0, history.Window, Fold(c, want, func(listed Timeline) error {
		t = listed
		return nil
	}))
	switch {
	case !c.HasVersions():
		return t, store.ErrNoVersions
	case err == nil && !found:
		return t, store.ErrNothingStored
	case err == nil && t.Doubt != nil:
		return t, errs.New(nil, "%s: %w", errs.Quote(c.URL(key)), t.Doubt)
	}
	return t, err
}

// ExistedAt reports whether t.Found, looked for with WrittenBy, is what a reader
// saw at that time. It fails where what is stored does not tell.
func (t Timeline) ExistedAt(at time.Time, markers bool) (bool, error) {
	switch e := t.Found; {
	case t.Misdated:
		return false, history.ErrMisdated
	case t.undated && !e.Replaced.After(at):
		return false, errs.Hint(errs.New(errors.ErrUnsupported, "the store does not record when a version or a delete of the file was made"),
			"choose the version by its ID, or leave that file out")
	case e.Key == "" || e.DeleteMarker:
	case markers || e.Current:
		return true, nil
	case e.Replaced.IsZero():
		return false, ErrUndated
	case e.Replaced.After(at):
		return true, nil
	}
	if t.Found.NextLost || (t.Found.Key == "" && t.olderLost) {
		return false, errs.Hint(errs.New(errors.ErrUnsupported, "the store no longer has the version that the file may have had at that time"),
			"choose another time, or leave that file out")
	}
	return false, nil
}

// ErrUndated is for a question about a time that the store does not record.
var ErrUndated = errs.Hint(errs.New(errors.ErrUnsupported, "the file is deleted, and the store does not record since when"),
	"an undelete without a time brings it back")

// Seen returns what a reader saw of a history at a time, or sees now if that is zero. Its
// Key is empty if there was no file. With an error the store cannot tell.
func Seen(entries []driver.Entry, at time.Time, markers bool) (driver.Entry, error) {
	want := driver.Entry.Live
	if !at.IsZero() {
		want = WrittenBy(at)
	}
	t := Timeline{Misdated: history.Misdated(entries)}
	for _, e := range entries {
		t.add(e, want, false)
	}
	if at.IsZero() {
		return t.Found, nil
	}
	switch existed, err := t.ExistedAt(at, markers); {
	case err != nil && t.Found.Key == "":
		return entries[len(entries)-1], err
	case err != nil || existed:
		return t.Found, err
	}
	return driver.Entry{}, nil
}
