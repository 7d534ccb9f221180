package vaultfs_test

import (
	"context"
	"io/fs"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/retention"
)

var keepNone = vfs.PrunePolicy{KeepNone: true}

func TestRemoveIsSoftAndAPurgeLeavesNothing(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.given("k", "v1", "v2", "v3")
		s.given("k/below", "v1")
		p := s.root.Join("k")
		s.NoError(errOf(vfs.Prune(ctx, p, vfs.PrunePolicy{Keep: 1})))
		s.NoError(p.Remove(ctx))
		s.has("k", "1 destroyed", "2", "3 deleted")
		s.NoError(p.RemoveAllVersions(ctx))
		s.has("k")
		s.has("k/below", "1")
	})
}

func TestAKeyWithoutDataCanBePurged(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		for _, key := range []string{"t/pruned", "u/destroyed"} {
			s.given(key, "v1")
			s.post("destroy/"+key, object{"versions": []int{1}})
		}
		s.post("metadata/t/settings", object{"max_versions": 50})
		s.NoError(errOf(vfs.PruneTree(ctx, s.root.Join("t"), keepNone)))
		s.NoError(errOf(vfs.PurgeTree(ctx, s.root.Join("t"), vfs.WithOnlyDeleted(0))))
		s.Nil(s.key("t/pruned"))
		s.NotNil(s.key("t/settings"), "settings that wait for their first write")
		s.NoError(s.root.Join("u/destroyed").RemoveAllVersions(ctx))
		s.NoError(errOf(vfs.PurgeTree(ctx, s.root.Join("t"))))
		s.Empty(s.stored(""))
	})
}

func TestAPurgeSparesAVersionWrittenBeforeItsLastLook(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.given("k", "v1")
		s.NoError(s.before("POST destroy", func() { s.given("k", "newer") }).Join("k").RemoveAllVersions(ctx))
		s.has("k", "1 destroyed", "2")
	})
}

func TestASweepSparesWhatChangedAfterItsListing(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		for name, change := range map[string]func(key string){
			"undeleted": func(key string) { s.post("undelete/"+key, object{"versions": []int{1}}) },
			"numbered anew": func(key string) {
				s.purge(key)
				s.given(key, "new", "newer")
			},
		} {
			s.given(name, "old", removed)
			meanwhile := afterListing(func() { change(name) })
			s.NoError(errOf(vfs.Purge(ctx, s.root.Join(name), vfs.WithOnlyDeleted(0), meanwhile)))
			s.Contains(s.key(name).states(), "1", name)
		}
	})
}

func TestAPurgeThatCannotDeleteTheMetadataFailsAndResumes(t *testing.T) {
	s, ctx := onModel(t), t.Context()
	s.given("k", "v1")
	denied := s.at("DELETE metadata", answer(http.StatusForbidden, `{"errors":["permission denied"]}`))
	s.ErrorIs(denied.Join("k").RemoveAllVersions(ctx), fs.ErrPermission)
	s.has("k", "1 destroyed")
	s.NoError(s.root.Join("k").RemoveAllVersions(ctx))
	s.has("k")
}

func TestAReplyWithoutVersionsDoesNotPassForAnEmptyKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := onModel(t)
		s.given("k", "v1")
		garbled := s.at("GET metadata", answer(http.StatusOK, `{"data":{"current_version":1,"created_time":"2026-03-04T05:06:07Z"}}`))
		r, err := vfs.Prune(t.Context(), garbled.Join("k"), keepNone)
		s.NoError(err)
		s.Equal(vfs.Tally{Files: 1, Versions: 1, Bytes: 2}, r.Kept)
	})
}

func TestAFutureDeletionTimeIsNoDeletion(t *testing.T) {
	check := func(ctx context.Context, s *store) {
		s.post("config", object{"delete_version_after": "1h"})
		s.given("t/k", "v1")
		s.NoError(errOf(vfs.PurgeTree(ctx, s.root.Join("t"), vfs.WithOnlyDeleted(0))))
		s.True(s.versions(s.root.Join("t/k"))[0].Current)
		s.ErrorIs(s.root.Join("t/k").CreateFile(ctx, text("v2")), fs.ErrExist)
		s.reads(s.root.Join("t/k"), "v1")
	}
	t.Run("real", func(t *testing.T) { check(t.Context(), onReal(t)) })
	synctest.Test(t, func(t *testing.T) {
		s := onModel(t)
		time.Sleep(time.Second / 2)
		check(t.Context(), s)
		time.Sleep(time.Hour - time.Millisecond)
		s.True(s.versions(s.root.Join("t/k"))[0].Current, "within its last second")
		time.Sleep(time.Minute)
		s.NoError(errOf(vfs.PurgeTree(t.Context(), s.root.Join("t"), vfs.WithOnlyDeleted(0))))
		s.has("t/k")
	})
}

func TestRetentionPurgesOldBackups(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.given("dumps/2020-01-01", "v1", "v2")
		s.given("dumps/2020-01-02", "v1")
		layout := retention.Layout{Pattern: "(?P<time>.*)", TimeFormat: time.DateOnly}
		s.NoError(errOf(retention.Run(ctx, s.root.Join("dumps"), layout, retention.Policy{Last: 1})))
		s.Equal([]driver.Entry{{Key: "dumps/2020-01-02", VersionID: "1", Current: true}}, s.stored(""))
	})
}

func TestOnlyVaultsOwnConfirmationCountsAsADelete(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := onModel(t)
		// The last is the form of a request that waits for a control group.
		for _, body := range []string{`null`, `{"status":"ok"}`, `{"request_id":"1","wrap_info":{"token":"t"}}`} {
			s.given("k", "v1")
			s.NoError(s.at("DELETE data", answer(http.StatusOK, body)).Join("k").Remove(t.Context()))
			s.has("k", "1 deleted")
			s.NoError(s.at("DELETE metadata", answer(http.StatusOK, body)).Join("k").RemoveAllVersions(t.Context()))
			s.has("k")
		}
		s.NoError(s.through(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodDelete {
				return answer(http.StatusOK, `{"request_id":"1","wrap_info":null,"warnings":["w"]}`)(r)
			}
			return s.transport.RoundTrip(r)
		}).Join("k").Remove(t.Context()))
	})
}
