package gcsfs_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/vfs"
)

const chunk = 8 << 20

// large is a little over two chunks.
var large = sync.OnceValue(func() []byte {
	data := make([]byte, 2*chunk+1000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
})

// holdsOnly checks that the bucket has one generation, with this content.
func (s *store) holdsOnly(want []byte) {
	entries, err := s.list(s.ctx, "")
	s.NoError(err)
	s.Len(entries, 1)
	got, err := s.read(s.ctx, entries[0])
	s.NoError(err)
	s.True(bytes.Equal(want, got), "%d bytes are stored, and they are not the %d written", len(got), len(want))
}

func TestACreateSurvivesFaultsAndStoresOnce(t *testing.T) {
	unavailable := refuse(503, "backendError", "Try again")
	for name, c := range map[string]struct {
		size  int
		match func(*http.Request) bool
		fault fault
	}{
		"503":                    {10, isUpload, unavailable},
		"LostReply":              {10, isUpload, loseReply},
		"Silence":                {10, isUpload, silence},
		"Throttled":              {10, isUpload, refuse(429, "rateLimitExceeded", "Slow down")},
		"503UnderOneChunk":       {chunk, isUpload, unavailable},
		"503AtTheStart":          {chunk + 1, isUpload, unavailable},
		"SilenceAtTheStart":      {chunk + 1, isUpload, silence},
		"LostReplyToFirstChunk":  {chunk + 1, isChunk, loseReply},
		"503ToALaterChunk":       {2 * chunk, isLaterChunk, unavailable},
		"LostReplyToALaterChunk": {2*chunk + 1000, isLaterChunk, loseReply},
		"SilenceAtALaterChunk":   {chunk + 1, isLaterChunk, silence},
		"LostReplyToLastChunk":   {chunk + 1, isLastChunk, loseReply},
	} {
		t.Run(name, func(t *testing.T) {
			if c.size >= chunk {
				slow(t)
			}
			data := large()[:c.size]
			synctest.Test(t, func(t *testing.T) {
				s := versionedStore(t)
				s.inject(1, c.match, c.fault)
				s.NoError(s.plain.Join("k").CreateFile(s.ctx, bytes.NewReader(data)))
				if name != "LostReply" { // there a look finds the file
					s.Greater(len(s.requests(c.match)), 1)
				}
				s.holdsOnly(data)
			})
		})
	}
}

func TestDataDamagedOnItsWayIsSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := versionedStore(t)
		s.inject(1, isUpload, func(req *http.Request, _ func() (*http.Response, error)) (*http.Response, error) {
			body, err := io.ReadAll(req.Body)
			if err != nil {
				return nil, err
			}
			req = req.Clone(req.Context())
			req.Body = io.NopCloser(bytes.NewReader(bytes.Replace(body, []byte("precious"), []byte("PRECIOUS"), 1)))
			return gcstest.Transport(s.Server).RoundTrip(req)
		})
		s.NoError(s.plain.Join("k").WriteFile(s.ctx, strings.NewReader("precious")))
		s.holds("k=precious")
	})
}

// damageLastChunk flips the one byte that a file has beyond its first chunk.
func (s *store) damageLastChunk() {
	s.inject(-1, isLastChunk, func(req *http.Request, _ func() (*http.Response, error)) (*http.Response, error) {
		req = req.Clone(req.Context())
		req.Body = io.NopCloser(bytes.NewReader([]byte{^large()[chunk]}))
		return gcstest.Transport(s.Server).RoundTrip(req)
	})
}

func TestTheServerRefusesADamagedLargeUpload(t *testing.T) {
	s := versionedStore(t)
	s.put("k", "old")
	root, err := gcsfs.OpenOver(s, bucket)
	s.NoError(err)
	s.NoError(root.Join("sound").WriteFile(s.ctx, bytes.NewReader(large()[:chunk+1])))
	s.NoError(errOf(vfs.Purge(s.ctx, s.versioned.Join("sound"))))

	s.damageLastChunk()
	s.ErrorContains(root.Join("k").WriteFile(s.ctx, bytes.NewReader(large()[:chunk+1])), "CRC32C")
	s.Equal(1, len(s.Dump(bucket)))
	s.holds("k=old")
}

func TestALargeUploadThatWasStoredDamagedIsDeleted(t *testing.T) {
	s := versionedStore(t)
	s.damageLastChunk()
	s.ErrorContains(s.plain.Join("k").WriteFile(s.ctx, bytes.NewReader(large()[:chunk+1])), "CRC32C")
	s.Zero(len(s.Dump(bucket)))

	err := s.plain.Join("k").WriteFile(s.ctx, bytes.NewReader(large()[:chunk+1]), vfs.WithLegalHold())
	s.ErrorContains(err, "could not be deleted")
	s.NotErrorIs(err, vfs.ErrLocked)
}

type endless struct{ ctx context.Context }

func (e endless) Read([]byte) (int, error) {
	<-e.ctx.Done()
	return 0, e.ctx.Err()
}

func TestALargeWriteGivesUpWithinSevenMinutes(t *testing.T) {
	slow(t)
	for name, c := range map[string]struct {
		match func(*http.Request) bool
		fault fault
	}{
		"SilentFromTheStart": {isUpload, silence},
		"SilentLater":        {isLaterChunk, silence},
		"AlwaysUnavailable":  {isUpload, refuse(503, "backendError", "Try again")},
		"UnavailableLater":   {isLaterChunk, refuse(503, "backendError", "Try again")},
		"SessionGone":        {isLaterChunk, refuse(404, "notFound", "Not Found")},
		"ConnectionsBreak": {isLaterChunk, func(*http.Request, func() (*http.Response, error)) (*http.Response, error) {
			return nil, io.ErrUnexpectedEOF
		}},
		"ReplyNeverEnds": {isLaterChunk, func(req *http.Request, _ func() (*http.Response, error)) (*http.Response, error) {
			return &http.Response{StatusCode: 200, Body: io.NopCloser(endless{req.Context()})}, nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			data := large()[:chunk+1]
			synctest.Test(t, func(t *testing.T) {
				s := versionedStore(t)
				s.put("k", "old")
				s.inject(-1, c.match, c.fault)
				start := time.Now()
				err := s.plain.Join("k").WriteFile(s.ctx, bytes.NewReader(data))
				s.Error(err)
				s.LessOrEqual(time.Since(start), 7*time.Minute)
				for _, kind := range []error{context.Canceled, context.DeadlineExceeded, vfs.ErrNoBucket, fs.ErrNotExist} {
					s.NotErrorIs(err, kind)
				}
				s.NotContains(err.Error(), "upload_id=session", "a session's ID is a credential")
				s.holds("k=old")
			})
		})
	}
}

// event is a reader without data, at which something happens.
type event func()

func (e event) Read([]byte) (int, error) {
	e()
	return 0, io.EOF
}

func TestAnAbandonedUploadIsNotCommitted(t *testing.T) {
	data := large()[:chunk+1000]
	synctest.Test(t, func(t *testing.T) {
		s := versionedStore(t)
		s.put("k", "old")
		p := s.plain.Join("k")
		s.ErrorIs(p.WriteFile(s.ctx, io.MultiReader(bytes.NewReader(data), iotest.ErrReader(io.ErrUnexpectedEOF))), io.ErrUnexpectedEOF)
		ctx, cancel := context.WithCancel(s.ctx)
		defer cancel()
		s.ErrorIs(p.WriteFile(ctx, io.MultiReader(bytes.NewReader(data), event(cancel))), context.Canceled)
		s.NotEmpty(s.requests(isChunk))
		s.holds("k=old")
	})
}

func TestASlowSourceIsNotAStall(t *testing.T) {
	data := large()[:chunk+2000]
	synctest.Test(t, func(t *testing.T) {
		s := versionedStore(t)
		pause := event(func() { time.Sleep(time.Hour) })
		s.NoError(s.plain.Join("k").WriteFile(s.ctx, io.MultiReader(bytes.NewReader(data[:chunk+1000]), pause, bytes.NewReader(data[chunk+1000:]))))
		s.holdsOnly(data)
	})
}

func TestALargeCreateLosesToAWriteMadeMeanwhile(t *testing.T) {
	s := versionedStore(t)
	s.inject(1, isLastChunk, after(func() { s.put("k", "theirs") }))
	s.True(os.IsExist(s.plain.Join("k").CreateFile(s.ctx, bytes.NewReader(large()[:chunk+1]))))
	s.holds("k=theirs")
}

func TestWriteOptionsReachTheObject(t *testing.T) {
	s := versionedStore(t)
	const key = "projects/p/locations/l/keyRings/r/cryptoKeys/k"
	for _, size := range []int{0, chunk + 1} {
		s.NoError(s.plain.Join("k").WriteFile(s.ctx, bytes.NewReader(large()[:size]), vfs.WithContentType("text/x"), vfs.WithEncryption(),
			vfs.WithACL("bucket-owner-full-control"), vfs.WithKMSKey(key), vfs.WithStorageClass("NEARLINE"), vfs.WithLegalHold()))
	}
	stored := s.Dump(bucket)
	s.Len(stored, 2)
	for _, o := range stored {
		s.Equal([]string{"text/x", "bucketOwnerFullControl", key, "NEARLINE"}, []string{o.ContentType, o.ACL, o.KMSKey, o.StorageClass})
		s.True(o.TemporaryHold)
	}
}

func TestWhatTheBucketCannotHonourIsRefused(t *testing.T) {
	s := newStore(t, gcstest.Bucket{UniformAccess: true})
	write := func(opt vfs.WriteOption) error {
		return s.plain.Join("k").WriteFile(s.ctx, strings.NewReader("v1"), opt)
	}
	s.ErrorIs(write(vfs.WithACL("public-read-write")), errors.ErrUnsupported)
	s.ErrorIs(write(vfs.WithACL("private")), errors.ErrUnsupported)
	s.ErrorIs(write(vfs.WithRetention(vfs.Governance, time.Now().Add(time.Hour))), errors.ErrUnsupported)
	s.ErrorIs(write(vfs.WithMetadata(map[string]string{"a": "\xff"})), fs.ErrInvalid)
	for _, key := range []string{"a\nb", "a\xffb", strings.Repeat("k", 1025)} {
		s.ErrorIs(s.plain.Join(key).WriteFile(s.ctx, strings.NewReader("v1")), fs.ErrInvalid)
	}
	s.holds()
}

func TestTheContentTypeIsNotGuessed(t *testing.T) {
	s := versionedStore(t)
	s.NoError(s.plain.Join("k").WriteFile(s.ctx, strings.NewReader("<html><script></script></html>")))
	s.Equal("application/octet-stream", s.Dump(bucket)[0].ContentType)
}
