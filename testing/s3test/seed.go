package s3test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// A Version is a stored version or delete marker, as Seed takes it and Versions returns it.
type Version struct {
	Key string
	// ID is for Seed either "null", or empty for what a write would get in the bucket's present state.
	ID           string
	DeleteMarker bool      // a delete marker, which has none of the fields below ModTime
	Current      bool      // the key's current entry; Seed ignores it
	ModTime      time.Time // for Seed, zero means now. Replies show whole seconds, as on AWS

	// Body is the content. If it is nil, Seed stores Size zero bytes, which take no memory.
	// Versions leaves it nil for those, and for any content over 1 MiB.
	Body []byte
	Size int64

	// Header is what the write said about the object: Content-Type, X-Amz-Meta-*, X-Amz-Acl,
	// X-Amz-Storage-Class, X-Amz-Server-Side-Encryption and the like.
	Header http.Header

	LockMode    types.ObjectLockMode
	RetainUntil time.Time
	LegalHold   bool
}

// Seed writes versions and delete markers, oldest first, without a request, and returns their IDs.
// Hooks, counts and the bucket's default retention do not apply. After an error nothing was written.
func (s *Server) Seed(bucket string, versions ...Version) ([]string, error) {
	settings := s.currentSettings()
	now := settings.clock()
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.buckets[bucket]
	if b == nil {
		return nil, fmt.Errorf("s3test: seed: no bucket %q", bucket)
	}
	for i := range versions {
		if err := versions[i].check(b); err != nil {
			return nil, fmt.Errorf("s3test: seed %q in bucket %q: %w", versions[i].Key, bucket, err)
		}
	}
	ids := make([]string, len(versions))
	var prev *version
	for i := range versions {
		in := &versions[i]
		v := &version{key: in.Key, marker: in.DeleteMarker, null: in.ID == nullID, time: in.ModTime, ulid: settings.quirks.ULIDs}
		if v.time.IsZero() {
			v.time = now
		}
		if !in.DeleteMarker {
			v.object = in.object(prev)
			if in.LockMode != "" || in.LegalHold {
				v.lock = &lock{mode: string(in.LockMode), until: in.RetainUntil}
				if in.LegalHold {
					v.lock.hold = holdOn
				}
			}
			prev = v
		}
		b.add(v, s.nextSeq())
		ids[i] = v.id()
	}
	return ids, nil
}

func (v *Version) check(b *bucket) error {
	locked := v.LockMode != "" || v.LegalHold
	switch {
	case v.ID != "" && v.ID != nullID:
		return errors.New(`the ID must be empty or "null"`)
	case v.Size < 0 || v.Body != nil && v.Size != 0 && v.Size != int64(len(v.Body)):
		return errors.New("the size is negative or is not that of the body")
	case v.DeleteMarker && b.versioning == "":
		return errors.New("a bucket that was never versioned has no delete markers")
	case locked && (v.DeleteMarker || !b.lockEnabled):
		return errors.New("only a data version in an Object Lock bucket can be locked")
	case (v.LockMode == "") != v.RetainUntil.IsZero() || v.LockMode != "" && !validMode(string(v.LockMode)):
		return errors.New("retention needs both a mode, GOVERNANCE or COMPLIANCE, and a date")
	}
	return checkKey(v.Key)
}

// object shares the previous entry's content if it is the same, so that a million versions stay small.
func (v *Version) object(prev *version) *object {
	if prev != nil && prev.header == nil && v.Header == nil {
		if c := prev.content; len(c) == 1 && c[0].size == max(v.Size, int64(len(v.Body))) && bytes.Equal(c[0].data, v.Body) {
			return prev.object
		}
	}
	content := blob{{size: v.Size}}
	if len(v.Body) > 0 {
		content = blob{{data: bytes.Clone(v.Body), size: int64(len(v.Body))}}
	}
	var header http.Header
	if v.Header != nil {
		header = http.Header{}
		for name, values := range v.Header {
			header.Set(name, strings.Join(values, ","))
		}
	}
	return newObject(content, content.digest(), header)
}

// Versions returns what a bucket holds under a key prefix, without a request: by key, newest first.
func (s *Server) Versions(bucket, prefix string) ([]Version, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.buckets[bucket]
	if b == nil {
		return nil, fmt.Errorf("s3test: versions: no bucket %q", bucket)
	}
	var out []Version
	b.all.AscendGreaterOrEqual(startOf(prefix), func(it item) bool {
		if !strings.HasPrefix(it.key, prefix) {
			return false
		}
		out = append(out, it.v.export())
		return true
	})
	return out, nil
}

func (v *version) export() Version {
	out := Version{Key: v.key, ID: v.id(), DeleteMarker: v.marker, Current: v.latest, ModTime: v.time}
	if v.marker {
		return out
	}
	out.Size, out.Header = v.size, v.header.Clone()
	if v.size <= chunkSize && !v.content.sparse() {
		out.Body = make([]byte, v.size)
		_, _ = io.ReadFull(v.content.reader(), out.Body)
	}
	if l := v.lock; l != nil {
		out.LockMode, out.RetainUntil, out.LegalHold = types.ObjectLockMode(l.mode), l.until, l.hold == holdOn
	}
	return out
}
