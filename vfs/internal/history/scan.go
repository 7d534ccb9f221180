package history

import (
	"context"
	"time"

	"github.com/versofs/versofs/vfs/driver"
)

const (
	// chunkSize is how much of a long history is handed on at a time.
	chunkSize = 1000
	// Window is the usual bound on how much of a history that is listed oldest
	// first is held to reverse it. The versions beyond come in no particular order.
	Window = 5000
	// ShortPage is a first page for a file of which little should be left.
	ShortPage = 32
)

func (l layered) Scan(ctx context.Context, q driver.ListRequest, window int, emit func(*Chunk) error) (folders []string, err error) {
	return l.ScanAhead(ctx, q, 1, window, emit)
}

func (l layered) ScanAhead(ctx context.Context, q driver.ListRequest, listers, window int, emit func(*Chunk) error) (folders []string, err error) {
	s := l.scanner(ctx, q, window, emit)
	err = l.PagesAhead(ctx, q, listers, func(page driver.Page) (bool, error) {
		if q.Shallow {
			folders = append(folders, page.Folders...)
		}
		return true, s.page(page)
	})
	return folders, err
}

func (l layered) File(ctx context.Context, key string, limit, window int, emit func(*Chunk) error) (found bool, err error) {
	_, err = l.Scan(ctx, driver.ListRequest{Prefix: key, Exact: true, Versions: true, Limit: limit}, window, func(c *Chunk) error {
		found = true
		return emit(c)
	})
	return found, err
}

// scanner turns pages into chunks, one file after another.
//
// It hands an entry on only after it has taken the next, and takes a page's last
// entry only when the next page has arrived. So a sweep never deletes the entry
// that a cursor names, nor the one before.
type scanner struct {
	*Lister
	ctx      context.Context
	versions bool
	emit     func(*Chunk) error
	window   int

	// held is the last entry of the page before, if its Key is set.
	held driver.Entry

	file scanned
	buf  []driver.Entry
	// dating is nil if the store's times stand.
	dating Dating
}

func (l layered) scanner(ctx context.Context, q driver.ListRequest, window int, emit func(*Chunk) error) *scanner {
	s := &scanner{Lister: l.Lister, ctx: ctx, versions: q.Versions, emit: emit, window: window}
	if l.layer != nil && q.Versions {
		q.StartAfter = max(q.StartAfter, l.keys.after)
		s.dating = l.layer.Begin(q)
	}
	return s
}

// scanned is the state of the file being read.
type scanned struct {
	Chunk
	open, hasCurrent bool
	// redated says that a layer may give it other times, so the rest of it is held.
	redated        bool
	prev           driver.Entry // the last version handed on
	seen           idSet
	lastID         string
	newest, oldest time.Time
	// replaying is set while the server sends entries that lie before our place.
	replaying bool
	// cut is set from the end of a page until it is known that nothing was skipped there.
	cut bool
	reversal
}

func (s *scanner) page(page driver.Page) error {
	if s.dating != nil && len(page.Entries) > 0 && s.HasVersions() {
		if err := s.dating.See(s.ctx, page); err != nil {
			return err
		}
	}
	if held := s.held; held.Key != "" {
		s.held = driver.Entry{}
		if err := s.take(held); err != nil {
			return err
		}
	}
	s.cross(page)
	for i, e := range page.Entries {
		if i == len(page.Entries)-1 && page.Next != "" {
			s.held = e
		} else if err := s.take(e); err != nil {
			return err
		}
	}
	if page.Next == "" {
		return s.finish()
	}
	return nil
}

// cross notes that a new page starts.
func (s *scanner) cross(page driver.Page) {
	if f := &s.file; f.open && s.versions && s.HasVersions() {
		f.cut = f.cut || !page.Seamless || (len(page.Entries) > 0 && page.Entries[0].Key < f.Key)
		f.Spanned = f.Spanned || f.cut || (len(page.Entries) > 0 && page.Entries[0].Key == f.Key)
	}
}

func (s *scanner) take(e driver.Entry) error {
	f := &s.file
	if f.open && e.Key != f.Key {
		if err := s.finish(); err != nil {
			return err
		}
	}
	if !f.open {
		*f = scanned{Chunk: Chunk{Key: e.Key, First: true, markers: s.Markers}, open: true, newest: e.ModTime, oldest: e.ModTime}
	} else if s.repeats(e) {
		return nil
	}
	f.seen.add(e.VersionID)
	if s.dating != nil && !f.redated {
		f.redated = s.dating.Concerns(e)
	}
	f.lastID = e.VersionID
	f.cut = false
	f.hasCurrent = f.hasCurrent || e.Current
	f.newest = Later(f.newest, e.ModTime)
	if e.ModTime.Before(f.oldest) {
		f.oldest = e.ModTime
	}
	if s.OldestFirst {
		f.collect(e, s.window)
		return nil
	}
	if len(s.buf) == chunkSize && !f.redated {
		if err := s.flush(false); err != nil {
			return err
		}
	}
	s.buf = append(s.buf, e)
	return nil
}

// repeats reports whether e, which continues a file, is to be passed over. A
// server that has lost its cursor starts the file again, with the versions that
// were written after the listing began.
// Only its new current entry shows that: a later time may be that of a write that raced.
func (s *scanner) repeats(e driver.Entry) bool {
	switch f := &s.file; {
	case f.seen.has(e.VersionID):
		f.replaying = f.seen.forgetsAfter(e.VersionID)
		return true
	case !f.replaying:
		// SeaweedFS calls a null version current wherever it stands.
		f.replaying = f.cut && f.hasCurrent && !s.OldestFirst && e.Current && (e.VersionID != driver.NullVersion || e.ModTime.After(f.newest))
	case s.OldestFirst && e.ModTime.After(f.newest), !s.OldestFirst && e.ModTime.Before(f.oldest):
		// The entries that marked our place are gone, and a time does not mark it exactly.
		f.replaying = false
		f.Incomplete = true
	}
	return s.file.replaying
}

func (s *scanner) finish() error {
	f := &s.file
	if !f.open {
		return nil
	}
	if f.cut || f.replaying {
		if err := s.complete(); err != nil {
			return err
		}
	}
	f.open = false
	if s.OldestFirst {
		return s.finishReversed()
	}
	return s.flush(true)
}

// complete lists a file again whose history ended with a page, where servers
// skip the rest. If it ends with a page again, a shorter first page moves the cut.
func (s *scanner) complete() error {
	f := &s.file
	r, err := s.relist(0)
	switch {
	case err != nil || !f.cut:
	case r.firstPage == 1:
		// The cut cannot be moved. Only another key explains why the listing went on.
		f.Incomplete = f.Incomplete || !r.otherKeys
	default:
		r, err = s.relist(r.firstPage - 1)
		f.Incomplete = f.Incomplete || (f.cut && !r.sameEnd)
	}
	f.Incomplete = f.Incomplete || f.replaying
	return err
}

// relisted describes another listing of a file.
type relisted struct {
	firstPage int
	// sameEnd says that it reached the entry that was the last before, and had nothing new.
	sameEnd, otherKeys bool
}

// relist takes the entries that earlier listings of the file did not have.
func (s *scanner) relist(limit int) (r relisted, err error) {
	f := &s.file
	end := f.lastID
	known := f.seen.count
	f.cut = false
	f.replaying = false
	err = s.Pages(s.ctx, driver.ListRequest{Prefix: f.Key, Exact: true, Versions: true, Limit: limit}, func(page driver.Page) (bool, error) {
		r.otherKeys = r.otherKeys || len(page.Folders) > 0
		if r.firstPage > 0 {
			s.cross(page)
		} else if len(page.Entries) > 0 {
			r.firstPage = len(page.Entries)
			f.replaying = f.hasCurrent && !s.OldestFirst
		}
		for _, e := range page.Entries {
			if err := s.take(e); err != nil {
				return false, err
			}
			f.cut = false
			r.sameEnd = (r.sameEnd || e.VersionID == end) && f.seen.count == known
		}
		return true, nil
	})
	return r, err
}

// flush hands on the buffer, with the time at which each entry was replaced.
func (s *scanner) flush(last bool) error {
	f := &s.file
	if !s.OldestFirst {
		if err := s.checkOrder(last); err != nil {
			return err
		}
	}
	if f.First {
		if err := s.findHead(); err != nil {
			return err
		}
		f.Misdated = Misdated(s.buf)
		if f.Misdated {
			f.Order = max(f.Order, OrderDisputed) // the current entry is dated before an older one
		}
	}
	if f.redated && len(s.buf) > 0 {
		if err := s.dating.Redate(s.ctx, s.buf); err != nil {
			return err
		}
		f.Misdated = Misdated(s.buf)
	}
	if f.First {
		f.Head = s.buf[0]
	}
	f.Misdated = f.Misdated || f.Order == OrderDisputed
	older := 0
	for i := range s.buf {
		e := &s.buf[i]
		if e.Snapshot {
			continue
		}
		if !e.Current && e.Replaced.IsZero() && !f.prev.ModTime.IsZero() {
			e.Replaced = Later(f.prev.ModTime, e.ModTime)
		}
		f.prev = *e
		switch {
		case f.Newest.Key != "":
		case e.DeleteMarker:
			f.DeletedAt = e.ModTime
		case f.Head.DeleteMarker:
			f.Newest = *e
			if !f.DeletedAt.IsZero() {
				f.DeletedAt = Later(f.DeletedAt, e.ModTime) // a marker is never older than what it hides
			}
		default:
			f.Newest = *e
			f.DeletedAt = e.Replaced
		}
		if !e.Current && !e.DeleteMarker {
			older++
		}
	}
	f.Entries = s.buf
	f.Last = last
	err := s.emit(&f.Chunk)
	f.First = false
	f.Offset += len(s.buf)
	f.Older += older
	s.buf = s.buf[:0]
	return err
}
