package memfs

import (
	"context"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

type core = vfs.Core

// Path is a [vfs.Path] in a bucket in memory.
type Path struct {
	core
	bucket *bucket
}

var _ vfs.Path = (*Path)(nil)

// Bucket returns the bucket's name.
func (p *Path) Bucket() string { return p.bucket.name }

// Remove removes the file. In a versioned bucket it adds a delete marker, as S3
// does, even if the file is missing.
func (p *Path) Remove(ctx context.Context) error { return p.core.Remove(ctx) }

// RemoveAllVersions deletes every version and delete marker of the file, the
// current one last. Without [WithVersions] it is a Remove. If nothing is stored
// it fails with [io/fs.ErrNotExist].
func (p *Path) RemoveAllVersions(ctx context.Context) error { return p.core.RemoveAllVersions(ctx) }

// SuspendVersioning makes the bucket act as a suspended one on S3: its history
// stays, but each write or Remove replaces the file's [vfs.NullVersion].
func (p *Path) SuspendVersioning() { p.bucket.setState(suspended) }

// EnableVersioning makes the bucket keep every version from now on. Only paths
// opened with [WithVersions] can see them.
func (p *Path) EnableVersioning() { p.bucket.setState(enabled) }

// backend shows a bucket as a plain store. Only its Write waits for anything, so
// elsewhere it is enough that vfs checks the context before each call and each read.
type backend struct {
	*bucket
	traits driver.Traits
	// declined is set if the URL says versions=false.
	declined bool
}

func (b *backend) Traits() driver.Traits { return b.traits }

func (b *backend) History() (driver.Backend, bool) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if b.state == unversioned {
		return nil, b.declined
	}
	traits := b.traits
	traits.Versioned = true
	traits.Markers = true
	traits.MayHideHistory = false
	traits.Caveat = ""
	return versionedBackend{&backend{bucket: b.bucket, traits: traits}}, b.declined
}

// versionedBackend adds the abilities that need history.
type versionedBackend struct{ *backend }

var (
	_ driver.HistoryHider     = (*backend)(nil)
	_ driver.Copier           = (*backend)(nil)
	_ driver.CopyTarget       = (*backend)(nil)
	_ driver.Locator          = (*backend)(nil)
	_ driver.TagReader        = (*backend)(nil)
	_ driver.Locker           = versionedBackend{}
	_ driver.VersioningReader = versionedBackend{}
)

func (b versionedBackend) VersioningEnabled(ctx context.Context) (bool, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.state == enabled, ctx.Err()
}

// path opens a key. Asking for versions turns them on in a bucket that never had any.
func (b *bucket) path(key string, mode cloud.Mode) *Path {
	plain := &backend{bucket: b, declined: mode.Declined, traits: driver.Traits{
		URL: cloud.URL("memfs://"+b.name, mode.Query()), Seeks: true, MaxBatch: maxBatch, MaxKeyLen: maxKeyLen,
		Metadata: true, Headers: true, Tags: true, RepeatsETags: true,
		Classes: map[string]driver.Class{"STANDARD": driver.UsualClass},
	}}
	var store driver.Backend = plain
	b.mu.Lock()
	if mode.Versions {
		plain.traits.Versioned = true
		plain.traits.Markers = true
		store = versionedBackend{plain}
		if b.state == unversioned {
			b.state = enabled
		}
	} else if b.state != unversioned {
		plain.traits.MayHideHistory = true
		plain.traits.Caveat = "The bucket keeps old versions, which only a path opened with ?versions=true can delete."
	}
	b.mu.Unlock()
	return vfs.NewPath(store, key, func(c vfs.Core) *Path { return &Path{core: c, bucket: b} })
}
