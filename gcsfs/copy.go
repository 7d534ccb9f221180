package gcsfs

import (
	"context"
	"io/fs"
	"maps"
	"strings"

	"cloud.google.com/go/storage"

	"github.com/versofs/versofs/vfs"
)

func (b *backend) Copy(ctx context.Context, req vfs.CopyRequest) error {
	key := req.From.Key
	from, err := b.attrs(ctx, key, req.From.VersionID)
	if err != nil {
		return err
	}
	to, err := guarded(b.bucket.Object(key), req.IfAbsent, req.IfUnchanged)
	if err != nil {
		return err
	}
	c := to.CopierFrom(b.bucket.Object(key).Generation(from.Generation))
	// A rewrite that is given any attribute takes none from its source. That also leaves the locks behind.
	// Object contexts are the exception: GCS copies them unless the request has some.
	c.ObjectAttrs = storage.ObjectAttrs{
		ContentType: from.ContentType, ContentEncoding: from.ContentEncoding, ContentLanguage: from.ContentLanguage,
		ContentDisposition: from.ContentDisposition, CacheControl: from.CacheControl, CustomTime: from.CustomTime,
		StorageClass: from.StorageClass, Metadata: map[string]string{},
	}
	maps.Copy(c.Metadata, from.Metadata)
	maps.Copy(c.Metadata, req.Marks)
	// An object names the version of its key, and a request must name only the key.
	c.DestinationKMSKeyName, _, _ = strings.Cut(from.KMSKeyName, "/cryptoKeyVersions/")
	asked := writing("objects.rewrite", key, req.IfAbsent)
	asked.needs = permGet + " and " + asked.needs
	_, err = send(ctx, b, asked, func(ctx context.Context) (*storage.ObjectAttrs, error) {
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
	return err
}

// writing describes a write or a copy.
func writing(name, key string, ifAbsent bool) request {
	if ifAbsent {
		return request{name: name, key: key, needs: permCreate, unmet: fs.ErrExist}
	}
	return request{name: name, key: key, needs: permCreate + ", and " + permDelete + " to replace a file", unmet: vfs.ErrChanged}
}
