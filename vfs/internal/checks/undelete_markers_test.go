package checks_test

import (
	"errors"
	"io/fs"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

func TestRemovingMarkersLeavesTheHistoryAsBeforeTheDelete(t *testing.T) {
	real := func(start func(realserver.TB) *realserver.Server) func(*testing.T) stores.Store {
		return func(t *testing.T) stores.Store { return stores.OnRealS3(t, start(t), "bucket", false) }
	}
	for name, open := range map[string]func(*testing.T) stores.Store{
		"memfs":     func(t *testing.T) stores.Store { return stores.New(t, stores.Setup{Backend: stores.Memfs}) },
		"s3test":    func(t *testing.T) stores.Store { return stores.New(t, stores.Setup{Backend: stores.S3, PageSize: 2}) },
		"MinIO":     real(realserver.MinIO),
		"SeaweedFS": real(realserver.SeaweedFS),
		"versitygw": real(realserver.VersityGW),
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t).Seed("t/a=1", "t/a=2", "t/b=1", "-t/b", "t/b=2", "t/live=1")
			before := s.Dump()
			s.Seed("-t/a", "-t/b", "-t/b")
			deleted := s.Dump()

			plan, err := vfs.UndeleteTree(t.Context(), s.Root.Join("t"), vfs.WithRemoveMarkers(), vfs.WithDryRun())
			require.NoError(t, err)
			require.Equal(t, deleted, s.Dump())
			done, err := vfs.UndeleteTree(t.Context(), s.Root.Join("t"), vfs.WithRemoveMarkers())
			require.NoError(t, err)
			require.Equal(t, vfs.Tally{Files: 2, Versions: 2, Bytes: 2}, done.Restored)
			require.Equal(t, done.Restored, plan.Restored)
			after := s.Dump()
			require.Equal(t, before.Live(), after.Live())
			require.ElementsMatch(t, before.Lines(), after.Lines())
			require.Equal(t, before["t/a"][0].ID, after["t/a"][0].ID)
		})
	}
}

func TestAnArchivedVersionIsUndeletedInPlace(t *testing.T) {
	s := histNew(t, "s3")
	_, err := s.bucket.S3.Seed("state",
		s3test.Version{Key: "t/k", Body: []byte("cold"), Header: http.Header{"X-Amz-Storage-Class": {"DEEP_ARCHIVE"}}},
		s3test.Version{Key: "t/k", DeleteMarker: true})
	s.NoError(err)
	s.ErrorContains(histErr(vfs.Undelete(s.ctx, s.root.Join("k"))), "archive")
	s.ok(vfs.Undelete(s.ctx, s.root.Join("k"), vfs.WithRemoveMarkers()))
	s.holds("k=cold")
}

func TestAStoreWithoutMarkersRefusesToRemoveThem(t *testing.T) {
	histEach(t, func(s *histStore) {
		s.play("k=1", "-k")
		s.ErrorIs(histErr(vfs.UndeleteTree(s.ctx, s.root, vfs.WithRemoveMarkers(), vfs.WithDryRun())), errors.ErrUnsupported)
	}, "gcs", "azure")
}

func TestRemovingMarkersReportsWhatBecameOfTheFile(t *testing.T) {
	purgeNewest := func(s *histStore) { s.ok(vfs.PurgeVersion(s.ctx, s.root.Join("k"), s.id("2"))) }
	for name, c := range map[string]struct {
		// meanwhile is done after the first request of the kind after.
		after     string
		meanwhile func(*histStore)
		quirks    s3test.Quirks
		fails     error
		holds     []string
	}{
		"written after the listing":       {after: "ListObjectVersions", meanwhile: func(s *histStore) { s.bucket.Seed("t/k=3") }, fails: vfs.ErrChanged, holds: []string{"k=3"}},
		"written and deleted after it":    {after: "ListObjectVersions", meanwhile: func(s *histStore) { s.bucket.Seed("t/k=3", "-t/k") }, fails: vfs.ErrChanged},
		"written after the delete":        {after: "DeleteObject", meanwhile: func(s *histStore) { s.bucket.Seed("t/k=3") }, fails: vfs.ErrChanged, holds: []string{"k=3"}},
		"purged after the listing":        {after: "ListObjectVersions", meanwhile: purgeNewest, fails: vfs.ErrChanged},
		"purged between the two deletes":  {after: "DeleteObject", meanwhile: purgeNewest, fails: vfs.ErrChanged},
		"the store ignores version IDs":   {quirks: s3test.Quirks{IgnoreVersionIDs: true}, fails: vfs.ErrConflict},
		"versions may not be deleted":     {quirks: s3test.Quirks{Deny: []string{"s3:DeleteObjectVersion"}}, fails: fs.ErrPermission},
		"nothing may be read, or written": {quirks: s3test.Quirks{Deny: []string{"s3:GetObject", "s3:GetObjectVersion", "s3:PutObject"}}, holds: []string{"k=2"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := histNew(t, "s3")
			s.play("k=1", "k=2", "-k", "-k")
			s.bucket.S3.SetQuirks(c.quirks)
			var once sync.Mutex
			s.bucket.S3.SetHooks(s3test.Hooks{After: func(r s3test.Request) {
				isOwn := r.Key != "" || r.HTTP.URL.Query().Get("prefix") == "t/"
				if r.Op == c.after && isOwn && once.TryLock() {
					c.meanwhile(s)
				}
			}})
			s.ErrorIs(histErr(vfs.UndeleteTree(s.ctx, s.root, vfs.WithRemoveMarkers())), c.fails)
			s.holds(c.holds...)
		})
	}
}

func TestANullMarkerIsRemovedOnlyWhileVersioningIsEnabled(t *testing.T) {
	s := histNew(t, "s3")
	s.play("k=1")
	s.bucket.SetVersioning(false)
	s.play("-k")
	opts := []vfs.SweepOption{vfs.WithRemoveMarkers(), vfs.WithExposeOlder()}
	s.ErrorContains(histErr(vfs.UndeleteTree(s.ctx, s.root, opts...)), "null delete marker")
	s.holds()
	s.bucket.SetVersioning(true)
	s.ErrorIs(histErr(vfs.UndeleteTree(s.ctx, s.root, vfs.WithRemoveMarkers())), vfs.ErrConflict)
	s.ok(vfs.UndeleteTree(s.ctx, s.root, opts...))
	s.holds("k=1")
}
