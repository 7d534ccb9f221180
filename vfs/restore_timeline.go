package vfs

import (
	"context"
	"errors"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/engine"
	"github.com/versofs/versofs/vfs/internal/history"
)

// timeline is what restoring needs to know of one file's history, in constant memory.
type timeline struct {
	key string
	// head is the newest entry.
	head entry
	// found is the newest entry that was looked for, if its Key is set.
	found entry
	// misdated says that the times contradict the order, and undated that an entry
	// newer than found has no time.
	misdated, undated bool
	// olderLost says that the store has dropped what came before the oldest entry.
	olderLost bool
	// deletedAt is when a deleted file stopped being readable, if the store tells.
	deletedAt time.Time
	// hasNull says that a data version has the ID that a store may reuse.
	hasNull bool
	// nullMarker is a null delete marker that is newer than found, if its Key is set.
	// Such a marker replaces the null version, if there was one.
	nullMarker entry
	// doubt says why the listing cannot be acted on.
	doubt error
}

// wanted picks out the entries that a timeline looks for.
type wanted func(entry) bool

func writtenBy(at time.Time) wanted {
	return func(e entry) bool { return !e.Snapshot && !e.ModTime.IsZero() && !e.ModTime.After(at) }
}

// add takes the next older entry. If it is misplaced, times decide instead of its position.
func (t *timeline) add(e entry, want wanted, misplaced bool) {
	t.hasNull = t.hasNull || e.VersionID == NullVersion && !e.DeleteMarker
	t.olderLost = e.OlderLost
	switch {
	case t.found.Key == "" && want(e):
		t.found = e
	case t.found.Key == "":
		t.undated = t.undated || !e.Snapshot && e.ModTime.IsZero()
		if e.DeleteMarker && e.VersionID == NullVersion {
			t.nullMarker = e
		}
	case misplaced:
		if want(e) && !t.found.Current && e.ModTime.After(t.found.ModTime) {
			t.found = e
		}
	}
}

// timelines returns a function that folds one lister's chunks, and calls done
// when the listing has passed a file. So it cannot show what done writes.
func (c *client) timelines(want wanted, done func(timeline) error) func(*history.Chunk) error {
	var t timeline
	return func(ch *history.Chunk) error {
		if !c.lister.HasVersions() {
			return errNoVersionListing()
		}
		if ch.First {
			t = timeline{key: ch.Key, head: ch.Head}
		}
		// The part of a history that did not fit the lister's window is in no order.
		misplaced := c.traits.OldestFirst && !ch.First
		for _, e := range ch.Entries {
			t.add(e, want, misplaced)
		}
		t.deletedAt = ch.DeletedAt
		t.misdated = ch.Misdated
		t.doubt = ch.Doubt(history.OrderDisputed)
		if ch.HeadUnknown && t.doubt == nil {
			t.doubt = errs.Hint(errs.New(ErrConflict, "the store's listing does not show which version is current"), "try again")
		}
		if !ch.Last {
			return nil
		}
		return done(t)
	}
}

// timeline lists one file. If nothing is stored it fails with fs.ErrNotExist.
func (c *client) timeline(ctx context.Context, from history.Histories, key string, want wanted) (t timeline, err error) {
	found, err := from.File(ctx, key, 0, history.Window, c.timelines(want, func(listed timeline) error {
		t = listed
		return nil
	}))
	switch {
	case !c.lister.HasVersions():
		return t, errNoVersionListing()
	case err == nil && !found:
		return t, errNothingStored()
	case err == nil && t.doubt != nil:
		return t, errs.New(nil, "%s: %w", errs.Quote(c.url(key)), t.doubt)
	}
	return t, err
}

// existedAt reports whether t.found, looked for with writtenBy, is what a reader
// saw at that time. It fails where what is stored does not tell.
func (t timeline) existedAt(at time.Time, markers bool) (bool, error) {
	switch e := t.found; {
	case t.misdated:
		return false, history.ErrMisdated
	case t.undated && !e.Replaced.After(at):
		return false, errs.Hint(errs.New(errors.ErrUnsupported, "the store does not record when a version or a delete of the file was made"),
			"choose the version by its ID, or leave that file out")
	case e.Key == "" || e.DeleteMarker:
	case markers || e.Current:
		return true, nil
	case e.Replaced.IsZero():
		return false, errUndated()
	case e.Replaced.After(at):
		return true, nil
	}
	if t.found.NextLost || t.found.Key == "" && t.olderLost {
		return false, errs.Hint(errs.New(errors.ErrUnsupported, "the store no longer has the version that the file may have had at that time"),
			"choose another time, or leave that file out")
	}
	return false, nil
}

func errUndated() error {
	return errs.Hint(errs.New(errors.ErrUnsupported, "the file is deleted, and the store does not record since when"),
		"an undelete without a time brings it back")
}

func errNoVersionListing() error { return engine.ErrNoVersions }
