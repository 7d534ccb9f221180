package retention

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/engine"
)

// readLocks marks a backup's locked entries, which keeps it whole. A lock that
// may not be read is left for the store to enforce.
func (j *job) readLocks(ctx context.Context, t *target) error {
	if t.checked {
		return nil
	}
	t.checked = true
	for i := range t.entries {
		if t.entries[i].role == rolePlaceholder {
			continue
		}
		refusal, err := j.tree.ForeseeAt(ctx, t.entries[i].Entry, j.opts.Now)
		if fatal(ctx, err) {
			return err
		} else if errors.Is(err, fs.ErrPermission) {
			j.locksUnread.Store(true)
		}
		if refusal != nil {
			t.fates[i] = fate{vfs.Locked, refusal}
		}
	}
	return nil
}

// fatal tells a store that does not answer from one that will not say.
func fatal(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || retry.Retryable(err) || engine.EndsAll(err))
}

// hide soft-deletes a locked backup, if that is sure to destroy nothing.
//
// A bucket's versioning may be off without our being allowed to know. So locked
// files go first: a store that would destroy them refuses. Only once it has
// kept one do the others follow.
func (j *job) hide(ctx context.Context, t *target) error {
	if !t.has(vfs.Locked) || t.has(vfs.Failed) || t.has(vfs.Kept) {
		return nil
	}
	var locked, others []int
	proven := false
	for i := range t.entries {
		switch e, outcome := &t.entries[i], t.fates[i].outcome; {
		case outcome == vfs.Removed || e.role == rolePlaceholder:
		case e.VersionID == vfs.NullVersion && !e.DeleteMarker:
			return nil // while versioning is suspended, any delete destroys it
		case e.Live() && outcome == vfs.Locked:
			locked = append(locked, i)
		case e.Live():
			others = append(others, i)
		case e.first && !e.Live():
			proven = true // this backup has been soft-deleted in part, and kept
		}
	}
	if len(locked) == 0 && !proven {
		return nil
	}
	for _, files := range [][]int{locked, others} {
		// Readers go by the last-written file.
		slices.SortStableFunc(files, func(a, b int) int { return int(t.entries[b].role) - int(t.entries[a].role) })
		for _, i := range files {
			if j.opts.DryRun {
				break
			}
			err := j.path(&t.entries[i]).Remove(ctx)
			switch {
			case fatal(ctx, err):
				return err
			case errors.Is(err, vfs.ErrLocked):
				return nil
			case err != nil:
				t.fates[i] = fate{vfs.Failed, err}
				return nil
			}
		}
	}
	t.hidden = !t.has(vfs.Removed) // or else it is reported as partly deleted
	return nil
}

// each calls f for the targets side by side, until one call fails.
func (j *job) each(ctx context.Context, wave []target, f func(context.Context, *target) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(j.budget.Concurrency())
	for i := range wave {
		group.Go(func() error {
			defer j.progress()
			return f(ctx, &wave[i])
		})
	}
	return group.Wait()
}
