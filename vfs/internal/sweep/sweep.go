// Package sweep deletes many entries, quickly and in a safe order.
//
// A Policy says what goes (policy.go). A state machine for each file says when
// (file.go). One scheduler batches the deletes of all files, and retries them
// (scheduler.go). A store makes each attempt (store.go), or only pretends to
// (rehearsal.go).
package sweep

import (
	"context"
	"fmt"
	"hash/maphash"
	"io/fs"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/internal/copies"
	"github.com/versofs/versofs/vfs/internal/history"
)

// maxPasses bounds how often a tree is swept.
const maxPasses = 6

// Outcome has the values of vfs.Outcome.
type Outcome string

// The outcomes.
const (
	Removed  Outcome = "removed"
	Kept     Outcome = "kept"
	Locked   Outcome = "locked"
	Failed   Outcome = "failed"
	HeldBack Outcome = "heldBack"
)

// Result has the fields of vfs.DeleteResult.
type Result struct {
	Err         error
	Unconfirmed bool
	Marked      bool
	MarkerID    string
}

// Backend is what a sweep needs of a store, beside listings.
type Backend interface {
	// Delete makes one attempt at one request.
	Delete(context.Context, []history.Entry) ([]Result, error)
	MaxBatch() int
	// Explain completes a refusal, and finds out whether it is a lock.
	Explain(ctx context.Context, e history.Entry, refusal error) error
	// Foresee returns the refusal that an entry's lock would cause, or nil.
	Foresee(context.Context, history.Entry) (refusal, err error)
	// VersioningEnabled reports whether the store is known never to reuse the null ID.
	VersioningEnabled(context.Context) bool
	// NamesClash reports whether the store is known never to list "a/b" beside the file "a".
	NamesClash() bool
}

// Recorder is told what happens, on the scheduler's goroutine.
type Recorder interface {
	// Entry is called once for each entry. err is set for Locked and Failed.
	Entry(e history.Entry, outcome Outcome, err error)
	// File is called after the last entry of a file.
	File(key string, worst Outcome)
	// Progress is called after requests.
	Progress()
}

// Sweep is one operation's deleting. Its methods want the context that Budget came with.
type Sweep struct {
	Lister   *history.Lister
	Copies   *copies.Reader
	Backend  Backend
	Recorder Recorder
	Budget   *retry.Budget
	// Soft says that the deletes keep history, and that only current files are listed.
	Soft bool
	// DryRun changes nothing. With CheckLocks it reads the locks.
	DryRun, CheckLocks bool
	// AllowManaged lets a policy thin the history of another tool's files.
	AllowManaged bool
	// Selects, if set, spares the files for which it is false. It is called concurrently.
	Selects func(key string) bool
	// LostLastCopy, if set, is told of each deleted file whose newest version a prune takes.
	LostLastCopy func(key string)
	// KeptLarge, if set, is told of each version that stays because the newer ones are under half its size.
	KeptLarge func(key string)
	// Now, if set, takes the place of the store's clock.
	Now time.Time

	// histories has the times that the entries came with.
	histories history.Histories
}

// Listers is how many key ranges to list at once. Each holds a page, and at least
// half of the requests are left for the changes.
func Listers(b *retry.Budget) int {
	n := b.Concurrency()
	return max(min(n, 2), min(n/2, 32), n/4)
}

// prepare asks for the original times of a history copy only if a policy needs them.
func (s *Sweep) prepare(p Policy) {
	s.histories = s.Lister
	if p.countsAges() {
		s.histories = s.Copies.Aged()
	}
}

// File applies a policy to one file. If nothing is stored it fails with fs.ErrNotExist.
func (s Sweep) File(ctx context.Context, key string, p Policy) error {
	s.prepare(p)
	return s.Run(ctx, func(ctx context.Context, feed *Feed) error {
		found, err := s.histories.File(ctx, key, 0, p.window(), feed.through(p))
		if err == nil && !found {
			return errs.Classify(fs.ErrNotExist, fs.ErrNotExist)
		}
		return err
	})
}

// Tree applies a policy to every file below a prefix.
func (s Sweep) Tree(ctx context.Context, prefix string, p Policy) error {
	return s.tree(ctx, prefix, p, &pass{})
}

func (s Sweep) tree(ctx context.Context, prefix string, p Policy, seen *pass) error {
	s.prepare(p)
	return s.run(ctx, seen, func(ctx context.Context, feed *Feed) error {
		q := history.Query{Prefix: prefix, Versions: !s.Soft, Strict: true}
		return s.histories.Split(ctx, q, Listers(s.Budget), p.window(), func() func(*history.Chunk) error { return feed.through(p) })
	})
}

// Empty purges a tree, until a pass finds nothing that was there at the start.
// Servers can skip whole keys. What the purge itself has uncovered stays.
func (s Sweep) Empty(ctx context.Context, prefix string, p Purge) error {
	seen := pass{seed: maphash.MakeSeed(), counts: true}
	for n := 1; ; n++ {
		before := seen.sum
		seen.selected, seen.sum = 0, 0
		switch err := s.tree(ctx, prefix, p, &seen); {
		case err != nil || seen.selected == 0 || seen.refused || s.DryRun:
			return err
		case seen.sum == before:
			return fmt.Errorf("the store reports %d entries as deleted, and still lists them", seen.selected)
		case n == maxPasses:
			return errs.Hint(errs.New(errs.ErrConflict, "each of %d passes found more to delete", n), "run it again")
		}
		began, _ := s.Lister.Now() // a clock that is off does no harm here
		seen.start, seen.again = history.Later(seen.start, began), true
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

func (p *pass) add(e history.Entry) {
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
