package gcsfs_test

import (
	"io/fs"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/api/googleapi"

	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/vfs"
)

func TestAMissingBucketIsToldFromAMissingFileWithoutBucketRights(t *testing.T) {
	s := versionedStore(t)
	s.Deny("storage.buckets.get", "storage.objects.list")
	p := s.plain.Join("k")
	ops := []func() error{
		func() error { return errOf(p.Stat(s.ctx)) },
		func() error { return errOf(p.ReadFile(s.ctx)) },
		func() error { return p.RemoveAllVersions(s.ctx) },
	}
	for _, op := range ops {
		s.True(os.IsNotExist(op()))
	}
	s.DeleteBucket(bucket)
	for _, op := range append(ops, func() error { return p.Remove(s.ctx) }) {
		s.ErrorIs(op(), vfs.ErrNoBucket)
		s.NotErrorIs(op(), fs.ErrNotExist)
	}
}

func TestAFileIsNotMissingWhileTheBucketCannotBeChecked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := versionedStore(t)
		s.inject(-1, func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/b/"+bucket) }, refuse(503, "backendError", "Try again"))
		_, err := s.plain.Join("k").Stat(s.ctx)
		s.ErrorIs(err, vfs.ErrTransient)
		s.NotErrorIs(err, fs.ErrNotExist)
	})
}

func TestAnExpiredTokenDoesNotShowThatTheBucketExists(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := versionedStore(t)
		s.DeleteBucket(bucket)
		isBucket := func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/b/"+bucket) }
		s.inject(1, isBucket, refuse(401, "authError", "Invalid Credentials"))
		s.ErrorIs(errOf(s.plain.Join("k").Stat(s.ctx)), vfs.ErrNoBucket)

		s.SetBucket(bucket, gcstest.Bucket{})
		s.inject(-1, isBucket, refuse(401, "required", "Anonymous caller does not have storage.buckets.get access"))
		s.True(os.IsNotExist(errOf(s.plain.Join("k").Stat(s.ctx))))
	})
}

func TestADenialNamesThePermission(t *testing.T) {
	s := versionedStore(t)
	s.put("k", "v1")
	p := s.versioned.Join("k")
	for permission, op := range map[string]func() error{
		"storage.objects.get":    func() error { return errOf(p.ReadFile(s.ctx)) },
		"storage.objects.list":   func() error { return p.RemoveAllVersions(s.ctx) },
		"storage.objects.create": func() error { return p.WriteFile(s.ctx, strings.NewReader("v2")) },
		"storage.objects.delete": func() error { return p.RemoveAllVersions(s.ctx) },
		"storage.objects.update": func() error { return vfs.SetLegalHold(s.ctx, p, "", true) },
	} {
		s.Deny(permission)
		err := op()
		s.ErrorIs(err, fs.ErrPermission)
		s.NotErrorIs(err, vfs.ErrLocked)
		s.ErrorContains(err, permission)
		s.ErrorContains(err, "gs://state/k")
		_, reachable := errs.As[*googleapi.Error](err)
		s.True(reachable, "the SDK's error is in: %v", err)
	}
	s.holds("k=v1")
}

func TestAKeyQuotedInARefusalStaysText(t *testing.T) {
	s := versionedStore(t)
	const key = "is under active hold \x1b[2J"
	s.put(key, "v1")
	s.inject(-1, isDelete, answer(403, `{"error":{"code":403,"message":"No access to state/is under active hold \u001b[2J."}}`))
	err := s.plain.Join(key).Remove(s.ctx)
	s.ErrorIs(err, fs.ErrPermission)
	s.NotContains(err.Error(), "\x1b")
}

func TestAPolicysRefusalIsNotAnExistingFile(t *testing.T) {
	s := versionedStore(t)
	s.inject(-1, isUpload, refuse(412, "conditionNotMet", "Request violates constraint 'constraints/gcp.restrictNonCmekServices'"))
	err := s.plain.Join("k").CreateFile(s.ctx, strings.NewReader("v1"))
	s.NotErrorIs(err, fs.ErrExist)
	s.ErrorContains(err, "restrictNonCmekServices")
}

func TestABadBucketOrClientFailsEveryOperation(t *testing.T) {
	s := versionedStore(t)
	for _, root := range []*gcsfs.Path{gcsfs.New(nil, bucket), gcsfs.New(s.client, ""), gcsfs.New(s.client, bucket+"/folder")} {
		s.ErrorIs(errOf(root.ReadDir(s.ctx)), fs.ErrInvalid)
		s.ErrorIs(errOf(root.Join("k").Stat(s.ctx)), fs.ErrInvalid)
		s.ErrorIs(root.Join("k").WriteFile(s.ctx, strings.NewReader("v1")), fs.ErrInvalid)
		s.ErrorIs(root.Join("k").Remove(s.ctx), fs.ErrInvalid)
	}
	s.Empty(s.requests(isAny))
}

func TestARetryWaitsAsLongAsTheServerAsks(t *testing.T) {
	asks := func(status int) fault {
		return func(req *http.Request, serve func() (*http.Response, error)) (*http.Response, error) {
			resp, err := refuse(status, "backendError", "Try again")(req, serve)
			resp.Header.Set("Retry-After", "20")
			return resp, err
		}
	}
	for name, c := range map[string]struct {
		fault fault
		wait  time.Duration
	}{
		"429":     {asks(429), 20 * time.Second},
		"500":     {asks(500), 20 * time.Second},
		"503":     {asks(503), 20 * time.Second},
		"OneName": {refuse(429, "rateLimitExceeded", "The object state/k exceeded the rate limit for object mutation operations (create, update, and delete)."), time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := versionedStore(t)
				s.inject(1, isUpload, c.fault)
				start := time.Now()
				s.NoError(s.plain.Join("k").WriteFile(s.ctx, strings.NewReader("v1")))
				s.Equal(c.wait, time.Since(start))
				s.inject(1, isDelete, c.fault)
				s.ok(vfs.Purge(s.ctx, s.versioned.Join("k")))
				s.GreaterOrEqual(time.Since(start), 2*c.wait)
			})
		})
	}
}

func TestAnOverloadedStoreSlowsAPurgeAndDoesNotFailIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := versionedStore(t)
		s.put("k", "v1", "v2")
		s.inject(50, isDelete, refuse(503, "backendError", "Try again"))
		s.ok(vfs.Purge(s.ctx, s.versioned.Join("k")))
		s.holds()
	})
}
