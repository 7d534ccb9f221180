package s3fs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// deletion is a delete request in S3's terms.
type deletion struct {
	entries           []driver.Entry
	byID, ifUnchanged bool
	bypass            *bool // nil unless true: AWS refuses even "false" on a bucket without locks
}

// id is what is sent for an entry. Without an ID S3 would add a marker.
func (d deletion) id(e *driver.Entry) string {
	if !d.byID {
		return ""
	}
	return cmp.Or(e.VersionID, driver.NullVersion)
}

func (d deletion) action() string {
	switch {
	case d.bypass != nil:
		return "s3:DeleteObjectVersion and s3:BypassGovernanceRetention"
	case d.byID:
		return "s3:DeleteObjectVersion"
	case d.ifUnchanged:
		return "s3:DeleteObject and s3:GetObject"
	}
	return "s3:DeleteObject"
}

func (b *backend) Delete(ctx context.Context, req driver.DeleteRequest) ([]driver.DeleteResult, error) {
	d := deletion{byID: req.Permanent && !b.directory, ifUnchanged: req.IfUnchanged && !req.Permanent}
	wantsBypass := d.byID && (req.BypassGovernance || b.config.bypass)
	if wantsBypass && time.Now().Unix() >= b.noBypassUntil.Load() {
		d.bypass = aws.Bool(true)
	}
	results := make([]driver.DeleteResult, len(req.Entries))
	for i := range req.Entries {
		var err error
		if results[i].Err, err = b.checkDeletable(ctx, &req.Entries[i], d.byID); err != nil {
			return nil, err
		}
	}
	d.entries = unrefused(req.Entries, results)
	if len(d.entries) == 0 {
		return results, nil
	}
	answers, err := b.deleteAll(ctx, d)
	if err != nil {
		return nil, err
	}
	for i := range results {
		if results[i].Err == nil {
			results[i] = b.settlePlaceholder(ctx, &req.Entries[i], answers[0])
			answers = answers[1:]
		}
	}
	return results, nil
}

// checkDeletable returns why a delete would miss an entry, or do harm.
func (b *backend) checkDeletable(ctx context.Context, e *driver.Entry, byID bool) (refusal, err error) {
	switch err := b.checkReaches(ctx, e.Key); {
	case errors.Is(err, fs.ErrInvalid):
		return err, nil
	case err != nil:
		return nil, err
	}
	if refusal := b.checkNotBuried(e); refusal != nil && byID {
		return refusal, nil
	}
	return b.checkTrueName(ctx, e, byID)
}

// settlePlaceholder follows a delete by ID. On versitygw a folder placeholder has
// no versions, and in a bucket with Object Lock only a plain delete finds it.
func (b *backend) settlePlaceholder(ctx context.Context, e *driver.Entry, answer driver.DeleteResult) driver.DeleteResult {
	if !answer.Unconfirmed || !strings.HasSuffix(e.Key, "/") || !hasNull(*e) || !b.quirks().unversionedPlaceholders {
		return answer
	}
	_, answer.Err = b.deleteOne(ctx, deletion{entries: []driver.Entry{*e}})
	return answer
}

func (b *backend) deleteAll(ctx context.Context, d deletion) ([]driver.DeleteResult, error) {
	attempt := b.deleteBatch
	if len(d.entries) == 1 {
		attempt = b.deleteOne
	}
	results, err := attempt(ctx, d)
	r := refusalOf(err)
	refusesBypass := r.status == http.StatusBadRequest && (r.says("bypass") || r.bucketLacksLocks())
	if d.bypass != nil && refusesBypass {
		// The bucket has no Object Lock. It may get it, so this is not remembered for long.
		b.noBypassUntil.Store(time.Now().Add(time.Minute).Unix())
		d.bypass = nil
		return attempt(ctx, d)
	}
	return results, err
}

func (b *backend) deleteOne(ctx context.Context, d deletion) ([]driver.DeleteResult, error) {
	e := &d.entries[0]
	in := &s3.DeleteObjectInput{Bucket: &b.bucket, Key: &e.Key, VersionId: optional(d.id(e)), BypassGovernanceRetention: d.bypass}
	if d.ifUnchanged {
		in.IfMatch = optional(e.ETag)
	}
	out, err := send(ctx, b, d.action(), (*s3.Client).DeleteObject, in)
	if in.IfMatch != nil && errors.Is(err, errors.ErrUnsupported) {
		// The store has no conditional delete. Checking just before is the next best.
		if err = b.checkCurrent(ctx, e.Key, false, e.ETag); err == nil {
			in.IfMatch = nil
			out, err = send(ctx, b, d.action(), (*s3.Client).DeleteObject, in)
		}
	}
	switch {
	case err == nil:
		id := aws.ToString(out.VersionId)
		result := d.accepted(e, cmp.Or(id, driver.NullVersion) == d.id(e), aws.ToBool(out.DeleteMarker))
		if result.Marked {
			result.MarkerID = id
		}
		return []driver.DeleteResult{result}, nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, driver.ErrLocked), errors.Is(err, driver.ErrChanged), refusalOf(err).badVersion():
		return []driver.DeleteResult{d.refused(e, err)}, nil
	}
	return nil, err
}

// accepted is the result for an entry that the reply calls deleted. named says
// that it gave the entry's ID, and marker that it spoke of a delete marker: one
// that was removed, or one that a server added because it ignores IDs.
func (d deletion) accepted(e *driver.Entry, named, marker bool) driver.DeleteResult {
	if !d.byID {
		return driver.DeleteResult{Marked: marker}
	}
	return driver.DeleteResult{Unconfirmed: !named || (marker && !e.DeleteMarker)}
}

func (d deletion) refused(e *driver.Entry, err error) driver.DeleteResult {
	if locked, ok := errs.As[*driver.LockedError](err); ok {
		err = &driver.LockedError{VersionID: d.id(e), Err: locked.Err} // a batch's entries share err
	} else if d.byID && (errors.Is(err, fs.ErrNotExist) || refusalOf(err).badVersion()) {
		// S3 reports success for a version that is gone, and this for an ID that
		// it does not understand. So the version may well be there.
		return driver.DeleteResult{Unconfirmed: true}
	}
	return driver.DeleteResult{Err: err}
}

func (b *backend) deleteBatch(ctx context.Context, d deletion) ([]driver.DeleteResult, error) {
	if b.noBatch.Load() {
		return nil, errs.New(errors.ErrUnsupported, "the store has no batch delete")
	}
	batch := &batch{deletion: d, backend: b, results: make([]driver.DeleteResult, len(d.entries))}
	body := batch.encode()
	if body == nil {
		return batch.results, nil
	}
	_, err := send(ctx, b, d.action(), (*s3.Client).DeleteObjects, &s3.DeleteObjectsInput{
		Bucket: &b.bucket, BypassGovernanceRetention: d.bypass,
		Delete: &types.Delete{Objects: []types.ObjectIdentifier{}},
	}, sending(bytes.NewReader(body), int64(len(body))), b.withMD5, parsing(batch.parse))
	switch r := refusalOf(err); {
	case err == nil:
		return batch.results, nil
	case r.status == http.StatusNotImplemented || r.status == http.StatusMethodNotAllowed || r.code == "NotImplemented":
		// With a condition or the bypass header, it may be that which is lacking.
		b.noBatch.Store(!d.ifUnchanged && d.bypass == nil)
		return nil, errs.Reword(errors.ErrUnsupported, err, "the store has no batch delete (%v)", r)
	case r.locked() || r.badVersion() || errors.Is(err, driver.ErrChanged) || errors.Is(err, fs.ErrNotExist) ||
		(d.ifUnchanged && r.code == "MalformedXML"):
		// Only single deletes can tell which entry is meant.
		return sendSingly(len(d.entries), r), nil
	case r.status == http.StatusForbidden && errors.Is(err, fs.ErrPermission) && !r.needsMFA():
		// ONTAP denies batches to a role that may delete. One single delete tells.
		first, err := b.deleteOne(ctx, d)
		if err != nil {
			return nil, err
		}
		b.noBatch.Store(true)
		return append(first, sendSingly(len(d.entries)-1, r)...), nil
	}
	return nil, err
}

// sendSingly returns n results that make the engine send those entries one at a time.
func sendSingly(n int, r refusal) []driver.DeleteResult {
	return slices.Repeat([]driver.DeleteResult{{Err: errs.New(errors.ErrUnsupported, "the store refuses the batch as a whole (%v)", r)}}, n)
}

// unrefused copies the entries only if one is refused, as many batches are under way at once.
func unrefused(entries []driver.Entry, results []driver.DeleteResult) []driver.Entry {
	if !slices.ContainsFunc(results, func(r driver.DeleteResult) bool { return r.Err != nil }) {
		return entries
	}
	var rest []driver.Entry
	for i := range entries {
		if results[i].Err == nil {
			rest = append(rest, entries[i])
		}
	}
	return rest
}
