package azfs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	// A rewrite of up to smallRewrite bytes is one request.
	smallRewrite = 1 << 20
	// largeRewrites is how many others run at once. Each holds the blocks of blockPlan.
	largeRewrites = 8
)

// rewrite restores a version by a read and a write. It is for a client with a shared
// access signature: a copy on the server shows its source's URL to all its readers.
func (b *backend) rewrite(ctx context.Context, req driver.CopyRequest, source blob.GetPropertiesResponse) error {
	opts, err := b.rewriteOptions(ctx, req, source)
	if err != nil {
		return err
	}
	small := value(source.ContentLength) <= smallRewrite
	if !small {
		// Within Repeat, the wait is not taken for a stall.
		if err := b.link.Repeat(ctx, func() error { return b.rewrites.Acquire(ctx, 1) }); err != nil {
			return err
		}
		defer b.rewrites.Release(1)
	}
	read := driver.ReadRequest{Key: req.From.Key}
	read.VersionID = cmp.Or(req.From.VersionID, driver.NullVersion)
	body, info, err := b.Read(ctx, read)
	if err != nil {
		return err
	}
	defer body.Close()
	if info.ETag != cmp.Or(req.From.ETag, etagOf(source.ETag)) {
		return errs.New(driver.ErrChanged, "the version has been written since it was listed")
	}
	data := progressReader{body, req.Progress}
	client := b.container.NewBlockBlobClient(req.From.Key)
	if small {
		err = b.putBuffered(ctx, client, data, opts)
	} else {
		err = b.putBlocks(ctx, client, data, opts, &copying.Job{})
	}
	return b.writeError(ctx, req.From.Key, req.IfAbsent, err)
}

// rewriteOptions keeps what a copy on the server would, and the encryption scope.
func (b *backend) rewriteOptions(ctx context.Context, req driver.CopyRequest, source blob.GetPropertiesResponse) (*blockblob.UploadOptions, error) {
	if err := checkOnline(source); err != nil {
		return nil, err
	}
	if changesInPlace(source.BlobType) {
		return nil, errs.Hint(errs.New(errors.ErrUnsupported, "only the server can restore a page or an append blob, and that would show the shared access signature to its readers"),
			"use the account's key, or sign in with Entra ID")
	}
	metadata := plainMetadata(source.Metadata)
	origin.AddRestored(metadata, req.Marks)
	headers := blob.ParseHTTPHeaders(source)
	opts := &blockblob.UploadOptions{
		Metadata:         pointers(metadata),
		HTTPHeaders:      &headers,
		Tier:             restoredTier(req, source),
		CPKScopeInfo:     &blob.CPKScopeInfo{EncryptionScope: optional(scopeOf(source))},
		AccessConditions: conditions(req.IfAbsent, req.IfUnchanged),
	}
	if value(source.TagCount) == 0 {
		return opts, nil
	}
	client, err := b.blob(req.From.Key, parseID(req.From.VersionID))
	if err != nil {
		return nil, err
	}
	opts.Tags, err = tagsToKeep(ctx, client)
	return opts, err
}

func (b *backend) putBuffered(ctx context.Context, client *blockblob.Client, body io.Reader, opts *blockblob.UploadOptions) error {
	data, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	return b.putWhole(ctx, client, bytes.NewReader(data), opts, &copying.Job{})
}

// progressReader calls progress, which may be nil, whenever data arrives.
type progressReader struct {
	io.Reader
	progress func()
}

func (r progressReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if n > 0 && r.progress != nil {
		r.progress()
	}
	return n, err
}
