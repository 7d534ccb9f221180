package mirror_test

import (
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs/mirror"
)

// rejecting answers the reads of one file or version as Azure answers an expired SAS.
func rejecting(name, versionID string) func(aztest.Op) *aztest.Error {
	return func(op aztest.Op) *aztest.Error {
		if op.Name != name || op.VersionID != versionID {
			return nil
		}
		return &aztest.Error{Status: http.StatusForbidden, Code: "AuthenticationFailed"}
	}
}

func TestRejectedCredentialsLeaveNoGapInAHistory(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		src, server := azureTree(a.T, false)
		a.src = src.put(contents{"k": "1"}).put(contents{"k": "2"})
		server.SetHook(rejecting("t/k", server.Dump("box")[0].VersionID))
		_, err := a.copy()
		require.Error(t, err)
		server.SetHook(nil)
		a.mustCopy()
		a.has("k", "1", "2")
	})
}

func TestRejectedCredentialsDoNotShowThatTheSourceLacksAFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, server := azureTree(t, false)
		dst := memTree(t, memfs.WithVersions()).put(contents{"extra": "1"})
		dst.syncFrom(src.put(contents{"k": "1"}).Path, mirror.Options{})
		server.SetHook(rejecting("t/extra", ""))
		_, err := mirror.Sync(t.Context(), src.Path, dst.Path, mirror.Options{Delete: true})
		require.Error(t, err)
		dst.holds(contents{"k": "1", "extra": "1"})

		server.SetHook(nil)
		dst.syncFrom(src.Path, mirror.Options{Delete: true})
		dst.holds(contents{"k": "1"})
	})
}
