package vfs

import (
	"context"
	"math"
	"time"

	"github.com/versofs/versofs/internal/errs"
)

// maxHeldMarkers bounds the markers of one file that wait to see what is beneath them.
const maxHeldMarkers = 10_000

// PrunePolicy says which of a file's non-current versions stay. Only data
// versions count. With both rules, a version goes only if both allow it. The
// zero value is refused.
type PrunePolicy struct {
	// Keep is how many of the newest non-current versions stay.
	Keep int
	// KeepFor is how long a version stays after it was replaced or deleted. If
	// the store does not tell when that was, it stays.
	KeepFor time.Duration
	// KeepNone says that every non-current version goes. It stands alone.
	KeepNone bool
}

func (p PrunePolicy) check() error {
	switch hasRule := p.Keep > 0 || p.KeepFor > 0; {
	case p.Keep < 0 || p.KeepFor < 0:
		return errs.Invalid("the policy has a negative count or age")
	case !hasRule && !p.KeepNone:
		return errs.Invalid("the policy is empty; set Keep or KeepFor, or say KeepNone")
	case hasRule && p.KeepNone:
		return errs.Invalid("the policy says KeepNone, and also what to keep")
	}
	return nil
}

// window is enough of a history's newest versions to count the kept ones in order.
func (p PrunePolicy) window() int { return max(defaultWindow, min(p.Keep, math.MaxInt-1)+1) }

// Prune deletes the non-current versions of one file that the policy does not
// keep, and the delete markers that have nothing left beneath them. Current
// data and snapshots never go. If nothing is stored it fails with [fs.ErrNotExist].
func Prune(ctx context.Context, p Path, policy PrunePolicy, opts ...SweepOption) (Report, error) {
	return operate(ctx, "prune", p, opts, 0, func(ctx context.Context, c Core, book *ledger) error {
		if err := policy.check(); err != nil {
			return err
		}
		return sweepFile(ctx, c, book, policy.window(), &pruner{policy: policy})
	})
}

// PruneTree is [Prune] for every file below p. A tree with nothing in it is no error.
func PruneTree(ctx context.Context, p Path, policy PrunePolicy, opts ...SweepOption) (Report, error) {
	return operate(ctx, "prune", p, opts, 0, func(ctx context.Context, c Core, book *ledger) error {
		if err := policy.check(); err != nil {
			return err
		}
		return sweepTree(ctx, c, book, true, policy.window(), func() judge { return &pruner{policy: policy} })
	})
}

// pruner is the judge for a PrunePolicy.
type pruner struct {
	policy PrunePolicy

	skipped bool
	older   int // the non-current data versions so far
	// markers are those with no kept version beneath them so far, apart from the
	// head. headGoes says the same of the head.
	markers  []Entry
	headGoes bool
}

func (p *pruner) start(s *sweep, f *job, ch chunk) {
	*p = pruner{policy: p.policy, skipped: ch.unclear}
	f.guardNull, s.pace.wary = true, true
}

func (p *pruner) take(s *sweep, f *job, ch chunk) {
	if p.skipped {
		s.keep(f, ch.entries...)
		return
	}
	for i, e := range ch.entries {
		switch {
		case e.DeleteMarker && ch.first && i == 0:
			p.headGoes = true
		case e.DeleteMarker && !e.Current:
			if len(p.markers) == maxHeldMarkers {
				// These lie on versions that are going, or on this marker, which says the same.
				s.drop(f, p.markers...)
				p.markers = nil
			}
			p.markers = append(p.markers, e)
		case e.Current || e.Snapshot || p.keeps(e, s.opts.Now):
			p.keepMarkers(s, f)
			s.keep(f, e)
		default:
			s.drop(f, e)
		}
	}
	if !ch.last {
		return
	}
	if ch.gaps {
		p.keepMarkers(s, f)
	}
	if len(p.markers) > 0 {
		f.held = append(f.held, p.markers)
	}
	if p.headGoes {
		f.held = append(f.held, []Entry{f.head})
		if ch.partial {
			f.relist = keepHead
		}
	}
}

// keeps counts a non-current data version, and reports whether it stays.
func (p *pruner) keeps(e Entry, now time.Time) bool {
	p.older++
	return p.older <= p.policy.Keep || p.policy.KeepFor > 0 && (e.Replaced.IsZero() || now.Sub(e.Replaced) < p.policy.KeepFor)
}

func (p *pruner) keepMarkers(s *sweep, f *job) {
	if p.headGoes {
		s.keep(f, f.head)
	}
	s.keep(f, p.markers...)
	p.markers, p.headGoes = nil, false
}
