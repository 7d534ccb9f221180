package vaultfs_test

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

var password = object{"data": object{"password": "x"}}

func TestSyncWithDeleteLeavesAndCountsTheSecretsOfOtherPrograms(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		source, _ := inMemory(s.t, map[string][]string{"k": {"v1"}})
		s.given("t/old", "v1")
		s.post("data/t/db", password)
		for _, opts := range [][]vfs.SweepOption{{vfs.WithDryRun()}, nil} {
			report, err := mirror.Sync(ctx, source, s.root.Join("t"), mirror.Options{Delete: true}, opts...)
			s.NoError(err)
			s.Equal([]int64{1, 1, 1}, []int64{report.Copied.Files, report.Removed.Files, report.Foreign})
		}
		s.has("t/old", "1 deleted")
		s.has("t/db", "1")
	})
}

func TestSyncWithDeleteLeavesASecretThatItMayNotRead(t *testing.T) {
	s, ctx := onModel(t), t.Context()
	source, _ := inMemory(t, map[string][]string{"k": {"v1"}})
	s.post("data/t/db", password)
	blind := s.through(func(r *http.Request) (*http.Response, error) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/data/t/db") {
			return answer(http.StatusForbidden, `{"errors":["permission denied"]}`)(r)
		}
		return s.transport.RoundTrip(r)
	})
	s.ErrorIs(errOf(mirror.Sync(ctx, source, blind.Join("t"), mirror.Options{Delete: true})), fs.ErrPermission)
	s.has("t/db", "1")
}

func TestADryRunForetellsThatASecretIsNeitherCopiedNorReplaced(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		bucket, _ := inMemory(s.t, map[string][]string{"db": {"v1"}, "k": {"v1"}})
		s.post("data/t/db", password)
		s.given("t/k", "other")
		tree := s.root.Join("t")
		empty, _ := inMemory(s.t, nil)
		for _, c := range []struct {
			from, to vfs.Path
			opts     mirror.Options
		}{
			{tree, empty.Join("plain"), mirror.Options{}},
			{tree, empty.Join("history"), withHistory},
			{bucket, tree, mirror.Options{}},
		} {
			for _, dry := range []vfs.SweepOption{vfs.WithDryRun(), nil} {
				report, err := mirror.Sync(ctx, c.from, c.to, c.opts, dry)
				s.ErrorIs(err, errors.ErrUnsupported, "to %s", c.to)
				s.Equal([]int64{1, 1}, []int64{report.Copied.Files, report.Failed.Files}, "to %s", c.to)
			}
		}
		s.has("t/db", "1")
	})
}

func TestACopyNamesTheCustomMetadataThatItDrops(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		source, _ := inMemory(s.t, map[string][]string{"k": {"v1"}})
		s.NoError(errOf(mirror.Sync(ctx, source, s.root.Join("t"), withHistory)))
		done, err := vfs.Copy(ctx, s.root.Join("t/k"), source.Join("copy"))
		s.NoError(err)
		s.Equal([]string{"encryption"}, done.Dropped, "our own records are no loss")

		s.post("metadata/t/k", object{"custom_metadata": object{"owner": "ops"}})
		done, err = vfs.Copy(ctx, s.root.Join("t/k"), source.Join("copy"))
		s.NoError(err)
		s.Equal([]string{"custom metadata", "encryption"}, done.Dropped)
	})
}
