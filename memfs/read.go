package memfs

import (
	"bytes"
	"context"
	"io"
	"maps"

	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Stat(_ context.Context, req driver.StatRequest) (driver.Info, error) {
	_, info, err := b.load(req.Key, req.VersionID)
	return info, err
}

func (b *backend) Read(_ context.Context, req driver.ReadRequest) (io.ReadCloser, driver.Info, error) {
	c, info, err := b.load(req.Key, req.VersionID)
	if err != nil {
		return nil, driver.Info{}, err
	}
	data := c.data[min(req.Offset, info.Size):]
	if req.Length > 0 {
		data = data[:min(req.Length, int64(len(data)))]
	}
	return io.NopCloser(bytes.NewReader(data)), info, nil
}

func (b *backend) load(key, id string) (*content, driver.Info, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	v, err := b.findData(key, id)
	if err != nil {
		return nil, driver.Info{}, err
	}
	c := v.content
	return c, driver.Info{
		Size: int64(len(c.data)), ModTime: v.modTime, ETag: c.etag, VersionID: v.id(),
		StorageClass: c.opts.StorageClass, ContentType: c.opts.ContentType, Metadata: maps.Clone(c.opts.Metadata),
		Checksums: driver.Checksums{MD5: c.checksum, CRC32C: c.crc32c},
	}, nil
}
