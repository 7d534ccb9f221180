// Package diff finds the files that differ between two trees.
package diff

import (
	"context"
	"sync/atomic"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/join"
	"github.com/versofs/versofs/vfs/internal/pair"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// Depth says what is compared beside the current files' content.
type Depth struct {
	// History and Checksum are as in vfs.DiffOptions.
	History, Checksum bool
	// Locks matters with both.
	Locks bool
}

// Trees yields the differences between two trees, sorted by name, until yield returns false.
func Trees(ctx context.Context, trees *pair.Pair, depth Depth, yield func(report.Difference) bool) error {
	return (&differ{Pair: trees, depth: depth}).run(ctx, yield)
}

// differ is one Diff.
type differ struct {
	*pair.Pair
	depth Depth
	// onePath says that the sides are two times of one tree.
	onePath bool
	found   atomic.Bool
}

func (d *differ) run(ctx context.Context, yield func(report.Difference) bool) error {
	a, b, err := d.list(ctx)
	if err != nil {
		return err
	}
	defer a.Close()
	defer b.Close()
	// Files are read side by side. Each has its place in the queue, for the order.
	queue := make(chan chan report.Difference, d.Budget.Concurrency())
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
	for _, s := range []*pair.Side{d.Src, d.Dst} {
		switch hasFiles, exists, err := s.Survey(ctx); {
		case hasFiles || err != nil:
			return d.Blame(s, err)
		case exists && d.onePath:
			return nil
		case !exists:
			missing = store.ErrNothingStored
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
	case d.depth.History && !past.At.IsZero():
		return nil, nil, errs.Invalid("a view of the past has no history to compare")
	case d.depth.History:
		if err := d.NeedHistories(); err != nil {
			return nil, nil, err
		}
		// A tree that is compared with itself would pass for a verified copy.
		if err := d.RefuseOverlap(ctx); err != nil {
			return nil, nil, err
		}
	case !past.At.IsZero() && d.Src.Store.URL(d.Src.Prefix) == d.Dst.Store.URL(d.Dst.Prefix) && d.OneStore():
		d.onePath = true
		a, err = d.List(ctx, past, true, d.unlessUntouched)
		return a, nil, err
	case d.Src.At.Equal(d.Dst.At):
		if err := d.RefuseOverlap(ctx); err != nil && !d.isReplica(ctx) {
			return nil, nil, err
		}
	}
	return d.ListBoth(ctx, d.depth.History)
}

func (d *differ) isReplica(ctx context.Context) bool {
	return !d.OneStore() && store.Replicates(ctx, d.Src.Store.Store, d.Dst.Store.Store, d.Src.Prefix)
}

// unlessUntouched drops, as it is listed, a history that shows one version at both times.
func (d *differ) unlessUntouched(entries []driver.Entry) []driver.Entry {
	a, aErr := d.Src.Seen(entries)
	b, bErr := d.Dst.Seen(entries)
	if a.Key != b.Key || a.VersionID != b.VersionID || aErr != nil || bErr != nil {
		return entries
	}
	d.found.Store(true)
	if a.Key != "" && d.Selects(a.Key[len(d.Src.Prefix):]) {
		d.keep([][2]driver.Entry{{a, b}})
	}
	return nil
}

func (d *differ) compareAll(ctx context.Context, a, b *join.Listing, queue chan<- chan report.Difference) error {
	return d.Workers(ctx, func(ctx context.Context, start func(func() error)) error {
		return join.Join(ctx, a, b, func(a, b join.File) error {
			d.found.Store(true)
			if !d.Selects(a.Name) {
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
			place := make(chan report.Difference, 1)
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
