package mirror_test

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
	"github.com/versofs/versofs/vfs/retention"
)

// requests counts by name what a server is asked during a call.
func requests(server *s3test.Server, call func()) map[string]int {
	var mu sync.Mutex
	counts := map[string]int{}
	server.SetHooks(s3test.Hooks{After: func(r s3test.Request) {
		mu.Lock()
		defer mu.Unlock()
		counts[r.Op]++
	}})
	defer server.SetHooks(s3test.Hooks{})
	call()
	return counts
}

// byDay would keep one version of a file whose versions all seemed to be of one day.
var byDay = vfs.PrunePolicy{Daily: vfs.Periods{Count: 7}}

func TestFilesWrittenAfterACopyCostNoRequest(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1", "2")
		a.mustCopy()
		time.Sleep(time.Second)
		for i := range 60 {
			a.dst.put(contents{fmt.Sprint("dumps/", i%20): "x"})
		}
		require.NoError(a, a.dst.Join("dumps/0").Remove(a.Context()))
		asked := requests(a.to, func() {
			r, err := vfs.PruneTree(a.Context(), a.dst.Join("dumps"), byDay, vfs.WithVerify(vfs.VerifyNone))
			require.NoError(a, err)
			assert.EqualValues(a, 40, r.Removed.Versions)
		})
		assert.Zero(a, asked["HeadObject"]+asked["GetObject"])

		deny(a.to, func(r s3test.Request) bool { return r.Op == "HeadObject" || r.Op == "GetObject" })
		_, err := vfs.PruneTree(a.Context(), a.dst.Join("dumps"), byDay)
		assert.NoError(a, err, "a role that only lists and deletes")
	})
}

func TestAFileFromBeforeACopyCostsOneRequest(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		seedDays(a.T, a.to, "dst", "own/f", "1", "2", "-", "3")
		a.seed("k", "1", "-")
		a.mustCopy()
		asked := requests(a.to, func() {
			_, err := vfs.PruneTree(a.Context(), a.dst.Join("own"), byDay, vfs.WithVerify(vfs.VerifyNone))
			require.NoError(a, err)
		})
		assert.Equal(a, 1, asked["HeadObject"]+asked["GetObject"])
	})
}

func TestARunThatBeginsDuringAPruneKeepsItsOriginalTimes(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("a", "1", "2", "3", "4", "5", "6")
		a.mustCopy()
		a.seed("z", "1", "2", "3")
		time.Sleep(time.Hour)
		a.to.SetLimits(s3test.Limits{PageSize: 6})
		a.to.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
			if r.Op == "ListObjectVersions" && r.HTTP.URL.Query().Get("key-marker") == "t/a" {
				a.to.SetHooks(s3test.Hooks{})
				_, err := mirror.Sync(a.Context(), a.src.Path, a.dst.Path, wholeHistory)
				assert.NoError(a, err)
			}
			return s3test.Fault{}
		}})
		_, err := vfs.PruneTree(a.Context(), a.dst.Path, byDay, vfs.WithConcurrency(1))
		require.NoError(a, err)
		a.has("z", "1", "2", "3")
	})
}

// deleteAgain takes a file's delete back as S3's users do, and deletes it anew.
func (a archive) deleteAgain(name string) {
	versions, err := a.to.Versions("dst", "t/"+name)
	require.NoError(a, err)
	_, err = vfs.PurgeVersion(a.Context(), a.dst.Join(name), versions[0].ID, vfs.WithExposeOlder())
	require.NoError(a, err)
	require.NoError(a, a.dst.Join(name).Remove(a.Context()))
}

// expire takes what has been deleted or replaced for a day.
func (a archive) expire() {
	_, err := vfs.PurgeTree(a.Context(), a.dst.Path, vfs.WithOnlyDeleted(24*time.Hour))
	require.NoError(a, err)
	_, err = vfs.PruneTree(a.Context(), a.dst.Path, vfs.PrunePolicy{KeepFor: 24 * time.Hour})
	require.NoError(a, err)
}

func TestANewDeleteInACopyHasItsOwnTime(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("again", "precious", "-")
		a.seed("old", "1", "-")
		a.mustCopy()
		a.deleteAgain("again") // at the very time at which the run ended
		a.expire()
		a.has("again", "precious", "-")
		a.has("old")

		a.mustCopy()
		a.expire()
		a.has("again", "precious", "-")
	})
}

func TestANewDeleteInACopyOfAnEarlierReleaseHasItsOwnTime(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "precious", "-")
		a.mustCopy()
		record := a.dst.Join(".versofs-copy/removals/8254c329a92850f6d539dd376f4816ee")
		data, err := record.ReadFile(a.Context())
		require.NoError(a, err)
		unnamed := regexp.MustCompile(`,"replayed":"[^"]*"`).ReplaceAllString(string(data), "")
		require.NoError(a, record.WriteFile(a.Context(), strings.NewReader(unnamed)))
		a.shows("k", "precious", "-")

		time.Sleep(time.Minute)
		a.deleteAgain("k")
		a.expire()
		a.has("k", "precious", "-")

		a.seed("other", "1")
		a.mustCopy()
		a.expire()
		a.has("k", "precious", "-")
	})
}

func TestAFileThatAnotherToolCopiedToANewNameHasItsOwnTime(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("f", "1")
		a.mustCopy()
		a.copyAsAnotherTool("f", "new")
		a.shows("new", "-", "-")
		found, err := retention.Find(a.Context(), a.dst.Path, retention.Layout{Pattern: "new", OneSeries: true})
		require.NoError(a, err)
		assert.WithinDuration(a, time.Now(), found.Backups[0].Time, time.Minute)
	})
}

func TestARunMendsTheTimesOfEntriesThatAreDatedAfterTheLastRun(t *testing.T) {
	for _, change := range []func(archive){
		func(a archive) { a.src.put(contents{"k": "2"}) },
		func(a archive) { require.NoError(a, a.src.Join("k").Remove(a.Context())) },
	} {
		withArchive(t, s3test.Versioned, func(a archive) {
			a.seed("k", "1")
			a.mustCopy()
			change(a)
			a.mustCopy()
			ends, err := a.to.Versions("dst", "t/.versofs-copy/last-run")
			require.NoError(a, err)
			_, err = vfs.PurgeVersion(a.Context(), a.dst.Join(".versofs-copy/last-run"), ends[0].ID, vfs.WithExposeOlder())
			require.NoError(a, err)
			require.NotEmpty(a, differences(a.T, a.src.Path, a.dst.Path, vfs.DiffOptions{History: true}))

			assert.Zero(a, a.mustCopy().Copied)
			assert.Empty(a, differences(a.T, a.src.Path, a.dst.Path, vfs.DiffOptions{History: true}))
		})
	}
}

func TestAPurgeThatIsPartlyRefusedKeepsTheOriginalTimes(t *testing.T) {
	withArchive(t, s3test.ObjectLock, func(a archive) {
		a.seed("held", "1", "-")
		a.seed("free", "1")
		a.mustCopy()
		versions, err := a.to.Versions("dst", "t/held")
		require.NoError(a, err)
		hold := func(on bool) {
			require.NoError(a, vfs.SetLegalHold(a.Context(), a.dst.Join("held"), versions[1].ID, on))
		}
		hold(true)
		dry, _ := vfs.PurgeTree(a.Context(), a.dst.Path, vfs.WithDryRun())
		r, err := vfs.PurgeTree(a.Context(), a.dst.Path)
		require.ErrorIs(a, err, vfs.ErrLocked)
		assert.Equal(a, dry.Removed, r.Removed)
		a.has("free")
		a.shows("held", "1", "-")

		hold(false)
		dry, _ = vfs.PurgeTree(a.Context(), a.dst.Path, vfs.WithDryRun())
		r, err = vfs.PurgeTree(a.Context(), a.dst.Path)
		require.NoError(a, err)
		assert.Equal(a, dry.Removed, r.Removed)
		assert.Zero(a, a.stored(""))
	})
}

func TestAUsersFileInTheRecordsFolderIsAFileLikeAnyOther(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		names := []string{"notes.txt", "format-of-dumps", "incomplete-list", "removals/2024", "sub/last-run"}
		for _, name := range names {
			a.seed(".versofs-copy/"+name, "1", "2")
		}
		a.dst.put(contents{"own": "x"})
		assert.Len(a, differences(a.T, a.src.Path, a.dst.Path, vfs.DiffOptions{}), len(names)+1)
		a.mustCopy()
		for _, name := range names {
			a.has(".versofs-copy/"+name, "1", "2")
			a.shows(".versofs-copy/"+name, "1", "2")
		}
		assert.False(a, a.unfinished())
		assert.Equal(a, []string{"added own"}, differences(a.T, a.src.Path, a.dst.Path, vfs.DiffOptions{History: true}))
		level, err := a.dst.ReadDir(a.Context())
		require.NoError(a, err)
		require.Len(a, level, 2)
		assert.True(a, strings.HasPrefix(level[0].Base(), ".versofs-copy"))
	})
}
