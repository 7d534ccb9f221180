package memfs

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Locate(key string) []copying.Place {
	return []copying.Place{{Protocol: "memfs", Service: fmt.Sprintf("%p", b.bucket), Bucket: b.name, Key: key}}
}

func (b *backend) CheckKey(string) error { return nil }

func (b *backend) Fit(*copying.Details) {}

func (b *backend) Export(_ context.Context, req driver.ReadRequest, d *copying.Details) (io.ReadCloser, driver.Info, error) {
	c, info, err := b.load(req.Key, req.VersionID)
	if err != nil {
		return nil, info, err
	}
	b.describe(d, c, req.Key, info.VersionID)
	d.Tags = maps.Clone(c.tags)
	return io.NopCloser(bytes.NewReader(c.data)), info, nil
}

func (b *backend) Describe(_ context.Context, req driver.StatRequest, d *copying.Details) (driver.Info, error) {
	c, info, err := b.load(req.Key, req.VersionID)
	if err == nil {
		b.describe(d, c, req.Key, info.VersionID)
	}
	return info, err
}

func (b *backend) describe(d *copying.Details, c *content, key, id string) {
	d.Headers = maps.Clone(c.headers)
	d.Tagged = len(c.tags) > 0
	d.Protection = copying.Protection{Key: c.opts.KMSKey, Class: c.opts.StorageClass, Locked: b.isLocked(key, id)}
	if c.opts.KMSKey != "" {
		d.Protection.Encryption = copying.UserKey
	} else if c.opts.Encrypt {
		d.Protection.Encryption = copying.StoreKey
	}
}

func (b *backend) isLocked(key, id string) bool {
	b.mu.Lock() // for the clock
	defer b.mu.Unlock()
	v := b.find(key, id)
	return v != nil && (v.lock.LegalHold || b.retained(v, false))
}

func (b *backend) ReadTags(_ context.Context, req driver.StatRequest) (map[string]string, error) {
	c, _, err := b.load(req.Key, req.VersionID)
	if err != nil {
		return nil, err
	}
	return maps.Clone(c.tags), nil
}

// Encrypts is false, as for a bucket of an S3 server that has no default encryption.
func (b *backend) Encrypts(context.Context) (bool, error) { return false, nil }
