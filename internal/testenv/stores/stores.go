// Package stores is the one fixture for tests that run on several backends. It makes a
// bucket, seeds it and dumps it, without going through the library.
//
// It links every SDK, so only packages that no program imports may use it.
// The models need no socket, and work under testing/synctest.
package stores

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/storage"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// The backends.
const (
	Memfs = "memfs"
	S3    = "s3"
	GCS   = "gcs"
	Azure = "azure"
	Vault = "vault"
	Disk  = "disk"
)

// All returns the names of all backends.
func All() []string { return []string{Memfs, S3, GCS, Azure, Vault, Disk} }

// TB is what a test, a benchmark and a property test have in common.
type TB interface {
	s3test.TB
	Context() context.Context
	Errorf(format string, args ...any)
	FailNow()
}

// Setup is how a server starts. A backend ignores what it does not have.
type Setup struct {
	Backend  string
	PageSize int
	// Now is the server's clock, if not nil.
	Now func() time.Time
	// Plain opens GCS, Azure and memfs without their versions.
	Plain bool
	// Unversioned starts a bucket with versioning off.
	Unversioned bool
	// Locks lets a bucket's versions be locked. On S3 it keeps versioning on for good.
	Locks  bool
	Quirks s3test.Quirks
	// Through stands between the library and the server, if not nil.
	Through func(server http.RoundTripper) http.RoundTripper
	// Clients replace those that would be made. They must reach the server.
	Clients Clients
}

// Clients are the SDKs' clients.
type Clients struct {
	S3    *s3.Client
	GCS   *storage.Client
	Azure *azblob.Client
}

// Service is one server. Only the model of its own backend is set.
type Service struct {
	S3    *s3test.Server
	GCS   *gcstest.Server
	Azure *aztest.Server

	t     TB
	setup Setup
}

// Store is a bucket. Root reaches it through the library; the functions reach it directly.
type Store struct {
	*Service // nil for a real one
	Root     vfs.Path
	// Handler is the model, for those that speak HTTP.
	Handler http.Handler

	Dump          func() State
	Put           func(key, data string, lock vfs.Lock)
	Remove        func(key string)
	Snapshot      func(key string) // nil where there are none
	SetVersioning func(on bool)
	// Upload is Put in the forms that only S3 has. It is nil elsewhere.
	Upload func(key, data string, form Form)
}

// Start starts a server without buckets.
func Start(t TB, setup Setup) *Service {
	s := &Service{t: t, setup: setup}
	switch setup.Backend {
	case S3:
		s.startS3()
	case GCS:
		s.startGCS()
	case Azure:
		s.startAzure()
	}
	return s
}

// Bucket makes a bucket. On memfs, Vault and a disk, no two have anything in common.
func (s *Service) Bucket(name string) Store {
	var store Store
	switch s.setup.Backend {
	case Memfs:
		store = s.memfsBucket(name)
	case S3:
		store = s.s3Bucket(name)
	case GCS:
		store = s.gcsBucket(name)
	case Azure:
		store = s.azureContainer(name)
	case Vault:
		store = s.vaultMount(name)
	case Disk:
		store = OnDisk(s.t, s.t.(testing.TB).TempDir())
	default:
		s.t.Fatalf("there is no backend %q", s.setup.Backend)
	}
	store.Service = s
	return store
}

// New returns the bucket "bucket" of a new server.
func New(t TB, setup Setup) Store { return Start(t, setup).Bucket("bucket") }

// Seed takes "key=content" for a write and "-key" for a soft delete.
func (s Store) Seed(steps ...string) Store {
	for _, step := range steps {
		if key, data, isWrite := strings.Cut(step, "="); isWrite {
			s.Put(key, data, vfs.Lock{})
		} else {
			s.Remove(strings.TrimPrefix(step, "-"))
		}
	}
	return s
}

// httpClient is the library's way to a model.
func (s *Service) httpClient(server http.RoundTripper) *http.Client {
	if s.setup.Through != nil {
		server = s.setup.Through(server)
	}
	return &http.Client{Transport: server}
}

// direct makes a request that passes no SDK. A refusal changes nothing, and the dump
// shows what happened.
func direct(h http.Handler, method, path, query, body string, header http.Header) *httptest.ResponseRecorder {
	r := &http.Request{
		Method: method, URL: &url.URL{Path: path, RawQuery: query}, Host: "127.0.0.1:0", Header: header,
		Body: io.NopCloser(strings.NewReader(body)), ContentLength: int64(len(body)),
	}
	if header == nil {
		r.Header = http.Header{}
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

// GCS and Azure have the same words for the two modes.
func lockMode(policy string) vfs.LockMode {
	return map[string]vfs.LockMode{"unlocked": vfs.Governance, "locked": vfs.Compliance}[strings.ToLower(policy)]
}

func policyMode(mode vfs.LockMode) string {
	return map[vfs.LockMode]string{vfs.Governance: "Unlocked", vfs.Compliance: "Locked"}[mode]
}
