package vfs

import (
	"context"
	"errors"

	"github.com/versofs/versofs/internal/retry"
)

// guard refuses a file of which a write or a soft delete might destroy a
// version. It returns the file's head, which a trial replaces.
//
// S3 and Azure give the null ID to what they would overwrite. GCS has no such
// sign: with versioning off it drops whatever generation is live.
func (r *restorer) guard(ctx context.Context, t timeline) (Entry, error) {
	if !t.hasNull && (r.calls.traits.Markers || !t.live()) || r.versioningEnabled(ctx) {
		return t.head, nil
	}
	unknown := r.versioningErr
	switch {
	case retry.Passing(unknown):
		return t.head, unknown
	case t.hasNull && unknown != nil:
		// As text: the refusal is not itself a denial, nor a failure of the network.
		return t.head, errors.New("left alone: the file has a null version, which the store destroys unless versioning is enabled, " +
			"and that could not be read: " + unknown.Error())
	case t.hasNull:
		return t.head, errors.New("left alone: versioning is not enabled, so the store would destroy the file's null version")
	case unknown == nil:
		return t.head, errVersioningOff()
	case errors.Is(unknown, errors.ErrUnsupported), r.opts.DryRun:
		// A store that never tells, as Azure, keeps every version that has an ID.
		return t.head, nil
	}
	return r.tryVersioning(ctx, t)
}

func errVersioningOff() error {
	return errors.New("left alone: versioning is not enabled, so the store would destroy the file's current version")
}

// versioningEnabled is the caller's, but tells "no" from "unknown".
func (r *restorer) versioningEnabled(ctx context.Context) bool {
	return r.asked.get(func() (enabled bool) {
		r.versioningErr = errorf(errors.ErrUnsupported, "the store does not tell")
		if reader, ok := r.calls.backend.(VersioningReader); ok {
			enabled, r.versioningErr = call(ctx, r.calls, reader.VersioningEnabled)
		}
		return enabled && r.versioningErr == nil
	})
}

// tryVersioning finds out, once, whether a store whose settings may not be read
// keeps what is replaced. It copies a live version onto itself, which loses no
// data either way, and looks whether the original is still there.
func (r *restorer) tryVersioning(ctx context.Context, t timeline) (Entry, error) {
	select {
	case r.trial <- struct{}{}:
		defer func() { <-r.trial }()
	case <-ctx.Done():
		return t.head, ctx.Err()
	}
	head := t.head
	if !r.tried {
		if err := r.copy(ctx, t, head); err != nil {
			return head, err
		}
		now, err := r.calls.timeline(ctx, t.key, func(e Entry) bool { return e.VersionID == head.VersionID })
		if err != nil {
			return head, err
		}
		kept := now.found.Key != "" && !now.found.Current
		if kept && (now.above.VersionID != now.head.VersionID || !now.live()) {
			return head, errWrittenMeanwhile()
		}
		r.tried, r.proved, head = true, kept && !now.hasNull, now.head
	}
	if !r.proved {
		return head, errVersioningOff()
	}
	return head, nil
}
