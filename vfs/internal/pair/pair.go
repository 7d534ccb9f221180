// Package pair is an operation on two trees: it lists them side by side, and finds out
// whether two of their versions have the same bytes.
package pair

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/join"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Pair is one operation on two trees.
type Pair struct {
	*op.Op
	Src, Dst *Side
}

// New pairs the two trees of an operation.
func New(src, dst *op.Tree) *Pair {
	p := &Pair{Op: src.Op}
	p.Src = p.newSide(src)
	p.Dst = p.newSide(dst)
	return p
}

func (p *Pair) newSide(t *op.Tree) *Side {
	t.Lister.OnUnreadable = func(folder string, cause error) error {
		if !p.Src.SparesFolder(p.Src.Prefix + folder[len(t.Prefix):]) {
			return cause
		}
		t.NoteUnreadable(folder)
		return nil
	}
	return &Side{Tree: t, Histories: t.Copies.Dated()}
}

// Selects asks the caller's filter about a name, as a path of the source.
func (p *Pair) Selects(name string) bool { return p.Src.Selects(p.Src.Prefix + name) }

// OneStore reports whether both trees are known to be in one store.
func (p *Pair) OneStore() bool { return store.SameRoot(p.Src.Store.Store, p.Dst.Store.Store) }

// List lists one side. See join.Query for reduce.
func (p *Pair) List(ctx context.Context, s *Side, versions bool, reduce func([]driver.Entry) []driver.Entry) (*join.Listing, error) {
	q := p.query(s, versions)
	q.Reduce = reduce
	l, err := join.List(ctx, q)
	if err == nil && !s.At.IsZero() && !s.Store.HasVersions() {
		l.Close()
		return nil, store.ErrNoVersions
	}
	return l, err
}

func (p *Pair) query(s *Side, versions bool) join.Query {
	// Each lister holds a page, and sorting keeps up with only a few.
	listers := min(p.Listers(), 8)
	return join.Query{Lister: s.Histories, Prefix: s.Prefix, Versions: versions, Listers: listers, Progress: p.Progress}
}

// ListBoth lists the two sides at once: their whole histories, or else what
// Side.Seen needs. The caller closes both listings.
func (p *Pair) ListBoth(ctx context.Context, histories bool) (src, dst *join.Listing, err error) {
	p.Src.histories = histories
	p.Dst.histories = histories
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
		err := store.ErrNoVersions
		if !s.Store.Versioned && !s.Store.IsDisk() {
			err = store.HintVersions(err)
		}
		if !s.Store.HasVersions() {
			return p.Blame(s, err)
		}
	}
	return nil
}

// RefuseOverlap fails if one tree is the other, or lies inside it.
func (p *Pair) RefuseOverlap(ctx context.Context) error {
	overlap, err := store.Overlap(ctx, p.Src.Ref(), p.Dst.Ref())
	if overlap {
		return errs.Invalid("it overlaps with %s: one is the other, or lies inside it", errs.Quote(p.Dst.Store.URL(p.Dst.Prefix)))
	}
	return err
}

// Blame names the side in an error, unless it is the source, which the operation names.
func (p *Pair) Blame(s *Side, err error) error {
	if err == nil || s == p.Src {
		return err
	}
	return errs.New(nil, "%s: %w", errs.Quote(s.Store.URL(s.Prefix)), err)
}
