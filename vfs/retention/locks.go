package retention

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/sweep"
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
		refusal, err := sweep.ForGood(j.tree).Deleter.Foresee(ctx, t.entries[i].Entry, j.tree.Now)
		if fatal(ctx, err) {
			return err
		} else if errors.Is(err, fs.ErrPermission) {
			j.tree.Store.NoteLocksUnread()
		}
		if refusal != nil {
			t.fates[i] = fate{vfs.Locked, refusal}
		}
	}
	return nil
}

// fatal tells a store that does not answer from one that will not say.
func fatal(ctx context.Context, err error) bool {
	return err != nil && store.GotNoAnswer(ctx, err)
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
			if j.tree.DryRun {
				break
			}
			switch err := j.tree.Store.Remove(ctx, t.entries[i].Key); {
			case errs.IsNotExist(err):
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
	return j.tree.Each(ctx, len(wave), func(ctx context.Context, i int) error { return f(ctx, &wave[i]) })
}
