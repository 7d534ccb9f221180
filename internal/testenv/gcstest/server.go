// Package gcstest is a small in-memory Google Cloud Storage, for tests that use
// the real SDK.
//
// It follows GCS's documented rules where fake-gcs-server does not: holds,
// retention, preconditions on deletes and copies, paging inside one name, and
// permissions. It has no soft delete. It shows what we believe GCS does, and no more.
//
// A [Server] is a plain http.Handler. It starts no goroutine and, through
// [Transport], needs no socket, so it runs under testing/synctest.
package gcstest

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	raw "google.golang.org/api/storage/v1"
)

// Object is one generation.
type Object struct {
	Name           string
	Generation     int64
	Metageneration int64
	Data           []byte // never changed once stored
	Created        time.Time
	Deleted        time.Time // when it became noncurrent; zero for the live generation

	ContentType, ContentEncoding, ContentLanguage, ContentDisposition, CacheControl string

	Metadata     map[string]string
	StorageClass string
	KMSKey       string
	ACL          string // the predefined ACL that it was written with

	TemporaryHold, EventBasedHold bool
	RetentionMode                 string // "Unlocked", "Locked" or empty
	RetainUntil                   time.Time

	updated  time.Time
	released time.Time // when an event-based hold was last released
	md5, crc string
}

// Live reports whether o is what a reader of its name sees.
func (o Object) Live() bool { return o.Deleted.IsZero() }

// Bucket holds a bucket's settings.
type Bucket struct {
	Versioning bool
	// ObjectRetention lets objects have a retention of their own.
	ObjectRetention bool
	// RetentionPeriod is the bucket's retention policy, if positive.
	RetentionPeriod time.Duration
	// UniformAccess refuses object ACLs.
	UniformAccess bool
	// RequesterPays refuses requests that name no project to bill.
	RequesterPays bool
	// Lifecycle is shown to clients, and never carried out.
	Lifecycle *raw.BucketLifecycle
}

type bucket struct {
	Bucket
	name    string
	objects []*Object // by name, then by generation
	live    map[string]*Object
}

// Server is safe for concurrent use.
type Server struct {
	mu         sync.Mutex
	now        func() time.Time
	pageSize   int
	denied     []string
	buckets    map[string]*bucket
	sessions   map[string]*session
	generation int64
}

// New returns a server without buckets.
func New() *Server {
	return &Server{now: time.Now, pageSize: maxPage, buckets: map[string]*bucket{}, sessions: map[string]*session{}}
}

// SetClock replaces time.Now, also in the Date of replies. The function must not call the server.
func (s *Server) SetClock(now func() time.Time) { s.set(func() { s.now = now }) }

// SetPageSize caps the pages of listings. Zero restores GCS's 1,000.
func (s *Server) SetPageSize(n int) { s.set(func() { s.pageSize = cmp.Or(n, maxPage) }) }

// Deny sets the permissions that callers lack, such as "storage.objects.list".
func (s *Server) Deny(permissions ...string) { s.set(func() { s.denied = slices.Clone(permissions) }) }

// SetBucket creates a bucket, or replaces its settings.
func (s *Server) SetBucket(name string, settings Bucket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.buckets[name] == nil {
		s.buckets[name] = &bucket{name: name, live: map[string]*Object{}}
	}
	s.buckets[name].Bucket = settings
}

// SetVersioning switches Object Versioning on an existing bucket. Turning it
// off keeps the noncurrent generations.
func (s *Server) SetVersioning(bucket string, on bool) {
	s.set(func() { s.buckets[bucket].Versioning = on })
}

// DeleteBucket removes a bucket with all that it holds.
func (s *Server) DeleteBucket(name string) { s.set(func() { delete(s.buckets, name) }) }

func (s *Server) set(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// Put stores o as the live generation in an existing bucket, and returns its
// number. It checks neither permissions nor locks. If o has a number, that is
// used: GCS does not promise that they rise.
func (s *Server) Put(bucket string, o Object) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	o.Data, o.Metadata = slices.Clone(o.Data), maps.Clone(o.Metadata)
	return s.store(s.buckets[bucket], o).Generation
}

// Dump returns every generation in a bucket, by name and then by number.
// Their Data must not be changed.
func (s *Server) Dump(bucket string) []Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []Object
	if b := s.buckets[bucket]; b != nil {
		for _, o := range b.objects {
			clone := *o
			clone.Metadata = maps.Clone(o.Metadata)
			all = append(all, clone)
		}
	}
	return all
}
