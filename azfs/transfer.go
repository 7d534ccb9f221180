package azfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// Azure's limits.
const (
	maxMetadata = 8 << 10
	maxTags     = 10
	maxNameLen  = 1024 // characters
	tagAlphabet = lowerAndDigits + "ABCDEFGHIJKLMNOPQRSTUVWXYZ +-./:=_"
)

func (b *backend) Locate(key string) []copying.Place {
	return []copying.Place{{Protocol: scheme, Service: b.endpoint, Bucket: b.name, Key: key}}
}

func (b *backend) CheckKey(key string) error {
	if n := len([]rune(key)); n > maxNameLen {
		return errs.Invalid("the name has %d characters, and Azure allows %d", n, maxNameLen)
	}
	return cmp.Or(b.invalid, checkName(key))
}

func (b *backend) Fit(d *copying.Details) {
	d.DropMetadata(func(name, value string) bool { return checkMetadata(name, value) != nil })
	d.LimitMetadata(maxMetadata, func(value string) int { return len(value) })
	d.DropHeaders(copying.Expires, copying.Redirect)
	d.DropTags(func(name, value string) bool { return strings.Trim(name+value, tagAlphabet) != "" })
	if names := slices.Sorted(maps.Keys(d.Tags)); len(names) > maxTags {
		d.DropTags(func(name, _ string) bool { return name >= names[maxTags] })
	}
}

// describeCopy gives an upload a copy's headers and tags.
func describeCopy(opts *blockblob.UploadOptions, d copying.Details) {
	h := opts.HTTPHeaders
	h.BlobCacheControl, h.BlobContentDisposition = optional(d.Headers[copying.CacheControl]), optional(d.Headers[copying.Disposition])
	h.BlobContentEncoding, h.BlobContentLanguage = optional(d.Headers[copying.Encoding]), optional(d.Headers[copying.Language])
	if len(d.Tags) > 0 {
		opts.Tags = d.Tags
	}
}

// noteVersion takes a reply to a write. An account without versioning names no version.
func noteVersion(job *copying.Job, etag *azcore.ETag, versionID *string) {
	job.ETag, job.VersionID = etagOf(etag), cmp.Or(value(versionID), driver.NullVersion)
}

func (b *backend) Export(ctx context.Context, req driver.ReadRequest, d *copying.Details) (io.ReadCloser, driver.Info, error) {
	got, info, err := b.download(ctx, req)
	if err != nil {
		return nil, info, err
	}
	describeReply(d, propertiesOf(got, info))
	if changesInPlace(got.BlobType) {
		d.Drop("blob type")
	}
	if value(got.TagCount) == 0 {
		return got.Body, info, nil
	}
	client, err := b.blob(req.Key, parseID(req.VersionID))
	if err == nil {
		d.Tags, err = readTags(ctx, client)
	}
	if errors.Is(err, fs.ErrPermission) {
		d.Drop(copying.Tags)
	} else if err != nil {
		_ = got.Body.Close() // err says more
		return nil, info, err
	}
	return got.Body, info, nil
}

func (b *backend) CopyFrom(ctx context.Context, source driver.Backend, to string, req driver.CopyRequest,
	ask func(copying.Protection) (driver.WriteOptions, error), job *copying.Job,
) error {
	owner, ok := source.(*backend)
	if !ok {
		return errs.New(errors.ErrUnsupported, "the source is not on Azure")
	}
	if owner.usesSAS() {
		return errs.New(errors.ErrUnsupported, "a copy on the server would show the source's shared access signature to its readers")
	}
	props, err := owner.properties(ctx, req.From.Key, req.From.VersionID)
	if err = cmp.Or(err, checkOnline(props)); err != nil {
		return err
	}
	client, err := owner.blob(req.From.Key, parseID(req.From.VersionID))
	if err != nil {
		return err
	}
	metadata := copying.Remark(plainMetadata(props.Metadata), req.Marks)
	if len(metadata) == 0 && len(props.Metadata) > 0 {
		// With no metadata at all, the copy would get the source's reserved entries.
		metadata[copying.Reserved+"none"] = "1"
	}
	opts := &blob.StartCopyFromURLOptions{
		AccessConditions: conditions(req.IfAbsent, req.IfUnchanged), Metadata: pointers(metadata),
		SourceModifiedAccessConditions: &blob.SourceModifiedAccessConditions{SourceIfMatch: optional(azcore.ETag(cmp.Or(req.From.ETag, etagOf(props.ETag))))},
	}
	asked, err := ask(protectionOf(props))
	if err == nil {
		err = b.protectCopy(ctx, opts, asked)
	}
	if err != nil {
		return err
	}
	job.Size, req.From.Key = value(props.ContentLength), to
	return b.startCopy(ctx, req, client, props, job, opts)
}
