package azfs

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Stat(ctx context.Context, req driver.StatRequest) (driver.Info, error) {
	props, err := b.properties(ctx, req.Key, req.VersionID)
	if err != nil {
		return driver.Info{}, err
	}
	if isFolderStub(value(props.ContentLength), props.Metadata) {
		return driver.Info{}, errDirectory()
	}
	info := b.infoOf(req.VersionID, props)
	if props.CopyStatus != nil && *props.CopyStatus != blob.CopyStatusTypeSuccess {
		// A copy has its metadata from the start, and our marks say that it is whole.
		info.Metadata = copying.Remark(info.Metadata, nil)
	}
	return info, nil
}

// infoOf gives a version the ID and the precise time that a listing would.
func (b *backend) infoOf(askedID string, props blob.GetPropertiesResponse) driver.Info {
	info := driver.Info{
		Size: value(props.ContentLength), ETag: etagOf(props.ETag), VersionID: cmp.Or(askedID, value(props.VersionID)),
		StorageClass: value(props.AccessTier),
		// The tier of a page blob is a size of disk.
		DefaultClass: value(props.AccessTierInferred) || changesInPlace(props.BlobType),
		ContentType:  value(props.ContentType), Metadata: plainMetadata(props.Metadata), TagCount: int(value(props.TagCount)),
		Headers: driver.Headers{
			CacheControl: value(props.CacheControl), ContentDisposition: value(props.ContentDisposition),
			ContentEncoding: value(props.ContentEncoding), ContentLanguage: value(props.ContentLanguage),
		},
		Checksums:  checksums(props.BlobType, props.ContentMD5),
		Encryption: driver.Builtin, KMSKey: scopeOf(props), Lock: cloud.Running(lockOf(props), value(props.Date)),
	}
	info.ModTime = b.writeTime(info.VersionID, props.BlobType, value(props.LastModified))
	if info.KMSKey != "" {
		info.Encryption = driver.UserKey
	}
	if changesInPlace(props.BlobType) {
		info.Extras = []string{"blob type"}
	}
	return info
}

// propertiesOf returns those that a download has too. Not every server shows the tier there.
func propertiesOf(got blob.DownloadStreamResponse, size int64, reply http.Header) blob.GetPropertiesResponse {
	return blob.GetPropertiesResponse{
		ContentLength: &size, ContentMD5: wholeMD5(got), LastModified: got.LastModified, ETag: got.ETag, VersionID: got.VersionID,
		BlobType: got.BlobType, AccessTier: optional(reply.Get("x-ms-access-tier")), Date: got.Date,
		ContentType: got.ContentType, Metadata: got.Metadata, TagCount: got.TagCount, EncryptionScope: got.EncryptionScope,
		CacheControl: got.CacheControl, ContentDisposition: got.ContentDisposition,
		ContentEncoding: got.ContentEncoding, ContentLanguage: got.ContentLanguage,
		LegalHold: got.LegalHold, ImmutabilityPolicyExpiresOn: got.ImmutabilityPolicyExpiresOn, ImmutabilityPolicyMode: got.ImmutabilityPolicyMode,
	}
}

// properties describes exactly the version asked for.
func (b *backend) properties(ctx context.Context, key, id string) (props blob.GetPropertiesResponse, err error) {
	client, err := b.checkedBlob(key, id)
	if err != nil {
		return props, err
	}
	props, header, err := send(ctx, "GetBlobProperties", mayRead, with(client.GetProperties, nil))
	if err != nil {
		return props, err
	}
	return props, b.verify(id, header)
}

// verify checks that a reply is about the version asked for. A server without
// versioning ignores the ID and answers with the current blob, and so does any
// server for the IDs that are never sent: the null one, and malformed ones.
func (b *backend) verify(id string, reply http.Header) error {
	got := reply.Get("x-ms-version-id")
	if got != "" {
		b.knowsVersions.Store(true)
	}
	switch {
	case isDirectory(reply):
		return errDirectory()
	case id == "", id == got, id == driver.NullVersion && got == "", parseID(id).snapshot != "":
		return nil
	}
	return errs.New(fs.ErrNotExist, "the blob has no such version")
}

// writeTime is the time in a version's ID, which is more precise than
// Last-Modified. But writes to an append or a page blob make no new version.
func (b *backend) writeTime(id string, kind *blob.BlobType, lastModified time.Time) time.Time {
	created := parseID(id).created
	changedSince := changesInPlace(kind) && lastModified.After(created)
	if !b.versions || created.IsZero() || changedSince {
		return lastModified.UTC()
	}
	return created
}

func changesInPlace(kind *blob.BlobType) bool {
	return value(kind) == blob.BlobTypeAppendBlob || value(kind) == blob.BlobTypePageBlob
}

func (b *backend) Read(ctx context.Context, req driver.ReadRequest) (io.ReadCloser, driver.Info, error) {
	client, err := b.checkedBlob(req.Key, req.VersionID)
	if err != nil {
		return nil, driver.Info{}, err
	}
	opts := &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: req.Offset, Count: req.Length}}
	if req.Of != nil && req.VersionID == "" {
		etag := azcore.ETag(req.Of.ETag)
		opts.AccessConditions = &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfMatch: &etag}}
	}
	got, header, err := send(ctx, "GetBlob", mayRead, func(ctx context.Context) (blob.DownloadStreamResponse, error) {
		// Otherwise net/http unpacks a blob whose Content-Encoding is gzip.
		ctx = policy.WithHTTPHeader(ctx, http.Header{"Accept-Encoding": {"identity"}})
		return client.DownloadStream(ctx, opts)
	})
	switch {
	case statusOf(err) == http.StatusRequestedRangeNotSatisfiable:
		info, err := b.statPastEnd(ctx, req)
		return http.NoBody, info, err
	case err != nil:
		return nil, driver.Info{}, err
	case got.Body == nil:
		return nil, driver.Info{}, errs.New(driver.ErrTransient, "the reply has no body")
	}
	size, err := wholeSize(got, req.Offset)
	if err == nil && isFolderStub(size, got.Metadata) {
		err = errDirectory()
	}
	if err = cmp.Or(b.verify(req.VersionID, header), err); err != nil {
		_ = got.Body.Close() // nothing in it is wanted
		return nil, driver.Info{}, err
	}
	if req.Offset == 0 && req.Length == 0 {
		got.Body = checked(got)
	}
	return got.Body, b.infoOf(req.VersionID, propertiesOf(got, size, header)), nil
}

func (b *backend) statPastEnd(ctx context.Context, req driver.ReadRequest) (driver.Info, error) {
	info, err := b.Stat(ctx, driver.StatRequest{Key: req.Key, VersionID: req.VersionID})
	if err == nil && info.Size > req.Offset {
		err = errs.New(driver.ErrTransient, "the blob grew while it was opened")
	}
	return info, err
}

// wholeSize is the size of the blob that a reply is part of.
func wholeSize(got blob.DownloadStreamResponse, offset int64) (int64, error) {
	span := value(got.ContentRange)
	size := value(got.ContentLength)
	isWhole := span == "" && (offset == 0 || size == 0)
	if isWhole && got.ContentLength != nil {
		return size, nil
	}
	_, total, _ := strings.Cut(span, "/")
	size, err := strconv.ParseInt(total, 10, 64)
	if err != nil || !strings.HasPrefix(span, "bytes "+strconv.FormatInt(offset, 10)+"-") {
		return 0, errs.New(driver.ErrTransient, "the reply has the range %q, but one from byte %d was asked for", span, offset)
	}
	return size, nil
}

func plainMetadata(metadata map[string]*string) map[string]string {
	plain := make(map[string]string, len(metadata))
	for name, v := range metadata {
		plain[strings.ToLower(name)] = value(v)
	}
	return plain
}

func isDirectory(reply http.Header) bool {
	return strings.EqualFold(reply.Get("x-ms-resource-type"), "directory")
}

// isFolderStub reports whether a blob stands for the folder of its name. Hadoop,
// BlobFuse and AzCopy make these in accounts that have no real directories.
func isFolderStub(size int64, metadata map[string]*string) bool {
	return size == 0 && strings.EqualFold(plainMetadata(metadata)["hdi_isfolder"], "true")
}

func errDirectory() error { return errs.New(fs.ErrNotExist, "it is a directory") }
