package restore

import (
	"context"
	"errors"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/timeline"
)

// Undelete brings back the tree's own key.
func Undelete(ctx context.Context, tree *op.Tree) error {
	r, err := newUndeleter(tree)
	if err != nil {
		return err
	}
	return r.file(ctx, func(t timeline.Timeline) error {
		switch {
		case t.Head.Live():
			return errs.Hint(errs.New(errs.ErrConflict, "the file is not deleted"), "to go back to an older version, restore that")
		case t.Found.Key == "":
			return errors.New("no version is left to bring back: only delete markers or snapshots remain")
		}
		return nil
	})
}

// UndeleteTree brings back the deleted files of the tree.
func UndeleteTree(ctx context.Context, tree *op.Tree) error {
	if err := tree.CheckRoot(); err != nil {
		return err
	}
	r, err := newUndeleter(tree)
	if err != nil {
		return err
	}
	return r.tree(ctx)
}

func newUndeleter(tree *op.Tree) (*restorer, error) {
	r := newRestorer(tree, driver.Entry.IsData)
	r.decide = r.undelete
	if r.RemoveMarkers {
		return r, r.Store.CheckRemovesMarkers()
	}
	return r, nil
}

func (r *restorer) undelete(t timeline.Timeline) (action, error) {
	since := r.DeletedSince
	recent := func(when time.Time) bool { return !when.Before(since.Truncate(resolution(when))) }
	switch stored := t.Found.Key != ""; {
	case t.Head.Live():
	case stored && t.Misdated && !since.IsZero():
		return leave, history.ErrMisdated
	case stored && (!t.Found.ModTime.Before(since) || (!t.DeletedAt.IsZero() && recent(t.DeletedAt))):
		if t.Found.NextLost && !r.ExposeOlder {
			return leave, errOutOfDate(t.Found, "the version that replaced it was destroyed")
		}
		if r.RemoveMarkers {
			return r.guardGap(t, removeMarkers)
		}
		return r.guardGap(t, copyFound)
	case stored && t.DeletedAt.IsZero():
		return leave, timeline.ErrUndated
	case recent(t.NullMarker.ModTime):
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
