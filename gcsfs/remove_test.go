package gcsfs_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/vfs"
)

func TestRemoveAfterStatLeavesTheGenerationRestorable(t *testing.T) {
	s := versionedStore(t)
	s.put("a", "v1")
	s.put("b", "v1")
	s.put("t/c", "v1")
	for _, p := range []vfs.Path{s.plain.Join("a"), s.versioned.Join("b")} {
		s.NoError(errOf(p.Stat(s.ctx)))
		s.NoError(p.Remove(s.ctx))
	}
	s.NoError(s.versioned.Join("t").RemoveAll(s.ctx))
	s.holds("(a=v1)", "(b=v1)", "(t/c=v1)")
}

func TestPlainModeNeverNamesAGenerationInADelete(t *testing.T) {
	s := versionedStore(t)
	for _, key := range []string{"a", "b", "c", "t/d"} {
		s.put(key, "v1", "v2")
	}
	s.NoError(s.plain.Join("a").RemoveAllVersions(s.ctx))
	s.ok(vfs.Purge(s.ctx, s.plain.Join("b")))
	s.ok(vfs.PurgeVersion(s.ctx, s.plain.Join("c"), vfs.NullVersion))
	r := s.ok(vfs.PurgeTree(s.ctx, s.plain.Join("t")))
	s.holds("(a=v1)", "(a=v2)", "(b=v1)", "(b=v2)", "(c=v1)", "(c=v2)", "(t/d=v1)", "(t/d=v2)")
	s.False(r.Versioned)
	s.Contains(r.Caveat, "noncurrent generations")
	s.Contains(r.Caveat, "soft delete")
}

func TestPlainRemoveAllVersionsNeedsOnlyTheRightToDelete(t *testing.T) {
	s := newStore(t, gcstest.Bucket{})
	s.put("k", "v1")
	s.Deny("storage.objects.list", "storage.objects.get", "storage.buckets.get")
	s.NoError(s.plain.Join("k").RemoveAllVersions(s.ctx))
	s.True(os.IsNotExist(s.plain.Join("k").RemoveAllVersions(s.ctx)))
	s.holds()
}

func TestVersionedPurgeNeedsOnlyToListAndDelete(t *testing.T) {
	s := versionedStore(t)
	s.put("k", "v1", "v2")
	s.Deny("storage.objects.get", "storage.buckets.get", "storage.objects.update", "storage.objects.create")
	r := s.ok(vfs.Purge(s.ctx, s.versioned.Join("k")))
	s.holds()
	s.Contains(r.Caveat, "soft delete")
	s.NotContains(r.Caveat, "noncurrent")
}

func TestDeletingAnOldGenerationLeavesTheLiveOne(t *testing.T) {
	s := versionedStore(t)
	ids := s.put("k", "g1", "g2")
	s.ok(vfs.PurgeVersion(s.ctx, s.versioned.Join("k"), ids[0]))
	s.holds("k=g2")
}

func TestAnIDThatIsNoGenerationNeverMeansTheLiveObject(t *testing.T) {
	s := versionedStore(t)
	ids := s.put("k", "v1")
	p := s.versioned.Join("k")
	for _, id := range []string{"0", "-1", "null", "abc", "+" + ids[0], "0" + ids[0]} {
		s.True(os.IsNotExist(errOf(p.Open(s.ctx, vfs.WithVersion(id)))), id)
		s.Error(errOf(vfs.PurgeVersion(s.ctx, p, id)), id)
		_, _ = vfs.PurgeVersions(s.ctx, s.versioned, func(yield func(vfs.Version) bool) { yield(vfs.Version{Path: p, ID: id}) })
		s.Error(vfs.SetLegalHold(s.ctx, p, id, true), id)
		s.ErrorIs(p.WriteFile(s.ctx, strings.NewReader("v2"), vfs.WithIfUnchanged(vfs.Info{ETag: id})), vfs.ErrConflict, id)
	}
	s.holds("k=v1")
}

func TestPurgeSparesAWriteMadeAfterItsListing(t *testing.T) {
	s := newStore(t, gcstest.Bucket{})
	for _, root := range []vfs.Path{s.plain, s.versioned} {
		s.put("k", "old")
		s.inject(1, isDelete, after(func() { s.put("k", "new") }))
		s.ok(vfs.Purge(s.ctx, root.Join("k"), vfs.WithEvents(func(vfs.Event) {})))
		s.holds("k=new")
	}
}

func TestTheLiveGenerationStaysWhileAnOlderOneCannotBeDeleted(t *testing.T) {
	s := versionedStore(t)
	ids := s.put("k", "v1", "v2", "v3")
	s.inject(-1, func(r *http.Request) bool { return isDelete(r) && r.URL.Query().Get("generation") == ids[0] }, refuse(403, "forbidden", "no"))
	s.ErrorIs(s.versioned.Join("k").RemoveAllVersions(s.ctx), fs.ErrPermission)
	s.holds("(k=v1)", "k=v3")
}

func TestAGenerationThatIsAlreadyGoneCountsAsDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := versionedStore(t)
		s.put("k", "v1", "v2")
		s.inject(2, isDelete, loseReply)
		s.NoError(s.versioned.Join("k").RemoveAllVersions(s.ctx))
		s.holds()
	})
}

func TestPurgeOutlastsThrottling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := versionedStore(t)
		for _, match := range []func(*http.Request) bool{isList, isDelete} {
			for i := range 20 {
				s.put(fmt.Sprint("t/", i), "v1", "v2")
			}
			s.inject(200, match, refuse(429, "rateLimitExceeded", "Slow down"))
			s.EqualValues(40, s.ok(vfs.PurgeTree(s.ctx, s.versioned.Join("t"))).Removed.Versions)
			s.holds()
		}
	})
}

func TestADryRunOnlyReads(t *testing.T) {
	s := versionedStore(t)
	s.put("t/k", "v1", "v2")
	s.EqualValues(2, s.ok(vfs.PurgeTree(s.ctx, s.versioned.Join("t"), vfs.WithDryRun())).Removed.Versions)
	s.Empty(s.requests(func(r *http.Request) bool { return r.Method != http.MethodGet }))
}

func TestALongHistoryIsListedPrunedAndPurged(t *testing.T) {
	for name, c := range map[string]struct{ generations, pageSize int }{"SeveralPages": {11, 2}, "Over5000": {5100, 0}} {
		t.Run(name, func(t *testing.T) {
			if c.generations > 1000 {
				slow(t)
			}
			s := versionedStore(t)
			s.SetPageSize(c.pageSize)
			grow := func() (ids []string) {
				for i := range c.generations {
					ids = append(ids, s.put("k", strconv.Itoa(i))...)
				}
				return ids
			}
			ids, p := grow(), s.versioned.Join("k")
			s.put("k.meta", "m")
			s.put("k/x", "x")
			n := len(ids)
			for v, err := range vfs.Versions(s.ctx, p) {
				s.NoError(err)
				n--
				s.Equal(ids[n], v.ID)
				s.Equal(n == len(ids)-1, v.Current)
			}
			s.Zero(n)

			last := c.generations - 1
			s.ok(vfs.Prune(s.ctx, p, vfs.PrunePolicy{Keep: 2}))
			s.holds(fmt.Sprintf("(k=%d)", last-2), fmt.Sprintf("(k=%d)", last-1), fmt.Sprint("k=", last), "k.meta=m", "k/x=x")

			grow()
			s.NoError(p.RemoveAllVersions(s.ctx))
			s.holds("k.meta=m", "k/x=x")
		})
	}
}

const day = 24 * time.Hour

// ago sets the server's clock back from now.
func (s *store) ago(d time.Duration) {
	at := time.Now().Add(-d)
	s.SetClock(func() time.Time { return at })
}

func TestPruneCountsAgeFromTheReplacement(t *testing.T) {
	s := versionedStore(t)
	s.ago(100 * day)
	s.put("k", "v0")
	s.ago(90 * day)
	s.put("k", "v1")
	s.put("deleted", "v1")
	s.ago(day)
	s.put("k", "v2", "v3")
	s.NoError(s.handle.Object("deleted").Delete(s.ctx))
	s.ok(vfs.PruneTree(s.ctx, s.versioned, vfs.PrunePolicy{KeepFor: 30 * day}, vfs.WithAllowRoot()))
	s.holds("(deleted=v1)", "(k=v1)", "(k=v2)", "k=v3")
}

func TestPurgeOfOnlyDeletedFilesGoesByTheTimeOfDeletion(t *testing.T) {
	s := versionedStore(t)
	s.SetPageSize(1)
	s.ago(90 * day)
	for _, key := range []string{"t/live", "t/long-ago", "t/yesterday"} {
		s.put(key, "v1", "v2")
	}
	s.NoError(s.handle.Object("t/long-ago").Delete(s.ctx))
	s.ago(day)
	s.NoError(s.handle.Object("t/yesterday").Delete(s.ctx))

	s.ok(vfs.PurgeTree(s.ctx, s.versioned.Join("t"), vfs.WithOnlyDeleted(30*day)))
	s.holds("(t/live=v1)", "t/live=v2", "(t/yesterday=v1)", "(t/yesterday=v2)")
	s.ok(vfs.PurgeTree(s.ctx, s.versioned.Join("t"), vfs.WithOnlyDeleted(0)))
	s.holds("(t/live=v1)", "t/live=v2")
}

func TestPurgeReachesHistoryAfterVersioningIsTurnedOff(t *testing.T) {
	s := versionedStore(t)
	s.put("k", "v1", "v2")
	s.SetVersioning(bucket, false)
	s.put("k", "v3")
	s.holds("(k=v1)", "k=v3")
	s.NoError(s.versioned.Join("k").RemoveAllVersions(s.ctx))
	s.holds()
}
