package vaultfs_test

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/versofs/versofs/vfs"
)

// afterListing has somebody else act once a file has been listed.
func afterListing(act func()) vfs.SweepOption {
	return vfs.WithFilter(func(vfs.Path) bool { act(); return true })
}

func (s *store) purge(key string) { s.api(http.MethodDelete, s.mount+"/metadata/"+key, nil, nil) }

func TestAPurgeSparesAKeyThatIsUsedAgain(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.given("written", "v1")
		s.post("destroy/written", object{"versions": []int{1}})
		report, err := vfs.Purge(ctx, s.root.Join("written"), afterListing(func() { s.given("written", "v2") }))
		s.NoError(err)
		s.Zero(report.Removed)
		s.has("written", "1 destroyed", "2")

		s.given("set", "v1")
		s.NoError(s.before("POST destroy", func() {
			s.purge("set")
			s.post("metadata/set", object{"max_versions": 50})
		}).Join("set").RemoveAllVersions(ctx))
		s.NotNil(s.key("set"))
	})
}

func TestARestoreLeavesAloneWhatChangedAfterItsListing(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.given("written", "v1", "v2")
		s.ErrorIs(errOf(vfs.Restore(ctx, s.root.Join("written"), "1", afterListing(func() { s.given("written", "v3") }))), vfs.ErrChanged)
		s.has("written", "1", "2", "3")

		s.given("anew", "old", removed)
		s.ErrorIs(errOf(vfs.Undelete(ctx, s.root.Join("anew"), afterListing(func() {
			s.purge("anew")
			s.given("anew", "another", removed)
		}))), vfs.ErrChanged)
		s.has("anew", "1 deleted")
	})
}

func TestARestoreDoesNotRemoveAVersionWrittenAfterItsLook(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.given("t/old", "v1")
		s.given("t/k", "v1")
		overtaken := s.through(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodGet && r.URL.RequestURI() == "/v1/"+s.mount+"/data/t/k" {
				defer s.given("t/k", "v2")
			}
			return s.transport.RoundTrip(r)
		})
		then := s.versions(s.root.Join("t/old"))[0].ModTime
		s.ErrorIs(errOf(vfs.RestoreTree(ctx, overtaken.Join("t"), then, vfs.WithRemoveNewer())), vfs.ErrChanged)
		s.has("t/k", "1", "2")
	})
}

func TestAChangeThatVaultPassesOverIsNoSuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, ctx := onModel(t), t.Context()
		s.given("k", "v1", removed)
		ignored := answer(http.StatusNoContent, "")
		s.ErrorContains(errOf(vfs.Undelete(ctx, s.at("POST undelete", ignored).Join("k"))), "still deleted")
		s.ErrorContains(s.at("POST destroy", ignored).Join("k").RemoveAllVersions(ctx), "still has the version")
	})
}

func TestAWriteGivesUpOnAServerThatRefusesEveryCheckAndSet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := onModel(t)
		stale := s.through(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPost {
				return answer(http.StatusBadRequest, `{"errors":["check-and-set parameter did not match the current version"]}`)(r)
			}
			return s.transport.RoundTrip(r)
		})
		s.ErrorContains(stale.Join("k").WriteFile(t.Context(), text("v1")), "refuses a check-and-set")
	})
}
