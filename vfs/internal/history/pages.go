package history

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	// rememberedPages is how many full pages back a repeated entry is recognised.
	rememberedPages = 3
	// FullPage is how many entries most stores list at once.
	FullPage = 1000
	// maxCursorRepeats allows for a server that replays a key now and then.
	maxCursorRepeats = 16
)

// Pages calls visit with each page of a listing, until visit returns false.
// Entries come with a version ID, each file's together, and without the files
// that an earlier page has finished. q.Limit applies until something has come.
// With q.Exact, pages have only that key, and end once the listing is past it.
// Otherwise they have only the keys that Limit allows.
func (l *Lister) Pages(ctx context.Context, q driver.ListRequest, visit func(driver.Page) (more bool, err error)) error {
	if l.keys != (keyRange{}) && !q.Exact {
		return l.pagesInRange(ctx, q, visit)
	}
	return l.AllPages(ctx, q, visit)
}

// AllPages is Pages without the key range.
func (l *Lister) AllPages(ctx context.Context, q driver.ListRequest, visit func(driver.Page) (more bool, err error)) error {
	var repeats repeatFilter
	var loop loopDetector
	for {
		page, err := l.page(ctx, q)
		if err != nil {
			return err
		}
		if len(page.Entries) > 0 {
			q.Limit = 0
		}
		if q.Exact {
			page = onlyKey(page, q.Prefix)
		} else if page.Entries, err = repeats.filter(page.Entries, q.Versions && l.HasVersions()); err != nil {
			return err
		}
		if page, err = l.hideRecords(ctx, page, q); err != nil {
			return err
		}
		if more, err := visit(page); err != nil || !more || page.Next == "" {
			return err
		}
		if loop.stuck(page.Next) {
			return errors.New("the store's listing goes round in circles")
		}
		q.Cursor = page.Next
	}
}

// onlyKey takes the other keys out of a page. It leaves a folder as the sign
// that there were some.
func onlyKey(page driver.Page, key string) driver.Page {
	other := func(e driver.Entry) bool { return e.Key != key }
	if n := len(page.Entries); n > 0 && other(page.Entries[n-1]) {
		page.Folders = append(page.Folders, page.Entries[n-1].Key)
		page.Next = ""
	} else if slices.ContainsFunc(page.Folders, func(folder string) bool { return folder != key+"/" }) {
		page.Next = ""
	}
	page.Entries = slices.DeleteFunc(page.Entries, other)
	return page
}

// page fetches one page. Where there are no versions to list, it shows each
// file as one.
func (l *Lister) page(ctx context.Context, q driver.ListRequest) (page driver.Page, err error) {
	q.Versions = q.Versions && l.HasVersions()
	q.Purging = l.mode.Purging
	var sent time.Time
	err = l.Link.Do(ctx, func(ctx context.Context, _ func()) (err error) {
		sent = time.Now()
		if page, err = l.list(ctx, q); err == nil && page.Next != "" && page.Next == q.Cursor {
			err = errs.New(errs.ErrTransient, "the store's listing does not advance")
		}
		return err
	})
	refused := q.Versions && errors.Is(err, errors.ErrUnsupported) && !l.listedVersions.Load()
	if refused && q.StartAfter != "" {
		// The store may have refused the start, and not the versions.
		if _, err := l.peek(ctx, q, ""); err != nil {
			return driver.Page{}, err
		}
		refused = !l.HasVersions()
	}
	switch {
	case refused:
		l.NoteNoVersions()
		return l.page(ctx, q)
	case err != nil:
		// A missing folder lists as empty, so no failure here means "no such file".
		return driver.Page{}, errs.Classify(nil, err)
	case q.Versions:
		l.listedVersions.Store(true)
	}
	l.SetClock(sent, page.Now)
	outside := func(key string) bool { return !strings.HasPrefix(key, q.Prefix) }
	page.Folders = slices.DeleteFunc(page.Folders, outside)
	page.Entries = slices.DeleteFunc(page.Entries, func(e driver.Entry) bool { return outside(e.Key) })
	for i := range page.Entries {
		e := &page.Entries[i]
		if e.VersionID == "" || !q.Versions {
			e.VersionID = driver.NullVersion
		}
		e.Current = e.Current || !q.Versions
		if i > 0 && page.Entries[i-1].DeleteMarker && !e.DeleteMarker && !l.interleaves.Load() {
			l.interleaves.Store(true)
		}
	}
	regroup(page.Entries)
	return page, nil
}

func byKey(a, b driver.Entry) int { return strings.Compare(a.Key, b.Key) }

// regroup sorts a page that has a file's entries apart, or all its markers
// after all its versions. Any other order stands: not every store sorts by
// bytes, and the next page continues the file that came last.
func regroup(entries []driver.Entry) {
	if slices.IsSortedFunc(entries, byKey) {
		return
	}
	versions, markers, apart := partition(entries)
	apart = apart && slices.IsSortedFunc(versions, byKey) && slices.IsSortedFunc(markers, byKey)
	seen := map[string]bool{}
	for i, e := range entries {
		apart = apart || (seen[e.Key] && entries[i-1].Key != e.Key)
		seen[e.Key] = true
	}
	if apart {
		slices.SortStableFunc(entries, byKey)
	}
}

// repeatFilter drops the files that recent pages have finished. It cannot go by
// key order, because some stores list in another.
type repeatFilter struct {
	seed   maphash.Seed
	recent []listed
	// lastKey is the file that may go on, and greatest the furthest that the listing has come.
	lastKey, greatest string
}

// listed is an entry in a few bytes.
type listed struct {
	key, id uint64
	time    int64
}

func (r *repeatFilter) listed(e driver.Entry) listed {
	key := maphash.String(r.seed, e.Key)
	return listed{key, key ^ maphash.String(r.seed, e.VersionID), e.ModTime.UnixNano()}
}

// filter lets the last file continue, if files have several entries. It fails
// if a finished file turns out to have had more.
func (r *repeatFilter) filter(entries []driver.Entry, continues bool) (_ []driver.Entry, err error) {
	behind := func(e driver.Entry) bool { return e.Key <= r.greatest && (e.Key != r.lastKey || !continues) }
	remembered := rememberedPages * max(len(entries), FullPage)
	if r.recent == nil {
		r.seed = maphash.MakeSeed()
	} else if slices.ContainsFunc(entries, behind) || !slices.IsSortedFunc(entries, byKey) {
		newest := map[uint64]int64{}
		known := map[uint64]bool{}
		for _, e := range r.recent {
			newest[e.key] = max(newest[e.key], e.time)
			known[e.id] = true
		}
		entries = slices.DeleteFunc(entries, func(e driver.Entry) bool {
			at := r.listed(e)
			written, finished := newest[at.key]
			if !finished || (e.Key == r.lastKey && continues) {
				return false
			}
			if known[at.id] {
				r.recent = append(r.recent, at) // or a page that keeps coming back would be forgotten
			} else if !e.Current && at.time <= written {
				err = errs.New(nil, "the store does not list the history of %q in one piece", e.Key)
			}
			return true
		})
	}
	r.recent = r.recent[max(len(r.recent)-remembered, 0):]
	for _, e := range entries {
		r.recent = append(r.recent, r.listed(e))
		r.lastKey = e.Key
		r.greatest = max(r.greatest, e.Key)
	}
	return entries, err
}

// loopDetector finds a cycle of cursors, of any length, in constant memory. It
// compares each with one that it saves at doubling intervals.
type loopDetector struct {
	saved         string
	steps, period int
	repeats       int
}

func (l *loopDetector) stuck(cursor string) bool {
	if cursor == l.saved {
		l.steps = 0
		l.repeats++
	} else {
		l.steps++
	}
	if l.steps > l.period {
		*l = loopDetector{saved: cursor, period: 2*l.period + 1}
	}
	return l.repeats > maxCursorRepeats
}
