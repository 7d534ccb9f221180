package azfs

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func protectionOf(props blob.GetPropertiesResponse) copying.Protection {
	p := copying.Protection{Encryption: copying.Builtin, Key: scopeOf(props), Locked: lockOf(props).Active(value(props.Date))}
	if p.Key != "" {
		p.Encryption = copying.UserKey
	}
	// The tier of a page blob is a size of disk.
	if !value(props.AccessTierInferred) && !changesInPlace(props.BlobType) {
		p.Class = value(props.AccessTier)
	}
	return p
}

// describeReply fills in what a reply's headers say of a version.
func describeReply(d *copying.Details, props blob.GetPropertiesResponse) {
	d.Headers = map[string]string{
		copying.CacheControl: value(props.CacheControl), copying.Disposition: value(props.ContentDisposition),
		copying.Encoding: value(props.ContentEncoding), copying.Language: value(props.ContentLanguage),
	}
	d.Protection = protectionOf(props)
	d.Tagged = value(props.TagCount) > 0
}

// propertiesOf returns those that a download has too. Not every server shows the tier there.
func propertiesOf(got blob.DownloadStreamResponse, info driver.Info) blob.GetPropertiesResponse {
	return blob.GetPropertiesResponse{
		CacheControl: got.CacheControl, ContentDisposition: got.ContentDisposition, ContentEncoding: got.ContentEncoding,
		ContentLanguage: got.ContentLanguage, EncryptionScope: got.EncryptionScope, TagCount: got.TagCount, Date: got.Date,
		LegalHold: got.LegalHold, ImmutabilityPolicyExpiresOn: got.ImmutabilityPolicyExpiresOn,
		BlobType: got.BlobType, AccessTier: &info.StorageClass,
	}
}

func (b *backend) Describe(ctx context.Context, req driver.StatRequest, d *copying.Details) (driver.Info, error) {
	props, err := b.properties(ctx, req.Key, req.VersionID)
	if err != nil {
		return driver.Info{}, err
	}
	describeReply(d, props)
	return b.infoOf(req, props)
}

func (b *backend) ReadTags(ctx context.Context, req driver.StatRequest) (map[string]string, error) {
	client, err := b.checkedBlob(req.Key, req.VersionID)
	if err != nil {
		return nil, err
	}
	return readTags(ctx, client)
}

// Encrypts is true: Azure encrypts every blob.
func (b *backend) Encrypts(context.Context) (bool, error) { return true, nil }

// CheckLock is needed because a container may have locks only as a whole.
func (b *backend) CheckLock(ctx context.Context, lock driver.Lock) error {
	opts, err := uploadOptions(driver.WriteRequest{WriteOptions: driver.WriteOptions{Lock: lock}})
	if err != nil {
		return err
	}
	return b.checkLockable(ctx, opts)
}

// protectCopy gives a copy on the server what is asked for. With fs.ErrInvalid it
// has this one blob streamed.
func (b *backend) protectCopy(ctx context.Context, opts *blob.StartCopyFromURLOptions, asked driver.WriteOptions) error {
	upload, err := uploadOptions(driver.WriteRequest{WriteOptions: asked})
	if err != nil {
		return err
	}
	opts.Tier = upload.Tier
	opts.LegalHold = upload.LegalHold
	opts.ImmutabilityPolicyMode = upload.ImmutabilityPolicyMode
	opts.ImmutabilityPolicyExpiry = upload.ImmutabilityPolicyExpiryTime
	if asked.KMSKey == "" {
		return nil
	}
	whole, err := b.containerProperties(ctx)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if !strings.EqualFold(asked.KMSKey, value(whole.DefaultEncryptionScope)) {
		return errs.Invalid("Copy Blob takes no encryption scope")
	}
	return nil
}
