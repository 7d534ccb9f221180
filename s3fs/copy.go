package s3fs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/pool"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	maxSingleCopy   = 5 << 30   // S3's limit
	maxQuickCopy    = 1 << 30   // a larger copy in one request may be silent for over a minute
	slowCopyRate    = 8 << 20   // bytes a second
	copyPartSize    = 256 << 20 // small enough to end well within the stall limit
	copyConcurrency = 8
)

// source is the version that a copy reads.
type source struct {
	*s3.HeadObjectOutput
	owner   *backend
	key     string
	id      string // empty for the current version
	noTags  bool
	header  *string
	ifMatch *string
}

// preparedCopy is a copy into a bucket, whose source has been looked at.
type preparedCopy struct {
	target  *backend
	source  source
	restore bool
}

func (b *backend) PrepareCopy(ctx context.Context, req driver.CopyRequest) (driver.Copy, driver.Info, error) {
	owner, ok := req.Source.(*backend)
	if !ok {
		return nil, driver.Info{}, errs.New(errors.ErrUnsupported, "the source is not on S3")
	}
	if req.Restore {
		req.From.VersionID = cmp.Or(req.From.VersionID, driver.NullVersion)
	}
	src, err := owner.source(ctx, req.From)
	if err != nil {
		return nil, driver.Info{}, err
	}
	src.noTags = src.noTags || b.config.noTags
	return preparedCopy{target: b, source: *src, restore: req.Restore}, owner.infoOfHead(src.id, src.HeadObjectOutput), nil
}

func (c preparedCopy) Write(ctx context.Context, req driver.WriteRequest) (driver.Info, error) {
	b := c.target
	src := &c.source
	o, err := b.copyOf(src, req)
	if err != nil {
		return driver.Info{}, err
	}
	verb := "copied"
	if c.restore {
		verb = "restored"
		err = b.restore(ctx, o, src)
	} else if err = b.checkWrite(ctx, req); err == nil {
		err = b.copyAcross(ctx, o, src)
	}
	if err != nil {
		return driver.Info{}, err
	}
	if src.size() > maxQuickCopy {
		err = b.repairLock(ctx, o)
	}
	if err == nil {
		err = b.repairTags(ctx, o, src, verb)
	}
	return o.written, err
}

// copyOf describes the copy that a request asks for.
func (b *backend) copyOf(src *source, req driver.WriteRequest) (*object, error) {
	o := b.newObject(req)
	o.action = "s3:GetObjectVersion and " + o.action
	_, key := encryptionOf(src.HeadObjectOutput)
	if key != "" && !strings.Contains(o.action, kmsActions) {
		o.action += " and " + kmsActions
	}
	if key != "" && key == req.KMSKey {
		// It has more to it than a write can ask for.
		o.ServerSideEncryption = src.ServerSideEncryption
		o.SSEKMSKeyId = src.SSEKMSKeyId
		o.BucketKeyEnabled = src.BucketKeyEnabled
	}
	if req.StorageClass == "" && src.StorageClass != "" && b.quirks().copyKeepsClass {
		o.StorageClass = standardClass // or the copy would keep its source's
	}
	o.ownTags = req.Tags
	o.progress = req.Progress
	return o, o.addMetadata(req.Metadata, src.Metadata)
}

func (b *backend) restore(ctx context.Context, o *object, src *source) error {
	if src.archived() && o.StorageClass == src.StorageClass {
		o.StorageClass = "" // a retrieved version is restored to be read
	}
	if !b.config.noTags {
		o.action += ", for tags s3:GetObjectVersionTagging and s3:PutObjectTagging, and for annotations s3:GetObjectAnnotation and s3:PutObjectAnnotation"
	}
	if o.hasCondition() && !b.quirks().honoursCopyConditions {
		if err := b.checkCurrent(ctx, *o.Key, o.ifNoneMatch != nil, aws.ToString(o.ifMatch)); err != nil {
			return err
		}
	}
	err := b.copyData(ctx, o, src)
	if refusalOf(err).code != "MetadataTooLarge" {
		return err
	}
	// The marks only save work later; the user's metadata matters more.
	o.Metadata = map[string]string{}
	maps.Copy(o.Metadata, src.Metadata)
	delete(o.Metadata, origin.Name) // or it would pass for the version that it is a copy of
	return b.copyData(ctx, o, src)
}

// copyAcross makes a copy that could also be streamed.
func (b *backend) copyAcross(ctx context.Context, o *object, src *source) error {
	// MinIO ignores a copy's conditions, and honours a write's.
	if o.hasCondition() && !o.claimed && !b.quirks().honoursCopyConditions {
		return errs.New(driver.ErrMustStream, "the store may ignore the condition of a copy")
	}
	// A run may end before a second request has set the lock.
	if o.lock != (driver.Lock{}) && b.quirks().copyDropsLock {
		return errs.New(driver.ErrMustStream, "the store ignores the lock of a copy")
	}
	// Under KMS, the ETag is no checksum either.
	usesKMS := o.ServerSideEncryption == types.ServerSideEncryptionAwsKms || src.ServerSideEncryption == types.ServerSideEncryptionAwsKms
	if usesKMS && b.quirks().copyDropsChecksum {
		return errs.New(driver.ErrMustStream, "the store keeps no checksum with a copy")
	}
	// The file may be replaced meanwhile, and to other credentials the bucket's
	// name may mean another tenant's.
	src.ifMatch = src.ETag
	if (src.Metadata[origin.Name] != "" || src.Metadata[origin.RestoreName] != "") && !b.quirks().replacesMetadata {
		// SeaweedFS adds a copy's metadata to the source's, whose marks would then be false.
		for name := range src.Metadata {
			if _, replaced := o.Metadata[name]; copying.IsReserved(name) && !replaced {
				o.Metadata[name] = ""
			}
		}
	}
	if err := b.checkAbsence(ctx, o); err != nil {
		return err
	}
	err := b.copyData(ctx, o, src)
	if errors.Is(err, fs.ErrPermission) && src.size() > maxSingleCopy && !src.noTags && aws.ToInt32(src.TagCount) == 0 {
		// The role may not ask for tags. It is told of none, so a stream would keep no more.
		src.noTags = true
		err = b.copyData(ctx, o, src)
	}
	if err != nil && o.written.ETag != "" {
		// Without its kind: a second try would find the copy, and report success.
		return errs.New(nil, "a wrong version was copied: %s", err.Error())
	}
	return err
}

// copyData copies a large version in parts, unless that would lose something that
// a single request keeps.
func (b *backend) copyData(ctx context.Context, o *object, src *source) error {
	if src.size() > maxQuickCopy {
		err := b.inheritTags(ctx, o, src)
		if err == nil {
			if err = b.copyParts(ctx, o, src); !errors.Is(err, errors.ErrUnsupported) {
				return err
			}
		}
		if retry.Retryable(err) || src.size() > maxSingleCopy {
			return err
		}
	}
	// Silence is no stall for as long as a slow store would need.
	patient, stop := context.WithTimeout(ctx, time.Duration(src.size()/slowCopyRate)*time.Second)
	var ticker sync.WaitGroup
	defer ticker.Wait()
	defer stop()
	ticker.Go(func() {
		for retry.Sleep(patient, retry.StallLimit/2) == nil {
			o.progress()
		}
	})
	return b.copyWhole(ctx, o, src)
}

func (b *backend) source(ctx context.Context, from driver.Entry) (*source, error) {
	src := &source{owner: b, key: from.Key, id: from.VersionID, noTags: b.config.noTags}
	var err error
	if src.HeadObjectOutput, err = b.head(ctx, driver.StatRequest{Key: from.Key, VersionID: src.id}); err != nil {
		return nil, err
	}
	retrieved := strings.Contains(aws.ToString(src.Restore), `ongoing-request="false"`)
	if src.ArchiveStatus != "" || (src.archived() && !retrieved) {
		return nil, errArchived(nil)
	}
	if cmp.Or(src.id, driver.NullVersion) == driver.NullVersion && from.ETag != "" {
		src.ifMatch = &from.ETag
		if quoted(aws.ToString(src.ETag)) != from.ETag {
			return nil, errs.New(driver.ErrChanged, "the version null has been written again since it was listed")
		}
	}
	src.header = aws.String(b.bucket + "/" + httpbinding.EscapePath(from.Key, false))
	if src.id != "" {
		*src.header += "?versionId=" + httpbinding.EscapePath(src.id, true)
	}
	return src, nil
}

func (s *source) size() int64 { return aws.ToInt64(s.ContentLength) }

func (s *source) archived() bool { return classes[string(s.StorageClass)] == driver.ArchivedClass }

func (b *backend) copyWhole(ctx context.Context, o *object, src *source) error {
	in := &s3.CopyObjectInput{
		Bucket: o.Bucket, Key: o.Key, IfNoneMatch: o.ifNoneMatch, IfMatch: o.ifMatch,
		CopySource: src.header, CopySourceIfMatch: src.ifMatch,
		// Some stores refuse a copy onto the same key that replaces nothing.
		MetadataDirective: types.MetadataDirectiveReplace, Metadata: o.Metadata,
		ContentType: o.ContentType, ContentEncoding: o.ContentEncoding, ContentLanguage: o.ContentLanguage,
		ContentDisposition: o.ContentDisposition, CacheControl: o.CacheControl, Expires: o.Expires,
		WebsiteRedirectLocation: o.WebsiteRedirectLocation, StorageClass: o.StorageClass,
		ServerSideEncryption: o.ServerSideEncryption, SSEKMSKeyId: o.SSEKMSKeyId, BucketKeyEnabled: o.BucketKeyEnabled,
		ObjectLockMode: o.ObjectLockMode, ObjectLockRetainUntilDate: o.ObjectLockRetainUntilDate,
		ObjectLockLegalHoldStatus: o.ObjectLockLegalHoldStatus, ACL: o.ACL,
	}
	if len(o.ownTags) > 0 {
		in.TaggingDirective = types.TaggingDirectiveReplace
		in.Tagging = o.Tagging
	}
	if src.noTags {
		in.TaggingDirective = types.TaggingDirectiveReplace
		in.AnnotationDirective = types.AnnotationDirectiveExclude
	}
	out, err := b.sendCopy(ctx, o, src, in)
	switch {
	case errors.Is(err, errors.ErrUnsupported) && o.hasCondition() && !b.quirks().honoursCopyConditions:
		// The store has no conditional copy, and the file has just been checked.
		o.ifNoneMatch = nil
		o.ifMatch = nil
		return b.copyWhole(ctx, o, src)
	case refusalOf(err).badVersion():
		// The source has answered to that ID, but versitygw copies by one only while versioning is enabled.
		return errs.Reword(errors.ErrUnsupported, err, "the store does not copy this version (%v)", refusalOf(err))
	case errors.Is(err, driver.ErrChanged) && o.ifNoneMatch != nil && src.ifMatch != nil:
		// The refusal does not say whose condition is not met.
		if exists := b.checkCurrent(ctx, *o.Key, true, ""); errors.Is(exists, fs.ErrExist) {
			return exists
		}
		return err
	case err != nil:
		return o.conditional(err)
	case out.CopyObjectResult == nil || out.CopyObjectResult.ETag == nil:
		// S3 sends its 200 before it knows the outcome.
		return errs.New(driver.ErrTransient, "the reply ends before it says whether the copy is complete")
	}
	o.made(out.CopyObjectResult.ETag, out.VersionId)
	return checkVersion(src.id, out.CopySourceVersionId)
}

func (b *backend) copyParts(ctx context.Context, o *object, src *source) error {
	size := src.size()
	partSize := max(copyPartSize, (size+maxParts-1)/maxParts)
	return b.multipart(ctx, o, func(ctx context.Context, u *upload) error {
		parts := int((size + partSize - 1) / partSize)
		return pool.Each(ctx, copyConcurrency, parts, func(ctx context.Context, i int) error {
			first := int64(i) * partSize
			return u.copyPart(ctx, src, i+1, first, min(first+partSize, size)-1)
		})
	})
}

func (u *upload) copyPart(ctx context.Context, src *source, number int, first, last int64) error {
	return u.do(ctx, func(ctx context.Context, moved func()) error {
		out, err := send(ctx, u.backend, u.action, (*s3.Client).UploadPartCopy, &s3.UploadPartCopyInput{
			Bucket: u.Bucket, Key: u.Key, UploadId: u.id, PartNumber: aws.Int32(int32(number)),
			CopySource: src.header, CopySourceIfMatch: src.ifMatch, CopySourceRange: aws.String(fmt.Sprintf("bytes=%d-%d", first, last)),
		}, watching(moved))
		if err != nil {
			return err
		}
		if err := checkVersion(src.id, out.CopySourceVersionId); err != nil {
			return err
		}
		result := cmp.Or(out.CopyPartResult, &types.CopyPartResult{})
		return u.add(number, types.CompletedPart{ETag: result.ETag, ChecksumCRC32: result.ChecksumCRC32})
	})
}
