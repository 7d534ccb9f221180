package memfs

import (
	"context"
	"fmt"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Locate(key string) []driver.Place {
	return []driver.Place{{Protocol: "memfs", Service: fmt.Sprintf("%p", b.bucket), Bucket: b.name, Key: key}}
}

func (b *backend) CheckKey(string) error { return nil }

func (b *backend) Fit(*driver.WriteOptions) {}

// Encrypts is false, as for a bucket of an S3 server that has no default encryption.
func (b *backend) Encrypts(context.Context) (bool, error) { return false, nil }

// Copy is asked only within one bucket, since each is a service of its own.
func (b *backend) Copy(ctx context.Context, req driver.CopyRequest) (driver.Info, error) {
	from, source, err := b.load(req.From.Key, req.From.VersionID)
	if err != nil {
		return driver.Info{}, err
	}
	if req.From.ETag != "" && req.From.ETag != source.ETag {
		return driver.Info{}, errs.New(driver.ErrChanged, "the file has been written since it was listed")
	}
	to, err := req.To(source)
	if err != nil {
		return driver.Info{}, err
	}
	if len(to.Tags) == 0 {
		to.Tags = from.opts.Tags
	}
	c := *from
	c.opts = keptOptions(to.WriteOptions)
	return b.commit(ctx, to, &c)
}

func (b *backend) CheckLock(context.Context, driver.Lock) error { return nil }
