package gcsfs_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/versofs/versofs/vfs"
)

func isCopy(r *http.Request) bool { return strings.Contains(r.URL.Path, "/rewriteTo/") }

func TestARestoreWhoseReplyIsLostCopiesOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := versionedStore(t)
		ids := s.put("k", "v1", "v2")
		s.inject(1, isCopy, loseReply)
		s.ok(vfs.Restore(s.ctx, s.versioned.Join("k"), ids[0]))
		s.holds("(k=v1)", "(k=v2)", "k=v1")
	})
}

func TestAnUndeleteDoesNotCoverUpAWriteMadeMeanwhile(t *testing.T) {
	s := versionedStore(t)
	s.put("k", "v1")
	s.NoError(s.handle.Object("k").Delete(s.ctx))
	s.inject(1, isCopy, after(func() { s.put("k", "theirs") }))
	r, _ := vfs.Undelete(s.ctx, s.versioned.Join("k"))
	s.Zero(r.Restored)
	s.holds("(k=v1)", "k=theirs")
}

func TestARestoreNeverDestroysTheLiveGeneration(t *testing.T) {
	s := versionedStore(t)
	ids := s.put("k", "v1", "v2")
	s.SetVersioning(bucket, false)
	s.Error(errOf(vfs.Restore(s.ctx, s.versioned.Join("k"), ids[0])))
	s.holds("(k=v1)", "k=v2")
}
