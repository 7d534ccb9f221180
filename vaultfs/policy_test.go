package vaultfs_test

import (
	"io/fs"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/mirror"
	"github.com/versofs/versofs/vfs/retention"
)

// policies returns the tree that the shipped policies are for, as each one's token opens it.
func (s *store) policies() (trees []vfs.Path) {
	s.mount = "secret"
	for _, name := range []string{"read", "write", "clean-up", "history-copy"} {
		policy, err := os.ReadFile("../deploy/policies/vault-" + name + ".hcl")
		s.NoError(err)
		s.Equal(http.StatusNoContent, s.api(http.MethodPut, "sys/policies/acl/"+name, object{"policy": string(policy)}, nil))
		var created struct {
			Auth struct {
				Token string `json:"client_token"`
			}
		}
		s.api(http.MethodPost, "auth/token/create", object{"policies": []string{name}, "no_default_policy": true}, &created)
		trees = append(trees, s.open("secret/clusters/prod", token(created.Auth.Token)))
	}
	return trees
}

func TestTheShippedPoliciesAsVaultEnforcesThem(t *testing.T) {
	s, ctx := onReal(t), t.Context()
	trees := s.policies()
	s.Len(trees, 4)
	reader, writer, cleaner := trees[0], trees[1], trees[2]
	denied := func(err error, needs string) {
		t.Helper()
		s.ErrorIs(err, fs.ErrPermission)
		s.ErrorContains(err, needs)
	}

	k := writer.Join("k")
	s.NoError(k.CreateFile(ctx, text("v1")))
	s.NoError(writer.RemoveAll(ctx))
	s.NoError(errOf(vfs.UndeleteTree(ctx, writer)))
	s.NoError(k.Remove(ctx))
	s.NoError(k.WriteFile(ctx, text("v2")))
	s.NoError(writer.Join("later").WriteFile(ctx, text("v1")))
	then := s.versions(k)[1].ModTime
	s.NoError(errOf(vfs.RestoreTree(ctx, writer, then, vfs.WithRemoveNewer())))
	denied(k.RemoveAllVersions(ctx), "update on secret/destroy/clusters/prod/k")
	s.has("clusters/prod/k", "1", "2", "3")
	s.has("clusters/prod/later", "1 deleted")

	listed, err := vfs.AsOf(reader, then).ReadTree(ctx)
	s.NoError(err)
	s.Len(listed, 1)
	s.reads(listed[0], "v1")
	denied(reader.Join("k").WriteFile(ctx, text("v4")), "create and update on secret/data/clusters/prod/k")
	denied(reader.Join("k").Remove(ctx), "delete on secret/data/clusters/prod/k")

	s.given("clusters/prod/dumps/2020-01-01", "v1")
	s.given("clusters/prod/dumps/2020-01-02", "v1")
	s.given("clusters/prod2/k", "v1")
	denied(errOf(cleaner.Join("k").ReadFile(ctx)), "read on secret/data/clusters/prod/k")
	// It sees no sizes, so it cannot tell an empty version from a good one.
	dated := retention.Layout{Pattern: "(?P<time>.*)", TimeFormat: time.DateOnly}
	denied(errOf(retention.Run(ctx, cleaner.Join("dumps"), dated, retention.Policy{Last: 1})), "sizes")
	denied(errOf(vfs.Prune(ctx, cleaner.Join("k"), vfs.PrunePolicy{Last: 1})), "sizes")
	s.has("clusters/prod/k", "1", "2", "3")
	s.NoError(cleaner.Join("dumps", "2020-01-01").RemoveAllVersions(ctx))
	s.NoError(errOf(vfs.PruneTree(ctx, cleaner, keepNone)))
	s.Equal([]driver.Entry{{Key: "clusters/prod/dumps/2020-01-02", VersionID: "1", Current: true}, {Key: "clusters/prod/k", VersionID: "3", Current: true}}, s.stored("clusters/prod/"))
	s.NoError(errOf(vfs.PurgeTree(ctx, cleaner)))
	out, _ := s.vault("kv", "list", "-format=json", "-mount=secret", "clusters")
	s.JSONEq(`["prod2/"]`, out)

	source, _ := stateStore(t)
	s.NoError(errOf(mirror.Sync(ctx, source, trees[3], withHistory)))
	s.has("clusters/prod/rotated", "1", "2")
}
