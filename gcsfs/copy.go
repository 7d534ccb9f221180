package gcsfs

import (
	"context"
	"io/fs"
	"maps"

	"cloud.google.com/go/storage"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Copy(ctx context.Context, req driver.CopyRequest) error {
	from, err := b.attrs(ctx, req.From.Key, req.From.VersionID)
	if err == nil {
		_, err = b.rewrite(ctx, b, from, req.From.Key, req, driver.WriteOptions{KMSKey: keyOf(from), StorageClass: from.StorageClass})
	}
	return err
}

// rewrite copies a generation in owner's bucket to a key of b's, with from's headers and
// metadata, and with the key, the class and the lock of protect.
func (b *backend) rewrite(ctx context.Context, owner *backend, from *storage.ObjectAttrs, key string, req driver.CopyRequest, protect driver.WriteOptions) (*storage.ObjectAttrs, error) {
	to, err := guarded(b.bucket.Object(key), req.IfAbsent, req.IfUnchanged)
	if err != nil {
		return nil, err
	}
	c := to.CopierFrom(owner.bucket.Object(from.Name).Generation(from.Generation))
	// A rewrite that is given any attribute takes none from its source. That also leaves the locks behind.
	// Object contexts are the exception: GCS copies them unless the request has some.
	c.ObjectAttrs = storage.ObjectAttrs{
		ContentType: from.ContentType, ContentEncoding: from.ContentEncoding, ContentLanguage: from.ContentLanguage,
		ContentDisposition: from.ContentDisposition, CacheControl: from.CacheControl, CustomTime: from.CustomTime,
		StorageClass: protect.StorageClass, TemporaryHold: protect.Lock.LegalHold, Metadata: map[string]string{},
	}
	maps.Copy(c.Metadata, from.Metadata)
	origin.AddRestored(c.Metadata, req.Marks)
	c.DestinationKMSKeyName = protect.KMSKey
	asked := writing("objects.rewrite", key, req.IfAbsent)
	asked.needs = permGet + " and " + asked.needs
	if protect.Lock.Mode != "" {
		c.Retention = retention(protect.Lock.Mode, protect.Lock.RetainUntil)
		asked.needs += ", and " + permSetRetention
	}
	return send(ctx, b, asked, func(ctx context.Context) (*storage.ObjectAttrs, error) {
		var last uint64
		c.ProgressFunc = func(copied, _ uint64) {
			if copied > last && req.Progress != nil {
				last = copied
				req.Progress()
			}
			if c.RewriteToken != "" {
				b.countStep(ctx, asked.name)
			}
		}
		return c.Run(ctx)
	})
}

// writing describes a write or a copy.
func writing(name, key string, ifAbsent bool) request {
	if ifAbsent {
		return request{name: name, key: key, needs: permCreate, unmet: fs.ErrExist}
	}
	return request{name: name, key: key, needs: permCreate + ", and " + permDelete + " to replace a file", unmet: driver.ErrChanged}
}
