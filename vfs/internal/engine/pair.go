package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/join"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// Copied is the outcome vfs.Copied.
const Copied sweep.Outcome = "copied"

// ErrNoVersions is for a history that is asked of a store which lists none.
var ErrNoVersions = errs.New(errors.ErrUnsupported, "the store does not list versions, so it shows no history")

// Pair is one operation on two trees, with its options, budget and report.
type Pair struct {
	Src, Dst *Side
	Budget   *retry.Budget
	DryRun   bool
	// OneStore says that both trees are known to be in one store.
	OneStore bool
	// Selects asks the caller's filter about a name, as a path of the source.
	Selects func(name string) bool
	// CheckRoot refuses a target that is a whole store, unless the caller allows it.
	CheckRoot func() error
	// Removal removes current files of the target softly, and records that.
	Removal sweep.Sweep

	reported atomic.Int64
}

// Operation runs work as one operation on two vfs.Paths. O is vfs.SweepOption,
// and R is vfs.Report. Errors name the source.
type Operation[R, O any] func(ctx context.Context, op options.Operation, src, dst fmt.Stringer, opts []O, work func(context.Context, *Pair) error) (R, error)

// Operate returns the Operation of package vfs, which a backend's own path leads to.
func Operate[R, O any](p fmt.Stringer) (Operation[R, O], error) {
	if _, err := Open(p, false); err != nil {
		return nil, err
	}
	return p.(interface{ engine() *Handle }).engine().operate.(Operation[R, O]), nil
}

// Progress gives the caller the report so far, if a request has been made since the last.
func (p *Pair) Progress() {
	if n := p.Budget.Requests(); p.reported.Swap(n) != n {
		p.Dst.Recorder.Progress()
	}
}

// List lists one side. See join.Query for reduce.
func (p *Pair) List(ctx context.Context, s *Side, versions bool, reduce func([]history.Entry) []history.Entry) (*join.Listing, error) {
	q := p.query(s, versions)
	q.Reduce = reduce
	l, err := join.List(ctx, q)
	if err == nil && !s.At.IsZero() && !s.Lister.HasVersions() {
		l.Close()
		return nil, ErrNoVersions
	}
	return l, err
}

func (p *Pair) query(s *Side, versions bool) join.Query {
	// Each lister holds a page, and sorting keeps up with only a few.
	listers := min(sweep.Listers(p.Budget), 8)
	return join.Query{Lister: s.Histories, Prefix: s.Prefix, Versions: versions, Listers: listers, Progress: p.Progress}
}

// ListBoth lists the two sides at once: their whole histories, or else what
// Side.Seen needs. The caller closes both listings.
func (p *Pair) ListBoth(ctx context.Context, histories bool) (src, dst *join.Listing, err error) {
	p.Src.histories, p.Dst.histories = histories, histories
	group, ctx := errgroup.WithContext(ctx)
	list := func(s *Side, into **join.Listing) {
		group.Go(func() (err error) {
			if histories || s.At.IsZero() {
				*into, err = p.List(ctx, s, histories, nil)
			} else {
				*into, err = p.List(ctx, s, true, s.deciding)
			}
			return p.Blame(s, err)
		})
	}
	list(p.Src, &src)
	list(p.Dst, &dst)
	if err = group.Wait(); err == nil && histories {
		err = p.NeedHistories()
	}
	if err != nil {
		src.Close()
		dst.Close()
		return nil, nil, err
	}
	return src, dst, nil
}

// NeedHistories fails unless both stores show versions. Before a listing it knows
// only of plain stores.
func (p *Pair) NeedHistories() error {
	for _, s := range []*Side{p.Src, p.Dst} {
		err := ErrNoVersions
		if !s.Lister.Versioned && !s.Local {
			err = errs.HintOption(err, "WithVersions", "on GCS, Azure and memfs turn it on with WithVersions(), or ?versions=true in the URL")
		}
		if !s.Lister.HasVersions() {
			return p.Blame(s, err)
		}
	}
	return nil
}

// RefuseOverlap fails if one tree is the other, or lies inside it.
func (p *Pair) RefuseOverlap(ctx context.Context) error {
	overlap, err := Overlap(ctx, p.Src.Tree, p.Dst.Tree)
	if overlap {
		return errs.Invalid("it overlaps with %s: one is the other, or lies inside it", errs.Quote(p.Dst.Lister.URL(p.Dst.Prefix)))
	}
	return err
}

// Blame names the side in an error, unless it is the source, which the operation names.
func (p *Pair) Blame(s *Side, err error) error {
	if err == nil || s == p.Src {
		return err
	}
	return errs.New(nil, "%s: %w", errs.Quote(s.Lister.URL(s.Prefix)), err)
}

// Workers calls feed, which hands work to as many goroutines as the budget has
// slots, and waits while they are busy. The first error ends all of it.
func (p *Pair) Workers(ctx context.Context, feed func(ctx context.Context, start func(func() error)) error) error {
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	var workers errgroup.Group
	workers.SetLimit(p.Budget.Concurrency())
	// A worker stays for further work, because an SDK's call needs a deep stack, which is slow to grow.
	queue := make(chan func() error)
	err := feed(running, func(work func() error) {
		if !workers.TryGo(func() error {
			for next := work; next != nil; next = <-queue {
				if err := next(); err != nil {
					abort(err)
				}
				p.Progress()
			}
			return nil
		}) {
			queue <- work
		}
	})
	close(queue)
	if err != nil {
		abort(err)
	}
	_ = workers.Wait() // they report through abort
	return cmp.Or(ctx.Err(), context.Cause(running))
}

// EndsAll reports whether a failure is a whole store's, so that other files would fare no better.
func EndsAll(err error) bool {
	return errors.Is(err, errs.ErrThrottled) || sweep.StoreIsGone(err)
}
