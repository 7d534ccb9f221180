package vfs

import (
	"context"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/divide"
	"github.com/versofs/versofs/vfs/internal/op"
)

// MaxShards is the most ranges that [SplitTree] makes.
const MaxShards = 1024

// Split is a tree divided into key ranges. Its JSON is the file that verso split prints.
type Split struct {
	// URL is the tree's.
	URL string
	// Bounds are names below the tree's path, in rising order: one fewer than
	// there are ranges. Each ends one range, and the next starts after it.
	Bounds []string
	// Entries is about how many versions and delete markers the tree holds.
	Entries int64
	// Requests and Listed count the probes, and the entries that they returned.
	Requests, Listed int64
}

// Range returns the bounds of range i, from 0 to len(s.Bounds), as [WithKeyRange] takes them.
func (s Split) Range(i int) (after, upTo string) {
	if i != 0 {
		after = s.Bounds[i-1]
	}
	if i != len(s.Bounds) {
		upTo = s.Bounds[i]
	}
	return after, upTo
}

// SplitTree divides the tree below p into exactly n key ranges, with about as
// many versions and delete markers in each. The ranges cover every name, so they
// stay valid while the tree changes. Some are empty if the tree is tiny. An
// [AsOf] view is divided as its whole history is, since that is what it lists.
//
// It estimates from short listings. Only a small tree is listed in full, or one
// in a store that cannot start a listing at a key. Of the options it uses
// [WithConcurrency], [WithRequestRate] and [WithLogger].
func SplitTree(ctx context.Context, p Path, n int, opts ...SweepOption) (Split, error) {
	url := p.String()
	if v, ok := asView(p); ok {
		p = v.now
	}
	var found divide.Division
	report, err := op.Run(ctx, op.Split, p, opts, func(ctx context.Context, t *op.Tree) (err error) {
		if n < 1 || n > MaxShards {
			return errs.Invalid("a tree is split into 1 to %d ranges, not %d", MaxShards, n)
		}
		found, err = divide.Tree(ctx, t.Lister, t.Prefix, n)
		return err
	})
	return Split{URL: url, Bounds: found.Bounds, Entries: found.Entries, Requests: report.Requests, Listed: found.Listed}, err
}
