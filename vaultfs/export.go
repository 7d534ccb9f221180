package vaultfs

import (
	"context"
	"io"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/vfs"
)

// Export keeps a secret to its owner, if it is copied to a disk.
func (b *backend) Export(ctx context.Context, req vfs.ReadRequest, d *copying.Details) (io.ReadCloser, vfs.Info, error) {
	d.Limit = copying.Private()
	return b.Read(ctx, req)
}
