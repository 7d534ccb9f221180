package restore

import (
	"context"
	"errors"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/timeline"
)

// uncover brings a deleted file back by removing the markers above t.Found.
func (r *restorer) uncover(ctx context.Context, t timeline.Timeline) error {
	if t.NullMarker.Key != "" && !r.Store.IsKnownToKeepHistory(ctx) {
		return errs.Hint(errors.New("left alone: versioning is not known to be enabled, so a write could take the ID of its null delete marker, and be destroyed"),
			"enable versioning, or undelete it by copy")
	}
	if err := r.guardExpired(ctx, t); err != nil || r.DryRun {
		return err
	}
	markers, err := r.markersAbove(ctx, t)
	if err != nil {
		return err
	}
	// The oldest goes last. Until then the file is deleted, and since the same time.
	for _, marker := range markers {
		if err := r.Store.RemoveMarker(ctx, marker); err != nil {
			return err
		}
	}
	if err := r.confirmUncovered(ctx, t); err != nil {
		return err
	}
	return r.confirmLasting(ctx, t.Key)
}

// markersAbove lists the file once more, and returns the markers above t.Found, newest
// first. It fails unless their removal would still show that version.
func (r *restorer) markersAbove(ctx context.Context, t timeline.Timeline) (markers []driver.Entry, _ error) {
	var under driver.Entry
	_, err := r.Lister.File(ctx, t.Key, 0, history.Window, func(c *history.Chunk) error {
		// After a clock was set back, servers differ on which version comes next.
		if err := c.Doubt(history.OrderSure); err != nil {
			return err
		}
		for _, e := range c.Entries {
			if !e.DeleteMarker {
				under = e
				return history.ErrStop
			}
			markers = append(markers, e)
		}
		return nil
	})
	if err != nil && !errors.Is(err, history.ErrStop) {
		return nil, err
	}
	for _, marker := range markers {
		if marker.VersionID == driver.NullVersion && t.NullMarker.Key == "" {
			return nil, store.ErrWrittenMeanwhile
		}
	}
	if under.VersionID != t.Found.VersionID || under.ETag != t.Found.ETag {
		return nil, store.ErrWrittenMeanwhile
	}
	return markers, nil
}

// confirmUncovered fails unless t.Found is now the current version.
func (r *restorer) confirmUncovered(ctx context.Context, t timeline.Timeline) error {
	isFound := func(e driver.Entry) bool { return e.VersionID == t.Found.VersionID }
	now, err := timeline.Of(ctx, r.Store, r.histories, t.Key, isFound)
	switch {
	case err != nil:
		return err
	case now.Head.Live() && isFound(now.Head):
		return nil
	case !now.Head.Live():
		return errs.New(errs.ErrConflict, "the file is still deleted: it was deleted again, or the store did not remove its marker")
	case now.Found.Key != "" || now.Head.ModTime.After(t.Found.ModTime):
		return errs.New(errs.ErrChanged, "the file was written while its markers were removed, and that write stays current")
	}
	// Nobody has asked for the older version that shows now.
	if err := r.Store.RemoveIfCurrent(ctx, now.Head); err != nil {
		return errs.New(nil, "its newest version was destroyed meanwhile, and the older one that now shows could not be deleted again: %w", err)
	}
	return errs.New(errs.ErrChanged, "its newest version was destroyed meanwhile, so it was deleted again")
}
