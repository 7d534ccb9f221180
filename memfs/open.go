package memfs

import (
	"context"
	"sync"
	"time"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/vfs"
)

// Option configures a store. A nil option does nothing.
type Option func(*config)

type config struct {
	versions bool
	now      func() time.Time
	pageSize int
	stores   []*Path
}

// WithVersions makes the store versioned, as ?versions=true in a URL does.
func WithVersions() Option { return func(c *config) { c.versions = true } }

// WithClock sets the clock that stamps versions and ends retention periods. The
// default is [time.Now]. A bucket calls now from one goroutine at a time, and
// now must not use the bucket.
//
// Ages in a purge or a prune are counted to [vfs.WithNow], so set that too.
func WithClock(now func() time.Time) Option { return func(c *config) { c.now = now } }

// WithPageSize sets how many entries a page of a listing holds, so that a small
// test crosses pages. The default, and the meaning of n < 1, is 1,000.
func WithPageSize(n int) Option { return func(c *config) { c.pageSize = n } }

// WithStore makes [Register] serve p's bucket, with its content and its clock,
// under its name. [New] ignores it.
func WithStore(p *Path) Option { return func(c *config) { c.stores = append(c.stores, p) } }

func newConfig(opts []Option) config {
	c := opt.Collect(opts)
	if c.now == nil {
		c.now = time.Now
	}
	if c.pageSize < 1 {
		c.pageSize = 1000
	}
	return c
}

// New returns the root of a new, empty bucket, which shares nothing with others
// of the same name. To open its URLs, give it to [Register] with [WithStore].
func New(bucket string, opts ...Option) *Path {
	c := newConfig(opts)
	return newBucket(bucket, c).path("", cloud.Mode{Versions: c.versions})
}

// Register makes mux open memfs://bucket/key. A bucket is made, with opts, when
// it is first named, and lives as long as mux does.
//
// URLs with and without ?versions=true name the same bucket. The first one with
// it enables versioning, and the files already there become null versions. A
// path without it then acts as a plain path on a versioned GCS bucket does: it
// sees only current files, and its deletes leave their history.
func Register(mux *vfs.Mux, opts ...Option) {
	c := newConfig(opts)
	var mu sync.Mutex
	buckets := map[string]*bucket{}
	for _, p := range c.stores {
		if p != nil {
			buckets[p.bucket.name] = p.bucket
		}
	}
	mux.Handle("memfs", func(_ context.Context, url string) (vfs.Path, error) {
		u, err := cloud.ParseURL(url, "versions")
		if err != nil {
			return nil, err
		}
		if u.Host == "" {
			return nil, errs.Invalid("the URL names no bucket: write memfs://bucket/key")
		}
		mode := cloud.Mode{Versions: c.versions}
		if err := mode.Override(u); err != nil {
			return nil, err
		}
		mu.Lock()
		defer mu.Unlock()
		if buckets[u.Host] == nil {
			buckets[u.Host] = newBucket(u.Host, c)
		}
		return buckets[u.Host].path(u.Key, mode), nil
	})
}
