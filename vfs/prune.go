package vfs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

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

func (p PrunePolicy) rules() sweep.Prune { return sweep.Prune{Keep: p.Keep, KeepFor: p.KeepFor} }

// Prune deletes the non-current versions of one file that the policy does not
// keep, and the delete markers that then hide nothing. Current
// data and snapshots never go. If nothing is stored it fails with [fs.ErrNotExist].
func Prune(ctx context.Context, p Path, policy PrunePolicy, opts ...SweepOption) (Report, error) {
	return operate(ctx, options.Prune, p, opts, func(ctx context.Context, c Core, r *recorder) error {
		if err := errors.Join(policy.check(), r.checkFile(c)); err != nil {
			return err
		}
		return r.sweep(DeleteRequest{Permanent: true}).File(ctx, c.key, policy.rules())
	})
}

// PruneTree is [Prune] for every file below p. A tree with nothing in it is no error.
func PruneTree(ctx context.Context, p Path, policy PrunePolicy, opts ...SweepOption) (Report, error) {
	return operate(ctx, options.Prune, p, opts, func(ctx context.Context, c Core, r *recorder) error {
		if err := cmp.Or(policy.check(), r.checkTree(c)); err != nil {
			return err
		}
		return r.sweep(DeleteRequest{Permanent: true, Tree: c.prefix()}).Tree(ctx, c.prefix(), policy.rules())
	})
}
