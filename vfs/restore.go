package vfs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
)

// clockSlack is how far a store's clock, from which a caller may have taken a
// time, can be ahead of ours.
const clockSlack = time.Minute

// Restore makes a copy of one version the file's current version. The copy is
// made on the server, and keeps the content type, metadata and encryption, but
// not a lock. If the file has no such version it fails with [io/fs.ErrNotExist]. If
// the file already matches it, nothing is copied and the report counts it as kept.
//
// Restore, [RestoreTree], [Undelete] and [UndeleteTree] only add to history. A
// file is refused if the store might destroy one of its versions, because
// versioning is not known to be enabled. A file that is written meanwhile is left
// alone, and fails with [ErrChanged]. On a plain store they fail with
// [errors.ErrUnsupported].
//
// Vault undeletes a latest version in its place. A restore of another version
// fails there with [errors.ErrUnsupported] if the key is at its limit of
// versions, because the server would drop the oldest.
func Restore(ctx context.Context, p Path, id string, opts ...SweepOption) (Report, error) {
	return restoring(ctx, options.Restore, p, opts, func(ctx context.Context, c Core, r *restorer) error {
		if id == "" {
			return errEmptyID()
		}
		r.histories = r.calls.lister // no time bears on it
		r.want = func(e entry) bool { return e.VersionID == id }
		r.decide = func(t timeline) (action, error) {
			if t.found.VersionID == t.head.VersionID && t.head.Live() {
				return leave, nil
			}
			return copyFound, nil
		}
		return r.file(ctx, c, func(t timeline) error {
			switch {
			case t.found.Key == "":
				return errNothingStored()
			case t.found.DeleteMarker:
				return errs.Invalid("version %s is a delete marker, which holds no data", errs.Quote(id))
			}
			return nil
		})
	})
}

// RestoreTree makes every file below p what it was at the given time, as
// [Restore] does. Files that already match are kept, so a second run changes
// nothing. Files that did not exist then stay, unless [WithRemoveNewer] is given.
// The report counts one entry for each file.
//
// The time must not be zero or in the future. It is compared with the store's
// times, which on S3 are whole seconds: there it takes in all of its second.
// WithRemoveNewer refuses a time before the tree's first version with
// [io/fs.ErrInvalid], before any change, unless [WithAllowEmpty] is given. A file
// that was deleted while versioning was suspended fails as in [Undelete].
//
// Vault shows where versions are gone. A file that may have had one of those at
// the time fails with [errors.ErrUnsupported], and is not removed.
//
// Azure does not record when a blob was deleted. A deleted file that was written
// before the time fails there with [errors.ErrUnsupported]; to have those files
// back all the same, call [UndeleteTree] first.
func RestoreTree(ctx context.Context, p Path, at time.Time, opts ...SweepOption) (Report, error) {
	return restoring(ctx, options.RestoreTree, p, opts, func(ctx context.Context, c Core, r *restorer) error {
		if err := cmp.Or(r.checkTree(c), r.checkTime(ctx, c, at)); err != nil {
			return err
		}
		if r.opts.RemoveNewer && !r.opts.AllowEmpty {
			if err := r.guardEmptying(ctx, c, at); err != nil {
				return err
			}
		}
		r.want = writtenBy(at)
		r.newer = func(t timeline) bool {
			existed, _ := t.existedAt(at, r.calls.traits.Markers) // decide fails the file
			return !existed && t.head.Live()
		}
		r.decide = func(t timeline) (action, error) {
			existed, err := t.existedAt(at, r.calls.traits.Markers)
			switch {
			case err != nil:
				return leave, err
			case existed && !t.found.Current:
				return r.guardGap(t, copyFound)
			case !existed && t.head.Live() && r.opts.RemoveNewer:
				return removeHead, nil
			}
			return r.guardGap(t, leave)
		}
		return r.tree(ctx, c)
	})
}

func (r *restorer) checkTime(ctx context.Context, c Core, at time.Time) (err error) {
	now := cmp.Or(r.opts.Now, time.Now())
	if r.opts.Now.IsZero() && at.After(now.Add(clockSlack)) {
		now, err = r.calls.now(ctx, c.prefix()) // our clock may be slow
	}
	switch {
	case at.IsZero():
		return errs.Invalid("the time to restore is not set")
	case err == nil && at.After(now.Add(clockSlack)):
		return errs.Invalid("the time to restore, %s, is in the future", at.Format(time.RFC3339))
	}
	return err
}

// restoring runs an operation that adds to history.
func restoring(ctx context.Context, op options.Operation, p Path, opts []SweepOption, run func(context.Context, Core, *restorer) error) (Report, error) {
	report, err := operate(ctx, op, p, opts, func(ctx context.Context, c Core, r *recorder) error {
		if !c.store.traits.Versioned {
			return errPlainStore()
		}
		copier, ok := c.store.backend.(Copier)
		if !ok {
			return errs.New(errors.ErrUnsupported, "this store cannot copy a version")
		}
		return run(ctx, c, &restorer{recorder: r, copier: copier, histories: r.calls.copies.Dated()})
	})
	report.Caveat = "" // it is about permanent deletes
	return report, err
}
