package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Lister lists one store for one operation. It is safe for concurrent use.
type Lister struct {
	*store.Client
	// OnUnreadable, if set before the first listing, is told once of each folder that
	// may not be read. The listing goes on without it, unless that fails.
	OnUnreadable func(folder string, cause error) error

	mode Mode
	keys keyRange
	// sighted has the folders whose record has come by in a listing.
	sighted    sync.Map
	unreadable sync.Map
	// listedVersions is set once the store has listed versions.
	listedVersions atomic.Bool
	// interleaves is set once a page has shown that the store does not list its markers last.
	interleaves atomic.Bool
}

// Mode says what all of an operation's listings show.
type Mode struct {
	// Names keeps every listing of a tree within a range of the names below Prefix.
	// One file's listing is not limited.
	Prefix string
	Names  Range
	// Purging is for an operation that takes whole histories.
	Purging bool
	// ShowsRecords lists the records of history copies, which are otherwise left out
	// unless a query's prefix names their folder.
	ShowsRecords bool
}

// New returns a lister, which sends no request until it is asked.
func New(client *store.Client, mode Mode) *Lister {
	return &Lister{Client: client, mode: mode, keys: keysOf(mode.Prefix, mode.Names)}
}

// list makes one attempt at a page.
func (l *Lister) list(ctx context.Context, q driver.ListRequest) (driver.Page, error) {
	page, err := l.ListOnce(ctx, q)
	for _, folder := range slices.Sorted(maps.Keys(page.Unreadable)) {
		err = cmp.Or(err, l.passOver(folder, page.Unreadable[folder]))
	}
	return page, err
}

// passOver is for a folder that may not be read. Its error ends the listing.
func (l *Lister) passOver(folder string, cause error) error {
	switch {
	case l.keys.lacksFolder(folder):
		return nil
	case l.OnUnreadable == nil:
		return cause
	}
	once, _ := l.unreadable.LoadOrStore(folder, sync.OnceValue(func() error { return l.OnUnreadable(folder, cause) }))
	return once.(func() error)()
}

// ReadClock returns the store's time, as Now does, at the cost of one short listing.
func (l *Lister) ReadClock(ctx context.Context, prefix string) (time.Time, error) {
	q := driver.ListRequest{Prefix: prefix, Versions: true, Shallow: true, Limit: 1}
	if err := l.Pages(ctx, q, func(driver.Page) (bool, error) { return false, nil }); err != nil {
		return time.Time{}, err
	}
	return l.Now()
}
