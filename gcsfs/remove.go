package gcsfs

import (
	"context"
	"errors"

	"cloud.google.com/go/storage"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
)

// Delete takes one entry at a time: the SDK has no batches.
func (b *backend) Delete(ctx context.Context, req vfs.DeleteRequest) ([]vfs.DeleteResult, error) {
	if len(req.Entries) != 1 {
		return nil, errs.New(errors.ErrUnsupported, "GCS deletes one object in a request")
	}
	err := b.deleteEntry(ctx, req, req.Entries[0])
	if retry.Retryable(err) || errors.Is(err, vfs.ErrNoBucket) || err != nil && ctx.Err() != nil && !errors.Is(err, vfs.ErrLockLifted) {
		return nil, err
	}
	return []vfs.DeleteResult{{Err: err}}, nil
}

func (b *backend) deleteEntry(ctx context.Context, req vfs.DeleteRequest, e vfs.Entry) error {
	o, err := b.object(e.Key, "")
	if err != nil {
		return err
	}
	var id string // the generation that is meant, if it is known
	switch {
	case req.Permanent && b.versions:
		// Naming a generation, even the live one, bypasses versioning. Only this case may.
		generation, ok := parseGeneration(e.VersionID)
		if !ok {
			return errs.Invalid("the version ID %q is not a generation", e.VersionID)
		}
		o, id = o.Generation(generation), e.VersionID
	case req.IfUnchanged, req.Permanent && e.ETag != "":
		if o, err = guarded(o, false, &vfs.Info{ETag: e.ETag}); err != nil {
			return err
		}
		id = e.ETag
	}
	remove := func(ctx context.Context) error {
		return b.classify(ctx, request{key: e.Key, needs: permDelete, unmet: vfs.ErrChanged}, o.Delete(ctx))
	}
	err = remove(ctx)
	if locked, ok := errs.As[*vfs.LockedError](err); ok && req.BypassGovernance && !locked.LegalHold {
		return b.bypass(ctx, e.Key, id, err, remove)
	}
	return err
}

// bypass deletes a generation under Unlocked retention, which a delete cannot override.
func (b *backend) bypass(ctx context.Context, key, id string, refusal error, remove func(context.Context) error) error {
	attrs, err := b.attrs(ctx, key, id)
	if err != nil {
		return err
	}
	lock := lockOf(attrs)
	if lock.Mode != vfs.Governance || lock.LegalHold {
		return refusal
	}
	// The condition keeps a lock that somebody has set since seen was read.
	replace := func(ctx context.Context, seen *storage.ObjectAttrs, r *storage.ObjectRetention) error {
		_, err := b.bucket.Object(key).Generation(seen.Generation).If(storage.Conditions{MetagenerationMatch: seen.Metageneration}).
			OverrideUnlockedRetention(true).Update(ctx, storage.ObjectAttrsToUpdate{Retention: r})
		needs := permUpdate + ", " + permSetRetention + " and " + permOverride
		return b.classify(ctx, request{key: key, needs: needs, unmet: vfs.ErrTransient}, err)
	}
	return cloud.Bypass{
		Until:  lock.RetainUntil,
		Lift:   func(ctx context.Context) error { return replace(ctx, attrs, &storage.ObjectRetention{}) },
		Delete: remove,
		Relock: func(ctx context.Context) error {
			now, err := b.attrs(ctx, key, formatGeneration(attrs.Generation))
			if err != nil || ownLock(now).Mode != "" {
				return err
			}
			return replace(retry.Prepaid(ctx), now, retention(vfs.Governance, lock.RetainUntil))
		},
	}.Run(ctx)
}
