// Package history turns a store's pages into the histories of its files, each
// newest first. It checks what every reader assumes of a listing, repairs what
// can be repaired for certain, and marks or refuses the rest.
package history

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

// Null is the version ID that a store may reuse.
const Null = "null"

// ErrStop is for a callback that ends a listing early.
var ErrStop = errors.New("stop")

// Entry has the fields of vfs.Entry, which documents them.
type Entry struct {
	Key          string
	VersionID    string
	Size         int64
	ModTime      time.Time
	Replaced     time.Time
	ETag         string
	Stamp        string
	Checksum     string
	StorageClass string
	Current      bool
	DeleteMarker bool
	Snapshot     bool
	Unreadable   bool
	SizeDenied   bool
	NextLost     bool
	OlderLost    bool
	Link         bool

	ChecksumDeclared bool
	Placeholder      bool
	Foreign          bool
}

// Same reports whether two listings show the same entry. A null version may
// have been written again under its ID, and one listing may lack its time.
func (e Entry) Same(other Entry) bool {
	if e.VersionID != Null || other.VersionID != Null {
		return e.VersionID == other.VersionID
	}
	sameTime := e.ModTime.Equal(other.ModTime) || e.ModTime.IsZero() || other.ModTime.IsZero()
	return sameTime && e.ETag == other.ETag && e.DeleteMarker == other.DeleteMarker
}

// Live reports whether e is the data that a reader gets.
func (e Entry) Live() bool { return e.Current && !e.DeleteMarker }

// IsData reports whether e is a version that a reader gets, or once got.
func (e Entry) IsData() bool { return !e.DeleteMarker && !e.Snapshot }

// IsFolder reports whether e is a folder placeholder.
func (e Entry) IsFolder() bool { return e.Placeholder || e.Key == "" || strings.HasSuffix(e.Key, "/") }

// SizeUnknown reports whether Size is zero only because the version could not be read.
func (e Entry) SizeUnknown() bool { return e.Size == 0 && (e.SizeDenied || e.Unreadable) }

// ShownKey is the key, with the slash that a placeholder's may lack.
func (e Entry) ShownKey() string {
	if e.Placeholder && !strings.HasSuffix(e.Key, "/") {
		return e.Key + "/"
	}
	return e.Key
}

// Query has the fields of vfs.ListRequest.
type Query struct {
	Prefix     string
	Versions   bool
	Shallow    bool
	Exact      bool
	Strict     bool
	Purging    bool
	Leftovers  bool
	StartAfter string
	Cursor     string
	Limit      int
}

// Page has the fields of vfs.Page.
type Page struct {
	Entries  []Entry
	Folders  []string
	Next     string
	Seamless bool
	Now      time.Time
}

// Store is what a Lister needs of a backend. List and Current make one attempt.
type Store interface {
	List(context.Context, Query) (Page, error)
	// Current describes the version that a reader gets.
	Current(ctx context.Context, key string) (Entry, error)
	URL(key string) string
}

// Traits are those of vfs.Traits that bear on a listing.
type Traits struct{ Versioned, Markers, OldestFirst, Seeks bool }

// Lister lists one store for one operation. It is safe for concurrent use.
type Lister struct {
	Store
	Traits
	Link *retry.Link
	// ShowsRecords lists the records of history copies, which are otherwise left out
	// unless a query's prefix names their folder.
	ShowsRecords bool
	// Purging is set in every query. It is for an operation that takes whole histories.
	Purging bool

	keys keyRange
	// sighted has the folders whose record has come by in a listing.
	sighted sync.Map
	// OnUnreadable, if set, is told once of each folder that may not be read. The
	// listing goes on without it, unless that fails.
	OnUnreadable func(folder string, cause error) error
	unreadable   sync.Map

	// noVersions is set when a versioned store turns out not to list versions,
	// and listedVersions once it has listed them.
	noVersions, listedVersions atomic.Bool
	// interleaves is set once a page has shown that the store does not list its markers last.
	interleaves atomic.Bool

	clock    sync.Once
	now      time.Time
	clockErr error
}

// HasVersions is false on a plain store, and on one that has refused to list versions.
func (l *Lister) HasVersions() bool { return l.Versioned && !l.noVersions.Load() }

// PassOver is for a Store that meets a folder which it may not read. Its error ends the listing.
func (l *Lister) PassOver(folder string, cause error) error {
	switch {
	case l.keys.lacksFolder(folder):
		return nil
	case l.OnUnreadable == nil:
		return cause
	}
	once, _ := l.unreadable.LoadOrStore(folder, sync.OnceValue(func() error { return l.OnUnreadable(folder, cause) }))
	return once.(func() error)()
}

// maxAhead is how far a store's clock may be ahead of ours. It is what S3 allows
// a signature.
const maxAhead = 15 * time.Minute

// dateLag is how far behind a store's time may be although its clock is right. A
// Date header has whole seconds, and some servers renew it only once a second.
const dateLag = 2500 * time.Millisecond

// Now returns the time of the first page, by the clock that dates the store's
// entries. It fails if that is far ahead of ours: either clock may be the wrong
// one, and the later time would delete more.
func (l *Lister) Now() (time.Time, error) {
	l.setClock(time.Now(), time.Time{})
	return l.now, l.clockErr
}

// NowBy is Now for an operation that has the store's time from another reply,
// to a request that was sent at the given time.
func (l *Lister) NowBy(sent, store time.Time) (time.Time, error) {
	l.setClock(sent, store)
	return l.now, l.clockErr
}

func (l *Lister) setClock(sent, store time.Time) {
	l.clock.Do(func() {
		ours := time.Now()
		switch l.now = store; {
		case store.IsZero(), !store.After(ours) && sent.Sub(store) < dateLag:
			l.now = sent // the clocks agree, and ours has the fractions of a second
		case store.Sub(ours) > maxAhead:
			l.clockErr = errs.Hint(errs.New(nil, "ages cannot be counted: the store's clock says %s, and this machine's says %s",
				store.UTC().Format(time.RFC3339), ours.UTC().Format(time.RFC3339)), "set the clock that is wrong")
		}
	})
}

// Order says how far the order of a file's entries can be relied on.
type Order uint8

const (
	// OrderSure means that the store's order and the times agree, or that the
	// order was repaired for certain.
	OrderSure Order = iota
	// OrderDisputed means that the times disagree with the store's order, as after a
	// clock was set back.
	OrderDisputed
	// OrderUnknown means that the store's order is wrong, and cannot be repaired.
	OrderUnknown
)

// Chunk is the next part of one file's history, newest first. Apart from
// Entries, its fields describe the history so far.
type Chunk struct {
	Key string
	// Entries are valid only during the call. Only the last chunk may have none.
	Entries     []Entry
	First, Last bool
	// Offset counts the entries of the earlier chunks, and Older the non-current
	// data versions among them.
	Offset, Older int

	// Head is the first entry: the current one, if there is one.
	Head Entry
	// Newest is the newest data version. Its Key is empty if there is none.
	Newest Entry
	// DeletedAt is when a deleted file stopped being readable, or zero if the
	// store does not tell. Further markers on top do not change it.
	DeletedAt time.Time

	Order Order
	// Misdated says that the times contradict the order, so that none of them may
	// decide anything. Unlike Order, it covers the times that a Layer gives.
	Misdated bool
	// HeadUnknown says that the listing does not show exactly what is current.
	HeadUnknown bool
	// Spanned says that the history did not arrive within one page.
	Spanned bool
	// Incomplete says that entries are missing.
	Incomplete bool

	markers bool
}

// IsHead reports whether deleting Entries[i] may change what a reader sees.
func (c *Chunk) IsHead(i int) bool {
	return c.Entries[i].Current || c.First && i == 0 && c.markers
}

// Live reports whether the file exists.
func (c *Chunk) Live() bool { return !c.Head.DeleteMarker && (c.Head.Current || c.markers) }

// Whole reports whether the history has ended, and nothing in it calls for another listing.
func (c *Chunk) Whole() bool { return c.Last && !c.Spanned && !c.Incomplete && !c.HeadUnknown }

// Doubt returns the reason not to rely on a history, or nil. tolerated is the
// worst order that will do.
func (c *Chunk) Doubt(tolerated Order) error {
	switch {
	case c.Incomplete:
		return errs.Hint(errs.New(errs.ErrConflict, "the store's listing lost its place in the file's history"), "list it again")
	case c.Order > tolerated:
		return errs.New(nil, "the store lists the file's history out of order, and the times do not show the true one")
	}
	return nil
}

// ErrMisdated is the reason not to go by the times of a history that is Misdated.
var ErrMisdated = errs.New(nil, "the file's history is dated out of order, as after a clock was set back, so its times decide nothing")

// DoubtDates returns the reason not to rely on when each version was written, or nil.
func (c *Chunk) DoubtDates() error {
	switch {
	case c.Misdated:
		return ErrMisdated
	case slices.ContainsFunc(c.Entries, func(e Entry) bool { return e.IsData() && e.ModTime.IsZero() }):
		return errs.New(nil, "the store does not tell when each of the file's versions was written")
	}
	return nil
}

// DoubtSizes returns the reason not to rely on the versions' sizes, or nil.
func (c *Chunk) DoubtSizes() error {
	if !slices.ContainsFunc(c.Entries, func(e Entry) bool { return e.SizeDenied }) {
		return nil
	}
	return errs.Hint(errs.New(fs.ErrPermission, "the sizes of %s cannot be read, so empty versions could push out the good ones", errs.Quote(c.Key)),
		"grant the right to read the file")
}

// Check is Doubt for an error that ends an operation, and so names the file.
func (l *Lister) Check(c *Chunk, tolerated Order) error {
	if err := c.Doubt(tolerated); err != nil {
		return errs.New(nil, "%s: %w", errs.Quote(l.URL(c.Key)), err)
	}
	return nil
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
