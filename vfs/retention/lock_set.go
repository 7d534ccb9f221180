package retention

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/verify"
)

// NewLock is a lock that a backup was given, or in a dry run would be.
type NewLock struct {
	Name string   `json:"name"`
	Lock vfs.Lock `json:"lock"`
	// Message says why it could not be set.
	Message string `json:"message,omitempty"`
}

// dueLock is a backup that lacks its lock.
type dueLock struct {
	*Decision
	until time.Time
}

// checkBeforeLocking finds the backups that need a lock, and checks them: a damaged one
// gets none. It reports whether a verdict bears on the plan.
func (j *job) checkBeforeLocking(ctx context.Context, plan Plan, all []Decision, now time.Time) (changed bool, err error) {
	if plan.Locking == nil {
		return false, nil
	}
	if j.tree.Store.NoLocks(ctx) {
		return false, errs.Hint(errs.New(errors.ErrUnsupported, "backups cannot be locked here"), "the bucket needs Object Lock, or its store's like of it")
	}
	if j.due, err = j.findDue(ctx, plan.Locking, all, now); err != nil || j.tree.Verify == vfs.VerifyNone {
		return false, err
	}
	before := j.hollows.Load()
	err = j.tree.EachUpTo(ctx, verify.AtOnce, len(j.due), func(ctx context.Context, i int) error { return j.check(ctx, &j.due[i].Backup) })
	return j.hollows.Load() > before, err
}

func (j *job) findDue(ctx context.Context, locking *Locking, all []Decision, now time.Time) ([]dueLock, error) {
	var due []dueLock
	for i := range all {
		if until, wanted := locking.Until[all[i].Name]; wanted && all[i].State == Complete {
			due = append(due, dueLock{&all[i], until})
		}
	}
	err := j.tree.Each(ctx, len(due), func(ctx context.Context, i int) error {
		d := &due[i]
		files := j.lockable(&d.Backup)
		has, err := j.lockOf(ctx, files[len(files)-1]) // it gets its lock last
		if err == nil && !locking.isDue(has, d.until, now) {
			d.Decision = nil
		}
		return err
	})
	return slices.DeleteFunc(due, func(d dueLock) bool { return d.Decision == nil }), err
}

// lockable returns the current version of each of a complete backup's files.
func (j *job) lockable(b *Backup) []entry {
	return slices.DeleteFunc(j.entries(b), func(e entry) bool { return !e.Live() || e.role == rolePlaceholder })
}

// lockOf asks once for each version, however often the plan is made.
func (j *job) lockOf(ctx context.Context, e entry) (vfs.Lock, error) {
	j.mu.Lock()
	lock, known := j.locks[e.Key]
	j.mu.Unlock()
	if known {
		return lock, nil
	}
	lock, err := j.tree.Store.ReadLock(ctx, e.Key, j.tree.Store.ListedID(e.Entry, true))
	if err != nil {
		return lock, errs.New(nil, "reading the lock of %s: %w", errs.Quote(j.tree.Store.URL(e.Key)), store.Vanished(err))
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.locks[e.Key] = lock
	return lock, nil
}

// lock sets the locks that are due. One that is refused does not hold up the others, and
// is the second result.
func (j *job) lock(ctx context.Context, locking *Locking) (_ []NewLock, refusal, err error) {
	due := slices.DeleteFunc(j.due, func(d dueLock) bool { return d.hollow() })
	set := make([]NewLock, len(due))
	refusals := make([]error, len(due))
	err = j.tree.Each(ctx, len(due), func(ctx context.Context, i int) error {
		want := vfs.Lock{Mode: locking.Mode, RetainUntil: due[i].until}
		switch err := j.lockFiles(ctx, &due[i].Backup, want); {
		case fatal(ctx, err):
			return err
		case err != nil:
			set[i].Message = errs.Describe(err)
			refusals[i] = errs.New(nil, "the backup %s could not be locked: %s", errs.Quote(due[i].Name), set[i].Message)
		}
		set[i].Name = due[i].Name
		set[i].Lock = want
		return nil
	})
	if i := slices.IndexFunc(refusals, func(err error) bool { return err != nil }); i >= 0 {
		refusal = refusals[i]
	}
	return slices.DeleteFunc(set, func(l NewLock) bool { return l.Name == "" }), refusal, err
}

func (j *job) lockFiles(ctx context.Context, b *Backup, want vfs.Lock) error {
	if j.tree.DryRun {
		return nil
	}
	for _, e := range j.lockable(b) {
		has, err := j.lockOf(ctx, e)
		if err == nil && !has.RetainUntil.After(want.RetainUntil) {
			err = j.tree.Store.RaiseLock(ctx, e.Key, j.tree.Store.ListedID(e.Entry, true), has, want)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
