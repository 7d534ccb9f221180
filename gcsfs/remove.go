package gcsfs

import (
	"context"
	"errors"

	"cloud.google.com/go/storage"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Delete(ctx context.Context, req driver.DeleteRequest) ([]driver.DeleteResult, error) {
	if req.Permanent && b.versions && b.mayBeEmulated() {
		return b.deleteWarily(ctx, req)
	}
	return b.delete(ctx, req)
}

func (b *backend) delete(ctx context.Context, req driver.DeleteRequest) ([]driver.DeleteResult, error) {
	if len(req.Entries) > 1 {
		return b.deleteBatch(ctx, req)
	}
	err := b.deleteEntry(ctx, req, req.Entries[0])
	cancelled := err != nil && ctx.Err() != nil && !errors.Is(err, vfs.ErrLockLifted)
	if cancelled || retry.Retryable(err) || errors.Is(err, driver.ErrNoBucket) {
		return nil, err
	}
	return []driver.DeleteResult{{Err: err}}, nil
}

// target returns the handle to delete, and the generation that is meant, if that is known.
func (b *backend) target(req driver.DeleteRequest, e driver.Entry) (o *storage.ObjectHandle, id string, err error) {
	switch o, err = b.object(e.Key, ""); {
	case err != nil:
	case req.Permanent && b.versions:
		// Naming a generation, even the live one, bypasses versioning. Only this case may.
		generation, ok := parseGeneration(e.VersionID)
		if !ok {
			return nil, "", errs.Invalid("the version ID %q is not a generation", e.VersionID)
		}
		return o.Generation(generation), e.VersionID, nil
	case req.IfUnchanged, req.Permanent && e.ETag != "":
		o, err = guarded(o, false, &driver.Info{ETag: e.ETag})
		id = e.ETag
	}
	return o, id, err
}

func (b *backend) deleteEntry(ctx context.Context, req driver.DeleteRequest, e driver.Entry) error {
	o, id, err := b.target(req, e)
	if err != nil {
		return err
	}
	remove := func(ctx context.Context) error {
		_, err := send(ctx, b, request{name: "objects.delete", key: e.Key, needs: permDelete, unmet: driver.ErrChanged},
			func(ctx context.Context) (struct{}, error) { return struct{}{}, o.Delete(ctx) })
		return err
	}
	if err = remove(ctx); mayBypass(req, err) {
		return b.bypass(ctx, e.Key, id, err, remove)
	}
	return err
}

func mayBypass(req driver.DeleteRequest, refusal error) bool {
	locked, ok := errs.As[*driver.LockedError](refusal)
	return ok && req.BypassGovernance && !locked.LegalHold
}

// bypass deletes a generation under Unlocked retention, which a delete cannot override.
func (b *backend) bypass(ctx context.Context, key, id string, refusal error, remove func(context.Context) error) error {
	attrs, err := b.attrs(ctx, key, id)
	if err != nil {
		return err
	}
	lock := lockOf(attrs)
	if lock.Mode != driver.Governance || lock.LegalHold {
		return refusal
	}
	return cloud.Bypass{
		Until: lock.RetainUntil,
		Lift: func(ctx context.Context) error {
			_, err := b.retain(ctx, attrs, &storage.ObjectRetention{}, true)
			return err
		},
		Delete: remove,
		Relock: func(ctx context.Context) error {
			now, err := b.attrs(ctx, key, formatGeneration(attrs.Generation))
			if err == nil && ownLock(now).Mode == "" {
				_, err = b.retain(retry.Prepaid(ctx), now, retention(driver.Governance, lock.RetainUntil), true)
			}
			return err
		},
	}.Run(ctx)
}
