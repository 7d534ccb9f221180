package vfs

import (
	"context"
	"errors"
	"time"

	"github.com/versofs/versofs/internal/errs"
)

// timeline is what restoring needs to know of one file's history, in constant memory.
type timeline struct {
	key string
	// head is the newest entry.
	head Entry
	// found is the newest entry that was looked for, if its Key is set, and
	// above the entry that followed it.
	found, above Entry
	// hasNull says that a data version has the ID that a store may reuse.
	hasNull bool
	// doubtful says that the listing cannot be acted on; partial, that it touched
	// the end of a page, where servers skip entries.
	doubtful, partial bool
}

func (t timeline) live() bool { return t.head.Current && !t.head.DeleteMarker }

// wanted picks out the entries that a timeline looks for.
type wanted func(Entry) bool

func writtenBy(at time.Time) wanted {
	return func(e Entry) bool { return !e.Snapshot && !e.ModTime.After(at) }
}

// timelines returns a function that folds one lister's chunks, and calls done
// when the listing has passed a file. So it cannot show what done writes.
func (c *caller) timelines(want wanted, done func(timeline) error) func(chunk) error {
	var t timeline
	var prev Entry
	return func(ch chunk) error {
		if c.noVersions.Load() {
			return errNoVersionListing()
		}
		if ch.first {
			t, prev = timeline{key: ch.key, head: ch.entries[0]}, Entry{}
		}
		for _, e := range ch.entries {
			t.hasNull = t.hasNull || e.VersionID == NullVersion && !e.DeleteMarker
			// Position decides, but for what is listed out of order: a null version on
			// SeaweedFS, and the part of a history that did not fit the scanner's window.
			misplaced := e.VersionID == NullVersion || c.traits.OldestFirst && !ch.first
			if want(e) && (t.found.Key == "" || misplaced && !t.found.Current && e.ModTime.After(t.found.ModTime)) {
				t.found, t.above = e, prev
			}
			prev = e
		}
		t.doubtful, t.partial = t.doubtful || ch.unclear || ch.gaps, ch.partial
		if !ch.last {
			return nil
		}
		return done(t)
	}
}

// timeline lists one file. If nothing is stored it fails with fs.ErrNotExist.
func (c *caller) timeline(ctx context.Context, key string, want wanted) (t timeline, err error) {
	err = c.scanStored(ctx, key, defaultWindow, c.timelines(want, func(listed timeline) error {
		t = listed
		return nil
	}))
	if c.noVersions.Load() {
		return t, errNoVersionListing()
	}
	if err == nil && t.doubtful {
		err = errs.New(ErrConflict, "the store's listing does not show the history of %s clearly; try again", errs.Quote(c.url(key)))
	}
	return t, err
}

// unsure reports whether a file from a tree's listing needs a listing of its own.
func (t timeline) unsure() bool { return t.doubtful || t.partial }

// existedAt reports whether t.found, looked for with writtenBy, is what a reader
// saw at that time.
func (t timeline) existedAt(at time.Time, markers bool) (bool, error) {
	switch e := t.found; {
	case e.Key == "" || e.DeleteMarker:
		return false, nil
	case markers || e.Current:
		return true, nil
	case e.Replaced.IsZero():
		return false, errUndated()
	default:
		return e.Replaced.After(at), nil
	}
}

func errUndated() error {
	return errs.New(errors.ErrUnsupported, "the file is deleted, and the store does not record since when; "+
		"an undelete without a time brings it back")
}

// historyPath is storePath for what needs a store with history.
func historyPath(p Path) (Core, error) {
	c, err := storePath(p)
	if err == nil && !c.store.traits.Versioned {
		err = errPlainStore()
	}
	return c, err
}

func errNoVersionListing() error {
	return errs.New(errors.ErrUnsupported, "the store does not list versions, so it shows no history")
}
