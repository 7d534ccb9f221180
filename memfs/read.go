package memfs

import (
	"bytes"
	"context"
	"io"
	"maps"

	"github.com/versofs/versofs/vfs"
)

func (b *backend) Stat(ctx context.Context, req vfs.StatRequest) (vfs.Info, error) {
	_, info, err := b.load(ctx, req.Key, req.VersionID)
	return info, err
}

func (b *backend) Read(ctx context.Context, req vfs.ReadRequest) (io.ReadCloser, vfs.Info, error) {
	data, info, err := b.load(ctx, req.Key, req.VersionID)
	if err != nil {
		return nil, vfs.Info{}, err
	}
	data = data[min(req.Offset, info.Size):]
	if req.Length > 0 {
		data = data[:min(req.Length, int64(len(data)))]
	}
	return io.NopCloser(reader{ctx, bytes.NewReader(data)}), info, nil
}

func (b *backend) load(ctx context.Context, key, id string) ([]byte, vfs.Info, error) {
	if err := ctx.Err(); err != nil {
		return nil, vfs.Info{}, err
	}
	b.mu.RLock()
	defer b.mu.RUnlock()
	v, err := b.findData(key, id)
	if err != nil {
		return nil, vfs.Info{}, err
	}
	c := v.content
	return c.data, vfs.Info{
		Size: int64(len(c.data)), ModTime: v.modTime, ETag: c.etag, VersionID: v.id(),
		StorageClass: c.opts.StorageClass, ContentType: c.opts.ContentType, Metadata: maps.Clone(c.opts.Metadata),
	}, nil
}

// reader stops when its context ends, as a transfer would.
type reader struct {
	ctx context.Context
	r   io.Reader
}

func (r reader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.r.Read(p)
}
