package vaultfs

import (
	"context"
	"io"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/vfs/driver"
)

// Export keeps a secret to its owner, if it is copied to a disk. No store takes its
// key's custom metadata.
func (b *backend) Export(ctx context.Context, req driver.ReadRequest, d *copying.Details) (io.ReadCloser, driver.Info, error) {
	d.Limit = copying.Private()
	s, err := b.named(ctx, req.Key, req.VersionID)
	if err != nil {
		return nil, driver.Info{}, err
	}
	for name := range s.Metadata.Custom {
		if !isOurs(name) {
			d.Drop("custom metadata")
		}
	}
	return s.open(req)
}
