package vaultfs_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/versofs/versofs/vfs"
)

// numbered writes the versions v1 to vN.
func (s *store) numbered(key string, n int) {
	for i := range n {
		s.given(key, "v"+strconv.Itoa(i+1))
	}
}

func TestARestoreThatWouldDropAVersionIsRefused(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.numbered("k", 10)
		before := s.key("k").states()
		k := s.root.Join("k")
		for _, dryRun := range []vfs.SweepOption{vfs.WithDryRun(), nil} {
			_, err := vfs.Restore(ctx, k, "5", dryRun)
			s.ErrorIs(err, errors.ErrUnsupported)
			s.ErrorContains(err, "Vault keeps 10 versions of this key (max_versions), so another write would destroy version 1")
			s.ErrorContains(err, "-max-versions=11")
		}
		s.has("k", before...)

		s.post("metadata/k", object{"max_versions": 11})
		s.NoError(errOf(vfs.Restore(ctx, k, "5")))
		s.has("k", append(before, "11")...)
		s.reads(k, "v5")
	})
}

func TestOnlyTheFilesAtTheirLimitFailInARestoreOfATree(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.post("config", object{"max_versions": 3})
		for _, name := range []string{"full", "gap", "pruned"} {
			s.given("t/"+name, "before", "then")
		}
		s.given("t/room", "then")
		then := s.versions(s.root.Join("t/room"))[0].ModTime
		for _, name := range []string{"full", "gap", "pruned", "room"} {
			s.given("t/"+name, "now")
		}
		s.post("destroy/t/gap", object{"versions": []int{3}})
		s.post("destroy/t/pruned", object{"versions": []int{1}})

		report, err := vfs.RestoreTree(ctx, s.root.Join("t"), then)
		s.ErrorContains(err, "Vault keeps 3 versions")
		s.EqualValues(2, report.Restored.Files)
		s.has("t/full", "1", "2", "3")
		s.has("t/gap", "1", "2", "3 destroyed")
		s.has("t/pruned", "2", "3", "4")
		s.has("t/room", "1", "2", "3")
	})
}

func TestAnUndeleteAtTheLimitIsRefusedOnlyIfItHasToWrite(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.post("config", object{"max_versions": 2})
		s.given("deleted", "v1", "v2", removed)
		s.NoError(errOf(vfs.Undelete(ctx, s.root.Join("deleted"))))
		s.has("deleted", "1", "2")

		s.given("destroyed", "v1", "v2")
		s.post("destroy/destroyed", object{"versions": []int{2}})
		s.ErrorContains(errOf(vfs.Undelete(ctx, s.root.Join("destroyed"), vfs.WithExposeOlder())), "Vault keeps 2 versions")
		s.has("destroyed", "1", "2 destroyed")
	})
}

func TestWhatOnlyBindsAHistoryCopyDoesNotStopARestore(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.post("config", object{"max_versions": 100, "delete_version_after": "24h"})
		s.numbered("k", 70)
		s.NoError(errOf(vfs.Restore(ctx, s.root.Join("k"), "5")))
		s.Len(s.key("k").states(), 71)
	})
}

func TestARestoreNeedsToKnowTheLimit(t *testing.T) {
	s, ctx := onModel(t), t.Context()
	s.given("k", "v1", "v2")
	k := s.through(func(r *http.Request) (*http.Response, error) {
		if !strings.HasSuffix(r.URL.Path, "/config") {
			return s.transport.RoundTrip(r)
		}
		body := io.NopCloser(strings.NewReader(`{"errors":["permission denied"]}`))
		return &http.Response{StatusCode: http.StatusForbidden, Header: http.Header{}, Body: body, Request: r}, nil
	}).Join("k")
	_, err := vfs.Restore(ctx, k, "1")
	s.ErrorIs(err, fs.ErrPermission)
	s.ErrorContains(err, "read on "+s.mount+"/config")
	s.has("k", "1", "2")

	s.post("metadata/k", object{"max_versions": 3})
	s.NoError(errOf(vfs.Restore(ctx, k, "1")))
	s.has("k", "1", "2", "3")
}

func TestAnOrdinaryWriteAtTheLimitGoesAhead(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.post("config", object{"max_versions": 2})
		s.given("k", "v1", "v2")
		s.NoError(s.root.Join("k").WriteFile(ctx, text("v3")))
		s.has("k", "2", "3")
	})
}
