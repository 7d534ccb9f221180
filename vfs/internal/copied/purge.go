// Package copied purges only what a copy of a tree is proven to have.
package copied

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/copies"
	"github.com/versofs/versofs/vfs/internal/join"
	"github.com/versofs/versofs/vfs/internal/pair"
	"github.com/versofs/versofs/vfs/internal/sweep"
	"github.com/versofs/versofs/vfs/report"
)

// Purge deletes from the pair's source what its target is proven to have.
func Purge(ctx context.Context, trees *pair.Pair) error {
	if err := trees.Src.CheckDelete(); err != nil {
		return err
	}
	return (&purge{Pair: trees}).run(ctx)
}

// purge is one PurgeCopied. The tree to purge is the pair's source.
type purge struct {
	*pair.Pair
	// roots are the history copies that the target is in or holds.
	roots copies.Roots
	// tagsReadable says that the role has read a version's tags, so a count of none is true.
	tagsReadable atomic.Bool
}

func (p *purge) run(ctx context.Context) error {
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
	s := sweep.ForGood(p.Src.Tree)
	err = s.Run(ctx, func(ctx context.Context, feed *sweep.Feed) error { return p.feed(ctx, feed, src, dst, links) })
	if err == nil && !p.DryRun {
		err = p.failTheRest(ctx, src)
	}
	if err != nil {
		return err
	}
	return s.PurgeRecords(ctx)
}

// listCopy makes do with the current files, for a role that may not list the copy's versions.
func (p *purge) listCopy(ctx context.Context) (*join.Listing, error) {
	dst, err := p.ListAll(ctx, p.Dst, true)
	p.roots = p.Dst.Copies.Met()
	if errors.Is(err, fs.ErrPermission) && len(p.Dst.Lister.SightedFolders()) == 0 && len(p.roots) == 0 {
		dst, err = p.ListAll(ctx, p.Dst, false)
	}
	return dst, err
}

// prepare makes the refusals that come before any change. It returns the proofs of
// the source's symbolic links, which cannot be read once their files have gone.
func (p *purge) prepare(ctx context.Context, src, dst *join.Listing) (links map[string][]error, err error) {
	if url := p.Dst.Copies.Unfinished(); url != "" {
		return nil, errs.Hint(errs.New(errs.ErrConflict, "the history copy %s is not finished", errs.Quote(url)), "run the copy to its end first")
	}
	links = map[string][]error{}
	var hasData, hasCopies, sameTimes bool
	err = join.Join(ctx, src, dst, func(a, b join.File) (err error) {
		hasCopies = hasCopies || len(b.Entries) > 0
		if !slices.ContainsFunc(a.Entries, holdsData) || !p.Selects(a.Name) {
			return nil
		}
		hasData = true
		sameTimes = sameTimes || (len(b.Entries) > 0 && a.Entries[0].ModTime.Sub(b.Entries[0].ModTime).Abs() < time.Second)
		if a.Entries[0].Link {
			links[a.Name], err = p.prove(ctx, a, b)
		}
		return err
	})
	if err == nil && hasData && !hasCopies {
		err = errs.Hint(errs.New(errs.ErrConflict, "nothing is stored below the copy %s", errs.Quote(p.Dst.Store.URL(p.Dst.Prefix))), "check its URL")
	}
	if err == nil && hasData {
		err = p.refuseMount(ctx, sameTimes)
	}
	return links, err
}

func (p *purge) feed(ctx context.Context, feed *sweep.Feed, src, dst *join.Listing, links map[string][]error) error {
	return p.Workers(ctx, func(ctx context.Context, start func(func() error)) error {
		return join.Join(ctx, src, dst, func(a, b join.File) error {
			if len(a.Entries) == 0 {
				return nil
			}
			if !p.Selects(a.Name) {
				p.record(a.Entries, report.Kept, nil)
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

func (p *purge) record(entries []driver.Entry, outcome report.Outcome, err error) {
	for _, e := range entries {
		p.Src.Entry(e, outcome, err)
	}
	p.Src.File(entries[0].Key, outcome)
}

var (
	errNotListed   = errNotCopied("the store did not list it when the purge began, so it was not compared")
	errStillListed = errs.Hint(errs.New(errs.ErrConflict, "it is still listed after the purge"), "run it again")
)

// failTheRest lists the tree once more. A writer may have come, and MinIO shows
// the names below a file only once that has gone.
func (p *purge) failTheRest(ctx context.Context, before *join.Listing) error {
	done := p.Report()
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
		listed := make(map[string]driver.Entry, len(old.Entries))
		for _, e := range old.Entries {
			listed[e.VersionID] = e
		}
		late := slices.DeleteFunc(slices.Clone(left.Entries), func(e driver.Entry) bool { return e.Same(listed[e.VersionID]) })
		if len(late) > 0 {
			p.record(late, report.Failed, errNotListed)
		} else if allWent {
			p.record(left.Entries, report.Failed, errStillListed)
		}
		return nil
	})
}
