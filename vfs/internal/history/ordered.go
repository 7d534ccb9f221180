package history

import (
	"cmp"
	"context"
	"sync"

	"github.com/versofs/versofs/vfs/driver"
)

// PagesAhead is Pages with so many listers at work on what comes next. The pages come
// in the same order, on the caller's goroutine, but one that is not the last may have no Next.
func (l *Lister) PagesAhead(ctx context.Context, q driver.ListRequest, listers int, visit func(driver.Page) (more bool, err error)) error {
	if !l.Seeks || listers == 1 || q.Shallow || q.Exact {
		return l.Pages(ctx, q, visit)
	}
	listing, cancel := context.WithCancel(ctx)
	t := l.newSplitter(listing, q, listers, func(r span) func(driver.Page) error { return r.place.add })
	defer func() {
		cancel()
		_ = t.group.Wait() // the listing has its result
	}()
	line := newLine(t.ctx, 2*listers)
	if err := t.start(span{place: line.head}, nil); err != nil {
		return err
	}
	for {
		page, ok := line.peek()
		if !ok {
			return cmp.Or(t.group.Wait(), ctx.Err())
		}
		if more, err := visit(page); err != nil || !more {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		line.pop()
	}
}

// unsplitPages is how many pages a caller takes before any is listed ahead of it.
const unsplitPages = 2

// line puts the pages of a split listing in key order. It lets only the spans near its
// head be listed, which bounds both the memory and what a caller who stops has wasted.
type line struct {
	ctx context.Context
	// window is how many pages are listed ahead. Twice as many may be held, since a span
	// that is split pushes those behind it back.
	window int

	mu          sync.Mutex
	changed     sync.Cond
	head        *place
	held, taken int
}

// place is a span's place in a line. A nil one is for a listing in no order.
type place struct {
	line  *line
	next  *place
	pages []driver.Page
	// done says that all of the span's pages have been added. After a failure they never are.
	done bool
}

func newLine(ctx context.Context, window int) *line {
	l := &line{ctx: ctx, window: window}
	l.changed.L = &l.mu
	l.head = &place{line: l}
	context.AfterFunc(ctx, func() { l.change(func() {}) })
	return l
}

func (l *line) change(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
	l.changed.Broadcast()
}

// peek waits for the next page. There is none at the end, or after a failure.
func (l *line) peek() (_ driver.Page, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.head != nil {
		switch {
		case len(l.head.pages) > 0:
			return l.head.pages[0], true
		case l.head.done:
			l.head = l.head.next
		case l.ctx.Err() != nil:
			return driver.Page{}, false
		default:
			l.changed.Wait()
		}
	}
	return driver.Page{}, false
}

func (l *line) pop() {
	l.change(func() {
		l.head.pages[0] = driver.Page{}
		l.head.pages = l.head.pages[1:]
		l.held--
		l.taken++
	})
}

// behind returns a new place for keys that are cut off the end of p's span.
func (p *place) behind() *place {
	if p == nil {
		return nil
	}
	next := &place{line: p.line}
	p.line.change(func() {
		next.next = p.next
		p.next = next
	})
	return next
}

func (p *place) add(page driver.Page) error {
	p.line.change(func() {
		p.pages = append(p.pages, page)
		p.line.held++
	})
	return nil
}

func (p *place) finish() {
	if p != nil {
		p.line.change(func() { p.done = true })
	}
}

// awaitTurn returns once the span's next page may be listed. While it waits, it is between
// leave and rejoin, so that it keeps nothing from the spans before it.
func (p *place) awaitTurn(leave, rejoin func()) error {
	if p == nil {
		return nil
	}
	l := p.line
	l.mu.Lock()
	waits := !p.hasTurn()
	if waits {
		leave()
	}
	for !p.hasTurn() && l.ctx.Err() == nil {
		l.changed.Wait()
	}
	l.mu.Unlock()
	if waits {
		rejoin()
	}
	return l.ctx.Err()
}

func (p *place) hasTurn() bool {
	l := p.line
	before := len(p.pages)
	for other := l.head; other != p; other = other.next {
		before += len(other.pages)
		if !other.done {
			before++
		}
	}
	return before == 0 || (l.taken >= unsplitPages && before+l.held < 2*l.window)
}
