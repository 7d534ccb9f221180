package s3test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/johannesboyne/gofakes3"
)

// A BucketKind is the state in which a bucket starts. PutBucketVersioning can change it later.
type BucketKind int

// The kinds of bucket.
const (
	Unversioned BucketKind = iota // versioning was never enabled
	Versioned
	Suspended
	ObjectLock // versioned, with Object Lock and no default retention
)

// CreateBucket creates an empty bucket without a request.
func (s *Server) CreateBucket(name string, kind BucketKind) error {
	now := s.currentSettings().clock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := gofakes3.ValidateBucketName(name); err != nil {
		return fmt.Errorf("s3test: create bucket %q: %w", name, err)
	}
	if s.buckets[name] != nil {
		return fmt.Errorf("s3test: create bucket %q: it exists", name)
	}
	if kind < Unversioned || kind > ObjectLock {
		return fmt.Errorf("s3test: create bucket %q: unknown kind %d", name, kind)
	}
	s.buckets[name] = newBucket(kind, now)
	return nil
}

func newBucket(kind BucketKind, now time.Time) *bucket {
	b := &bucket{
		created: now, lockEnabled: kind == ObjectLock, all: newTree(), live: newTree(),
		nulls: map[string]*version{}, uploads: map[string]*upload{}, completed: map[string]completion{}, nullCursors: map[string]uint64{},
	}
	switch kind {
	case Versioned, ObjectLock:
		b.versioning = gofakes3.VersioningEnabled
	case Suspended:
		b.versioning = gofakes3.VersioningSuspended
	}
	return b
}

// backend gives gofakes3 the buckets. It is called with the server's lock held.
type backend struct {
	gofakes3.Backend // nil: no request about objects reaches gofakes3
	s                *Server
}

func (be backend) ListBuckets() (list []gofakes3.BucketInfo, _ error) {
	for _, name := range slices.Sorted(maps.Keys(be.s.buckets)) {
		list = append(list, gofakes3.BucketInfo{Name: name, CreationDate: gofakes3.NewContentTime(be.s.buckets[name].created)})
	}
	return list, nil
}

func (be backend) BucketExists(name string) (bool, error) { return be.s.buckets[name] != nil, nil }

func (be backend) CreateBucket(name string) error {
	be.s.buckets[name] = newBucket(Unversioned, time.Time{})
	return nil
}

func (be backend) DeleteBucket(name string) error {
	if be.s.buckets[name].all.Len() > 0 {
		return gofakes3.ResourceError(gofakes3.ErrBucketNotEmpty, name)
	}
	delete(be.s.buckets, name)
	return nil
}

func (be backend) ForceDeleteBucket(string) error { return gofakes3.ErrNotImplemented }

// delegate lets gofakes3 answer.
func (c *call) delegate() error {
	c.s.fake.ServeHTTP(replyWriter{c}, c.HTTP)
	return nil
}

type replyWriter struct{ c *call }

func (w replyWriter) Header() http.Header    { return w.c.header }
func (w replyWriter) WriteHeader(status int) { w.c.status = status }

func (w replyWriter) Write(p []byte) (int, error) {
	w.c.body = append(w.c.body, p...)
	return len(p), nil
}

func (c *call) createBucket() error {
	if c.b != nil {
		return refuse("BucketAlreadyOwnedByYou", "You already own this bucket.")
	}
	err := c.delegate()
	if b := c.s.buckets[c.Bucket]; b != nil {
		b.created = c.at
		if strings.EqualFold(c.HTTP.Header.Get("X-Amz-Bucket-Object-Lock-Enabled"), "true") {
			b.lockEnabled, b.versioning = true, gofakes3.VersioningEnabled
		}
	}
	return err
}

func (c *call) getLocation() error {
	region := c.quirks.BucketRegions[c.Bucket]
	if region == "us-east-1" { // AWS reports that one as empty
		region = ""
	}
	return c.replyXML("LocationConstraint", region)
}

func (c *call) getVersioning() error {
	return c.replyXML("VersioningConfiguration", struct {
		Status gofakes3.VersioningStatus `xml:",omitempty"`
	}{c.b.versioning})
}

func (c *call) putVersioning() error {
	var in gofakes3.VersioningConfiguration
	switch err := c.in.decode(&in); {
	case err != nil:
		return err
	case in.Status == "":
		return gofakes3.ErrIllegalVersioningConfiguration
	case c.b.lockEnabled && !in.Enabled():
		return refuse("InvalidBucketState", "An Object Lock configuration is present on this bucket, so the versioning state cannot be changed.")
	}
	c.b.versioning = in.Status
	return nil
}
