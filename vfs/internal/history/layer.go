package history

import (
	"context"

	"github.com/versofs/versofs/vfs/driver"
)

// Histories lists files' histories. A Lister does so with the times that the store shows.
type Histories interface {
	// Scan lists the histories that q names, in one unbroken listing. A window of
	// zero is no bound. It returns the folders of a shallow listing.
	Scan(ctx context.Context, q driver.ListRequest, window int, emit func(*Chunk) error) (folders []string, err error)
	// ScanAhead is Scan, in the same order, with so many listers at work on what comes next.
	ScanAhead(ctx context.Context, q driver.ListRequest, listers, window int, emit func(*Chunk) error) (folders []string, err error)
	// File lists the history of exactly one key, and reports whether there is any.
	// limit, if not zero, is the size of the first page.
	File(ctx context.Context, key string, limit, window int, emit func(*Chunk) error) (found bool, err error)
	// Split lists a tree as key ranges, so many at once. Each file is in exactly one
	// range, and each range has its own function from newEmit.
	Split(ctx context.Context, q driver.ListRequest, listers, window int, newEmit func() func(*Chunk) error) error
}

// Layer gives some entries other times than the store does.
type Layer interface {
	// Begin starts on one unbroken listing of versions, which has the keys after q.StartAfter.
	Begin(q driver.ListRequest) Dating
}

// Dating is a Layer's work on one listing. It is called on one goroutine.
type Dating interface {
	// See is shown each page before any of its entries is taken.
	See(ctx context.Context, page driver.Page) error
	// Concerns reports whether an entry may get another time. The rest of its
	// history is then held in memory.
	Concerns(e driver.Entry) bool
	// Redate is given all that is held of such a history, newest first.
	Redate(ctx context.Context, entries []driver.Entry) error
}

// Through returns the lister's histories with a layer's times.
func (l *Lister) Through(layer Layer) Histories { return layered{l, layer} }

// layered is a lister below a layer, or below none.
type layered struct {
	*Lister
	layer Layer
}

// Scan implements Histories.
func (l *Lister) Scan(ctx context.Context, q driver.ListRequest, window int, emit func(*Chunk) error) ([]string, error) {
	return l.Through(nil).Scan(ctx, q, window, emit)
}

// ScanAhead implements Histories.
func (l *Lister) ScanAhead(ctx context.Context, q driver.ListRequest, listers, window int, emit func(*Chunk) error) ([]string, error) {
	return l.Through(nil).ScanAhead(ctx, q, listers, window, emit)
}

// File implements Histories.
func (l *Lister) File(ctx context.Context, key string, limit, window int, emit func(*Chunk) error) (bool, error) {
	return l.Through(nil).File(ctx, key, limit, window, emit)
}

// Split implements Histories.
func (l *Lister) Split(ctx context.Context, q driver.ListRequest, listers, window int, newEmit func() func(*Chunk) error) error {
	return l.Through(nil).Split(ctx, q, listers, window, newEmit)
}
