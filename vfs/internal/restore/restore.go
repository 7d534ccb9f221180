// Package restore makes old versions current again. It only adds to a history, unless it
// is asked to remove delete markers.
package restore

import (
	"cmp"
	"context"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/timeline"
)

// clockSlack is how far a store's clock, from which a caller may have taken a
// time, can be ahead of ours.
const clockSlack = time.Minute

// Version makes one version of the tree's own key current. seen, if not nil, is the version
// that the file must still be.
func Version(ctx context.Context, tree *op.Tree, id string, seen *driver.Info) error {
	r := newRestorer(tree, func(e driver.Entry) bool { return e.VersionID == id })
	r.histories = tree.Lister // no time bears on it
	r.conditional = seen != nil
	r.decide = func(t timeline.Timeline) (action, error) {
		if r.conditional && (!t.Head.Live() || !r.Store.IsSeen(*seen, store.InfoOf(t.Head))) {
			return leave, store.ErrNotAsSeen
		}
		if t.Found.VersionID == t.Head.VersionID && t.Head.Live() {
			return leave, nil
		}
		return copyFound, nil
	}
	return r.file(ctx, func(t timeline.Timeline) error {
		switch {
		case t.Found.Key == "":
			return store.ErrNothingStored
		case t.Found.DeleteMarker:
			return errs.Invalid("version %s is a delete marker, which holds no data", errs.Quote(id))
		case r.conditional && seen.VersionID == driver.NullVersion:
			return r.checkNull(ctx, *seen)
		}
		return nil
	})
}

// checkNull compares what a listing does not show of a version whose ID says nothing.
func (r *restorer) checkNull(ctx context.Context, seen driver.Info) error {
	now, err := r.Store.Stat(ctx, r.Key, "")
	if errs.IsNotExist(err) || (err == nil && !r.Store.IsSeen(seen, r.Store.Public(now))) {
		return store.ErrNotAsSeen
	}
	return err
}

// Tree makes every file what it was at a time.
func Tree(ctx context.Context, tree *op.Tree, at time.Time) error {
	r := newRestorer(tree, timeline.WrittenBy(at))
	r.at = at
	if err := cmp.Or(r.CheckRoot(), r.checkTime(ctx, at), r.checkWindow(at)); err != nil {
		return err
	}
	if r.RemoveNewer && !r.AllowEmpty {
		if err := r.guardEmptying(ctx, at); err != nil {
			return err
		}
	}
	r.newer = func(t timeline.Timeline) bool {
		existed, _ := t.ExistedAt(at, r.Store.Markers) // decide fails the file
		return !existed && t.Head.Live() && r.cameInWindow(t)
	}
	r.decide = func(t timeline.Timeline) (action, error) {
		existed, err := t.ExistedAt(at, r.Store.Markers)
		switch {
		case err != nil:
			return leave, err
		case r.Until.IsZero():
			return r.goBack(t, existed)
		}
		return r.undoWindow(t, at, existed)
	}
	return r.tree(ctx)
}

// goBack makes a file what it was when t.Found was looked for.
func (r *restorer) goBack(t timeline.Timeline, existed bool) (action, error) {
	switch {
	case existed && !t.Found.Current:
		return r.guardGap(t, copyFound)
	case !existed && t.Head.Live() && r.RemoveNewer:
		return removeHead, nil
	}
	return r.guardGap(t, leave)
}

func (r *restorer) checkTime(ctx context.Context, at time.Time) (err error) {
	now := cmp.Or(r.Now, time.Now())
	if r.Now.IsZero() && at.After(now.Add(clockSlack)) {
		now, err = r.Lister.ReadClock(ctx, r.Prefix) // our clock may be slow
	}
	switch {
	case at.IsZero():
		return errs.Invalid("the time to restore is not set")
	case err == nil && at.After(now.Add(clockSlack)):
		return errs.Invalid("the time to restore, %s, is in the future", at.Format(time.RFC3339))
	}
	return err
}
