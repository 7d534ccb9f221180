package memfs

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/vfs"
)

func (b *backend) Locate(key string) []copying.Place {
	return []copying.Place{{Protocol: "memfs", Service: fmt.Sprintf("%p", b.bucket), Bucket: b.name, Key: key}}
}

func (b *backend) CheckKey(string) error { return nil }

func (b *backend) Fit(*copying.Details) {}

func (b *backend) Export(_ context.Context, req vfs.ReadRequest, d *copying.Details) (io.ReadCloser, vfs.Info, error) {
	c, info, err := b.load(req.Key, req.VersionID)
	if err != nil {
		return nil, info, err
	}
	d.Headers, d.Tags = maps.Clone(c.headers), maps.Clone(c.tags)
	return io.NopCloser(bytes.NewReader(c.data)), info, nil
}
