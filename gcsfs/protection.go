package gcsfs

import (
	"context"
	"errors"
	"strings"

	"cloud.google.com/go/storage"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// keyOf returns an object's KMS key. An object names the version of its key, and a
// request must name only the key.
func keyOf(attrs *storage.ObjectAttrs) string {
	key, _, _ := strings.Cut(attrs.KMSKeyName, "/cryptoKeyVersions/")
	return key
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
