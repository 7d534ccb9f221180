package gcsfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// maxMetadata is GCS's limit on an object's names and values, in bytes.
const maxMetadata = 8 << 10

func (b *backend) Locate(key string) []copying.Place {
	return []copying.Place{{Protocol: "gs", Service: b.service, Bucket: b.name, Key: key}}
}

func (b *backend) CheckKey(key string) error {
	if strings.ContainsAny(key, "\r\n") || strings.HasPrefix(key, ".well-known/acme-challenge/") {
		return errs.Invalid("a name on GCS cannot hold a line break, or start with .well-known/acme-challenge/")
	}
	_, err := b.object(key, "")
	return err
}

func (b *backend) Fit(d *copying.Details) {
	d.DropMetadata(func(_, value string) bool { return !utf8.ValidString(value) })
	d.LimitMetadata(maxMetadata, func(value string) int { return len(value) })
	d.DropHeaders(copying.Expires, copying.Redirect)
	d.DropTags(copying.All)
}

func (b *backend) Export(ctx context.Context, req driver.ReadRequest, d *copying.Details) (io.ReadCloser, driver.Info, error) {
	attrs, err := b.attrs(ctx, req.Key, req.VersionID)
	if err != nil {
		return nil, driver.Info{}, err
	}
	describe(d, attrs)
	if !attrs.CustomTime.IsZero() {
		d.Drop("custom time")
	}
	body, info, err := b.download(ctx, req, attrs)
	if err == nil && len(info.Metadata) < len(attrs.Metadata) {
		d.Drop(copying.Metadata) // names that differ only in case
	}
	return body, info, err
}

func (b *backend) CopyFrom(ctx context.Context, source driver.Backend, to string, req driver.CopyRequest,
	ask func(copying.Protection) (driver.WriteOptions, error), job *copying.Job,
) error {
	owner, ok := source.(*backend)
	if !ok {
		return errs.New(errors.ErrUnsupported, "the source is not on GCS")
	}
	from, err := owner.attrs(ctx, req.From.Key, req.From.VersionID)
	if err != nil {
		return err
	}
	if req.From.ETag != "" && req.From.ETag != formatGeneration(from.Generation) {
		return errs.New(driver.ErrChanged, "the file has been written since it was listed")
	}
	asked, err := ask(protectionOf(from))
	if err != nil {
		return err
	}
	// With no attribute at all, a rewrite would take the source's reserved metadata.
	from.ContentType = cmp.Or(from.ContentType, defaultContentType)
	from.Metadata = copying.Remark(from.Metadata, nil)
	stored, err := b.rewrite(ctx, owner, from, to, req, asked)
	if job.Size = from.Size; err == nil && stored != nil && stored.Generation > 0 {
		noteVersion(job, stored.Generation)
	}
	return err
}

func noteVersion(job *copying.Job, generation int64) {
	job.VersionID, job.ETag = formatGeneration(generation), formatGeneration(generation)
}
