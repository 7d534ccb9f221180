package sweep

import (
	"context"
	"fmt"
	"hash/maphash"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// maxPasses bounds how often a tree is swept.
const maxPasses = 6

// Recorder is told what happens, on the scheduler's goroutine.
type Recorder interface {
	// Entry is called once for each entry. err is set for Locked and Failed.
	Entry(e driver.Entry, outcome report.Outcome, err error)
	// File is called after the last entry of a file.
	File(key string, worst report.Outcome)
	// Progress is called after requests.
	Progress()
}

// Sweep is one operation's deleting in one tree.
type Sweep struct {
	*op.Tree
	Deleter store.Deleter
	// Recorder is the tree, unless the caller counts outcomes in its own way.
	Recorder Recorder
	// Soft says that the deletes keep history, and that only current files are listed.
	Soft bool
	// Unfiltered says that the caller has already asked the filter.
	Unfiltered bool

	// histories has the times that the entries came with.
	histories history.Histories
}

// New returns the sweep for deletes like the given one.
func New(t *op.Tree, like driver.DeleteRequest) Sweep {
	like.BypassGovernance = t.BypassGovernance
	return Sweep{Tree: t, Deleter: t.Store.Deleter(like), Recorder: t, Soft: !like.Permanent}
}

// ForGood returns the sweep that deletes versions below the tree's path.
func ForGood(t *op.Tree) Sweep { return New(t, driver.DeleteRequest{Permanent: true, Tree: t.Prefix}) }

// OfFile returns the sweep that deletes versions of the tree's own key.
func OfFile(t *op.Tree) Sweep { return New(t, driver.DeleteRequest{Permanent: true}) }

// prepare asks for the original times of a history copy only if a policy needs them.
func (s *Sweep) prepare(p Policy) {
	s.histories = s.Lister
	if p.countsAges() {
		s.histories = s.Copies.Aged()
	}
}

// ApplyToFile applies a policy to one file. If nothing is stored it fails with fs.ErrNotExist.
func (s Sweep) ApplyToFile(ctx context.Context, p Policy) error {
	s.prepare(p)
	return s.Run(ctx, func(ctx context.Context, feed *Feed) error {
		found, err := s.histories.File(ctx, s.Key, 0, p.window(), feed.through(p))
		if err == nil && !found {
			return store.ErrNothingStored
		}
		return err
	})
}

// ApplyToTree applies a policy to every file of the tree.
func (s Sweep) ApplyToTree(ctx context.Context, p Policy) error {
	return s.onePass(ctx, p, &pass{})
}

func (s Sweep) onePass(ctx context.Context, p Policy, seen *pass) error {
	s.prepare(p)
	return s.run(ctx, seen, func(ctx context.Context, feed *Feed) error {
		q := driver.ListRequest{Prefix: s.Prefix, Versions: !s.Soft, Strict: true}
		return s.histories.Split(ctx, q, s.Listers(), p.window(), func() func(*history.Chunk) error { return feed.through(p) })
	})
}

// empty purges a tree, until a pass finds nothing that was there at the start.
// Servers can skip whole keys. What the purge itself has uncovered stays.
func (s Sweep) empty(ctx context.Context, p Purge) error {
	seen := pass{seed: maphash.MakeSeed(), counts: true}
	for n := 1; ; n++ {
		before := seen.sum
		seen.selected = 0
		seen.sum = 0
		switch err := s.onePass(ctx, p, &seen); {
		case err != nil || seen.selected == 0 || seen.refused || s.DryRun:
			return err
		case seen.sum == before:
			return fmt.Errorf("the store reports %d entries as deleted, and still lists them", seen.selected)
		case n == maxPasses:
			return errs.Hint(errs.New(errs.ErrConflict, "each of %d passes found more to delete", n), "run it again")
		}
		began, _ := s.Store.Now() // a clock that is off does no harm here
		seen.start = history.Later(seen.start, began)
		seen.again = true
	}
}

// pass sums up the entries that one pass over a tree selected. Those written
// since the first pass do not count, or a busy tree would never be done.
type pass struct {
	seed   maphash.Seed
	counts bool
	// again is set after the first pass, which has counted what is kept.
	again    bool
	start    time.Time
	selected int
	sum      uint64
	refused  bool
	removed  removedFiles
}

func (p *pass) add(e driver.Entry) {
	when := history.Later(e.ModTime, e.Replaced)
	if !p.again {
		p.start = history.Later(p.start, when)
	}
	if p.counts && !when.After(p.start) {
		p.selected++
		// The time tells apart the writes that share the null ID.
		p.sum += maphash.Comparable(p.seed, [2]string{e.Key, e.VersionID}) ^ maphash.Comparable(p.seed, e.ModTime.UnixNano())
	}
}

// countLast reports a deleted file's newest version that has gone, and a version that
// stays because the newer ones are under half its size.
func (s Sweep) countLast(key string, e *entry, outcome report.Outcome) {
	if store.IsFolderKey(key) {
		return
	}
	if e.lastCopy && outcome == report.Removed {
		s.Amend(func(r *report.Report) { r.LastCopies++ })
	}
	if e.lastLarge {
		s.Amend(func(r *report.Report) { r.LastLarge++ })
	}
}
