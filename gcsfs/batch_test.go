package gcsfs_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/auth"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func isBatch(r *http.Request) bool { return r.URL.Path == gcstest.BatchPath }

// batched returns a root with a client of its own, as Open makes.
func (s *store) batched(opts ...gcsfs.Option) *gcsfs.Path {
	p, err := gcsfs.OpenOver(s, bucket, opts...)
	s.NoError(err)
	return p
}

// deleteAll asks the backend to delete all that it lists, in one request.
func (s *store) deleteAll(root *gcsfs.Path, meanwhile func()) ([]driver.DeleteResult, error) {
	page, err := gcsfs.BackendOf(root).List(s.ctx, driver.ListRequest{Versions: vfs.IsVersioned(root)})
	s.NoError(err)
	meanwhile()
	return gcsfs.BackendOf(root).Delete(s.ctx, driver.DeleteRequest{Entries: page.Entries, Permanent: true})
}

func TestTenThousandVersionsArePurgedInBatches(t *testing.T) {
	slow(t)
	for _, files := range []int{1, 1000} {
		synctest.Test(t, func(t *testing.T) {
			s := versionedStore(t)
			for i := range 10000 {
				s.put(fmt.Sprintf("t/%05d", i*files/10000), "v")
			}
			s.inject(-1, isAny, after(func() { time.Sleep(30 * time.Millisecond) }))
			r := s.ok(vfs.PurgeTree(s.ctx, s.batched(gcsfs.WithVersions()).Join("t")))
			s.Empty(s.Dump(bucket))
			s.EqualValues(10000, r.Removed.Versions)
			s.Equal(len(s.requests(isAny)), int(r.Requests))
			t.Logf("%d files: %d requests, of which %d batches and %d listings", files, r.Requests, len(s.requests(isBatch)), len(s.requests(isList)))
			s.Less(r.Requests, int64(200))
		})
	}
}

func TestEachEntryOfABatchGetsItsOwnAnswer(t *testing.T) {
	s := newStore(t, gcstest.Bucket{})
	for _, key := range []string{"a b+c%2F?#", "b-changed", "c-gone", "d-gone"} {
		s.put(key, "v1")
	}
	s.Put(bucket, gcstest.Object{Name: "e-held", Data: []byte("v1"), TemporaryHold: true})
	results, err := s.deleteAll(s.batched(), func() {
		s.put("b-changed", "v2")
		s.NoError(s.handle.Object("c-gone").Delete(s.ctx))
		s.NoError(s.handle.Object("d-gone").Delete(s.ctx))
	})
	s.NoError(err)
	for i, want := range []error{nil, vfs.ErrChanged, fs.ErrNotExist, fs.ErrNotExist, vfs.ErrLocked} {
		s.ErrorIs(results[i].Err, want)
	}
	s.holds("b-changed=v2", "e-held=v1")
	s.Len(s.requests(isAny), 3, "a listing, a batch and one look-up of the bucket")

	_, err = s.deleteAll(s.batched(), func() { s.DeleteBucket(bucket) })
	s.ErrorIs(err, vfs.ErrNoBucket)
}

// edit changes the parts of a batch's reply. Each starts with its headers, and the last is the end mark.
func edit(change func(parts []string) []string) fault {
	return func(_ *http.Request, serve func() (*http.Response, error)) (*http.Response, error) {
		resp, err := serve()
		if err == nil {
			_, boundary, _ := strings.Cut(resp.Header.Get("Content-Type"), "=")
			parts := strings.Split(peek(resp), "--"+boundary)[1:]
			resp.Body = io.NopCloser(strings.NewReader("--" + boundary + strings.Join(change(parts), "--"+boundary)))
		}
		return resp, err
	}
}

func TestOnlyAClearAnswerInABatchIsASuccess(t *testing.T) {
	last := func(pattern, with string) func([]string) []string {
		return func(p []string) []string {
			return []string{p[0], regexp.MustCompile("(?s)"+pattern).ReplaceAllString(p[1], with), p[2]}
		}
	}
	for name, c := range map[string]struct {
		change  func([]string) []string
		deleted []bool
	}{
		"Reordered":   {func(p []string) []string { return []string{p[1], p[0], p[2]} }, []bool{false, true}},
		"NoEmptyLine": {last(`\r\n\r\n\r\n$`, "\r\n\r\n"), []bool{false, true}},
		"Missing":     {func(p []string) []string { return []string{p[0], p[2]} }, []bool{false, false}},
		"Cut":         {func(p []string) []string { return p[:2] }, []bool{false, false}},
		"Twice":       {func(p []string) []string { return slices.Insert(p, 2, strings.Replace(p[1], "+1>", "+0>", 1)) }, []bool{false, true}},
		"NoID":        {last(`Content-ID`, "Content-X"), []bool{false, false}},
		"OtherBatch":  {last(`response-`, "response-0"), []bool{false, false}},
		"Garbled":     {last(`HTTP/1.1`, "HTP"), []bool{false, false}},
		"Accepted":    {last(`204 No Content`, "202 Accepted"), []bool{false, false}},
		"WebPage":     {last(`204 No Content`, "200 OK\r\nContent-Type: text/html"), []bool{false, false}},
	} {
		t.Run(name, func(t *testing.T) {
			s := versionedStore(t)
			s.Put(bucket, gcstest.Object{Name: "a", TemporaryHold: true})
			s.put("b", "v1")
			s.inject(1, isBatch, edit(c.change))
			results, err := s.deleteAll(s.batched(gcsfs.WithVersions()), func() {})
			s.NoError(err)
			s.Equal(c.deleted, []bool{results[0].Err == nil, results[1].Err == nil})
		})
	}
}

func TestAPurgeFinishesWhateverBecomesOfItsBatches(t *testing.T) {
	for name, c := range map[string]struct {
		times int
		fault fault
	}{
		"NoSuchPath":     {-1, answer(404, "404 page not found")},
		"NotImplemented": {-1, refuse(501, "notImplemented", "no")},
		"Forbidden":      {-1, refuse(403, "forbidden", "no")},
		"WebPage":        {-1, answer(200, "<html>")},
		"NoParts":        {-1, edit(func([]string) []string { return []string{"--"} })},
		"Throttled":      {20, refuse(429, "rateLimitExceeded", "Slow down")},
		"Failing":        {2, refuse(500, "backendError", "Try again")},
		"LostReply":      {1, loseReply},
		"Silence":        {1, silence},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := versionedStore(t)
				s.put("k", slices.Repeat([]string{"v"}, 20)...)
				s.inject(c.times, isBatch, c.fault)
				r := s.ok(vfs.Purge(s.ctx, s.batched(gcsfs.WithVersions()).Join("k")))
				s.holds()
				s.EqualValues(20, r.Removed.Versions)
				s.NotEmpty(s.requests(isBatch))
				s.Equal(len(s.requests(isAny)), int(r.Requests))
			})
		})
	}
}

func TestABatchLeavesARetentionToASingleDelete(t *testing.T) {
	s := versionedStore(t)
	for i := range 5 {
		s.putRetained(fmt.Sprint("t/", i), "Unlocked", nextHour())
	}
	s.putRetained("t/compliance", "Locked", nextHour())
	r, err := vfs.PurgeTree(s.ctx, s.batched(gcsfs.WithVersions()).Join("t"), vfs.WithBypassGovernance())
	s.ErrorIs(err, vfs.ErrLocked)
	s.holds("t/compliance=v1")
	s.NotEmpty(s.requests(isBatch))
	s.Equal(len(s.requests(isAny)), int(r.Requests))
}

type fixedToken struct{}

func (fixedToken) Token(context.Context) (*auth.Token, error) {
	return &auth.Token{Value: "token", Type: "Bearer"}, nil
}

func TestABatchIsSignedAndBilledOnTheSameConnection(t *testing.T) {
	s := newStore(t, gcstest.Bucket{Versioning: true, RequesterPays: true})
	s.put("k", "v1", "v2", "v3", "v4", "v5")
	var mu sync.Mutex
	var paths, senders []string
	host := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		paths = append(paths, r.URL.Path)
		senders = append(senders, r.Header.Get("Authorization")+" "+r.Header.Get("X-Goog-User-Project")+" "+r.RemoteAddr)
		s.ServeHTTP(w, r)
	}))
	t.Setenv("STORAGE_EMULATOR_HOST", "")
	t.Setenv("EXPERIMENTAL_GOOGLE_API_USE_S2A", "false")
	t.Setenv("GOOGLE_API_USE_CLIENT_CERTIFICATE", "false")
	root, err := gcsfs.OpenSigned(auth.NewCredentials(&auth.CredentialsOptions{TokenProvider: fixedToken{}}), "http://"+host, bucket,
		gcsfs.WithVersions(), gcsfs.WithUserProject("ops"))
	s.NoError(err)
	defer root.Close()
	s.ok(vfs.Purge(s.ctx, root.Join("k"), vfs.WithConcurrency(1)))
	s.Empty(s.Dump(bucket))
	s.Contains(paths, gcstest.BatchPath)
	s.Len(slices.Compact(senders), 1)
	s.Contains(senders[0], "Bearer token ops ")
}

func TestBatchesWorkOnFakeGCSServer(t *testing.T) {
	t.Setenv("STORAGE_EMULATOR_HOST", startEmulator(t, false))
	store := suiteAt(t, "gs://"+bucket, "", nil)
	for _, key := range []string{"a b", "a+b", "t/ü%2F?"} {
		require.NoError(t, store.Plant(t.Context(), key, nil))
	}
	results, err := gcsfs.BackendOf(store.Root.(*gcsfs.Path)).Delete(t.Context(), driver.DeleteRequest{
		Entries: []driver.Entry{{Key: "a+b"}, {Key: "absent"}, {Key: "t/ü%2F?"}},
	})
	require.NoError(t, err)
	for i, want := range []error{nil, fs.ErrNotExist, nil} {
		require.ErrorIs(t, results[i].Err, want)
	}
	left, err := store.List(t.Context(), "")
	require.NoError(t, err)
	require.Len(t, left, 1)
	require.Equal(t, "a b", left[0].Key)
}

func TestEveryRequestIsCounted(t *testing.T) {
	for _, client := range []string{"Own", "Callers"} {
		t.Run(client, func(t *testing.T) {
			s := versionedStore(t)
			p := s.versioned.Join("k")
			if client == "Own" {
				p = s.batched(gcsfs.WithVersions()).Join("k")
			}
			id := s.put("k", string(make([]byte, 3<<20)), "v2")[0]
			r := s.ok(vfs.Restore(s.ctx, p, id))
			s.Len(s.requests(isCopy), 3)
			s.Equal(len(s.requests(isAny)), int(r.Requests))

			ctx, budget, err := retry.WithBudget(s.ctx, 1, 0, nil)
			s.NoError(err)
			s.NoError(p.WriteFile(ctx, bytes.NewReader(large()[:chunk+1])))
			s.NoError(p.WriteFile(ctx, strings.NewReader("v3")))
			s.NoError(errOf(p.ReadFile(ctx)))
			s.NoError(vfs.SetRetention(ctx, p, "", vfs.Governance, nextHour()))
			s.NoError(errOf(vfs.Purge(ctx, p, vfs.WithBypassGovernance())))
			s.ErrorIs(errOf(p.Stat(ctx)), fs.ErrNotExist)
			s.Equal(len(s.requests(isAny)), int(r.Requests+budget.Requests()))
		})
	}
}
