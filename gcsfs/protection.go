package gcsfs

import (
	"context"
	"errors"
	"strings"
	"time"

	"cloud.google.com/go/storage"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// keyOf returns an object's KMS key. An object names the version of its key, and a
// request must name only the key.
func keyOf(attrs *storage.ObjectAttrs) string {
	key, _, _ := strings.Cut(attrs.KMSKeyName, "/cryptoKeyVersions/")
	return key
}

func protectionOf(attrs *storage.ObjectAttrs) copying.Protection {
	p := copying.Protection{Encryption: copying.Builtin, Key: keyOf(attrs), Class: attrs.StorageClass, Locked: lockOf(attrs).Active(time.Now())}
	if p.Key != "" {
		p.Encryption = copying.UserKey
	}
	return p
}

func describe(d *copying.Details, attrs *storage.ObjectAttrs) {
	d.Headers = map[string]string{
		copying.CacheControl: attrs.CacheControl, copying.Disposition: attrs.ContentDisposition,
		copying.Encoding: attrs.ContentEncoding, copying.Language: attrs.ContentLanguage,
	}
	d.Protection = protectionOf(attrs)
}

func (b *backend) Describe(ctx context.Context, req driver.StatRequest, d *copying.Details) (driver.Info, error) {
	attrs, err := b.attrs(ctx, req.Key, req.VersionID)
	if err != nil {
		return driver.Info{}, err
	}
	describe(d, attrs)
	return b.info(attrs), nil
}

// Encrypts is true: GCS encrypts every object.
func (b *backend) Encrypts(context.Context) (bool, error) { return true, nil }

// CheckLock is needed because every bucket takes holds, and only some take periods.
func (b *backend) CheckLock(ctx context.Context, lock driver.Lock) error {
	if lock.Mode == "" {
		return nil
	}
	attrs, err := send(ctx, b, request{name: "buckets.get", needs: permGetBucket, notFound: driver.ErrNoBucket}, b.bucket.Attrs)
	if err == nil && attrs != nil && attrs.ObjectRetentionMode != "Enabled" {
		return errs.New(errors.ErrUnsupported, "the bucket does not have object retention enabled")
	}
	return err
}
