package s3fs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// versitygw sends a page's markers before its versions, with wrong times (dates_versitygw.go).
// It repeats a key's null version on every page. If a page is to start after an old
// null version, or after one that is gone, it silently skips the rest of the bucket.
// So a page is made to hold whole histories, and the next starts at a key.

func hasULID(e driver.Entry) bool { return isULID(e.VersionID) }
func hasNull(e driver.Entry) bool { return markOf(e).id == driver.NullVersion }

// fromVersityGW reports whether a page of versions is versitygw's own. As a proxy
// for another store, it passes on that store's IDs and times.
func (b *backend) fromVersityGW(l *listing) bool {
	if slices.ContainsFunc(l.entries, func(e driver.Entry) bool { return !hasULID(e) && !hasNull(e) }) {
		return false
	}
	if slices.ContainsFunc(l.entries, hasULID) {
		b.meet(&versityGWQuirks)
	}
	return b.quirks().listsByULID && (l.size() > 0 || !l.truncated)
}

// wholeHistories makes a page of what versitygw has sent.
func (b *backend) wholeHistories(ctx context.Context, req driver.ListRequest, at cursor, l *listing) (page driver.Page, err error) {
	slices.SortStableFunc(l.entries, byKey)
	l.rollUpFolders(req.Prefix)
	switch last := l.greatest(); {
	case !l.truncated:
	case req.Exact && last.key != req.Prefix:
	case req.Exact:
		err = b.completeHistory(ctx, l)
	default:
		page.Next, err = b.endAtKey(ctx, req, l)
	}
	if err != nil {
		return driver.Page{}, err
	}
	for rest := l.entries; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Key == rest[0].Key {
			n++
		}
		page.Entries = append(page.Entries, trueHistory(b.withoutBuried(rest[:n]))...)
		rest = rest[n:]
	}
	if req.Shallow {
		page.Folders = l.folders
	}
	// Otherwise the page before had only null versions, and did not show the server.
	page.Seamless = at.last.key != "" && at.last.id == ""
	page.Now = l.date
	return page, nil
}

// rollUpFolders mends a page that starts at or just before a folder. It names that folder's folders.
func (l *listing) rollUpFolders(prefix string) {
	for i, folder := range l.folders {
		name, _, _ := strings.Cut(folder[len(prefix):], "/")
		l.folders[i] = prefix + name + "/"
	}
	l.folders = slices.Compact(slices.Sorted(slices.Values(l.folders)))
}

// endAtKey leaves a page's last history to the next page, or fetches the rest if
// it is the only one. It returns the next cursor.
func (b *backend) endAtKey(ctx context.Context, req driver.ListRequest, l *listing) (string, error) {
	last := l.greatest()
	partial := last.id != ""
	for l.size() > 0 {
		misnamed := !l.encoded && strings.ContainsRune(last.key[len(req.Prefix):], unicode.ReplacementChar)
		alone := len(l.folders) == 0 && l.entries[0].Key == last.key
		switch {
		case misnamed, partial && !alone:
			l.dropFrom(last.key)
			last = l.greatest()
			partial = false
			continue
		case partial:
			if err := b.completeHistory(ctx, l); err != nil {
				return "", err
			}
		}
		// A key marker includes that key.
		after := last.key + "\x00"
		if last.id == "" {
			after = last.key + string(unicode.MaxRune)
		}
		return cursor{key: after, last: mark{key: last.key}}.String(), nil
	}
	return "", fmt.Errorf("the store cannot list the true name of %s, so the listing cannot go on after it", errs.Quote(l.end.key))
}

// completeHistory adds the rest of the only history on a page.
func (b *backend) completeHistory(ctx context.Context, l *listing) error {
	h := gathered{key: l.entries[0].Key, known: map[entryRole]bool{}}
	h.add(l.entries)
	for {
		part, err := b.resumeHistory(ctx, &h, 0)
		if err != nil {
			return err
		}
		progress := h.add(part.entries)
		goesOn := part.truncated && part.greatest().key <= h.key
		switch {
		case goesOn && progress:
			continue
		case goesOn && part.size() <= 2: // the current entry comes again, and so does a null one
			return fmt.Errorf("the store's pages are too short to list the history of %s", errs.Quote(h.key))
		case goesOn:
			return errs.New(driver.ErrTransient, "the store's listing does not advance")
		case !progress && len(h.ulids) > 0:
			err = b.checkEnded(ctx, &h)
		}
		l.entries = h.entries
		return err
	}
}

// checkEnded follows a page with nothing new. The version that it was to start after may be gone.
func (b *backend) checkEnded(ctx context.Context, h *gathered) error {
	part, err := b.resumeHistory(ctx, h, 1)
	if err != nil {
		return err
	}
	oldest := mark{h.key, h.ulids[len(h.ulids)-1]}
	stillThere := slices.ContainsFunc(part.entries, func(e driver.Entry) bool { return markOf(e) == oldest })
	if !stillThere || h.add(part.entries) {
		return errs.New(driver.ErrTransient, "the history of %s changed while it was listed", errs.Quote(h.key))
	}
	return nil
}

// resumeHistory lists after the oldest ULID so far, or some steps back from it.
// If there is none, the history starts again.
func (b *backend) resumeHistory(ctx context.Context, h *gathered, back int) (part *listing, err error) {
	var at cursor
	if back < len(h.ulids) {
		at = cursor{key: h.key, marker: h.ulids[len(h.ulids)-1-back]}
	}
	// As an attempt of its own, so that a long history is no stall.
	err = b.link.Once(ctx, func(ctx context.Context, _ func()) (err error) {
		part, err = b.fetch(ctx, driver.ListRequest{Prefix: h.key, Versions: true, Exact: true}, at)
		return err
	})
	return part, err
}

// gathered is one file's history, as far as it has been listed.
type gathered struct {
	key     string
	entries []driver.Entry
	ulids   []string // in the server's order of paging
	known   map[entryRole]bool
}

// entryRole tells a file's entries apart. The ID null can be there twice.
type entryRole struct {
	id          string
	currentNull bool
}

// add takes a page's new entries, and reports whether one can be listed after.
func (h *gathered) add(page []driver.Entry) (progress bool) {
	for _, e := range slices.SortedFunc(slices.Values(page), newestULIDFirst) {
		role := entryRole{e.VersionID, e.Current && hasNull(e)}
		if e.Key != h.key || h.known[role] {
			continue
		}
		h.known[role] = true
		h.entries = append(h.entries, e)
		if hasULID(e) {
			h.ulids = append(h.ulids, e.VersionID)
			progress = true
		}
	}
	return progress
}

// newestULIDFirst orders one file's entries, with the current one first and an old null one last.
func newestULIDFirst(a, b driver.Entry) int {
	rank := func(e driver.Entry) string {
		switch {
		case e.Current:
			return "~"
		case hasNull(e):
			return ""
		}
		return e.VersionID
	}
	return cmp.Compare(rank(b), rank(a))
}

// withoutBuried takes out an old null version that lies under a current one, as
// after a delete while versioning is suspended. No request can reach it.
func (b *backend) withoutBuried(history []driver.Entry) []driver.Entry {
	key := history[0].Key
	buried := slices.IndexFunc(history, func(e driver.Entry) bool { return hasNull(e) && !e.Current })
	if buried < 0 || !slices.ContainsFunc(history, func(e driver.Entry) bool { return hasNull(e) && e.Current }) {
		b.buried.Delete(key)
		return history
	}
	b.buried.Store(key, true)
	return slices.Delete(history, buried, buried+1)
}

// checkNotBuried refuses the delete that would make a buried version current.
func (b *backend) checkNotBuried(e *driver.Entry) error {
	if _, buried := b.buried.Load(e.Key); !buried || !hasNull(*e) {
		return nil
	}
	return errs.Hint(errors.New("versitygw keeps an older null version under this one, and the delete would bring that back"),
		"enable versioning, remove the file once more, and purge it then")
}

// history lists one file on versitygw.
func (b *backend) history(ctx context.Context, key string) ([]driver.Entry, error) {
	page, err := b.List(ctx, driver.ListRequest{Prefix: key, Versions: true, Exact: true})
	return slices.DeleteFunc(page.Entries, func(e driver.Entry) bool { return e.Key != key }), err
}
