package mirror

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/sweep"
	"github.com/versofs/versofs/vfs/report"
)

// removeRest follows the copies. If one of them failed, what was to go may be the
// last good file of its kind, so it stays.
func (r *run) removeRest(ctx context.Context) error {
	rest := func(name string) bool { return !r.plan.isInTheWay(name) }
	if !r.refused.Load() || r.plan.removals == 0 {
		return r.removeAll(ctx, rest)
	}
	return r.each(ctx, func(f file) error {
		if r.goes(f) && rest(f.name) {
			r.Dst.Entry(r.Dst.Named(f.dst[0]), report.HeldBack, nil)
			r.Dst.File(f.dst[0].Key, report.HeldBack)
		}
		return nil
	})
}

// removal removes current files of the target softly, and records that.
func (r *run) removal() sweep.Sweep {
	// A plain store's removal is its purge, which spares a file that has changed.
	s := sweep.New(r.Dst.Tree, driver.DeleteRequest{Permanent: !r.Dst.Store.Versioned, Tree: r.Dst.Prefix})
	s.Soft = true
	s.Unfiltered = true
	return s
}

// removeAll removes the chosen ones of the target's files that the source lacks, in batches.
func (r *run) removeAll(ctx context.Context, chosen func(name string) bool) error {
	if r.plan.removals == 0 {
		return nil
	}
	return r.removal().Run(ctx, func(ctx context.Context, feed *sweep.Feed) error {
		group, ctx := errgroup.WithContext(ctx)
		doomed := make(chan driver.Entry)
		group.Go(func() error {
			defer close(doomed)
			return r.findDoomed(ctx, chosen, doomed)
		})
		group.Go(func() error {
			for e := range doomed {
				if err := feed.Choose(sweep.Choice{Entry: e, Position: 1, Oldest: true}); err != nil {
					return err
				}
			}
			return nil
		})
		return group.Wait()
	})
}

func (r *run) findDoomed(ctx context.Context, chosen func(name string) bool, doomed chan<- driver.Entry) error {
	return r.Workers(ctx, func(ctx context.Context, start func(func() error)) error {
		return r.each(ctx, func(f file) error {
			if !r.goes(f) || !chosen(f.name) {
				return nil
			}
			start(func() error {
				switch err := cmp.Or(f.checkOwn(), r.checkLacking(ctx, r.Src.Prefix+f.name)); {
				case ctx.Err() != nil:
				case store.EndsRun(ctx, err):
					return err
				case err != nil:
					r.Dst.Entry(r.Dst.Named(f.dst[0]), report.Failed, errs.New(nil, "not removed: %w", err))
					r.Dst.File(f.dst[0].Key, report.Failed)
				default:
					select {
					case doomed <- f.dst[0]:
					case <-ctx.Done():
					}
				}
				return nil
			})
			return nil
		})
	})
}

// checkLacking fails unless the source lacks a file that its listing did not show.
// It may have been written since, and servers can skip keys or hide them.
func (r *run) checkLacking(ctx context.Context, key string) (err error) {
	var exists bool
	if r.Src.At.IsZero() {
		_, err = r.Src.Store.Current(ctx, key)
		exists = err == nil && !r.spellsOtherwise(key)
	} else {
		exists, err = r.Src.Existed(ctx, key)
	}
	switch {
	case exists:
		return errs.New(errs.ErrChanged, "the source has it, but did not list it, so it was not compared either")
	case errors.Is(err, fs.ErrPermission) && !errors.Is(err, errs.ErrRejected) && !r.Src.Store.IsDisk():
		return nil // S3's answer for a missing key, to a role that may list only a prefix
	case err != nil && !errs.IsNotExist(err) && !errors.Is(err, fs.ErrInvalid): // the last is a name that the source cannot have
		return errs.New(nil, "the source could not be asked for it: %w", err)
	case r.Src.Store.IsDisk():
		return r.checkLinksAbove(ctx, key)
	}
	return nil
}

// checkLinksAbove fails if a link stands for one of a key's folders on the source's
// disk. What it leads to has not been listed, and may not be mounted.
func (r *run) checkLinksAbove(ctx context.Context, key string) error {
	for end := len(r.Src.Prefix) + 1; end < len(key); end++ {
		if key[end] != '/' {
			continue
		}
		folder := key[:end]
		if _, err := r.Src.Store.Current(ctx, folder); !errs.IsNotExist(err) {
			return nil // a file has taken the folder's place, or the name is none for a disk
		}
		// Only such a link is listed as a file, and yet is none.
		switch link, err := r.Src.Lister.File(ctx, folder, 0, 0, func(*history.Chunk) error { return nil }); {
		case link:
			return errs.Invalid("the source has the symbolic link %s in place of its folder", errs.Quote(r.Src.Store.URL(folder)))
		case err != nil:
			return err
		}
	}
	return nil
}
