package history

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// ErrStop is for a callback that ends a listing early.
var ErrStop = errors.New("stop")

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
	Entries     []driver.Entry
	First, Last bool
	// Offset counts the entries of the earlier chunks, and Older the non-current
	// data versions among them.
	Offset, Older int

	// Head is the first entry: the current one, if there is one.
	Head driver.Entry
	// Newest is the newest data version. Its Key is empty if there is none.
	Newest driver.Entry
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
	return c.Entries[i].Current || (c.First && i == 0 && c.markers)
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
	case slices.ContainsFunc(c.Entries, func(e driver.Entry) bool { return e.IsData() && e.ModTime.IsZero() }):
		return errs.New(nil, "the store does not tell when each of the file's versions was written")
	}
	return nil
}

// DoubtSizes returns the reason not to rely on the versions' sizes, or nil.
func (c *Chunk) DoubtSizes() error {
	if !slices.ContainsFunc(c.Entries, func(e driver.Entry) bool { return e.SizeDenied }) {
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
