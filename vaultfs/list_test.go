package vaultfs_test

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/versofs/versofs/vfs"
)

// counted returns the root, and how many requests it has made since it has met the mount.
// Each takes the delay.
func (s *store) counted(delay time.Duration) (vfs.Path, *atomic.Int64) {
	var requests atomic.Int64
	root := s.through(func(r *http.Request) (*http.Response, error) {
		requests.Add(1)
		time.Sleep(delay)
		return s.transport.RoundTrip(r)
	})
	s.ErrorIs(errOf(root.Join("absent").Stat(s.t.Context())), fs.ErrNotExist)
	requests.Store(0)
	return root, &requests
}

func TestAListingCostsARequestForEachKeyAndShowsOnlyLiveFiles(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.given("t/live", "v1", "second")
		s.given("t/deleted", "v1", "v2")
		s.post("delete/t/deleted", object{"versions": []int{2}})
		s.given("t/destroyed", "v1", "v2")
		s.post("destroy/t/destroyed", object{"versions": []int{2}})
		s.post("metadata/t/settings", object{"max_versions": 3})
		root, requests := s.counted(0)
		var listed []string
		s.NoError(vfs.Walk(ctx, root.Join("t"), func(p vfs.Path, info vfs.Info) error {
			listed = append(listed, fmt.Sprint(p.Base(), " ", info.Size))
			return nil
		}))
		s.Equal([]string{"live 6"}, listed)
		s.EqualValues(1+4, requests.Load())
	})
}

func TestFoldersAndKeysAreListedSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := onModel(t)
		for i := range 500 {
			s.given(fmt.Sprintf("t/%03d/x/k", i), "v1")
		}
		const roundTrip = time.Second
		root, requests := s.counted(roundTrip)
		began := time.Now()
		files, err := root.Join("t").ReadTree(t.Context())
		s.NoError(err)
		s.Len(files, 500)
		s.EqualValues(1+3*500, requests.Load())
		s.Less(time.Since(began), 20*roundTrip)
	})
}

func TestAFolderThatMayNotBeListedFailsTheListing(t *testing.T) {
	s := onModel(t)
	for _, key := range []string{"t/a/k", "t/b/k", "t/c/k"} {
		s.given(key, "v1")
	}
	root := s.at("GET metadata/t/b/", answer(http.StatusForbidden, `{"errors":["permission denied"]}`))
	s.ErrorIs(errOf(root.Join("t").ReadTree(t.Context())), fs.ErrPermission)
}

func TestAConditionalWriteLooksOnce(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.given("k", "v1")
		seen, err := s.root.Join("k").Stat(ctx)
		s.NoError(err)
		root, requests := s.counted(0)
		s.NoError(root.Join("k").WriteFile(ctx, strings.NewReader("v2"), vfs.WithIfUnchanged(seen)))
		s.EqualValues(2, requests.Load())

		// After a purge, another secret has the same version number.
		s.Less(s.api(http.MethodDelete, s.mount+"/metadata/k", nil, nil), 300)
		s.given("k", "other")
		s.ErrorIs(s.open(s.mount).Join("k").WriteFile(ctx, strings.NewReader("v3"), vfs.WithIfUnchanged(seen)), vfs.ErrConflict)
		s.has("k", "1")
		s.reads(s.open(s.mount).Join("k"), "other")
	})
}
