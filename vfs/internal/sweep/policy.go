package sweep

import (
	"errors"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
)

// Policy says what to delete. It is a pure function of one file's history, and
// has no say in the order.
type Policy interface {
	// selects reports whether e goes. older counts the non-current data versions
	// that are newer than e. With an error e may be due, and fails instead of going.
	selects(c *history.Chunk, e driver.Entry, older int, now time.Time) (bool, error)
	// refuses returns why the listing is not good enough to act on, or nil.
	refuses(c *history.Chunk) error
	rules(c *history.Chunk) rules
	countsAges() bool
	window() int
}

// plan is a policy's decision about one chunk.
type plan struct {
	entries []entry
	rules   rules
	last    bool
	// refusal, if set, fails the first entry. All are then to be kept.
	refusal error
}

// extend adds the plan for the file's next chunk. p has no refusal.
func (p *plan) extend(next plan) {
	if p.entries != nil {
		next.entries = append(p.entries, next.entries...)
	}
	*p = next
}

// decide puts a chunk before a policy. Without one, the file is spared.
func decide(p Policy, c *history.Chunk, now time.Time) plan {
	out := plan{entries: make([]entry, len(c.Entries)), last: c.Last}
	if p != nil {
		out.rules = p.rules(c)
		out.refusal = p.refuses(c)
		out.rules.unordered = c.Order != history.OrderSure
	}
	older := c.Older
	for i, e := range c.Entries {
		out.entries[i] = entry{Entry: e, position: c.Offset + i, head: c.IsHead(i)}
		if p != nil && out.refusal == nil {
			out.entries[i].goes, out.entries[i].refusal = p.selects(c, e, older, now)
		}
		out.entries[i].lastCopy = out.rules.amongLive && !c.Live() && e.IsData() && e.VersionID == c.Newest.VersionID
		if e.IsData() && !e.Current {
			older++
		}
	}
	return out
}

// Purge deletes whole histories.
type Purge struct {
	// OnlyDeleted spares live files, and those deleted for less than DeletedFor.
	OnlyDeleted bool
	DeletedFor  time.Duration
	// OneFile says that there are no other files whose requests the last steps could share.
	OneFile bool
}

func (p Purge) selects(c *history.Chunk, e driver.Entry, _ int, now time.Time) (bool, error) {
	switch {
	case !p.OnlyDeleted:
		return true, nil
	case c.HeadUnknown || c.Live() || e.Live():
		return false, nil
	}
	return hiddenFor(p.DeletedFor, c.Head.ModTime, c.DeletedAt, now)
}

// Only the head matters to a purge, and a recheck finds what a listing lacks.
func (p Purge) refuses(c *history.Chunk) error {
	switch {
	case p.OnlyDeleted && c.HeadUnknown:
		return errHeadUnknown
	case p.countsAges() && c.Misdated && !c.Live():
		return history.ErrMisdated
	}
	return nil
}

func (p Purge) rules(c *history.Chunk) rules {
	r := rules{guardNull: p.OnlyDeleted, incomplete: c.Incomplete}
	r.sparesWrites = p.OneFile && !p.OnlyDeleted
	// A guarded null marker must not become current, or it would pass for a new one.
	r.markersWithHead = r.sparesWrites && c.First && !slices.ContainsFunc(c.Entries, isNullMarker)
	if !c.Whole() {
		r.recheck = deleteOlder
	}
	return r
}

func isNullMarker(e driver.Entry) bool { return e.DeleteMarker && e.VersionID == driver.NullVersion }

func (p Purge) countsAges() bool { return p.DeletedFor > 0 }
func (p Purge) window() int      { return history.Window }

// Prune deletes the non-current versions that neither rule keeps, and the
// markers that then hide nothing.
type Prune struct {
	Keep    int
	KeepFor time.Duration
}

func (p Prune) selects(c *history.Chunk, e driver.Entry, older int, now time.Time) (bool, error) {
	switch {
	case c.HeadUnknown || e.Live() || e.Snapshot:
		return false, nil
	case e.DeleteMarker:
		return true, nil
	case older < p.Keep, p.Keep > 0 && isLastWithData(c, e):
		return false, nil
	}
	return hiddenFor(p.KeepFor, e.ModTime, e.Replaced, now)
}

// isLastWithData reports whether all versions that are newer than e are known to be empty.
func isLastWithData(c *history.Chunk, e driver.Entry) bool {
	if !c.First || e.Size == 0 || c.Newest.Size > 0 {
		return false
	}
	i := slices.IndexFunc(c.Entries, func(newer driver.Entry) bool { return newer.IsData() && (newer.Size > 0 || newer.Unreadable) })
	return c.Entries[i].VersionID == e.VersionID
}

func (p Prune) refuses(c *history.Chunk) error {
	switch {
	case c.HeadUnknown:
		return errHeadUnknown
	case p == Prune{}:
		return c.Doubt(history.OrderUnknown)
	case p.countsAges() && c.Misdated:
		return history.ErrMisdated
	}
	return c.Doubt(history.OrderSure)
}

func (p Prune) rules(c *history.Chunk) rules {
	r := rules{guardNull: true, amongLive: true, incomplete: c.Incomplete}
	if c.Spanned {
		r.recheck = keepHead
	}
	return r
}

func (p Prune) countsAges() bool { return p.KeepFor > 0 }

// window is enough of a history's newest versions to count the kept ones in order.
func (p Prune) window() int { return max(history.Window, p.Keep, p.Keep+1) }

var (
	errHeadUnknown = errors.New("the store's listing does not show which version is current")
	errUndated     = errs.Hint(errs.New(errors.ErrUnsupported, "the store does not record when the file was deleted, so no age can be met"),
		"run it without an age, or leave the file out")
)

// hiddenFor reports whether something has been out of readers' sight for an age.
// Where the store does not tell since when, only a recent write settles that.
func hiddenFor(age time.Duration, written, hidden, now time.Time) (bool, error) {
	switch {
	case age == 0:
		return true, nil
	case !hidden.IsZero():
		return now.Sub(hidden) >= age, nil
	case now.Sub(written) < age:
		return false, nil
	}
	return true, errUndated
}
