package vfs

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
	"github.com/versofs/versofs/vfs/internal/engine"
	"github.com/versofs/versofs/vfs/internal/join"
)

// DiffOptions says how closely [Diff] looks.
type DiffOptions struct {
	// History compares each file's versions, by size, checksum and time, and its
	// deletions. It is for two versioned trees that do not overlap, and not for views.
	History bool
	// Checksum proves the second tree. It reads both versions wherever their sizes
	// agree, unless both stores have computed the same MD5 or SHA. It also compares
	// headers, metadata and tags, as far as both stores keep them. With History, a
	// version differs if it lacks a lock of the first tree's that its store can keep.
	Checksum bool
	// AllowLoss with LossLocks compares no locks. Encryption is never compared.
	AllowLoss Loss
}

// DiffKind says how the second tree of a [Diff] differs from the first.
type DiffKind string

// The kinds of difference.
const (
	DiffAdded   DiffKind = "added"
	DiffChanged DiffKind = "changed"
	DiffRemoved DiffKind = "removed"
	// DiffUnknown is a file that could not be compared.
	DiffUnknown DiffKind = "unknown"
)

// Difference is a file that is not known to be the same in two trees.
type Difference struct {
	// Name is below each tree's path, as [JoinExact] takes it.
	Name string
	Kind DiffKind
	// Reason says in words what has changed, or why that is unknown.
	Reason string
	// Err is the failure, if that is why. It is nil where DiffOptions.Checksum would tell.
	Err error
}

// Diff returns the files that differ between the trees a and b, sorted by name.
// Either may be an [AsOf] view, and two times of one path take one listing.
// Without DiffOptions.Checksum it compares only content. If neither tree has a file, and one does not
// exist, it yields [io/fs.ErrNotExist]. Trees that overlap at one time yield
// [io/fs.ErrInvalid]. An error ends the sequence.
//
// The first difference comes when the listings have ended. Those too large for
// memory are sorted in a temporary file.
//
// It takes [WithKeyRange], and [WithFilter], which is asked about each name as a
// path below a. The report of [WithProgress] counts what is the same as kept.
func Diff(ctx context.Context, a, b Path, opts DiffOptions, sweep ...SweepOption) iter.Seq2[Difference, error] {
	return func(yield func(Difference, error) bool) {
		stopped := false
		_, err := operateOnPair(ctx, options.Diff, a, b, sweep, func(ctx context.Context, pair *engine.Pair) error {
			d := &differ{Pair: pair, opts: opts}
			return d.run(ctx, func(found Difference) bool {
				stopped = !yield(found, nil)
				return !stopped
			})
		})
		if err != nil && !stopped {
			yield(Difference{}, err)
		}
	}
}

// differ is one Diff.
type differ struct {
	*engine.Pair
	opts DiffOptions
	// onePath says that the sides are two times of one tree.
	onePath bool
	found   atomic.Bool
}

func (d *differ) run(ctx context.Context, yield func(Difference) bool) error {
	a, b, err := d.list(ctx)
	if err != nil {
		return err
	}
	defer a.Close()
	defer b.Close()
	// Files are read side by side. Each has its place in the queue, for the order.
	queue := make(chan chan Difference, d.Budget.Concurrency())
	working, cancel := context.WithCancel(ctx)
	go func() {
		defer close(queue)
		err = d.compareAll(working, a, b, queue)
	}()
	defer func() {
		cancel()
		for range queue {
		}
	}()
	for place := range queue {
		if found := <-place; found.Kind != "" && !yield(found) {
			return nil
		}
	}
	if err != nil || d.found.Load() {
		return err
	}
	return d.checkEmpty(ctx)
}

// checkEmpty is for trees in which no file was found. An empty folder must not
// pass for the copy of a mistyped name. It looks beyond a key range.
func (d *differ) checkEmpty(ctx context.Context) (missing error) {
	for _, s := range []*engine.Side{d.Src, d.Dst} {
		switch hasFiles, exists, err := s.Survey(ctx); {
		case hasFiles || err != nil:
			return d.Blame(s, err)
		case exists && d.onePath:
			return nil
		case !exists:
			missing = errNothingStored()
		}
	}
	return missing
}

func (d *differ) list(ctx context.Context) (a, b *join.Listing, err error) {
	past := d.Src
	if past.At.IsZero() {
		past = d.Dst
	}
	switch {
	case d.opts.History && !past.At.IsZero():
		return nil, nil, errs.Invalid("a view of the past has no history to compare")
	case d.opts.History:
		if err := d.NeedHistories(); err != nil {
			return nil, nil, err
		}
		// A tree that is compared with itself would pass for a verified copy.
		if err := d.RefuseOverlap(ctx); err != nil {
			return nil, nil, err
		}
	case !past.At.IsZero() && d.Src.Lister.URL(d.Src.Prefix) == d.Dst.Lister.URL(d.Dst.Prefix) && d.OneStore:
		d.onePath = true
		a, err = d.List(ctx, past, true, d.unlessUntouched)
		return a, nil, err
	case d.Src.At.Equal(d.Dst.At):
		if err := d.RefuseOverlap(ctx); err != nil && !d.isReplica(ctx) {
			return nil, nil, err
		}
	}
	return d.ListBoth(ctx, d.opts.History)
}

func (d *differ) isReplica(ctx context.Context) bool {
	return !d.OneStore && replicates(ctx, portOf(d.Src).store, portOf(d.Dst).store, d.Src.Prefix)
}

func portOf(s *engine.Side) *port { return s.Porter.(*port) }

// unlessUntouched drops, as it is listed, a history that shows one version at both times.
func (d *differ) unlessUntouched(entries []entry) []entry {
	a, aErr := d.Src.Seen(entries)
	b, bErr := d.Dst.Seen(entries)
	if a.Key != b.Key || a.VersionID != b.VersionID || aErr != nil || bErr != nil {
		return entries
	}
	if d.found.Store(true); a.Key != "" && d.Selects(a.Key[len(d.Src.Prefix):]) {
		d.keep([][2]entry{{a, b}})
	}
	return nil
}

func (d *differ) compareAll(ctx context.Context, a, b *join.Listing, queue chan<- chan Difference) error {
	return d.Workers(ctx, func(ctx context.Context, start func(func() error)) error {
		return join.Join(ctx, a, b, func(a, b join.File) error {
			if d.found.Store(true); !d.Selects(a.Name) {
				return nil
			}
			if d.onePath {
				b = a
			}
			c := d.compare(a, b)
			if c.Kind == "" && len(c.open) == 0 {
				d.keep(c.pairs)
				return nil
			}
			place := make(chan Difference, 1)
			queue <- place
			start(func() error {
				defer close(place)
				err := d.examineAll(ctx, &c)
				if err == nil {
					place <- c.Difference
				}
				return err
			})
			return nil
		})
	})
}
