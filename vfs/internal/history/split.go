package history

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/vfs/driver"
)

const (
	// GroupEnd sorts after every other character, so prefix+GroupEnd is a
	// boundary just past the keys that start with prefix.
	GroupEnd = "\U0010FFFF"
	// maxBoundary keeps a boundary within the length of a key.
	maxBoundary = 1000
	// maxSmallSpans is how many nearly empty spans in a row end a scout's run.
	maxSmallSpans = 3
	// maxTurns is how many listers hand on a page at once.
	maxTurns = 4
)

// splitter lists a tree as key ranges side by side, without knowing its layout.
//
// A full page shows how long a prefix holds about a page of keys: the one that
// its first and last keys share. Its lister keeps the rest of that prefix, and
// gives what lies beyond to a scout. The scout probes for the next key, hands
// that key's prefix of the same length to a new lister, and probes on from
// there. Every lister can split again. The spans always partition the tree, so
// a bad guess costs requests and never a key.
type splitter struct {
	*Lister
	ctx context.Context
	req driver.ListRequest
	// newVisit returns the function that takes one span's pages.
	newVisit func(span) func(driver.Page) error
	group    *errgroup.Group
	slots    chan struct{} // one for each lister

	off    atomic.Bool
	scouts atomic.Int32
	// spans and listed bound the waste: past a first allowance, each span has
	// to be paid for with half a page of entries.
	spans, listed atomic.Int64
}

// span is the keys after one and up to another. "" is no bound.
type span struct {
	after, upTo string
	first       string // its first key, if a probe has shown it
	place       *place
}

func (r span) beyond(key string) bool { return r.upTo != "" && key > r.upTo }

// scout cuts spans off a range.
type scout struct {
	depth, stride int
	pageSize      int
	small         atomic.Int32
}

func (l layered) Split(ctx context.Context, q driver.ListRequest, listers, window int, newEmit func() func(*Chunk) error) error {
	// turns lets a few listers at a time hand on their pages. If all shared a slow
	// consumer, they would finish together and leave it idle while they fetch.
	turns := make(chan struct{}, maxTurns)
	var t *splitter
	t = l.newSplitter(ctx, q, listers, func(r span) func(driver.Page) error {
		scan := l.scanner(t.ctx, driver.ListRequest{Prefix: q.Prefix, Versions: q.Versions, StartAfter: r.after}, window, newEmit())
		return func(page driver.Page) error {
			turns <- struct{}{}
			defer func() { <-turns }()
			return scan.page(page)
		}
	})
	if err := t.start(span{}, nil); err != nil {
		return err
	}
	return t.group.Wait()
}

func (l *Lister) newSplitter(ctx context.Context, q driver.ListRequest, listers int, newVisit func(span) func(driver.Page) error) *splitter {
	t := &splitter{Lister: l, req: q, newVisit: newVisit, slots: make(chan struct{}, listers)}
	t.group, t.ctx = errgroup.WithContext(ctx)
	t.off.Store(!l.Seeks || listers == 1)
	return t
}

// start lists a span as soon as a lister is idle.
func (t *splitter) start(r span, from *scout) error {
	select {
	case t.slots <- struct{}{}:
	case <-t.ctx.Done():
		return t.ctx.Err()
	}
	t.group.Go(func() error {
		defer func() { <-t.slots }()
		return t.list(r, from)
	})
	return nil
}

func (t *splitter) list(r span, from *scout) error {
	req := t.req
	if r.first != "" && r.upTo != "" && !mayNameRecord(r.first) {
		// A narrower prefix ends the listing with the span, instead of a page later.
		// MinIO refuses one that ends in "." or "..".
		if shared := strings.TrimRight(r.first[:SharedPrefix(r.first, r.upTo)], "."); len(shared) > len(req.Prefix) {
			req.Prefix = shared
		}
	}
	if strings.HasPrefix(r.after, req.Prefix) {
		req.StartAfter = r.after
	}
	visit := t.newVisit(r)
	pages := 0
	taken := 0
	err := t.Pages(t.ctx, req, func(page driver.Page) (bool, error) {
		size := len(page.Entries)
		more := page.Next != "" && (size == 0 || !r.beyond(page.Entries[size-1].Key))
		entries := slices.DeleteFunc(page.Entries, func(e driver.Entry) bool { return (r.after != "" && e.Key <= r.after) || r.beyond(e.Key) })
		pages++
		taken += len(entries)
		t.listed.Add(int64(len(entries)))
		if more && len(entries) > 1 && (pages > 1 || from != nil) {
			r.upTo = t.split(r, req.Prefix, entries, pages)
		}
		page.Entries = entries
		if !more {
			page.Next = ""
		}
		if err := visit(page); err != nil || !more {
			return false, err
		}
		return true, r.place.awaitTurn(func() { <-t.slots }, func() { t.slots <- struct{}{} })
	})
	if pages == 0 && req.Prefix != t.req.Prefix && errors.Is(err, fs.ErrPermission) {
		// A role may be allowed to list exactly the tree's prefix, and no longer one.
		r.first = ""
		return t.list(r, from)
	}
	if err == nil {
		r.place.finish()
	}
	if from != nil && taken < from.pageSize/2 {
		from.small.Add(1)
	} else if from != nil {
		from.small.Store(0)
	}
	return err
}

// split gives away the far part of a span, if that looks worth it, and returns
// the span's new end.
func (t *splitter) split(r span, prefix string, page []driver.Entry, pages int) string {
	first := page[0].Key
	last := page[len(page)-1].Key
	if !slices.IsSortedFunc(page, byKey) {
		t.off.Store(true)
	}
	if t.off.Load() || len(t.slots)+int(t.scouts.Load()) >= cap(t.slots) || !t.affords(len(page)) {
		return r.upTo
	}
	s := &scout{depth: SharedPrefix(first, last), stride: -1, pageSize: len(page)}
	end, ok := s.boundary(last, r)
	if !ok || s.depth <= len(prefix) {
		// All of the span has that prefix, so cut it by the next character.
		if pages < 2 || s.depth == len(first) || t.scouts.Load() > 0 {
			return r.upTo
		}
		s.stride = max(2*int(last[s.depth]-first[s.depth])-1, 0)
		end, ok = s.boundary(last, r)
		if !ok {
			return r.upTo
		}
	}
	rest, found, err := t.probe(span{after: end, upTo: r.upTo})
	if err != nil || t.off.Load() {
		// The store cannot start there. One unbroken listing still works.
		t.off.Store(true)
		return r.upTo
	}
	if found {
		rest.place = r.place.behind()
		t.goScout(func() error { return t.runScout(s, last, rest) })
	}
	return end
}

func (t *splitter) goScout(run func() error) {
	t.scouts.Add(1)
	t.group.Go(func() error {
		defer t.scouts.Add(-1)
		return run()
	})
}

func (t *splitter) affords(pageSize int) bool {
	return t.spans.Load() < int64(cap(t.slots))+2*t.listed.Load()/int64(pageSize)
}

// runScout cuts a range into spans. before is a key of the span before it.
func (t *splitter) runScout(s *scout, before string, rest span) error {
	if err := rest.place.awaitTurn(func() { t.scouts.Add(-1) }, func() { t.scouts.Add(1) }); err != nil {
		return err
	}
	end, ok := s.boundary(rest.first, rest)
	if !ok || t.off.Load() || s.small.Load() >= maxSmallSpans || !t.affords(s.pageSize) {
		return t.start(rest, s)
	}
	// Where a shorter prefix has changed, as from one month to the next, another
	// scout goes ahead to the next such change.
	if wide := (scout{depth: SharedPrefix(before, rest.first) + 1, stride: -1}); wide.depth < s.depth {
		if far, ok := wide.boundary(rest.first, rest); ok && far > end {
			ahead := span{after: far, upTo: rest.upTo, place: rest.place.behind()}
			first := rest.first
			t.goScout(func() error { return t.scoutOn(s, first, ahead) })
			rest.upTo = far
		}
	}
	further := span{after: end, upTo: rest.upTo, place: rest.place.behind()}
	if err := t.start(span{after: rest.after, upTo: end, first: rest.first, place: rest.place}, s); err != nil {
		return err
	}
	return t.scoutOn(s, rest.first, further)
}

func (t *splitter) scoutOn(s *scout, before string, r span) error {
	r, found, err := t.probe(r)
	if err != nil {
		return err
	}
	if !found {
		r.place.finish()
		return nil
	}
	// Not a call, which would nest once for each span.
	t.goScout(func() error { return t.runScout(s, before, r) })
	return nil
}

// probe looks for a span's first key with a one-entry listing. found is false
// only if the span is certainly empty.
func (t *splitter) probe(r span) (_ span, found bool, err error) {
	t.spans.Add(1)
	page, err := t.peek(t.ctx, t.req, r.after)
	switch {
	case err != nil || len(page.Entries) == 0:
		return r, page.Next != "", err
	case page.Entries[0].Key < r.after:
		t.off.Store(true)
	case page.Entries[0].Key > r.after:
		r.first = page.Entries[0].Key
	}
	return r, !r.beyond(r.first) && !t.keys.passed(r.first), nil
}

// boundary returns the end of the group of keys that key is in, if it lies
// within the span.
func (s *scout) boundary(key string, r span) (string, bool) {
	depth := min(s.depth, len(key))
	for depth > 0 && depth < len(key) && !utf8.RuneStart(key[depth]) {
		depth--
	}
	end := key[:depth]
	if next, size := utf8.DecodeRuneInString(key[depth:]); s.stride >= 0 && size > 0 {
		if next < '~' {
			next = min(next+rune(s.stride), '~')
		}
		end += string(next)
	}
	plain := !strings.ContainsFunc(end, isHigh)
	end += GroupEnd
	return end, plain && key != "" && end >= key && (r.upTo == "" || end < r.upTo) && len(end) <= maxBoundary
}

// SharedPrefix returns the length of the whole characters that a and b start with.
func SharedPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	for n > 0 && n < len(a) && !utf8.RuneStart(a[n]) {
		n--
	}
	return n
}
