package azfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// preparedCopy is a copy whose source has been looked at.
type preparedCopy struct {
	driver.CopyRequest
	target, owner *backend
	source        *blob.Client
	props         blob.GetPropertiesResponse
}

// blobCopy is one attempt at it.
type blobCopy struct {
	*preparedCopy
	to   driver.WriteRequest
	opts *blockblob.UploadOptions
}

func (b *backend) PrepareCopy(ctx context.Context, req driver.CopyRequest) (_ driver.Copy, none driver.Info, err error) {
	owner, ok := req.Source.(*backend)
	switch {
	case !ok:
		return nil, none, errs.New(errors.ErrUnsupported, "the source is not on Azure")
	case owner.usesSAS() && !req.Restore:
		return nil, none, errs.New(errors.ErrUnsupported, "a copy on the server would show the source's shared access signature to its readers")
	case req.Restore:
		req.From.VersionID = cmp.Or(req.From.VersionID, driver.NullVersion)
	}
	p := &preparedCopy{CopyRequest: req, target: b, owner: owner}
	p.props, err = owner.properties(ctx, req.From.Key, req.From.VersionID)
	if err = cmp.Or(err, checkOnline(p.props)); err != nil {
		return nil, none, err
	}
	if p.source, err = owner.blob(req.From.Key, parseID(req.From.VersionID)); err != nil {
		return nil, none, err
	}
	return p, owner.infoOf(req.From.VersionID, p.props), nil
}

func (p *preparedCopy) Write(ctx context.Context, req driver.WriteRequest) (driver.Info, error) {
	c, err := p.attempt(ctx, req)
	if err != nil {
		return driver.Info{}, err
	}
	if p.owner.usesSAS() {
		return p.target.rewrite(ctx, c)
	}
	if err := p.target.checkCopyScope(ctx, c); err != nil {
		return driver.Info{}, err
	}
	written, err := p.target.startCopy(ctx, c)
	written.Extras = p.owner.infoOf("", p.props).Extras
	return written, err
}

// attempt finds out what the copy is to have.
func (p *preparedCopy) attempt(ctx context.Context, req driver.WriteRequest) (c *blobCopy, err error) {
	c = &blobCopy{preparedCopy: p, to: req}
	if c.opts, err = uploadOptions(req); err != nil {
		return nil, err
	}
	// Without a tier, a blob gets that of the one that it replaces.
	tier := value(c.props.AccessTier)
	replacesOtherTier := req.IfUnchanged != nil && req.IfUnchanged.StorageClass != tier
	if p.Restore && c.opts.Tier == nil && replacesOtherTier {
		c.opts.Tier = optional(blob.AccessTier(tier))
	}
	if c.opts.Tags == nil && value(c.props.TagCount) > 0 {
		// Copy Blob leaves out the source's index tags.
		if c.opts.Tags, err = readTags(ctx, c.source); err != nil {
			return nil, fmt.Errorf("the version has index tags, which a restore must keep: %w", err)
		}
	}
	return c, nil
}

// checkCopyScope is needed because Copy Blob takes no scope: the copy gets the container's.
func (b *backend) checkCopyScope(ctx context.Context, c *blobCopy) error {
	if c.to.KMSKey == "" {
		return nil
	}
	whole, err := b.containerProperties(ctx)
	switch {
	case err != nil && (c.Restore || !errors.Is(err, fs.ErrPermission)):
		return err
	case strings.EqualFold(c.to.KMSKey, value(whole.DefaultEncryptionScope)):
		return nil
	case c.Restore:
		return errs.HintOption(errs.New(errors.ErrUnsupported, "a copy would lose the encryption scope %q, which is not the container's default", c.to.KMSKey),
			"WithKMSKey", "read the version and write it with WithKMSKey")
	}
	return errs.New(driver.ErrMustStream, "Copy Blob takes no encryption scope")
}

// options returns those of Copy Blob, which keeps the source's headers.
func (c *blobCopy) options() *blob.StartCopyFromURLOptions {
	opts := &blob.StartCopyFromURLOptions{
		AccessConditions: c.opts.AccessConditions, Metadata: c.opts.Metadata, BlobTags: c.opts.Tags, Tier: c.opts.Tier,
		LegalHold: c.opts.LegalHold, ImmutabilityPolicyMode: c.opts.ImmutabilityPolicyMode, ImmutabilityPolicyExpiry: c.opts.ImmutabilityPolicyExpiryTime,
	}
	if len(opts.Metadata) == 0 && len(c.props.Metadata) > 0 {
		// With no metadata at all, the copy would get the source's reserved entries.
		opts.Metadata = pointers(map[string]string{copying.Reserved + "none": "1"})
	}
	if isNull(c.From.VersionID) || !c.Restore {
		etag := azcore.ETag(cmp.Or(c.From.ETag, etagOf(c.props.ETag)))
		opts.SourceModifiedAccessConditions = &blob.SourceModifiedAccessConditions{SourceIfMatch: optional(etag)}
	}
	return opts
}

// startCopy has the server copy, and waits for the end.
func (b *backend) startCopy(ctx context.Context, c *blobCopy) (driver.Info, error) {
	if source := b.infoOf("", c.props); c.to.ContentType != source.ContentType || c.to.Headers != source.Headers {
		return driver.Info{}, errs.New(driver.ErrMustStream, "Copy Blob takes no headers")
	}
	started, _, err := send(ctx, "CopyBlob", writeRight(c.opts), func(ctx context.Context) (blob.StartCopyFromURLResponse, error) {
		return b.container.NewBlobClient(c.to.Key).StartCopyFromURL(ctx, c.source.URL(), c.options())
	})
	switch {
	case err == nil && value(started.CopyStatus) == blob.CopyStatusTypeSuccess:
		return b.madeInfo(started.ETag, started.VersionID, started.LastModified), nil
	case err == nil:
		return b.awaitCopy(ctx, c, value(started.CopyID))
	case bloberror.HasCode(err, bloberror.CannotVerifyCopySource) && statusOf(err) == http.StatusNotFound:
		return driver.Info{}, driver.Classify(fs.ErrNotExist, err)
	case bloberror.HasCode(err, bloberror.PendingCopyOperation, bloberror.BlobAlreadyExists, bloberror.ConditionNotMet, bloberror.TargetConditionNotMet):
		// An earlier attempt's copy has its metadata from the start, so it could be
		// taken for complete while it runs or after it has failed.
		now, statErr := b.properties(ctx, c.to.Key, "")
		if retry.Retryable(statErr) {
			return driver.Info{}, statErr
		}
		if statErr == nil && value(now.CopyStatus) != blob.CopyStatusTypeSuccess && copies(value(now.CopySource), parseID(c.From.VersionID)) {
			return b.awaitCopy(ctx, c, value(now.CopyID))
		}
	}
	return driver.Info{}, b.writeError(ctx, c.to.Key, c.to.IfAbsent, err)
}

// scopeOf is empty for a blob under the account's own key.
func scopeOf(props blob.GetPropertiesResponse) string {
	if scope := value(props.EncryptionScope); scope != "$account-encryption-key" {
		return scope
	}
	return ""
}

func checkOnline(source blob.GetPropertiesResponse) error {
	if strings.EqualFold(value(source.AccessTier), string(blob.AccessTierArchive)) {
		return errs.Hint(errs.New(nil, "the version is in the Archive tier"), "rehydrate it first")
	}
	return nil
}

func readTags(ctx context.Context, source *blob.Client) (map[string]string, error) {
	got, _, err := send(ctx, "GetBlobTags", mayReadTags, with(source.GetTags, nil))
	tags := map[string]string{}
	for _, tag := range got.BlobTagSet {
		tags[value(tag.Key)] = value(tag.Value)
	}
	return tags, err
}

// copies reports whether a copy's source URL names the version or snapshot r.
func copies(source string, r ref) bool {
	u, err := url.Parse(source)
	return err == nil && r != (ref{}) && u.Query().Get("versionid") == r.version && u.Query().Get("snapshot") == r.snapshot
}

// awaitCopy waits for a copy that Azure makes in the background.
func (b *backend) awaitCopy(ctx context.Context, c *blobCopy, copyID string) (none driver.Info, _ error) {
	var progress string
	for polls := 1; ; polls++ {
		var props blob.GetPropertiesResponse
		err := b.link.Do(ctx, func(ctx context.Context, _ func()) (err error) {
			props, err = b.properties(ctx, c.to.Key, "")
			return err
		})
		switch status := value(props.CopyStatus); {
		case errors.Is(err, fs.ErrNotExist), err == nil && value(props.CopyID) != copyID:
			return none, errs.New(driver.ErrChanged, "the file was replaced or removed during the copy")
		case err != nil:
			return none, err
		case status == blob.CopyStatusTypeSuccess:
			return b.infoOf("", props), nil
		case status != blob.CopyStatusTypePending:
			return none, reword(nil, nil, fmt.Sprintf("the copy ended as %q, and Azure has left the file empty; the version is unharmed: %s",
				status, value(props.CopyStatusDescription)))
		}
		if now := value(props.CopyProgress); now != progress {
			progress = now
			c.to.Progress()
		}
		if err := retry.Sleep(ctx, retry.Backoff(polls)); err != nil {
			return none, err
		}
	}
}
