package sweep

import (
	"time"

	"github.com/versofs/versofs/vfs/internal/history"
)

// Policy says what to delete. It is a pure function of one file's history, and
// has no say in the order.
type Policy interface {
	// selects reports whether e goes. older counts the non-current data versions
	// that are newer than e.
	selects(c *history.Chunk, e history.Entry, older int, now time.Time) bool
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

// decide puts a chunk before a policy. Without one, the file is spared.
func decide(p Policy, c *history.Chunk, now time.Time) plan {
	out := plan{entries: make([]entry, len(c.Entries)), last: c.Last}
	if p != nil {
		out.rules, out.refusal = p.rules(c), p.refuses(c)
		out.rules.unordered = c.Order != history.OrderSure
	}
	older := c.Older
	for i, e := range c.Entries {
		goes := p != nil && out.refusal == nil && p.selects(c, e, older, now)
		out.entries[i] = entry{Entry: e, position: c.Offset + i, goes: goes, head: c.IsHead(i)}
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

func (p Purge) selects(c *history.Chunk, e history.Entry, _ int, now time.Time) bool {
	if !p.OnlyDeleted {
		return true
	}
	return !c.HeadUnknown && !c.Live() && !e.Live() && olderThan(c.DeletedAt, p.DeletedFor, now)
}

// Only the head matters to a purge, and a recheck finds what a listing lacks.
func (p Purge) refuses(c *history.Chunk) error {
	if p.OnlyDeleted && c.HeadUnknown {
		return c.Doubt(history.OrderSure)
	}
	return nil
}

func (p Purge) rules(c *history.Chunk) rules {
	// A guarded null marker must not become current, or it would pass for a new one.
	r := rules{guardNull: p.OnlyDeleted, markersWithHead: p.OneFile && c.First && !p.OnlyDeleted, incomplete: c.Incomplete}
	if !c.Whole() {
		r.recheck = deleteOlder
	}
	return r
}

func (p Purge) countsAges() bool { return p.DeletedFor > 0 }
func (p Purge) window() int      { return history.Window }

// Prune deletes the non-current versions that neither rule keeps, and the
// markers that then hide nothing.
type Prune struct {
	Keep    int
	KeepFor time.Duration
}

func (p Prune) selects(c *history.Chunk, e history.Entry, older int, now time.Time) bool {
	switch {
	case c.HeadUnknown || e.Live() || e.Snapshot:
		return false
	case e.DeleteMarker:
		return true
	}
	return older >= p.Keep && olderThan(e.Replaced, p.KeepFor, now)
}

func (p Prune) refuses(c *history.Chunk) error {
	if p == (Prune{}) && !c.HeadUnknown {
		return c.Doubt(history.OrderUnknown)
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

// olderThan is false for a time that the store does not tell, unless any age will do.
func olderThan(t time.Time, age time.Duration, now time.Time) bool {
	return age == 0 || !t.IsZero() && now.Sub(t) >= age
}
