package mirror

import (
	"context"
	"errors"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/engine"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// removeAll removes the target's files that the source lacks, in batches.
func (r *run) removeAll(ctx context.Context) error {
	if r.plan.removals == 0 {
		return nil
	}
	return r.Removal.Run(ctx, func(ctx context.Context, feed *sweep.Feed) error {
		group, ctx := errgroup.WithContext(ctx)
		doomed := make(chan history.Entry)
		group.Go(func() error {
			defer close(doomed)
			return r.findDoomed(ctx, doomed)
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

func (r *run) findDoomed(ctx context.Context, doomed chan<- history.Entry) error {
	return r.Workers(ctx, func(ctx context.Context, start func(func() error)) error {
		return r.each(ctx, func(f file) error {
			if !r.goes(f) {
				return nil
			}
			start(func() error {
				if lacks, err := r.sourceLacks(ctx, f); !lacks {
					return err
				}
				select {
				case doomed <- f.dst[0]:
				case <-ctx.Done():
				}
				return nil
			})
			return nil
		})
	})
}

// sourceLacks asks the source for a file that its listing did not show. It may
// have been written since, and servers can skip keys or hide them. If the file
// is to stay, that is recorded.
func (r *run) sourceLacks(ctx context.Context, f file) (bool, error) {
	key := r.Src.Prefix + f.name
	var exists bool
	var err error
	if r.Src.At.IsZero() {
		_, err = r.Src.Lister.Stat(ctx, key)
		exists = err == nil
	} else {
		exists, err = r.Src.Existed(ctx, key)
	}
	outcome := sweep.Kept
	switch {
	case exists:
	case ctx.Err() != nil:
		return false, ctx.Err()
	case err == nil, errs.IsNotExist(err), errors.Is(err, fs.ErrInvalid):
		return true, nil // the last is a name that the source cannot have, or a folder's
	case errors.Is(err, fs.ErrPermission) && !r.Src.Local:
		return true, nil // S3's answer for a missing key, to a role that may list only a prefix
	case engine.EndsAll(err):
		return false, err
	default:
		outcome, err = sweep.Failed, errs.New(nil, "not removed, because the source could not be asked for it: %w", err)
	}
	r.Dst.Recorder.Entry(r.Dst.Named(f.dst[0]), outcome, err)
	r.Dst.Recorder.File(f.dst[0].Key, outcome)
	return false, nil
}
