package checks_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/transfer"
)

var cloudKinds = []string{"s3", "gcs", "azure"}

// cloud is a service with the versioned buckets "one" and "two", behind a wire
// that a test can watch and damage.
type cloud struct {
	one, two vfs.Path
	// count returns how many versions the server holds in "two".
	count func() int
	s3    *s3test.Server
	azure *aztest.Server
	gcs   *gcstest.Server
	next  http.RoundTripper

	mu     sync.Mutex
	sent   []*http.Request
	meddle func(*http.Request, *http.Response) error
}

func newCloud(t *testing.T, kind string) *cloud {
	c := &cloud{}
	service := stores.Start(t, stores.Setup{Backend: kind, Through: func(server http.RoundTripper) http.RoundTripper {
		c.next = server
		return c
	}})
	two := service.Bucket("two")
	c.one = service.Bucket("one").Root
	c.two = two.Root
	c.count = func() int { return len(two.Dump().Lines()) }
	c.s3 = service.S3
	c.gcs = service.GCS
	c.azure = service.Azure
	return c
}

// eachCloud runs a test in virtual time.
func eachCloud(t *testing.T, test func(*testing.T, *cloud)) {
	for _, kind := range cloudKinds {
		t.Run(kind, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, newCloud(t, kind)) }) })
	}
}

func (c *cloud) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := c.next.RoundTrip(r)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sent = append(c.sent, r); err != nil || c.meddle == nil {
		return resp, err
	}
	if err := c.meddle(r, resp); err != nil {
		return nil, errors.Join(err, resp.Body.Close())
	}
	return resp, nil
}

// took returns the requests since it was last called.
func (c *cloud) took() (sent []*http.Request) {
	sent, c.sent = c.sent, nil
	return sent
}

func isDownload(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/k") && !strings.Contains(r.URL.Path, "/o/") &&
		!r.URL.Query().Has("tagging") && !r.URL.Query().Has("comp")
}

// loseCommit loses the reply to the request that next adds a version to "two".
func (c *cloud) loseCommit() {
	before, lost := c.count(), false
	c.meddle = func(*http.Request, *http.Response) error {
		if lost || c.count() == before {
			return nil
		}
		lost = true
		return io.ErrUnexpectedEOF
	}
}

// flipDownloads damages one bit of each download.
func (c *cloud) flipDownloads() {
	c.meddle = func(r *http.Request, resp *http.Response) error {
		if isDownload(r) {
			data := must(io.ReadAll(resp.Body))
			data[len(data)/2] ^= 1
			resp.Header.Del("X-Goog-Hash") // or Google's SDK would notice first
			resp.Body = io.NopCloser(bytes.NewReader(data))
		}
		return nil
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func putText(t *testing.T, p vfs.Path, text string, opts ...vfs.WriteOption) vfs.Path {
	require.NoError(t, p.WriteFile(t.Context(), strings.NewReader(text), opts...))
	return p
}

// transferK copies the current "k" of one root to "k" of another.
func transferK(t *testing.T, from, to vfs.Path, req transfer.Request) (vfs.CopyResult, error) {
	src, dst := must(store.Of(from)), must(store.Of(to))
	req.From.Key = src.Prefix() + "k"
	req.To = dst.Prefix() + "k"
	return transfer.Copy(t.Context(), src.Store.NewClient(), targetAt(to), req)
}

func targetAt(p vfs.Path) *transfer.Target {
	tree := must(store.Of(p))
	return transfer.NewTarget(tree.Store.NewClient(), tree.Prefix())
}

// copySizes are those that take one request, one request of a stream, and parts.
func copySizes() []int {
	if testing.Short() {
		return []int{3}
	}
	return []int{3, 5<<20 + 1, 8<<20 + 2}
}
