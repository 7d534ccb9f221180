package s3fs

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/vfs"
)

type core = vfs.Core

// Path is a [vfs.Path] in an S3 bucket. Every path derived from it is a *Path.
type Path struct {
	core
	backend *backend
}

// New returns the root of a bucket. It does no I/O: with an unusable bucket
// name or option, every operation fails with [io/fs.ErrInvalid].
//
// The client is not changed. For this package's own requests the SDK's retries
// and optional checksums are off, and the region is that of the bucket.
func New(client *s3.Client, bucket string, opts ...Option) *Path {
	return newBackend(client, bucket, "s3://"+bucket, newConfig(opts)).path("")
}

func (b *backend) path(key string) *Path {
	return vfs.NewPath(b, key, func(c vfs.Core) *Path { return &Path{core: c, backend: b} })
}

// Bucket returns the bucket's name.
func (p *Path) Bucket() string { return p.backend.bucket }

// Region returns the region that requests go to until the store names another.
func (p *Path) Region() string {
	var o s3.Options
	if p.backend.client != nil {
		o = p.backend.client.Options()
	}
	p.backend.config.apply(&o)
	return o.Region
}

// Client returns an SDK client with the path's endpoint and credentials, and the region
// in which the bucket is known to be. It has the SDK's own retries and checksums.
func (p *Path) Client() *s3.Client {
	if p.backend.client == nil {
		return nil
	}
	return s3.New(p.backend.client.Options(), func(o *s3.Options) {
		// The SDK has copied the HTTP client, which would have connections of its own.
		o.HTTPClient = p.backend.client.Options().HTTPClient
		p.backend.locate(o)
	})
}

// Close frees the idle connections of the client that [Open] made. Paths go on
// working. It does nothing for a path from [New].
func (p *Path) Close() error {
	if p.backend.connections != nil {
		p.backend.connections.CloseIdleConnections()
	}
	return nil
}

// Key returns the object's key. That of a listed folder ends in a slash, and
// that of the root is empty.
func (p *Path) Key() string { return p.core.Key() }

// Remove deletes the object without naming a version, and needs s3:DeleteObject.
// With versioning enabled, S3 adds a delete marker and keeps every version.
// Otherwise it destroys the version "null", if there is one.
func (p *Path) Remove(ctx context.Context) error { return p.core.Remove(ctx) }

// RemoveAllVersions destroys every version and delete marker of exactly this
// key, the current one last. It needs s3:ListBucketVersions, s3:DeleteObject and
// s3:DeleteObjectVersion. A version under Object Lock gives a
// [*vfs.LockedError]. On a store that cannot list versions it is a Remove.
func (p *Path) RemoveAllVersions(ctx context.Context) error {
	if !vfs.IsVersioned(p) {
		// S3's delete does not tell whether there was a file; Purge lists it first.
		_, err := vfs.Purge(ctx, p)
		return err
	}
	return p.core.RemoveAllVersions(ctx)
}
