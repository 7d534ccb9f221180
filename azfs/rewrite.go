package azfs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/versofs/versofs/internal/errs"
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
func (b *backend) rewrite(ctx context.Context, c *blobCopy) (written driver.Info, _ error) {
	if changesInPlace(c.props.BlobType) {
		return written, errs.Hint(errs.New(errors.ErrUnsupported, "only the server can restore a page or an append blob, and that would show the shared access signature to its readers"),
			"use the account's key, or sign in with Entra ID")
	}
	small := value(c.props.ContentLength) <= smallRewrite
	if !small {
		// Within Repeat, the wait is not taken for a stall.
		if err := b.link.Repeat(ctx, func() error { return b.rewrites.Acquire(ctx, 1) }); err != nil {
			return written, err
		}
		defer b.rewrites.Release(1)
	}
	body, info, err := b.Read(ctx, driver.ReadRequest{Key: c.From.Key, VersionID: c.From.VersionID})
	if err != nil {
		return written, err
	}
	defer body.Close()
	if info.ETag != cmp.Or(c.From.ETag, etagOf(c.props.ETag)) {
		return written, errs.New(driver.ErrChanged, "the version has been written since it was listed")
	}
	c.opts.HTTPHeaders.BlobContentMD5 = c.props.ContentMD5 // the data is checked against it
	data := progressReader{body, c.to.Progress}
	client := b.container.NewBlockBlobClient(c.to.Key)
	if small {
		written, err = b.putBuffered(ctx, client, data, c.opts)
	} else {
		written, err = b.putBlocks(ctx, client, data, c.opts, c.to.BeforeCommit)
	}
	return written, b.writeError(ctx, c.to.Key, c.to.IfAbsent, err)
}

func (b *backend) putBuffered(ctx context.Context, client *blockblob.Client, body io.Reader, opts *blockblob.UploadOptions) (driver.Info, error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return driver.Info{}, err
	}
	return b.putWhole(ctx, client, bytes.NewReader(data), opts)
}

// progressReader calls progress whenever data arrives.
type progressReader struct {
	io.Reader
	progress func()
}

func (r progressReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if n > 0 {
		r.progress()
	}
	return n, err
}
