package vfs

import (
	"context"
	"errors"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
	"github.com/versofs/versofs/vfs/internal/history"
)

// Undelete brings a deleted file back, by restoring its newest version as
// [Restore] does. The delete marker stays in its history. It takes
// [WithDeletedSince].
//
// If nothing is stored it fails with [io/fs.ErrNotExist], and if the file is not
// deleted with [ErrConflict]. A file of which only delete markers remain is an
// error too.
//
// On S3 a delete while versioning is suspended destroys the null version and
// leaves no trace of it. What is left of such a file may be out of date, so it
// fails with ErrConflict unless [WithExposeOlder] is given. So does a file in
// Vault whose latest version was destroyed.
func Undelete(ctx context.Context, p Path, opts ...SweepOption) (Report, error) {
	return restoring(ctx, options.Undelete, p, opts, func(ctx context.Context, c Core, r *restorer) error {
		r.want, r.decide = entry.IsData, r.undelete
		return r.file(ctx, c, func(t timeline) error {
			switch {
			case t.head.Live():
				return errs.Hint(errs.New(ErrConflict, "the file is not deleted"), "to go back to an older version, restore that")
			case t.found.Key == "":
				return errors.New("no version is left to bring back: only delete markers or snapshots remain")
			}
			return nil
		})
	})
}

// UndeleteTree is [Undelete] for every deleted file below p, however long ago it
// was deleted, unless [WithDeletedSince] is given. Live files, and those with no
// version left, count as kept; but one that was deleted while versioning was
// suspended fails.
//
// Azure does not record when a blob was deleted. With WithDeletedSince, a deleted
// file that was written before that time fails there with [errors.ErrUnsupported].
func UndeleteTree(ctx context.Context, p Path, opts ...SweepOption) (Report, error) {
	return restoring(ctx, options.Undelete, p, opts, func(ctx context.Context, c Core, r *restorer) error {
		if err := r.checkTree(c); err != nil {
			return err
		}
		r.want, r.decide = entry.IsData, r.undelete
		return r.tree(ctx, c)
	})
}

func (r *restorer) undelete(t timeline) (action, error) {
	since := r.opts.DeletedSince
	recent := func(when time.Time) bool { return !when.Before(since.Truncate(resolution(when))) }
	switch stored := t.found.Key != ""; {
	case t.head.Live():
	case stored && t.misdated && !since.IsZero():
		return leave, history.ErrMisdated
	case stored && (!t.found.ModTime.Before(since) || !t.deletedAt.IsZero() && recent(t.deletedAt)):
		if t.found.NextLost && !r.opts.ExposeOlder {
			return leave, errOutOfDate(t.found, "the version that replaced it was destroyed")
		}
		return r.guardGap(t, copyFound)
	case stored && t.deletedAt.IsZero():
		return leave, errUndated()
	case recent(t.nullMarker.ModTime):
		return r.guardGap(t, leave)
	}
	return leave, nil
}

// resolution is how much a store may have cut off a time. Without allowing for
// it, a delete made just after a time would seem to lie before it.
func resolution(stamp time.Time) time.Duration {
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond} {
		if stamp.Nanosecond()%int(unit) == 0 {
			return unit
		}
	}
	return time.Nanosecond
}
