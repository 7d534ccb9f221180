package s3fs

import (
	"context"
	"errors"
	"io/fs"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) CopyFrom(ctx context.Context, from driver.Backend, to string, req driver.CopyRequest,
	ask func(copying.Protection) (driver.WriteOptions, error), job *copying.Job,
) error {
	owner, ok := from.(*backend)
	if !ok {
		return errs.New(errors.ErrUnsupported, "the source is not on S3")
	}
	src, err := owner.source(ctx, req.From)
	if err != nil {
		return err
	}
	if err := b.checkNewKey(ctx, to); err != nil {
		return err
	}
	// The file may be replaced meanwhile, and to other credentials the bucket's
	// name may mean another tenant's.
	src.ifMatch, src.noTags = src.ETag, src.noTags || b.config.noTags
	if src.noTags && aws.ToInt32(src.TagCount) > 0 {
		job.Drop(copying.Tags)
	}
	if aws.ToInt32(src.MissingMeta) > 0 {
		job.Drop(copying.Metadata)
	}
	asked, err := ask(protectionOf(src.HeadObjectOutput))
	if err != nil {
		return err
	}
	asked.IfUnchanged = req.IfUnchanged
	o, err := b.copyOf(ctx, src, driver.WriteRequest{Key: to, IfAbsent: req.IfAbsent, WriteOptions: asked})
	if err != nil {
		return err
	}
	o.Metadata, o.job, o.progress, job.Size = copying.Remark(src.Metadata, nil), job, req.Progress, src.size()
	if (src.Metadata[origin.Name] != "" || src.Metadata[origin.RestoreName] != "") && !b.quirks().replacesMetadata {
		// SeaweedFS adds a copy's metadata to the source's, whose marks would then be false.
		for name := range src.Metadata {
			if copying.IsReserved(name) {
				o.Metadata[name] = ""
			}
		}
	}
	if err = o.addMetadata(req.Marks); err == nil && req.IfAbsent && !b.quirks().honoursCopyConditions {
		err = b.checkConditions(ctx, o)
	}
	if err == nil {
		err = b.copyData(ctx, o, src)
	}
	if errors.Is(err, fs.ErrPermission) && src.size() > maxSingleCopy && !src.noTags && aws.ToInt32(src.TagCount) == 0 {
		// The role may not ask for tags. It is told of none, so a stream would keep no more.
		src.noTags = true
		err = b.copyData(ctx, o, src)
	}
	if err == nil && src.size() > maxQuickCopy {
		if err := b.repairLock(ctx, o); err != nil {
			return err
		}
	}
	switch {
	case err == nil:
		return b.repairTags(ctx, o, src, "copied")
	case o.etag != nil:
		// Without its kind: a second try would find the copy, and report success.
		return errs.New(nil, "a wrong version was copied: %s", err.Error())
	}
	return err
}

// copyOf describes an object with the source's headers, and the protection that req asks for.
func (b *backend) copyOf(ctx context.Context, src *source, req driver.WriteRequest) (*object, error) {
	o, err := b.newObject(req)
	if err != nil {
		return nil, err
	}
	o.inheritHeaders(src)
	if req.KMSKey != "" && req.KMSKey == protectionOf(src.HeadObjectOutput).Key {
		o.inheritEncryption(src) // it has more to it than a write can ask for
	}
	if req.StorageClass == "" && src.StorageClass != "" && b.quirks().copyKeepsClass {
		o.StorageClass = standardClass // or the copy would keep its source's
	}
	if req.Lock != (driver.Lock{}) {
		err = b.checkLockable(ctx)
	}
	return o, err
}
