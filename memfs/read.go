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

func (b *backend) ReadTags(_ context.Context, req driver.StatRequest) (map[string]string, error) {
	c, _, err := b.load(req.Key, req.VersionID)
	if err != nil {
		return nil, err
	}
	return maps.Clone(c.opts.Tags), nil
}

func (b *backend) load(key, id string) (*content, driver.Info, error) {
	b.mu.Lock() // for the clock
	defer b.mu.Unlock()
	v, err := b.findData(key, id)
	if err != nil {
		return nil, driver.Info{}, err
	}
	return v.content, b.info(v), nil
}

func (b *bucket) info(v *version) driver.Info {
	c := v.content
	info := driver.Info{
		Size: int64(len(c.data)), ModTime: v.modTime, ETag: c.etag, VersionID: v.id(), StorageClass: c.opts.StorageClass,
		ContentType: c.opts.ContentType, Headers: c.opts.Headers, Metadata: maps.Clone(c.opts.Metadata), TagCount: len(c.opts.Tags),
		Checksums: driver.Checksums{MD5: c.checksum, CRC32C: c.crc32c}, KMSKey: c.opts.KMSKey,
		Lock: driver.Lock{LegalHold: v.lock.LegalHold},
	}
	if b.retained(v, false) {
		info.Lock = v.lock
	}
	if c.opts.KMSKey != "" {
		info.Encryption = driver.UserKey
	} else if c.opts.Encrypt {
		info.Encryption = driver.StoreKey
	}
	return info
}
