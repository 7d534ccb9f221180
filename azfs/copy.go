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

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Copy(ctx context.Context, req driver.CopyRequest) error {
	key, id := req.From.Key, cmp.Or(req.From.VersionID, driver.NullVersion)
	props, err := b.properties(ctx, key, id)
	if err != nil {
		return err
	}
	if b.usesSAS() {
		return b.rewrite(ctx, req, props)
	}
	opts, err := b.copyOptions(ctx, req, props)
	if err != nil {
		return err
	}
	source, err := b.blob(key, parseID(id))
	if err != nil {
		return err
	}
	return b.startCopy(ctx, req, source, props, &copying.Job{}, opts)
}

// startCopy copies source, which props describes, to req.From.Key, and waits for the end.
func (b *backend) startCopy(ctx context.Context, req driver.CopyRequest, source *blob.Client, props blob.GetPropertiesResponse,
	job *copying.Job, opts *blob.StartCopyFromURLOptions,
) (err error) {
	key, id, needs := req.From.Key, req.From.VersionID, mayWrite
	if value(props.TagCount) > 0 {
		// Copy Blob leaves out the source's index tags.
		if opts.BlobTags, err = tagsToKeep(ctx, source); err != nil {
			return err
		}
		needs = mayWriteTags
	}
	started, _, err := send(ctx, "CopyBlob", needs, func(ctx context.Context) (blob.StartCopyFromURLResponse, error) {
		return b.container.NewBlobClient(key).StartCopyFromURL(ctx, source.URL(), opts)
	})
	switch {
	case err == nil && value(started.CopyStatus) == blob.CopyStatusTypeSuccess:
		noteVersion(job, started.ETag, started.VersionID)
		return nil
	case err == nil:
		return b.awaitCopy(ctx, req, value(started.CopyID))
	case bloberror.HasCode(err, bloberror.CannotVerifyCopySource) && statusOf(err) == http.StatusNotFound:
		return driver.Classify(fs.ErrNotExist, err)
	case bloberror.HasCode(err, bloberror.PendingCopyOperation, bloberror.BlobAlreadyExists, bloberror.ConditionNotMet, bloberror.TargetConditionNotMet):
		// An earlier attempt's copy has its metadata from the start, so it could be
		// taken for complete while it runs or after it has failed.
		now, statErr := b.properties(ctx, key, "")
		if retry.Retryable(statErr) {
			return statErr
		}
		if statErr == nil && value(now.CopyStatus) != blob.CopyStatusTypeSuccess && copies(value(now.CopySource), parseID(id)) {
			return b.awaitCopy(ctx, req, value(now.CopyID))
		}
	}
	return b.writeError(ctx, key, req.IfAbsent, err)
}

func (b *backend) copyOptions(ctx context.Context, req driver.CopyRequest, source blob.GetPropertiesResponse) (*blob.StartCopyFromURLOptions, error) {
	if err := checkOnline(source); err != nil {
		return nil, err
	}
	// Copy Blob takes no scope: the copy gets the container's.
	if scope := scopeOf(source); scope != "" {
		whole, err := b.containerProperties(ctx)
		if err != nil {
			return nil, err
		}
		if !strings.EqualFold(scope, value(whole.DefaultEncryptionScope)) {
			return nil, errs.HintOption(errs.New(errors.ErrUnsupported, "a copy would lose the encryption scope %q, which is not the container's default", scope),
				"WithKMSKey", "read the version and write it with WithKMSKey")
		}
	}
	opts := &blob.StartCopyFromURLOptions{AccessConditions: conditions(req.IfAbsent, req.IfUnchanged)}
	if isNull(req.From.VersionID) {
		opts.SourceModifiedAccessConditions = &blob.SourceModifiedAccessConditions{SourceIfMatch: optional(azcore.ETag(req.From.ETag))}
	}
	opts.Tier = restoredTier(req, source)
	if len(req.Marks) > 0 {
		// Any metadata that is sent replaces all of the source's.
		plain := plainMetadata(source.Metadata)
		origin.AddRestored(plain, req.Marks)
		opts.Metadata = pointers(plain)
	}
	return opts, nil
}

// scopeOf is empty for a blob under the account's own key.
func scopeOf(props blob.GetPropertiesResponse) string {
	if scope := value(props.EncryptionScope); scope != "$account-encryption-key" {
		return scope
	}
	return ""
}

// restoredTier is the tier to ask for, or nil. Without one, a blob gets the tier of
// the one that it replaces.
func restoredTier(req driver.CopyRequest, source blob.GetPropertiesResponse) *blob.AccessTier {
	tier := value(source.AccessTier)
	replacesAnother := req.IfUnchanged != nil && req.IfUnchanged.StorageClass != tier
	if value(source.AccessTierInferred) && !replacesAnother {
		return nil
	}
	return optional(blob.AccessTier(tier))
}

func checkOnline(source blob.GetPropertiesResponse) error {
	if strings.EqualFold(value(source.AccessTier), string(blob.AccessTierArchive)) {
		return errs.Hint(errs.New(nil, "the version is in the Archive tier"), "rehydrate it first")
	}
	return nil
}

func tagsToKeep(ctx context.Context, source *blob.Client) (map[string]string, error) {
	tags, err := readTags(ctx, source)
	if err != nil {
		return nil, fmt.Errorf("the version has index tags, which a restore must keep: %w", err)
	}
	return tags, nil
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
func (b *backend) awaitCopy(ctx context.Context, req driver.CopyRequest, copyID string) error {
	var progress string
	for polls := 1; ; polls++ {
		var props blob.GetPropertiesResponse
		err := b.link.Do(ctx, func(ctx context.Context, _ func()) (err error) {
			props, err = b.properties(ctx, req.From.Key, "")
			return err
		})
		switch status := value(props.CopyStatus); {
		case errors.Is(err, fs.ErrNotExist), err == nil && value(props.CopyID) != copyID:
			return errs.New(driver.ErrChanged, "the file was replaced or removed during the copy")
		case err != nil:
			return err
		case status == blob.CopyStatusTypeSuccess:
			return nil
		case status != blob.CopyStatusTypePending:
			return reword(nil, nil, fmt.Sprintf("the copy ended as %q, and Azure has left the file empty; the version is unharmed: %s",
				status, value(props.CopyStatusDescription)))
		}
		if now := value(props.CopyProgress); now != progress && req.Progress != nil {
			progress = now
			req.Progress()
		}
		if err := retry.Sleep(ctx, retry.Backoff(polls)); err != nil {
			return err
		}
	}
}
