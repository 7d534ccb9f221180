package azfs

import (
	"cmp"
	"context"
	"crypto/md5"
	"errors"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Write(ctx context.Context, req driver.WriteRequest) (written driver.Info, _ error) {
	if err := cmp.Or(b.invalid, checkName(req.Key)); err != nil {
		return written, err
	}
	opts, err := uploadOptions(req)
	if err != nil {
		return written, err
	}
	client := b.container.NewBlockBlobClient(req.Key)
	if body, ok := req.Body.(io.ReadSeeker); ok && req.Size >= 0 {
		written, err = b.putWhole(ctx, client, body, opts)
	} else {
		written, err = b.putBlocks(ctx, client, req.Body, opts, req.BeforeCommit)
	}
	return written, b.writeError(ctx, req.Key, req.IfAbsent, err)
}

// madeInfo takes a reply to a write. An account without versioning names no version.
func (b *backend) madeInfo(etag *azcore.ETag, versionID *string, modified *time.Time) driver.Info {
	id := cmp.Or(value(versionID), driver.NullVersion)
	return driver.Info{ETag: etagOf(etag), VersionID: id, ModTime: b.writeTime(id, nil, value(modified))}
}

func (b *backend) putWhole(ctx context.Context, client *blockblob.Client, body io.ReadSeeker, opts *blockblob.UploadOptions) (driver.Info, error) {
	if err := b.checkLockable(ctx, opts); err != nil {
		return driver.Info{}, err
	}
	sum := md5.New()
	if _, err := io.Copy(sum, body); err != nil {
		return driver.Info{}, err
	}
	if _, err := body.Seek(0, io.SeekStart); err != nil {
		return driver.Info{}, err
	}
	if err := declareMD5(opts, sum.Sum(nil)); err != nil {
		return driver.Info{}, err
	}
	opts.TransactionalValidation = blob.TransferValidationTypeMD5(sum.Sum(nil))
	done, _, err := send(ctx, "PutBlob", writeRight(opts), func(ctx context.Context) (blockblob.UploadResponse, error) {
		return client.Upload(ctx, streaming.NopCloser(body), opts)
	})
	return b.madeInfo(done.ETag, done.VersionID, done.LastModified), cmp.Or(err, checkScope(opts, done.EncryptionScope))
}

// writeError explains a failure that is due to the blob being replaced.
func (b *backend) writeError(ctx context.Context, key string, ifAbsent bool, err error) error {
	switch {
	case ifAbsent && bloberror.HasCode(err, bloberror.InvalidBlockList):
		// The winner of a race discards the blocks of the others.
		if _, statErr := b.properties(ctx, key, ""); statErr == nil {
			return errs.New(fs.ErrExist, "the blob exists")
		}
	case ifAbsent && bloberror.HasCode(err, bloberror.BlobAlreadyExists, bloberror.ConditionNotMet, bloberror.LeaseIDMissing, "UnauthorizedBlobOverwrite"):
		return driver.Classify(fs.ErrExist, err)
	case bloberror.HasCode(err, bloberror.BlobArchived, bloberror.BlobBeingRehydrated):
		return errs.Hint(errs.Reword(nil, err, "the current blob is in the Archive tier, so Azure does not overwrite it"), "remove or rehydrate it first")
	}
	return err
}

func uploadOptions(req driver.WriteRequest) (*blockblob.UploadOptions, error) {
	if req.ACL != "" {
		return nil, errs.New(errors.ErrUnsupported, "Azure has no ACLs on blobs")
	}
	if req.Headers.Expires != "" || req.Headers.WebsiteRedirect != "" {
		return nil, errs.New(errors.ErrUnsupported, "Azure stores neither an expiry header nor a website redirect")
	}
	for name, value := range req.Metadata {
		if err := checkMetadata(name, value); err != nil {
			return nil, err
		}
	}
	// Encrypt needs no header: Azure encrypts every blob.
	opts := &blockblob.UploadOptions{
		Metadata: pointers(req.Metadata),
		HTTPHeaders: &blob.HTTPHeaders{
			BlobContentType:        optional(req.ContentType),
			BlobCacheControl:       optional(req.Headers.CacheControl),
			BlobContentDisposition: optional(req.Headers.ContentDisposition),
			BlobContentEncoding:    optional(req.Headers.ContentEncoding),
			BlobContentLanguage:    optional(req.Headers.ContentLanguage),
		},
		CPKScopeInfo:     &blob.CPKScopeInfo{EncryptionScope: optional(req.KMSKey)},
		AccessConditions: conditions(req.IfAbsent, req.IfUnchanged),
		LegalHold:        optional(req.Lock.LegalHold),
	}
	if len(req.Tags) > 0 {
		opts.Tags = req.Tags
	}
	if req.Lock.Mode != "" {
		opts.ImmutabilityPolicyMode = optional(policySetting(req.Lock.Mode))
		opts.ImmutabilityPolicyExpiryTime = optional(cloud.WholeSeconds(req.Lock.RetainUntil))
	}
	for _, tier := range blob.PossibleAccessTierValues() {
		if strings.EqualFold(string(tier), req.StorageClass) {
			opts.Tier = &tier
		}
	}
	if req.StorageClass != "" && opts.Tier == nil {
		return nil, errs.New(errors.ErrUnsupported, "%q is not an access tier, such as Hot, Cool, Cold or Archive", req.StorageClass)
	}
	return opts, nil
}

func checkMetadata(name, value string) error {
	if name == "" || strings.Trim(name, lowerAndDigits+"_") != "" || ('0' <= name[0] && name[0] <= '9') {
		return errs.New(errors.ErrUnsupported, "Azure refuses the metadata name %q: it takes letters, digits and '_', and no digit first", name)
	}
	if strings.ContainsFunc(value, func(r rune) bool { return r > '~' }) {
		return errs.New(errors.ErrUnsupported, "Azure refuses the metadata value of %q: it takes only ASCII", name)
	}
	return nil
}

// pointers is metadata as the SDK takes it.
func pointers(plain map[string]string) map[string]*string {
	metadata := make(map[string]*string, len(plain))
	for name, v := range plain {
		metadata[name] = &v
	}
	return metadata
}

func locks(opts *blockblob.UploadOptions) bool {
	return opts.LegalHold != nil || opts.ImmutabilityPolicyMode != nil
}

func writeRight(opts *blockblob.UploadOptions) right {
	if locks(opts) {
		return right{mayWrite.action + " and " + mayLock.action, mayLock.role, "the SAS rights w and i"}
	}
	if opts.Tags != nil {
		return mayWriteTags
	}
	return mayWrite
}

// checkLockable keeps an emulator from accepting a lock and ignoring it. A
// caller who may not read the container relies on Azure's own refusal.
func (b *backend) checkLockable(ctx context.Context, opts *blockblob.UploadOptions) error {
	if !locks(opts) {
		return nil
	}
	props, err := b.containerProperties(ctx)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil
	case err == nil && !value(props.IsImmutableStorageWithVersioningEnabled):
		return errs.New(errors.ErrUnsupported, "the container has no version-level immutability, so a version cannot be locked")
	}
	return err
}

// checkScope fails if a reply does not name the encryption scope asked for.
func checkScope(opts *blockblob.UploadOptions, got *string) error {
	if want := value(opts.CPKScopeInfo.EncryptionScope); want != "" && !strings.EqualFold(want, value(got)) {
		return errs.New(errors.ErrUnsupported, "the server took the data, but ignored the encryption scope %q", want)
	}
	return nil
}
