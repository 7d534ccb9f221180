package vfs

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
)

const (
	// rememberedPages is how far back a repeated entry is recognised.
	rememberedPages = 4
	// maxCursorRepeats allows for a server that replays a key now and then.
	maxCursorRepeats = 16
)

// pages calls visit with each page of a listing, until visit returns false.
// req.Limit applies to the first page only. Entries come with a version ID, and
// without the files that an earlier page has dealt with.
func (c *caller) pages(ctx context.Context, req ListRequest, visit func(Page) (more bool, err error)) error {
	var repeats repeatFilter
	var loop loopDetector
	for {
		page, err := c.page(ctx, req)
		if err != nil {
			return err
		}
		page.Entries = repeats.filter(page.Entries, req.Versions && !c.noVersions.Load())
		if more, err := visit(page); err != nil || !more || page.Next == "" {
			return err
		}
		if loop.stuck(page.Next) {
			return errors.New("the store's listing goes round in circles")
		}
		req.Cursor, req.Limit = page.Next, 0
	}
}

// page fetches one page. Where there are no versions to list, it shows each
// file as one.
func (c *caller) page(ctx context.Context, req ListRequest) (Page, error) {
	req.Versions = req.Versions && !c.noVersions.Load()
	page, err := call(ctx, c, func(ctx context.Context) (Page, error) {
		page, err := c.backend.List(ctx, req)
		if err == nil && page.Next != "" && page.Next == req.Cursor {
			err = errs.New(ErrTransient, "the store's listing does not advance")
		}
		return page, err
	})
	switch {
	case req.Versions && errors.Is(err, errors.ErrUnsupported) && !c.listedVersions.Load():
		c.noVersions.Store(true)
		return c.page(ctx, req)
	case err != nil:
		// A missing folder lists as empty, so no failure here means "no such file".
		return Page{}, Classify(nil, err)
	case req.Versions:
		c.listedVersions.Store(true)
	}
	outside := func(key string) bool { return !strings.HasPrefix(key, req.Prefix) }
	page.Folders = slices.DeleteFunc(page.Folders, outside)
	page.Entries = slices.DeleteFunc(page.Entries, func(e Entry) bool { return outside(e.Key) })
	for i := range page.Entries {
		e := &page.Entries[i]
		if e.VersionID == "" || !req.Versions {
			e.VersionID = NullVersion
		}
		e.Current = e.Current || !req.Versions
	}
	return page, nil
}

// repeatFilter drops the files that recent pages had. It cannot go by key order,
// because some stores list in another, and a dropped file would be a missed one.
type repeatFilter struct {
	seed    maphash.Seed
	recent  [][]uint64
	lastKey string
}

// filter lets the last file continue, if files have several entries.
func (r *repeatFilter) filter(entries []Entry, continues bool) []Entry {
	if len(entries) == 0 {
		return entries
	}
	if r.recent == nil {
		r.seed = maphash.MakeSeed()
	} else if first := entries[0].Key; first < r.lastKey || first == r.lastKey && !continues {
		known := map[uint64]bool{}
		for _, hash := range slices.Concat(r.recent...) {
			known[hash] = true
		}
		entries = slices.DeleteFunc(entries, func(e Entry) bool {
			return known[maphash.String(r.seed, e.Key)] && (e.Key != r.lastKey || !continues)
		})
	}
	var hashes []uint64
	for _, e := range entries {
		if e.Key != r.lastKey || r.recent == nil {
			r.lastKey = e.Key
			hashes = append(hashes, maphash.String(r.seed, e.Key))
		}
	}
	if len(hashes) > 0 {
		r.recent = append(r.recent[max(len(r.recent)+1-rememberedPages, 0):], hashes)
	}
	return entries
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
	} else if l.steps++; l.steps > l.period {
		*l = loopDetector{saved: cursor, period: 2*l.period + 1}
	}
	return l.repeats > maxCursorRepeats
}
