package memfs

import (
	"bytes"
	"context"
	"io"
	"maps"

	"github.com/versofs/versofs/vfs"
)

func (b *backend) Stat(_ context.Context, req vfs.StatRequest) (vfs.Info, error) {
	_, info, err := b.load(req.Key, req.VersionID)
	return info, err
}

func (b *backend) Read(_ context.Context, req vfs.ReadRequest) (io.ReadCloser, vfs.Info, error) {
	c, info, err := b.load(req.Key, req.VersionID)
	if err != nil {
		return nil, vfs.Info{}, err
	}
	data := c.data[min(req.Offset, info.Size):]
	if req.Length > 0 {
		data = data[:min(req.Length, int64(len(data)))]
	}
	return io.NopCloser(bytes.NewReader(data)), info, nil
}

func (b *backend) load(key, id string) (*content, vfs.Info, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	v, err := b.findData(key, id)
	if err != nil {
		return nil, vfs.Info{}, err
	}
	c := v.content
	return c, vfs.Info{
		Size: int64(len(c.data)), ModTime: v.modTime, ETag: c.etag, VersionID: v.id(),
		StorageClass: c.opts.StorageClass, ContentType: c.opts.ContentType, Metadata: maps.Clone(c.opts.Metadata),
		Checksums: vfs.Checksums{MD5: c.checksum, CRC32C: c.crc32c},
	}, nil
}
