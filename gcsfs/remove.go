package gcsfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	"cloud.google.com/go/storage"

	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
)

// Delete takes one entry at a time: the SDK has no batches.
func (b *backend) Delete(ctx context.Context, req vfs.DeleteRequest) ([]vfs.DeleteResult, error) {
	if len(req.Entries) != 1 {
		return nil, errorf(errors.ErrUnsupported, "GCS deletes one object in a request")
	}
	err := b.deleteEntry(ctx, req, req.Entries[0])
	if retry.Passing(err) || errors.Is(err, vfs.ErrNoBucket) || err != nil && ctx.Err() != nil {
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
			return errorf(fs.ErrInvalid, "the version ID %q is not a generation", e.VersionID)
		}
		o, id = o.Generation(generation), e.VersionID
	case req.IfUnchanged, req.Permanent && e.ETag != "":
		if o, err = guarded(o, false, &vfs.Info{ETag: e.ETag}); err != nil {
			return err
		}
		id = e.ETag
	}
	remove := func() error {
		return b.classify(ctx, request{key: e.Key, needs: permDelete, unmet: vfs.ErrChanged}, o.Delete(ctx))
	}
	err = remove()
	if locked, ok := errors.AsType[*vfs.LockedError](err); ok && req.BypassGovernance && !locked.LegalHold {
		return b.bypass(ctx, e.Key, id, err, remove)
	}
	return err
}

// relockLimit bounds putting a lock back, which is done even after a cancel.
const relockLimit = 5 * time.Second

// bypass deletes a generation under Unlocked retention. A delete cannot override
// it, so it is cleared first, and put back if the generation stays after all.
func (b *backend) bypass(ctx context.Context, key, id string, refusal error, remove func() error) error {
	attrs, err := b.attrs(ctx, key, id)
	if err != nil {
		return err
	}
	if lock := lockOf(attrs); lock.Mode != vfs.Governance || lock.LegalHold {
		return refusal
	}
	o := b.bucket.Object(key).Generation(attrs.Generation)
	_, err = o.If(storage.Conditions{MetagenerationMatch: attrs.Metageneration}).OverrideUnlockedRetention(true).
		Update(ctx, storage.ObjectAttrsToUpdate{Retention: &storage.ObjectRetention{}})
	needs := permUpdate + ", " + permSetRetention + " and " + permOverride
	if err = b.classify(ctx, request{key: key, needs: needs, unmet: vfs.ErrTransient}, err); err == nil {
		err = remove()
	} else if code := answerOf(err).code; code != 0 && code < http.StatusInternalServerError {
		return err // refused, so the retention stands
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	relockCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), relockLimit)
	defer cancel()
	_, relockErr := o.Update(relockCtx, storage.ObjectAttrsToUpdate{Retention: retention(vfs.Governance, attrs.Retention.RetainUntil)})
	if relockErr != nil && answerOf(relockErr).code != http.StatusNotFound {
		return fmt.Errorf("%w; its retention until %s may have been cleared, and could not be put back",
			err, attrs.Retention.RetainUntil.UTC().Format(time.RFC3339))
	}
	return err
}
