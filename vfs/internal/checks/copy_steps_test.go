package checks_test

import (
	"io/fs"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// failOnce has the first request of a kind fail for a passing reason, after somebody else has acted.
func failOnce(server *s3test.Server, kind func(s3test.Request) bool, act func()) {
	var once sync.Once
	server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (fault s3test.Fault) {
		if kind(r) {
			once.Do(func() {
				act()
				fault.Code = "InternalError"
			})
		}
		return fault
	}})
}

func TestARestoreWhoseLookWasRetriedLeavesANewerWriteOfTheSameBytes(t *testing.T) {
	c := newCloud(t, "s3")
	file := c.two.Join("k")
	old := must(putText(t, file, "old").Stat(t.Context()))
	putText(t, file, "new")
	isLook := func(r s3test.Request) bool { return r.Op == "HeadObject" && r.VersionID == old.VersionID }
	failOnce(c.s3, isLook, func() {
		must(c.s3.Seed("two", s3test.Version{Key: "k", Body: []byte("new")}))
	})
	require.ErrorIs(t, histErr(vfs.Restore(t.Context(), file, old.VersionID)), vfs.ErrConflict)
	require.Equal(t, 3, c.count())
}

func TestARetriedCopyDoesNotGiveNewBytesTheOldMetadata(t *testing.T) {
	c := newCloud(t, "s3")
	from := putText(t, c.one.Join("k"), "old", vfs.WithMetadata(map[string]string{"of": "old"}))
	failOnce(c.s3, func(r s3test.Request) bool { return r.Op == "CopyObject" }, func() {
		must(c.s3.Seed("one", s3test.Version{Key: "k", Body: []byte("new"), Header: http.Header{"X-Amz-Meta-Of": {"new"}}}))
	})
	must(vfs.Copy(t.Context(), from, c.two.Join("k")))
	stored := must(c.s3.Versions("two", ""))
	require.Len(t, stored, 1)
	require.Equal(t, string(stored[0].Body), stored[0].Header.Get("X-Amz-Meta-Of"))
}

func TestACopyWhoseSourceIsRewrittenDoesNotSayThatItsTargetExists(t *testing.T) {
	c := newCloud(t, "s3")
	from := putText(t, c.one.Join("k"), "old")
	failOnce(c.s3, func(r s3test.Request) bool { return r.Op == "CopyObject" }, func() {
		must(c.s3.Seed("one", s3test.Version{Key: "k", Body: []byte("new")}))
	})
	must(vfs.Copy(t.Context(), from, c.two.Join("k"), vfs.WithIfAbsent()))
	require.Equal(t, 1, c.count())
}

func TestACopyToANameThatIsTakenMeanwhileSaysThatItExists(t *testing.T) {
	c := newCloud(t, "s3")
	from := putText(t, c.one.Join("k"), "ours")
	var once sync.Once
	c.s3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		if r.Op == "CopyObject" {
			once.Do(func() { must(c.s3.Seed("two", s3test.Version{Key: "k", Body: []byte("theirs")})) })
		}
		return s3test.Fault{}
	}})
	require.ErrorIs(t, histErr(vfs.Copy(t.Context(), from, c.two.Join("k"), vfs.WithIfAbsent())), fs.ErrExist)
	require.Equal(t, 1, c.count())
}

func TestTheUsualClassIsNoLossBetweenStoresInMemory(t *testing.T) {
	from := putText(t, memfs.New("one").Join("k"), "x", vfs.WithStorageClass("STANDARD"))
	require.Empty(t, must(vfs.Copy(t.Context(), from, memfs.New("two").Join("k"))).Dropped)
}

func TestACopyThatMayHaveLandedDoesNotJustSayThatItsSourceIsMissing(t *testing.T) {
	c := newCloud(t, "s3")
	from := putText(t, c.one.Join("k"), "data")
	var once sync.Once
	c.s3.SetHooks(s3test.Hooks{
		Before: func(r s3test.Request) (fault s3test.Fault) {
			if r.Op == "CopyObject" {
				once.Do(func() { fault.Reply = s3test.Lost })
			}
			return fault
		},
		After: func(r s3test.Request) {
			if r.Op == "CopyObject" {
				must(c.s3.Seed("one", s3test.Version{Key: "k", DeleteMarker: true}))
			}
		},
	})
	_, err := vfs.Copy(t.Context(), from, c.two.Join("k"))
	require.ErrorIs(t, err, vfs.ErrUnknownOutcome)
	require.NotErrorIs(t, err, fs.ErrNotExist)
	require.Equal(t, 1, c.count())
}
