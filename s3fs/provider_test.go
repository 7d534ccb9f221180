package s3fs_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

func TestConditionalWriteSparesTheFileWhereTheStoreIgnoresTheCondition(t *testing.T) {
	contents := []string{"small"}
	if !testing.Short() {
		contents = append(contents, large())
	}
	for _, content := range contents {
		simulate(t, s3test.Versioned, func(f *folder) {
			f.given("k", "v1")
			stale, err := f.at("k").Stat(f.ctx)
			f.NoError(err)
			f.given("k", "v2")
			var heads atomic.Int64
			f.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (fault s3test.Fault) {
				r.HTTP.Header.Del("If-None-Match")
				r.HTTP.Header.Del("If-Match")
				if r.Op == "HeadObject" && heads.Add(1) == 1 {
					fault.Code = "InternalError"
				}
				return fault
			}})
			f.True(os.IsExist(f.at("k").CreateFile(f.ctx, strings.NewReader(content))))
			f.ErrorIs(f.write("k", content, vfs.WithIfUnchanged(stale)), vfs.ErrConflict)
			f.holds("k:v2", "k:v1")
			f.Empty(f.uploads("k"))
		})
	}
}

func TestCreateCostsOneMoreRequestAndNeedsNoRightToRead(t *testing.T) {
	for _, deny := range [][]string{nil, {"s3:GetObject", "s3:ListBucket"}} {
		simulate(t, s3test.Versioned, func(f *folder) {
			f.server.SetQuirks(s3test.Quirks{Deny: deny})
			f.NoError(f.at("k").CreateFile(f.ctx, strings.NewReader("v1")))
			f.Equal(map[string]int{"HeadBucket": 1, "HeadObject": 1, "PutObject": 1}, f.server.Counts().Requests, "the first write asks which server it is")
			f.True(os.IsExist(f.at("k").CreateFile(f.ctx, strings.NewReader("v2"))))
			f.holds("k:new")
		})
	}
}

// behindAProxy changes Accept-Encoding as Google's front end does. MinIO then compresses long replies.
func behindAProxy(f *folder) {
	f.through(func(r *http.Request, next s3.HTTPClient) (*http.Response, error) {
		f.NotContains(r.Header.Get("Authorization"), "accept-encoding")
		f.Equal("identity", r.Header.Get("Accept-Encoding"), "or net/http would unpack a gzip-encoded file")
		r.Header.Set("Accept-Encoding", "gzip")
		return next.Do(r)
	})
	for range 12 {
		f.NoError(f.write("k", "data"))
	}
	data, err := f.at("k").ReadFile(f.ctx)
	f.NoError(err)
	f.Equal("data", string(data))
	f.NoError(f.at("k").RemoveAllVersions(f.ctx))
	f.holds()
}

func TestCompressedXMLIsUnpacked(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.given("k", "v3", "v2", "v1")
		f.through(func(r *http.Request, next s3.HTTPClient) (*http.Response, error) {
			resp, err := next.Do(r)
			if err != nil || resp.Header.Get("Content-Type") != "application/xml" {
				return resp, err
			}
			defer resp.Body.Close()
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			err = errors.Join(errOf(io.Copy(w, resp.Body)), w.Close())
			resp.Header.Set("Content-Encoding", "gzip")
			return &http.Response{StatusCode: resp.StatusCode, Header: resp.Header, Body: io.NopCloser(&packed)}, err
		})
		f.NoError(f.at("k").RemoveAllVersions(f.ctx))
		f.True(os.IsNotExist(errOf(f.at("k").ReadFile(f.ctx))))
		f.holds()
	})
}

func TestDeniedBatchFallsBackOnSingleDeletesIfOneWorks(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.given("a", "m", "v3", "v2", "v1")
		f.given("b", "m", "v3", "v2", "v1")
		f.failing("DeleteObjects", s3test.Fault{Code: "AccessDenied"}, 1, 100)
		f.Equal(vfs.Tally{Files: 1, Versions: 3, Markers: 1, Bytes: 6}, f.ok(vfs.Purge(f.ctx, f.at("a"))).Removed)
		f.NoError(f.at("b").RemoveAllVersions(f.ctx))
		f.Equal(1, f.requests("DeleteObjects"))
		f.holds()
	})
	simulate(t, s3test.Versioned, func(f *folder) {
		f.given("k", "m", "v3", "v2", "v1")
		f.server.ResetCounts()
		f.refusing(s3test.Fault{Code: "AccessDenied"}, "DeleteObject", "DeleteObjects")
		f.ErrorContains(f.at("k").RemoveAllVersions(f.ctx), "s3:DeleteObjectVersion")
		f.Equal(1, f.requests("DeleteObject"))
		f.holds("k:m", "k:v3", "k:v2", "k:v1")
	})
}

func TestMFADeleteIsNamed(t *testing.T) {
	for _, history := range [][]string{{"v1"}, {"v3", "v2", "v1"}} {
		simulate(t, s3test.Versioned, func(f *folder) {
			f.given("k", history...)
			f.refusing(s3test.Fault{Code: "AccessDenied", Message: "Mfa Authentication must be used for this request"}, "DeleteObject", "DeleteObjects")
			err := f.at("k").RemoveAllVersions(f.ctx)
			f.ErrorIs(err, fs.ErrPermission)
			f.ErrorContains(err, "MFA Delete")
			f.NotContains(err.Error(), "s3:DeleteObjectVersion")
			f.Len(f.left(), len(history))
		})
	}
}

func TestCustomerKeyIsNamed(t *testing.T) {
	for code, message := range map[string]string{
		"InvalidRequest":  "The object was stored using a form of Server Side Encryption. The correct parameters must be provided to retrieve the object.",
		"InvalidArgument": "Requests specifying Server Side Encryption with Customer provided keys must provide a valid encryption algorithm.",
	} {
		simulate(t, s3test.Versioned, func(f *folder) {
			id := f.given("k", "m", "v1")[1]
			f.refusing(s3test.Fault{Code: code, Message: message, Status: 400}, "HeadObject", "GetObject")
			for _, err := range []error{errOf(f.at("k").Stat(f.ctx)), errOf(f.at("k").ReadFile(f.ctx)), errOf(vfs.Restore(f.ctx, f.at("k"), id))} {
				f.ErrorIs(err, errors.ErrUnsupported)
				f.ErrorContains(err, "SSE-C")
			}
			f.NoError(f.at("k").RemoveAllVersions(f.ctx))
			f.holds()
		})
	}
}

func TestDenialsNameTheKMSRights(t *testing.T) {
	needsLarge(t)
	simulate(t, s3test.Versioned, func(f *folder) {
		id := f.seed(s3test.Version{Key: "k", Header: http.Header{"X-Amz-Server-Side-Encryption": {"aws:kms"}}}, s3test.Version{Key: "k", DeleteMarker: true})[0]
		f.refusing(s3test.Fault{Code: "AccessDenied"}, "UploadPart", "CopyObject")
		f.ErrorContains(f.write("k", large(), vfs.WithKMSKey("alias/k")), "kms:GenerateDataKey and kms:Decrypt")
		f.ErrorContains(errOf(vfs.Restore(f.ctx, f.at("k"), id)), "kms:GenerateDataKey and kms:Decrypt")

		// The key is the bucket's default, which only the denial shows.
		f.refusing(s3test.Fault{Code: "AccessDenied", Message: "User: u is not authorized to perform: kms:GenerateDataKey on resource: r"}, "PutObject")
		f.ErrorContains(f.write("k", "v2"), "needs kms:GenerateDataKey and kms:Decrypt")
	})
}

func TestRequesterPaysForEveryRequest(t *testing.T) {
	needsLarge(t)
	server := s3test.New(t, s3test.WithBucket("bucket", s3test.ObjectLock))
	f := newFolder(t, server.Client(), "bucket")
	f.server = server
	setEnv(t, server.Env()...)
	server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (fault s3test.Fault) {
		if r.HTTP.Header.Get("X-Amz-Request-Payer") != "requester" || !strings.Contains(r.HTTP.Header.Get("Authorization"), "x-amz-request-payer") {
			fault.Code = "AccessDenied"
		}
		return fault
	}})
	root, err := s3fs.Open(f.ctx, "s3://bucket?requester_pays=true")
	require.NoError(t, err)
	p, err := s3fs.Open(f.ctx, root.Join(f.prefix, "k").String())
	require.NoError(t, err)

	f.NoError(p.CreateFile(f.ctx, strings.NewReader(large())))
	f.NoError(vfs.SetLegalHold(f.ctx, p, "", false))
	f.NoError(errOf(vfs.ReadLock(f.ctx, p, "")))
	f.NoError(p.Remove(f.ctx))
	f.ok(vfs.Undelete(f.ctx, p))
	f.NoError(errOf(p.ReadFile(f.ctx)))
	f.Len(f.names(root.ReadTree(f.ctx)), 1)
	f.NoError(errOf(s3fs.New(f.sdk, f.bucket, s3fs.WithRequesterPays()).Join(f.prefix, "k").Stat(f.ctx)))
	unpaid, err := s3fs.Open(f.ctx, "s3://bucket/k?requester_pays=false", s3fs.WithRequesterPays())
	f.NoError(err)
	f.ErrorIs(unpaid.Remove(f.ctx), fs.ErrPermission)
	f.NoError(p.RemoveAllVersions(f.ctx))
	f.holds()
}

func TestRetryAfterIsHonoured(t *testing.T) {
	for name, run := range map[string]func(*folder) error{
		"stat":  func(f *folder) error { return errOf(f.at("k").Stat(f.ctx)) },
		"list":  func(f *folder) error { return errOf(f.dir.ReadDir(f.ctx)) },
		"write": func(f *folder) error { return f.write("k", "v2") },
		"purge": func(f *folder) error { return f.at("k").RemoveAllVersions(f.ctx) },
	} {
		simulate(t, s3test.Versioned, func(f *folder) {
			f.given("k", "v1")
			var times []time.Time
			f.through(func(r *http.Request, next s3.HTTPClient) (*http.Response, error) {
				if name == "purge" && r.Method == http.MethodGet {
					return next.Do(r) // it is the delete that is asked to wait
				}
				if times = append(times, time.Now()); len(times) > 1 {
					return next.Do(r)
				}
				return &http.Response{StatusCode: 503, Header: http.Header{"Retry-After": {"90"}}, Body: http.NoBody}, nil
			})
			f.NoError(run(f))
			assert.Equal(t, 90*time.Second, times[1].Sub(times[0]), name)
		})
	}
}
