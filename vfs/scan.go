package vfs

import (
	"context"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

const (
	// chunkSize is how much of a long history is handed on at a time.
	chunkSize = 1000
	// defaultWindow is how much of a history that is listed oldest first is held
	// to reverse it.
	defaultWindow = 5000
)

// chunk is the next part of one file's history, newest first. The first chunk
// starts with the file's head: its current entry, if it has one. entries is
// valid only during the call, and only the last chunk's may be empty.
type chunk struct {
	key         string
	entries     []Entry
	first, last bool
	// unclear says that the listing does not show exactly what is current.
	unclear bool
	// partial, on the last chunk, says that the history touched the end of a
	// page, where servers skip entries. gaps says that some are known to be missing.
	partial, gaps bool
}

// scanner turns the pages of a version listing into chunks, one file after
// another. It hands an entry on only after it has seen the one that follows, so
// the entry that a cursor names is not deleted before the next page has arrived.
type scanner struct {
	ctx   context.Context
	calls *caller
	emit  func(chunk) error
	// window bounds the memory for a store that lists oldest first. Past that
	// many versions, the rest of a history comes in no particular order. Zero is
	// no bound.
	window int

	file scanned
	buf  []Entry
}

// scanned is the state of the file being read.
type scanned struct {
	chunk
	open bool
	head Entry // the first entry listed
	prev Entry // the last version handed on
	seen idSet
	// replaying is set while the server sends versions that were written after
	// the listing began; lost, once the rest of the file cannot be placed.
	replaying, lost bool
	reversal
}

// page takes the entries of a page. more says that the listing goes on.
func (s *scanner) page(entries []Entry, more bool) error {
	for i, e := range entries {
		if s.file.open && e.Key != s.file.key {
			if err := s.finish(); err != nil {
				return err
			}
		}
		if !s.file.open {
			s.file = scanned{chunk: chunk{key: e.Key, first: true}, open: true, head: e}
		} else if s.repeats(e, i == 0) {
			continue
		}
		s.file.seen.add(e.VersionID)
		if err := s.add(e); err != nil {
			return err
		}
	}
	if !more {
		return s.finish()
	}
	s.file.partial = !s.calls.noVersions.Load()
	return nil
}

// repeats reports whether e, which continues a file, is to be passed over. A
// server that has lost its cursor starts the file again from its newest version.
func (s *scanner) repeats(e Entry, startsPage bool) bool {
	f := &s.file
	switch {
	case f.lost:
	case f.seen.has(e.VersionID):
		f.replaying = false
		f.lost = f.seen.forgetsAfter(e.VersionID)
	case f.replaying:
	case startsPage && !s.calls.traits.OldestFirst && (e.ModTime.After(f.head.ModTime) || e.Current && e.VersionID != NullVersion):
		f.replaying = true
	default:
		return false
	}
	return true
}

func (s *scanner) add(e Entry) error {
	if s.calls.traits.OldestFirst {
		s.file.collect(e, s.window)
		return nil
	}
	if len(s.buf) == chunkSize {
		if err := s.flush(false); err != nil {
			return err
		}
	}
	s.buf = append(s.buf, e)
	return nil
}

func (s *scanner) finish() error {
	f := &s.file
	if !f.open {
		return nil
	}
	f.open = false
	f.gaps = f.gaps || f.replaying || f.lost
	if s.calls.traits.OldestFirst {
		return s.finishReversed()
	}
	return s.flush(true)
}

// flush hands on the buffer, with the time at which each entry was replaced.
func (s *scanner) flush(last bool) error {
	f := &s.file
	if f.first {
		if err := s.findHead(); err != nil {
			return err
		}
	}
	for i := range s.buf {
		e := &s.buf[i]
		if e.Snapshot {
			continue
		}
		if !e.Current && e.Replaced.IsZero() && !f.prev.ModTime.IsZero() {
			e.Replaced = later(f.prev.ModTime, e.ModTime)
		}
		f.prev = *e
	}
	out := f.chunk
	out.entries, out.last = s.buf, last
	f.first, s.buf = false, s.buf[:0]
	return s.emit(out)
}

// findHead puts the current entry first. Where the listing marks several, as
// SeaweedFS does beside a null version, or may have skipped it, it asks the store.
func (s *scanner) findHead() error {
	f := &s.file
	marked := 0
	for _, e := range s.buf {
		if e.Current {
			marked++
		}
	}
	switch {
	case marked > 1:
		f.unclear = !s.keepOneCurrent() || f.unclear
	case marked == 0 && s.calls.traits.Markers:
		f.unclear = true
	case marked == 0 && f.partial:
		info, err := s.calls.stat(s.ctx, f.key, "")
		if retry.Retryable(err) {
			return err // the store is down; only a denial leaves the file unclear
		}
		if err == nil && !f.seen.has(orNull(info.VersionID)) {
			e := Entry{Key: f.key, VersionID: orNull(info.VersionID), Size: info.Size, ModTime: info.ModTime, ETag: info.ETag, Current: true}
			s.buf, f.gaps = append(s.buf, e), true
		}
		f.unclear = !errs.IsNotExist(err) || f.unclear
	}
	if i := slices.IndexFunc(s.buf, func(e Entry) bool { return e.Current }); i > 0 {
		head := s.buf[i]
		copy(s.buf[1:], s.buf[:i])
		s.buf[0] = head
	}
	return nil
}

// keepOneCurrent leaves the mark on the entry that readers get, if it can tell.
func (s *scanner) keepOneCurrent() bool {
	info, err := s.calls.stat(s.ctx, s.file.key, "")
	current := slices.IndexFunc(s.buf, func(e Entry) bool {
		if e.DeleteMarker {
			return e.Current && errs.IsNotExist(err)
		}
		return e.Current && err == nil && e.VersionID == orNull(info.VersionID)
	})
	if current < 0 {
		return false
	}
	for i := range s.buf {
		s.buf[i].Current = i == current
	}
	return true
}

// scanFile lists the history of exactly one key. limit, if not zero, is the
// size of the first page.
func (c *caller) scanFile(ctx context.Context, key string, limit, window int, emit func(chunk) error) error {
	s := scanner{ctx: ctx, calls: c, emit: emit, window: window}
	return c.filePages(ctx, ListRequest{Prefix: key, Versions: true, Limit: limit}, s.page)
}

// filePages lists the one key req.Prefix, and stops once it is past it.
func (c *caller) filePages(ctx context.Context, req ListRequest, visit func(entries []Entry, more bool) error) error {
	key := req.Prefix
	req.Exact = true
	return c.pages(ctx, req, func(page Page) (bool, error) {
		past := len(page.Entries) > 0 && page.Entries[len(page.Entries)-1].Key != key ||
			slices.ContainsFunc(page.Folders, func(folder string) bool { return folder != key+"/" })
		more := page.Next != "" && !past
		return more, visit(slices.DeleteFunc(page.Entries, func(e Entry) bool { return e.Key != key }), more)
	})
}

// scanTree lists the histories under a prefix, in order, in one unbroken listing.
func (c *caller) scanTree(ctx context.Context, prefix string, window int, emit func(chunk) error) error {
	s := scanner{ctx: ctx, calls: c, emit: emit, window: window}
	return c.pages(ctx, ListRequest{Prefix: prefix, Versions: true}, func(page Page) (bool, error) {
		return true, s.page(page.Entries, page.Next != "")
	})
}
