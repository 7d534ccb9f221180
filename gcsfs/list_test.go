package gcsfs_test

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/versofs/versofs/vfs"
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
