package retention

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
)

// lockCheck is what a job has learnt about reading locks.
type lockCheck struct {
	asked, none, some bool
	read, denied      atomic.Bool
}

// pointless reports whether look-ups would tell nothing. Where the bucket is
// known to have locks a denial does not show that: a caller who may read periods
// but not holds is denied only for the versions that have no period.
func (c *lockCheck) pointless() bool { return c.none || !c.some && c.denied.Load() && !c.read.Load() }

// checkLocks marks the locked entries of a wave, which keeps their backups whole.
// A caller who may not read the bucket's settings may still read its locks.
func (j *job) checkLocks(ctx context.Context, wave []target) error {
	if !j.locks.asked {
		err := j.single(ctx, func() error {
			has, err := vfs.HasLocks(ctx, j.root)
			j.locks.none, j.locks.some = err == nil && !has, err == nil && has
			return err
		})
		if fatal(ctx, err) {
			return err
		}
		j.locks.asked = true
		// One backup alone first: if neither settings nor locks can be read, one denial is enough.
		if err := j.readLocks(ctx, &wave[0]); err != nil {
			return err
		}
		wave = wave[1:]
	}
	if j.locks.pointless() {
		return nil
	}
	return j.each(ctx, wave, j.readLocks)
}

func (j *job) readLocks(ctx context.Context, t *target) error {
	for i := range t.entries {
		e := &t.entries[i]
		if e.DeleteMarker || e.role == rolePlaceholder || j.locks.pointless() {
			continue
		}
		var lock vfs.Lock
		err := j.single(ctx, func() (err error) {
			// On S3 a look-up is two requests: the retention and the hold.
			if err := j.pace(ctx); err != nil {
				return err
			}
			lock, err = vfs.ReadLock(ctx, e.Path, e.ID)
			return err
		})
		switch {
		case fatal(ctx, err):
			return err
		case errors.Is(err, fs.ErrPermission), errors.Is(err, errors.ErrUnsupported):
			j.locks.denied.Store(true)
		case err == nil:
			j.locks.read.Store(true)
			bypassed := j.opts.BypassGovernance && lock.Mode == vfs.Governance && !lock.LegalHold
			if lock.Active(j.now()) && !bypassed {
				t.fates[i] = fate{vfs.Locked, &vfs.LockedError{
					Path: e.Path.String(), VersionID: e.ID, Mode: lock.Mode, RetainUntil: lock.RetainUntil, LegalHold: lock.LegalHold,
				}}
			}
		}
	}
	return nil
}

// fatal tells a store that does not answer from one that will not say.
func fatal(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || retry.Retryable(err) || errors.Is(err, vfs.ErrNoBucket))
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
		case e.ID == vfs.NullVersion && !e.DeleteMarker:
			return nil // while versioning is suspended, any delete destroys it
		case e.live() && outcome == vfs.Locked:
			locked = append(locked, i)
		case e.live():
			others = append(others, i)
		case e.first && !e.live():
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
			err := j.single(ctx, func() error { return t.entries[i].Path.Remove(ctx) })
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
	for part := range slices.Chunk(wave, 8*j.opts.Concurrency) {
		g, ctx := errgroup.WithContext(ctx)
		g.SetLimit(j.opts.Concurrency)
		for i := range part {
			g.Go(func() error { return f(ctx, &part[i]) })
		}
		if err := g.Wait(); err != nil {
			return err
		}
		j.progress()
	}
	return nil
}
