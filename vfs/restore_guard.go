package vfs

import (
	"context"
	"errors"

	"github.com/versofs/versofs/internal/retry"
)

// guard refuses a file of which a write or a soft delete might destroy a version.
//
// S3 and Azure give the null ID to what they would overwrite. GCS has no such
// sign: with versioning off it drops whatever generation is live.
func (r *restorer) guard(ctx context.Context, t timeline) error {
	if !t.hasNull && (r.calls.traits.Markers || !t.live()) || r.calls.versioningEnabled(ctx) {
		return nil
	}
	atRisk, unknown := "current version", r.calls.versioningErr
	if t.hasNull {
		atRisk = "null version"
	}
	switch {
	case unknown == nil:
		return errors.New("left alone: versioning is not enabled, so the store would destroy the file's " + atRisk)
	case retry.Retryable(unknown):
		return unknown
	case !t.hasNull && errors.Is(unknown, errors.ErrUnsupported):
		// A store that never tells, as Azure, keeps every version that has an ID.
		return nil
	}
	// As text: the refusal is not itself a denial.
	return errors.New("left alone: the store destroys the file's " + atRisk + " unless versioning is enabled, and that could not be read: " + unknown.Error())
}
