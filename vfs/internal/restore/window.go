package restore

import (
	"time"

	"github.com/versofs/versofs/internal/errs"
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
	case !existed && !t.Head.Live():
		return leave, nil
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
