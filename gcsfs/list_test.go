package gcsfs_test

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestOnePageIsOneRequest(t *testing.T) {
	s := versionedStore(t)
	s.SetPageSize(2)
	s.put("t/k", "v1", "v2", "v3", "v4", "v5")
	r := s.ok(vfs.PurgeTree(s.ctx, s.versioned.Join("t"), vfs.WithDryRun(), vfs.WithConcurrency(1)))
	s.EqualValues(5, r.Removed.Versions)
	s.Len(s.requests(isAny), int(r.Requests))
}

func TestOneFilesHistoryDoesNotListItsNeighbours(t *testing.T) {
	s := versionedStore(t)
	s.put("db", "v1", "v2")
	s.put("db.meta", "v1")
	s.put("db/x", "v1")
	s.inject(-1, isList, func(_ *http.Request, serve func() (*http.Response, error)) (*http.Response, error) {
		resp, err := serve()
		s.NoError(err)
		body := peek(resp)
		s.Contains(body, `"db"`)
		s.NotContains(body, `"db.meta"`)
		s.NotContains(body, `"db/x"`)
		return resp, nil
	})
	s.EqualValues(2, s.ok(vfs.Purge(s.ctx, s.versioned.Join("db"), vfs.WithDryRun())).Removed.Versions)
}

func TestAWideTreeIsListedInRanges(t *testing.T) {
	s := versionedStore(t)
	s.SetPageSize(10)
	for i := range 300 {
		s.put(fmt.Sprintf("t/%03d", i), "v1")
	}
	s.put("t2", "kept")
	s.EqualValues(300, s.ok(vfs.PurgeTree(s.ctx, s.versioned.Join("t"))).Removed.Versions)
	s.holds("t2=kept")
	s.NotEmpty(s.requests(func(r *http.Request) bool { return r.URL.Query().Get("startOffset") != "" }))
}

func TestALongRunOfEmptyPagesIsNotAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := versionedStore(t)
		s.inject(-1, isList, func(req *http.Request, serve func() (*http.Response, error)) (*http.Response, error) {
			time.Sleep(7 * time.Second)
			token := req.URL.Query().Get("pageToken")
			if err := req.Context().Err(); err != nil {
				return nil, err
			}
			if len(token) < 50 {
				return answer(200, fmt.Sprintf(`{"nextPageToken":"%s."}`, token))(req, serve)
			}
			return answer(200, `{"items":[{"name":"t/k","generation":"1"}]}`)(req, serve)
		})
		files, err := s.plain.Join("t").ReadTree(s.ctx)
		s.NoError(err)
		s.Len(files, 1)
	})
}

func TestAListingSurvivesBadPages(t *testing.T) {
	for name, f := range map[string]fault{
		"Unavailable": refuse(503, "backendError", "Try again"),
		"Cut":         answer(200, `{"items":[{"na`),
		"Garbled":     answer(200, `<html>`),
		"Nameless":    answer(200, `{"items":[{},null]}`),
		"Empty": func(req *http.Request, serve func() (*http.Response, error)) (*http.Response, error) {
			return answer(200, fmt.Sprintf(`{"nextPageToken":%q}`, req.URL.Query().Get("pageToken")))(req, serve)
		},
		"ExpiredToken": refuse(401, "authError", "Invalid Credentials"),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := versionedStore(t)
				s.SetPageSize(2)
				s.put("k", "v1", "v2", "v3")
				s.inject(4, func(r *http.Request) bool { return r.URL.Query().Get("pageToken") != "" }, f)
				s.NoError(s.versioned.Join("k").RemoveAllVersions(s.ctx))
				s.holds()
			})
		})
	}
}

// putShuffled writes v1 to v5 a minute apart, with generation numbers in another order.
func (s *store) putShuffled(key string) {
	for i, generation := range []int64{40, 10, 50, 30, 20} {
		s.ago(time.Duration(5-i) * time.Minute)
		s.Put(bucket, gcstest.Object{Name: key, Generation: generation, Data: fmt.Append(nil, "v", i+1)})
	}
	s.SetClock(time.Now)
}

func TestAHistoryIsOrderedByTimeAndNotByGeneration(t *testing.T) {
	for _, pageSize := range []int{1, 2, 3, 0} {
		s := versionedStore(t)
		s.SetPageSize(pageSize)
		s.putShuffled("k")
		p := s.versioned.Join("k")
		var ids []string
		for v, err := range vfs.Versions(s.ctx, p) {
			s.NoError(err)
			ids = append(ids, v.ID)
		}
		s.Equal([]string{"20", "30", "50", "10", "40"}, ids, "pages of %d", pageSize)
		s.ok(vfs.Prune(s.ctx, p, vfs.PrunePolicy{Keep: 2}))
		s.holds("k=v5", "(k=v4)", "(k=v3)")
		s.NoError(p.Remove(s.ctx))
		s.ok(vfs.Undelete(s.ctx, p))
		s.holds("(k=v5)", "(k=v4)", "(k=v3)", "k=v5")
	}
}

func TestAPageHasTheStoresClock(t *testing.T) {
	s := versionedStore(t)
	s.SetPageSize(1)
	s.ago(40 * day)
	s.put("k", "v1", "v2")
	s.Deny("storage.objects.get", "storage.buckets.get")
	for _, root := range []*gcsfs.Path{s.versioned, s.open(t, "")} {
		for _, prefix := range []string{"absent", "k"} {
			page, err := gcsfs.BackendOf(root).List(s.ctx, driver.ListRequest{Prefix: prefix, Versions: true})
			s.NoError(err)
			s.WithinDuration(s.Dump(bucket)[0].Created, page.Now, time.Hour)
			s.True(page.Seamless)
		}
	}
	s.Len(s.requests(isAny), 3, "a caller's client is asked for the time once")
}
