package gcsfs_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"cloud.google.com/go/storage"

	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/vfs"
)

func (s *store) putGzip(key string) []byte {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	s.NoError(errors.Join(errOf(io.WriteString(w, strings.Repeat("text ", 100))), w.Close()))
	s.Put(bucket, gcstest.Object{Name: key, Data: zipped.Bytes(), ContentEncoding: "gzip"})
	return zipped.Bytes()
}

func (s *store) reads(p vfs.Path, want string, opts ...vfs.ReadOption) {
	f, err := p.Open(s.ctx, opts...)
	s.NoError(err)
	got, err := io.ReadAll(f)
	s.NoError(errors.Join(err, f.Close()))
	s.Equal(want, string(got))
}

func TestGzipEncodedObjectsAreReadAsStored(t *testing.T) {
	s := versionedStore(t)
	stored := string(s.putGzip("k"))
	t.Setenv("STORAGE_EMULATOR_HOST", serve(t, s.Server))
	opened, err := opener(t)(s.ctx, "gs://"+bucket)
	s.NoError(err)
	for _, root := range []vfs.Path{s.plain, opened} {
		s.reads(root.Join("k"), stored)
		s.reads(root.Join("k"), stored[3:8], vfs.WithRange(3, 5))
	}

	client, err := gcstest.NewClient(&http.Client{Transport: s}, storage.WithJSONReads())
	s.NoError(err)
	_, err = gcsfs.New(client, bucket).Join("k").ReadFile(s.ctx)
	s.ErrorIs(err, errors.ErrUnsupported)
	s.ErrorContains(err, "WithJSONReads")
}

func TestAFileReplacedWhileItIsOpenedIsReadAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t, gcstest.Bucket{})
		s.put("k", "old")
		s.inject(1, isDownload, after(func() { s.put("k", "newer") }))
		s.reads(s.plain.Join("k"), "newer")
	})
}

func TestACutDownloadResumesThroughA503(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := versionedStore(t)
		s.put("k", "0123456789")
		s.inject(1, isDownload, func(_ *http.Request, serve func() (*http.Response, error)) (*http.Response, error) {
			s.inject(2, isDownload, refuse(503, "backendError", "Try again"))
			resp, err := serve()
			s.NoError(err)
			resp.Body = io.NopCloser(io.MultiReader(io.LimitReader(resp.Body, 4), iotest.ErrReader(io.ErrUnexpectedEOF)))
			return resp, nil
		})
		s.reads(s.plain.Join("k"), "0123456789")
	})
}

func TestADamagedDownloadIsAnError(t *testing.T) {
	s := versionedStore(t)
	s.put("k", "precious")
	s.inject(-1, isDownload, func(_ *http.Request, serve func() (*http.Response, error)) (*http.Response, error) {
		resp, err := serve()
		s.NoError(err)
		resp.Body = io.NopCloser(strings.NewReader("PRECIOUS"))
		return resp, nil
	})
	s.ErrorIs(errOf(s.plain.Join("k").ReadFile(s.ctx)), vfs.ErrDamaged)
}

func TestOpenAndStatDescribeAFileAlike(t *testing.T) {
	s := versionedStore(t)
	s.Put(bucket, gcstest.Object{Name: "k", Data: []byte("v1"), StorageClass: "COLDLINE", Metadata: map[string]string{"Owner": "ops"}})
	info, err := s.versioned.Join("k").Stat(s.ctx)
	s.NoError(err)
	s.Equal(map[string]string{"owner": "ops"}, info.Metadata)
	s.Equal("COLDLINE", info.StorageClass)

	// A change of the lock is no change of the file.
	s.ago(-day)
	s.NoError(vfs.SetLegalHold(s.ctx, s.versioned.Join("k"), "", true))
	f, err := s.versioned.Join("k").Open(s.ctx, vfs.WithRange(100, 1))
	s.NoError(err)
	info.Lock.LegalHold = true
	s.Equal(info, f.Info())
	s.NoError(f.Close())
}

func TestStatAndOpenHaveTheChecksumsOfTheStoredBytes(t *testing.T) {
	s := versionedStore(t)
	stored := s.putGzip("k")
	want := vfs.Checksums{
		MD5:    fmt.Sprintf("%x", md5.Sum(stored)),
		CRC32C: fmt.Sprintf("%08x", crc32.Checksum(stored, crc32.MakeTable(crc32.Castagnoli))),
	}
	info, err := s.plain.Join("k").Stat(s.ctx)
	s.NoError(err)
	s.Equal(want, info.Checksums)
	f, err := s.plain.Join("k").Open(s.ctx)
	s.NoError(err)
	s.Equal(want, f.Info().Checksums)
	s.NoError(f.Close())
}

func TestTheLookUpAndTheDownloadGoSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := versionedStore(t)
		s.put("k", "0123456789")
		const roundTrip = time.Second
		s.inject(-1, isAny, after(func() { time.Sleep(roundTrip) }))
		began := time.Now()
		s.reads(s.plain.Join("k"), "0123456789")
		s.reads(s.plain.Join("k"), "234", vfs.WithRange(2, 3))
		s.Equal(2*roundTrip, time.Since(began))
		s.Len(s.requests(isAny), 4)
	})
}

func TestAReadWithOneSlotGetsOverARequestWithoutAnAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := versionedStore(t)
		s.put("k", "data")
		s.inject(1, isAny, func(req *http.Request, _ func() (*http.Response, error)) (*http.Response, error) {
			<-req.Context().Done()
			return nil, req.Context().Err()
		})
		ctx, _, err := retry.WithBudget(s.ctx, 1, 0, nil)
		s.NoError(err)
		ctx, cancel := context.WithTimeout(ctx, time.Hour)
		defer cancel()
		data, err := s.plain.Join("k").ReadFile(ctx)
		s.NoError(err)
		s.Equal("data", string(data))
	})
}

func TestADownloadFromAStaleCacheIsNotUsed(t *testing.T) {
	s := versionedStore(t)
	ids := s.put("k", "old", "new")
	namesNoGeneration := func(r *http.Request) bool { return isDownload(r) && !r.URL.Query().Has("generation") }
	s.inject(-1, namesNoGeneration, func(req *http.Request, _ func() (*http.Response, error)) (*http.Response, error) {
		stale := req.Clone(req.Context())
		stale.URL.RawQuery = "generation=" + ids[0]
		return gcstest.Transport(s.Server).RoundTrip(stale)
	})
	s.reads(s.plain.Join("k"), "new")
	s.reads(s.plain.Join("k"), "ew", vfs.WithRange(1, 2))

	s.NoError(s.plain.Join("k").Remove(s.ctx))
	s.ErrorIs(errOf(s.plain.Join("k").ReadFile(s.ctx)), fs.ErrNotExist)
}
