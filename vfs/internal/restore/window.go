package restore

import (
	"context"
	"time"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/timeline"
)

func (r *restorer) checkWindow(at time.Time) error {
	if r.Until.IsZero() || r.Until.After(at) {
		return nil
	}
	return errs.Invalid("the window to undo is empty: its end, %s, is not after its start, %s",
		r.Until.Format(time.RFC3339Nano), at.Format(time.RFC3339Nano))
}

// undoWindow is goBack for a file whose last change lies in the window.
func (r *restorer) undoWindow(t timeline.Timeline, at time.Time, existed bool) (action, error) {
	next := t.NextChange(at)
	last := t.LastChange(r.Store.Markers)
	switch {
	case next.IsZero() || next.After(r.Until):
		return leave, nil
	case !existed && !t.Head.Live() && t.NullMarker.ModTime.After(r.Until):
		return leave, nil
	case !existed && !t.Head.Live():
		return r.guardGap(t, leave)
	case last.IsZero() && !t.Head.ModTime.After(r.Until):
		return leave, timeline.ErrUndated
	case !last.IsZero() && !last.After(r.Until):
		return r.goBack(t, existed)
	case existed:
		return compareFound, nil
	}
	return tellChanged, nil
}

// cameInWindow is for a live file that did not exist when the window began.
func (r *restorer) cameInWindow(t timeline.Timeline) bool {
	return r.Until.IsZero() || !t.Head.ModTime.After(r.Until)
}

// reconsider is for a file that has been changed since the window. If that change was a
// restore of a version from within the window, the file still has the window's damage.
func (r *restorer) reconsider(ctx context.Context, t timeline.Timeline, todo action) (action, error) {
	switch damaged, err := r.isCopyFromWindow(ctx, t); {
	case err != nil || !damaged:
		return todo, err
	case todo == compareFound:
		return r.goBack(t, true)
	case r.RemoveNewer:
		return removeHead, nil
	}
	return todo, nil
}

func (r *restorer) isCopyFromWindow(ctx context.Context, t timeline.Timeline) (bool, error) {
	if !t.Head.Live() {
		return false, nil
	}
	head, err := r.Store.Stat(ctx, t.Key, t.Head.VersionID)
	if store.IsRefusal(err) || errs.IsNotExist(err) {
		return false, nil // it stays, and is listed
	}
	if err != nil || head.Metadata[originMark] == "" {
		return false, err
	}
	// The copy of a copy names the first version only by its time.
	written, _ := time.Parse(time.RFC3339Nano, head.Metadata[origin.WrittenName])
	source, err := timeline.Of(ctx, r.Store, r.histories, t.Key, func(e driver.Entry) bool {
		inWindow := e.ModTime.After(r.at) && !e.ModTime.After(r.Until)
		isNamed := restoredFrom(e) == head.Metadata[originMark] || e.ModTime.Equal(written)
		// An edit may have inherited the marks.
		return e.IsData() && inWindow && isNamed && e.Size == t.Head.Size
	})
	if err != nil || source.Found.Key == "" {
		return false, err
	}
	return r.hasSameBytes(ctx, t.Head, head, source.Found)
}

// hasSameBytes believes a copy's marks unless checksums contradict them.
func (r *restorer) hasSameBytes(ctx context.Context, head driver.Entry, now driver.Info, source driver.Entry) (bool, error) {
	if head.Checksum != "" && head.Checksum == source.Checksum {
		return true, nil
	}
	then, err := r.Store.Stat(ctx, source.Key, source.VersionID)
	known, equal := checksum.Compare(then.Checksums, now.Checksums)
	return err == nil && (equal || !known), err
}
