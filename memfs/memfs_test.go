package memfs_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// play writes each content in turn, or removes the file for "m".
func play(t testing.TB, p vfs.Path, steps ...string) {
	t.Helper()
	for _, step := range steps {
		if step == "m" {
			require.NoError(t, p.Remove(t.Context()))
		} else {
			require.NoError(t, p.WriteFile(t.Context(), strings.NewReader(step)))
		}
	}
}

// history shows a bucket newest first, such as "null:m v1".
func history(root *memfs.Path) string {
	var entries []string
	for _, s := range root.Dump() {
		text := string(s.Data)
		if s.DeleteMarker {
			text = "m"
		}
		if s.VersionID == vfs.NullVersion {
			text = "null:" + text
		}
		entries = append(entries, text)
	}
	return strings.Join(entries, " ")
}

func TestPlainBucketKeepsNoHistoryAndNoLocks(t *testing.T) {
	root := memfs.New("b", nil)
	k := root.Join("k")
	play(t, k, "v1", "v2")
	require.ErrorIs(t, k.WriteFile(t.Context(), strings.NewReader("v3"), vfs.WithLegalHold()), errors.ErrUnsupported)
	require.Equal(t, "null:v2", history(root))
	play(t, k, "m")
	require.Empty(t, root.Dump())
}

func TestEveryRemoveAddsAMarker(t *testing.T) {
	root := memfs.New("b", memfs.WithVersions())
	play(t, root.Join("k"), "m", "v1", "v2", "m", "m")
	require.Equal(t, "m m v2 v1 m", history(root))
}

func TestSuspendedBucketReusesTheNullVersion(t *testing.T) {
	root := memfs.New("b", memfs.WithVersions())
	k := root.Join("k")
	play(t, k, "v1")
	root.SuspendVersioning()
	play(t, k, "v2", "v3")
	require.Equal(t, "null:v3 v1", history(root))
	root.EnableVersioning()
	play(t, k, "v4")
	require.Equal(t, "v4 null:v3 v1", history(root))
	root.SuspendVersioning()
	play(t, k, "m")
	require.Equal(t, "null:m v4 v1", history(root))
	require.NoError(t, k.RemoveAllVersions(t.Context()))
	require.Empty(t, root.Dump())
}

func TestPurgeSparesANullVersionWrittenAgain(t *testing.T) {
	root := memfs.New("b", memfs.WithVersions())
	root.SuspendVersioning()
	play(t, root.Join("k"), "v1")
	_, err := vfs.Purge(t.Context(), root.Join("k"), vfs.WithFilter(func(vfs.Path) bool { return root.Plant("k", []byte("v2")) == nil }))
	require.NoError(t, err)
	require.Equal(t, "null:v2", history(root))
}

func TestLocksEndByTheCallersClock(t *testing.T) {
	now, until := epoch, epoch.Add(time.Hour)
	root := memfs.New("b", memfs.WithVersions(), memfs.WithClock(func() time.Time { return now }))
	ctx, k := t.Context(), root.Join("k")
	require.ErrorIs(t, k.WriteFile(ctx, strings.NewReader("v0"), vfs.WithRetention(vfs.Compliance, now)), fs.ErrInvalid)
	require.NoError(t, k.WriteFile(ctx, strings.NewReader("v1"), vfs.WithRetention(vfs.Compliance, until)))
	stored := root.Dump()[0]
	require.Equal(t, epoch, stored.ModTime)

	now = until.Add(-time.Nanosecond)
	_, err := vfs.Purge(ctx, k, vfs.WithBypassGovernance())
	var locked *vfs.LockedError
	require.ErrorAs(t, err, &locked)
	require.Equal(t, &vfs.LockedError{Path: k.String(), VersionID: stored.VersionID, Mode: vfs.Compliance, RetainUntil: until}, locked)
	require.ErrorIs(t, vfs.SetRetention(ctx, k, "", vfs.Governance, until.Add(time.Hour), vfs.WithBypassGovernance()), vfs.ErrLocked)
	require.Equal(t, "v1", history(root))

	now = until
	require.NoError(t, k.RemoveAllVersions(ctx))
	require.Empty(t, root.Dump())
}

func TestLockedNullVersionIsNotReplaced(t *testing.T) {
	root := memfs.New("b", memfs.WithVersions())
	root.SuspendVersioning()
	k := root.Join("k")
	require.NoError(t, k.WriteFile(t.Context(), strings.NewReader("v1"), vfs.WithLegalHold()))
	require.ErrorIs(t, k.WriteFile(t.Context(), strings.NewReader("v2")), vfs.ErrLocked)
	require.ErrorIs(t, k.Remove(t.Context()), vfs.ErrLocked)
	require.Equal(t, "null:v1", history(root))
}

func TestDumpIsACopyWithTheWritesOptions(t *testing.T) {
	root := memfs.New("b")
	require.NoError(t, root.Join("k").WriteFile(t.Context(), strings.NewReader("v1"),
		vfs.WithACL("private"), vfs.WithEncryption(), vfs.WithMetadata(map[string]string{"a": "b"})))
	first := root.Dump()[0]
	first.Data[0], first.Options.Metadata["a"] = 'X', "X"
	require.Equal(t, driver.WriteOptions{ACL: "private", Encrypt: true, Metadata: map[string]string{"a": "b"}}, root.Dump()[0].Options)
	require.Equal(t, "null:v1", history(root))
}

func TestBucketsRootIsDeletedOnlyOnRequest(t *testing.T) {
	root := memfs.New("b", memfs.WithVersions())
	play(t, root.Join("k"), "v1")
	require.Error(t, root.RemoveAll(t.Context()))
	require.Equal(t, "v1", history(root))
	_, err := vfs.PurgeTree(t.Context(), root, vfs.WithAllowRoot())
	require.NoError(t, err)
	require.Empty(t, root.Dump())
}

func mustOpen(t *testing.T, mux *vfs.Mux, url string) *memfs.Path {
	t.Helper()
	p, err := mux.Open(t.Context(), url)
	require.NoError(t, err)
	return p.(*memfs.Path)
}

func TestEachMuxHasItsOwnBuckets(t *testing.T) {
	var one, other vfs.Mux
	memfs.Register(&one)
	memfs.Register(&other)
	play(t, mustOpen(t, &one, "memfs://b/k"), "v1")
	require.Equal(t, "b", mustOpen(t, &one, "memfs://b").Bucket())
	require.Equal(t, "null:v1", history(mustOpen(t, &one, "memfs://b")))
	require.Empty(t, mustOpen(t, &one, "memfs://c").Dump())
	require.Empty(t, mustOpen(t, &other, "memfs://b").Dump())
	for _, url := range []string{"memfs://", "memfs:///k", "memfs://b?versions=maybe"} {
		_, err := one.Open(t.Context(), url)
		require.ErrorIs(t, err, fs.ErrInvalid, url)
	}
}

func TestPlainAndVersionedURLsShareABucket(t *testing.T) {
	var mux vfs.Mux
	memfs.Register(&mux)
	play(t, mustOpen(t, &mux, "memfs://b/k"), "v1")
	versioned := mustOpen(t, &mux, "memfs://b/k?versions=true")
	play(t, versioned, "v2")

	r, err := vfs.Purge(t.Context(), mustOpen(t, &mux, "memfs://b/k"))
	require.NoError(t, err)
	require.False(t, r.Versioned)
	require.Contains(t, r.Caveat, "versions=true")
	require.Equal(t, "m v2 null:v1", history(versioned))
	require.NoError(t, versioned.RemoveAllVersions(t.Context()))
	require.Empty(t, versioned.Dump())
}

func TestURLOutranksTheRegisteredDefault(t *testing.T) {
	var mux vfs.Mux
	memfs.Register(&mux, memfs.WithVersions())
	require.Equal(t, "memfs://b/k?versions=true", mustOpen(t, &mux, "memfs://b/k").String())
	require.False(t, vfs.IsVersioned(mustOpen(t, &mux, "memfs://b/k?versions=false")))
}

func TestPageSizeSetsTheNumberOfRequests(t *testing.T) {
	root := memfs.New("b", memfs.WithVersions(), memfs.WithPageSize(2))
	play(t, root.Join("t/k"), slices.Repeat([]string{"v"}, 7)...)
	r, err := vfs.PurgeTree(t.Context(), root.Join("t"), vfs.WithDryRun(), vfs.WithNoLockCheck(), vfs.WithConcurrency(1))
	require.NoError(t, err)
	require.EqualValues(t, 7, r.Removed.Versions)
	require.EqualValues(t, 4, r.Requests)
}

func BenchmarkWriteAndPurgeAMillionVersions(b *testing.B) {
	const n = 1_000_000
	for _, keys := range []int{1, n} {
		b.Run(fmt.Sprint("keys=", keys), func(b *testing.B) {
			for b.Loop() {
				root := memfs.New("b", memfs.WithVersions())
				for i := range n {
					if err := root.Plant("t/"+strconv.Itoa(i%keys), nil); err != nil {
						b.Fatal(err)
					}
				}
				_, err := vfs.PurgeTree(b.Context(), root.Join("t"))
				require.NoError(b, err)
				require.Empty(b, root.Dump())
			}
		})
	}
}

func TestAPathThatTurnedVersionsOffReopensThatWay(t *testing.T) {
	var mux vfs.Mux
	memfs.Register(&mux, memfs.WithVersions())
	p, err := mux.Open(t.Context(), "memfs://b/k?versions=false")
	require.NoError(t, err)
	again, err := mux.Open(t.Context(), p.String())
	require.NoError(t, err)
	require.False(t, vfs.IsVersioned(again))
}
