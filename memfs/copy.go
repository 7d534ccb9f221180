package memfs

import (
	"context"
	"fmt"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Locate(key string) []driver.Place {
	return []driver.Place{{Protocol: "memfs", Service: fmt.Sprintf("%p", b.bucket), OneName: true, Bucket: b.name, Key: key}}
}

func (b *backend) CheckKey(string) error { return nil }

func (b *backend) Fit(*driver.WriteOptions) {}

// Encrypts is false, as for a bucket of an S3 server that has no default encryption.
func (b *backend) Encrypts(context.Context) (bool, error) { return false, nil }

// PrepareCopy is asked only within one bucket, since each is a service of its own.
func (b *backend) PrepareCopy(_ context.Context, req driver.CopyRequest) (driver.Copy, driver.Info, error) {
	c := preparedCopy{backend: b, from: req.From}
	_, source, err := c.load()
	c.from.ETag = source.ETag
	return c, source, err
}

type preparedCopy struct {
	backend *backend
	from    driver.Entry
}

func (c preparedCopy) load() (*content, driver.Info, error) {
	from, source, err := c.backend.load(c.from.Key, c.from.VersionID)
	if err == nil && c.from.ETag != "" && c.from.ETag != source.ETag {
		err = errs.New(driver.ErrChanged, "the file has been written since it was listed")
	}
	return from, source, err
}

func (c preparedCopy) Write(ctx context.Context, req driver.WriteRequest) (driver.Info, error) {
	from, _, err := c.load()
	if err != nil {
		return driver.Info{}, err
	}
	if len(req.Tags) == 0 {
		req.Tags = from.opts.Tags
	}
	made := *from
	made.opts = keptOptions(req.WriteOptions)
	return c.backend.commit(ctx, req, &made)
}

func (b *backend) CheckLock(context.Context, driver.Lock) error { return nil }
