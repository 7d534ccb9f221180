package restore

import (
	"context"
	"errors"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/timeline"
	"github.com/versofs/versofs/vfs/report"
)

// guard refuses a file of which a write or a soft delete might destroy a version.
//
// S3 and Azure give the null ID to what they would overwrite. GCS has no such
// sign: with versioning off it drops whatever generation is live.
func (r *restorer) guard(ctx context.Context, t timeline.Timeline) error {
	if !t.HasNull && (r.Store.Markers || !t.Head.Live()) {
		return nil
	}
	keeps, unknown := r.Store.KeepsHistory(ctx)
	if keeps {
		return nil
	}
	atRisk := "current version"
	if t.HasNull {
		atRisk = "null version"
	}
	switch {
	case unknown == nil:
		return errors.New("left alone: versioning is not enabled, so the store would destroy the file's " + atRisk)
	case retry.Retryable(unknown):
		return unknown
	case !t.HasNull && errors.Is(unknown, errors.ErrUnsupported):
		// A store that never tells, as Azure, keeps every version that has an ID.
		return nil
	}
	// As text: the refusal is not itself a denial.
	return errors.New("left alone: the store destroys the file's " + atRisk + " unless versioning is enabled, and that could not be read: " + unknown.Error())
}

// guardGap refuses a deleted file whose delete may have destroyed the version that
// is wanted. todo is what the versions that are left call for.
func (r *restorer) guardGap(t timeline.Timeline, todo action) (action, error) {
	const cause = "the file was deleted while versioning was suspended, which destroys a version written without versioning"
	switch {
	case t.Head.Live() || t.NullMarker.Key == "" || r.ExposeOlder:
		return todo, nil
	case todo == leave:
		return leave, errors.New(cause + ", and no version is left to bring back")
	}
	return leave, errOutOfDate(t.Found, cause)
}

func errOutOfDate(e driver.Entry, cause string) error {
	return store.Refuse(report.GuardOlder, errs.New(errs.ErrConflict, "this version, of %s, may be out of date: %s", e.ModTime.UTC().Format(time.RFC3339), cause),
		"to bring it back all the same, give WithExposeOlder")
}

// guardEmptying refuses a time before the tree's first version, which is more
// often a typing error than a wish to remove every file. It lists the tree as far
// as the first version that is old enough. It looks beyond a key range, so that
// all ranges decide alike.
func (r *restorer) guardEmptying(ctx context.Context, at time.Time) error {
	var first time.Time
	var live bool
	_, err := r.Whole().Scan(ctx, driver.ListRequest{Prefix: r.Prefix, Versions: true}, history.Window, func(ch *history.Chunk) error {
		for _, e := range ch.Entries {
			if e.IsData() && !e.IsFolder() && (first.IsZero() || e.ModTime.Before(first)) {
				first = e.ModTime
				if !first.After(at) {
					return history.ErrStop
				}
			}
			live = live || (e.Live() && !e.IsFolder())
		}
		return nil
	})
	switch {
	case err != nil && !errors.Is(err, history.ErrStop):
		return err
	case live && first.After(at) && r.Store.HasVersions():
		return store.Refuse(report.GuardEmpty, errs.Invalid("the tree's first version is of %s, so going back to %s would remove every file",
			first.UTC().Format(time.RFC3339Nano), at.UTC().Format(time.RFC3339Nano)), "if that is meant, give WithAllowEmpty")
	}
	return nil
}
