package vfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
	"github.com/versofs/versofs/vfs/internal/copies"
	"github.com/versofs/versofs/vfs/internal/engine"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/join"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// PurgeCopied is [PurgeTree] for only what a copy of the tree is proven to have.
// Any other entry stays, and fails with [ErrConflict], or with what kept it from being
// compared. So does what is written, or comes to light, after the first listing.
// A file's current entry stays for as long
// as an older one does.
//
// A version is proven by one with the same time and bytes, as in a history copy. A
// current version is also proven by a current file with the same bytes. Bytes are
// compared by their checksums, or else read on both sides. A delete is proven if the
// copy has it too. Metadata and locks are not compared: [Diff] does that.
//
// It refuses trees that overlap, and a history copy that is unfinished. It takes
// [WithFilter] and [WithKeyRange], which limit both trees.
func PurgeCopied(ctx context.Context, p, copiedTo Path, opts ...SweepOption) (Report, error) {
	return operate(ctx, options.PurgeCopied, p, opts, func(ctx context.Context, c Core, r *recorder) error {
		if err := cmp.Or(r.checkTree(c), c.checkDelete()); err != nil {
			return err
		}
		purge, err := newCopiedPurge(c, copiedTo, r)
		if err != nil {
			return err
		}
		return purge.run(ctx)
	})
}

// copiedPurge is one PurgeCopied. The tree to purge is the pair's source.
type copiedPurge struct {
	*engine.Pair
	report *recorder
	// roots are the history copies that the target is in or holds.
	roots copies.Roots
}

func newCopiedPurge(c Core, copiedTo Path, r *recorder) (*copiedPurge, error) {
	if copiedTo == nil {
		return nil, errs.Invalid("the copy is nil")
	}
	to, err := storePath(HistoryOf(copiedTo))
	if err != nil {
		return nil, errs.New(nil, "%s: %w", errs.Quote(copiedTo.String()), err)
	}
	calls := to.store.client()
	if err := calls.lister.Limit(to.prefix(), history.Range(r.opts.KeyRange)); err != nil {
		return nil, err
	}
	selects := func(name string) bool { return r.selects(c.prefix() + name) }
	return &copiedPurge{report: r, Pair: &engine.Pair{
		Src: r.side(r.calls, c, view{}, selects), Dst: r.side(calls, to, view{}, selects),
		Budget: r.budget, DryRun: r.opts.DryRun, Selects: selects,
	}}, nil
}

func (p *copiedPurge) run(ctx context.Context) error {
	if err := p.RefuseOverlap(ctx); err != nil {
		return err
	}
	src, err := p.ListAll(ctx, p.Src, true)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := p.listCopy(ctx)
	if err != nil {
		return err
	}
	defer dst.Close()
	links, err := p.prepare(ctx, src, dst)
	if err != nil {
		return err
	}
	s := p.report.sweep(DeleteRequest{Permanent: true, Tree: p.Src.Prefix})
	err = s.Run(ctx, func(ctx context.Context, feed *sweep.Feed) error { return p.feed(ctx, feed, src, dst, links) })
	if err == nil && !p.DryRun {
		err = p.failTheRest(ctx, src)
	}
	if err != nil {
		return err
	}
	return p.report.removeRecords(ctx, s)
}

// listCopy makes do with the current files, for a role that may not list the copy's versions.
func (p *copiedPurge) listCopy(ctx context.Context) (*join.Listing, error) {
	dst, err := p.ListAll(ctx, p.Dst, true)
	p.roots = p.Dst.Copies.Met()
	if errors.Is(err, fs.ErrPermission) && len(p.Dst.Lister.SightedFolders()) == 0 && len(p.roots) == 0 {
		dst, err = p.ListAll(ctx, p.Dst, false)
	}
	return dst, err
}

// prepare makes the refusals that come before any change. It returns the proofs of
// the source's symbolic links, which cannot be read once their files have gone.
func (p *copiedPurge) prepare(ctx context.Context, src, dst *join.Listing) (links map[string][]error, err error) {
	if url := p.Dst.Copies.Unfinished(); url != "" {
		return nil, errs.Hint(errs.New(ErrConflict, "the history copy %s is not finished", errs.Quote(url)), "run the copy to its end first")
	}
	links = map[string][]error{}
	var hasData, hasCopies bool
	err = join.Join(ctx, src, dst, func(a, b join.File) (err error) {
		hasCopies = hasCopies || len(b.Entries) > 0
		if !slices.ContainsFunc(a.Entries, holdsData) || !p.Selects(a.Name) {
			return nil
		}
		hasData = true
		if a.Entries[0].Link {
			links[a.Name], err = p.prove(ctx, a, b)
		}
		return err
	})
	if err == nil && hasData && !hasCopies {
		err = errs.Hint(errs.New(ErrConflict, "nothing is stored below the copy %s", errs.Quote(p.Dst.Lister.URL(p.Dst.Prefix))), "check its URL")
	}
	return links, err
}

func (p *copiedPurge) feed(ctx context.Context, feed *sweep.Feed, src, dst *join.Listing, links map[string][]error) error {
	return p.Workers(ctx, func(ctx context.Context, start func(func() error)) error {
		return join.Join(ctx, src, dst, func(a, b join.File) error {
			if len(a.Entries) == 0 {
				return nil
			}
			if !p.Selects(a.Name) {
				p.record(a.Entries, sweep.Kept, nil)
				return nil
			}
			start(func() (err error) {
				refusals, known := links[a.Name]
				if !known {
					refusals, err = p.prove(ctx, a, b)
				}
				if err != nil {
					return err
				}
				return feed.Purge(sweep.Vouched{Entries: a.Entries, Refusals: refusals, Order: a.Order, Spanned: a.Spanned})
			})
			return nil
		})
	})
}

func (p *copiedPurge) record(entries []entry, outcome sweep.Outcome, err error) {
	for _, e := range entries {
		p.report.Entry(e, outcome, err)
	}
	p.report.File(entries[0].Key, outcome)
}

var (
	errNotListed   = errNotCopied("the store did not list it when the purge began, so it was not compared")
	errStillListed = errs.Hint(errs.New(ErrConflict, "it is still listed after the purge"), "run it again")
)

// failTheRest lists the tree once more. A writer may have come, and MinIO shows
// the names below a file only once that has gone.
func (p *copiedPurge) failTheRest(ctx context.Context, before *join.Listing) error {
	done := p.report.snapshot()
	allWent := done.Err() == nil
	p.Src.Histories = p.Src.Lister // no time bears on it
	now, err := p.ListAll(ctx, p.Src, true)
	if err != nil {
		return err
	}
	defer now.Close()
	return join.Join(ctx, before, now, func(old, left join.File) error {
		if !slices.ContainsFunc(left.Entries, isPartOfFile) || !p.Selects(left.Name) {
			return nil
		}
		listed := make(map[string]entry, len(old.Entries))
		for _, e := range old.Entries {
			listed[e.VersionID] = e
		}
		late := slices.DeleteFunc(slices.Clone(left.Entries), func(e entry) bool { return e.Same(listed[e.VersionID]) })
		if len(late) > 0 {
			p.record(late, sweep.Failed, errNotListed)
		} else if allWent {
			p.record(left.Entries, sweep.Failed, errStillListed)
		}
		return nil
	})
}
