package vfs

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
)

// maxPasses bounds how often a tree is swept.
const maxPasses = 6

// RemoveAllVersions implements [Path].
func (c Core) RemoveAllVersions(ctx context.Context) error {
	if !c.store.traits.Versioned {
		// Not Purge, whose listing would need a further permission.
		return c.fail("purge", c.remove(ctx))
	}
	_, err := Purge(ctx, c.store.wrap(c))
	return err
}

// Purge is [Path.RemoveAllVersions] with options and a report: it deletes every
// version and delete marker of one file. A version written after its listing is
// spared. It takes [WithOnlyDeleted].
func Purge(ctx context.Context, p Path, opts ...SweepOption) (Report, error) {
	return operate(ctx, "purge", p, opts, takesOnlyDeleted, func(ctx context.Context, c Core, book *ledger) error {
		return sweepFile(ctx, c, book, defaultWindow, &purger{})
	})
}

// PurgeTree deletes every version and delete marker below p, for good. It takes
// [WithOnlyDeleted]. A tree with nothing in it is no error.
//
// Servers can skip keys, so unless something was refused it ends by listing the
// tree again, and purges what that shows. Files written meanwhile may go too.
func PurgeTree(ctx context.Context, p Path, opts ...SweepOption) (Report, error) {
	return operate(ctx, "purge", p, opts, takesOnlyDeleted, func(ctx context.Context, c Core, book *ledger) error {
		return emptyTree(ctx, c, book, true)
	})
}

// emptyTree sweeps a tree until a pass finds nothing that was there at the start.
func emptyTree(ctx context.Context, c Core, book *ledger, permanent bool) error {
	found := finds{seed: maphash.MakeSeed(), start: time.Now(), first: true}
	for pass := 1; ; pass++ {
		before := found.sum
		found.count, found.sum = 0, 0
		err := sweepTree(ctx, c, book, permanent, defaultWindow, func() judge { return &purger{found: &found} })
		switch {
		case err != nil || found.count == 0 || book.opts.DryRun || book.snapshot().Err() != nil:
			return err
		case found.sum == before:
			return fmt.Errorf("the store reports %d entries as deleted, and still lists them", found.count)
		case pass == maxPasses:
			return errs.New(ErrConflict, "each of %d passes found more to delete; run it again", pass)
		}
		found.first, book.again = false, true
	}
}

// finds sums up the entries that one pass over a tree selected. Those written
// since the first pass do not count, or a busy tree would never be done.
type finds struct {
	seed  maphash.Seed
	first bool
	// start is the later of our clock and the store's, as far as the first pass
	// showed it.
	start time.Time
	count int
	sum   uint64
}

func (f *finds) add(e Entry, when time.Time) {
	if f.first {
		f.start = later(f.start, when)
	}
	if !when.After(f.start) {
		f.count++
		// The time tells apart the writes that share the null ID.
		f.sum += maphash.Comparable(f.seed, [2]string{e.Key, e.VersionID}) ^ maphash.Comparable(f.seed, e.ModTime.UnixNano())
	}
}

// purger is the judge that deletes a whole history, its head last.
type purger struct {
	found *finds // nil for a single file

	spared    bool
	deletedAt time.Time
	heads     []Entry
}

func (p *purger) start(s *sweep, f *job, ch chunk) {
	*p = purger{found: p.found, deletedAt: f.head.Replaced}
	if !s.opts.OnlyDeleted {
		return
	}
	if f.head.DeleteMarker {
		p.deletedAt = f.head.ModTime
	}
	tooRecent := s.opts.DeletedFor > 0 && (p.deletedAt.IsZero() || s.opts.Now.Sub(p.deletedAt) < s.opts.DeletedFor)
	p.spared = ch.unclear || f.head.Current && !f.head.DeleteMarker || tooRecent
	f.guardNull = true
}

func (p *purger) take(s *sweep, f *job, ch chunk) {
	if p.spared {
		s.keep(f, ch.entries...)
		return
	}
	for i, e := range ch.entries {
		if s.opts.OnlyDeleted && e.Current && !e.DeleteMarker {
			s.keep(f, e)
			f.blocked = Kept
			continue
		}
		if p.found != nil {
			p.found.add(e, later(e.ModTime, p.deletedAt))
		}
		if e.Current || ch.first && i == 0 && s.calls.traits.Markers {
			p.heads = append(p.heads, e)
		} else {
			s.drop(f, e)
		}
	}
	if !ch.last {
		return
	}
	// If it is unclear which entry is current, the candidates go oldest first.
	slices.Reverse(p.heads)
	slices.SortStableFunc(p.heads, func(a, b Entry) int { return a.ModTime.Compare(b.ModTime) })
	f.held = slices.Collect(slices.Chunk(p.heads, 1))
	if s.template.Permanent && (ch.partial || ch.gaps || ch.unclear) {
		f.relist = deleteOlder
	}
}
