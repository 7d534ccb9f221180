package mirror_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
	"github.com/versofs/versofs/vfs/retention"
)

var wholeHistory = mirror.Options{History: true}

// archive is a history copy from one S3 model to another, in virtual time.
type archive struct {
	*testing.T
	src, dst tree
	from, to *s3test.Server
}

func withArchive(t *testing.T, target s3test.BucketKind, test func(archive)) {
	synctest.Test(t, func(t *testing.T) {
		a := archive{T: t}
		a.src, a.from = modelTree(t, "src", s3test.Versioned)
		a.dst, a.to = modelTree(t, "dst", target)
		test(a)
	})
}

func (a archive) seed(name string, history ...string) { seedDays(a.T, a.from, "src", name, history...) }

func (a archive) copy(opts ...vfs.SweepOption) (mirror.Report, error) {
	time.Sleep(time.Minute)
	return mirror.Sync(a.Context(), a.src.Path, a.dst.Path, wholeHistory, opts...)
}

func (a archive) mustCopy() mirror.Report {
	a.Helper()
	r, err := a.copy()
	require.NoError(a, err)
	return r
}

// has checks a file's history on the target's server, oldest first.
func (a archive) has(name string, want ...string) {
	a.Helper()
	versions, err := a.to.Versions("dst", "t/"+name)
	require.NoError(a, err)
	var got []string
	for _, v := range slices.Backward(versions) {
		if v.Key == "t/"+name && v.DeleteMarker {
			got = append(got, "-")
		} else if v.Key == "t/"+name {
			got = append(got, string(v.Body))
		}
	}
	require.Equal(a, want, got, name)
}

// stored counts the entries whose keys start with a prefix, on the target's server.
func (a archive) stored(prefix string) int {
	versions, err := a.to.Versions("dst", prefix)
	require.NoError(a, err)
	return len(versions)
}

// shows checks what a reader of the copy saw at noon of each day from day 1. "-" is no file.
func (a archive) shows(name string, days ...string) {
	a.Helper()
	for i, want := range days {
		data, err := vfs.AsOf(a.dst.Join(name), onDay(i+1).Add(12*time.Hour)).ReadFile(a.Context())
		if want == "-" {
			require.ErrorContains(a, err, "does not exist", "day %d", i+1)
		} else {
			require.NoError(a, err, "day %d", i+1)
			require.Equal(a, want, string(data), "day %d", i+1)
		}
	}
}

func (a archive) unfinished() bool {
	unfinished, err := mirror.Unfinished(a.Context(), a.dst.Path)
	require.NoError(a, err)
	return unfinished
}

func TestACopyOfFormat1Opens(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		mark := func(number, id, at string) http.Header {
			return http.Header{"X-Amz-Meta-Versofscopy": {"1"}, "X-Amz-Meta-Versofsnumber": {number}, "X-Amz-Meta-Versofsid": {id}, "X-Amz-Meta-Versofstime": {at}}
		}
		_, err := a.to.Seed("dst",
			s3test.Version{Key: "t/.versofs-copy/format-1", Body: []byte{}},
			s3test.Version{
				Key:  "t/.versofs-copy/removals/8254c329a92850f6d539dd376f4816ee",
				Body: []byte(`[{"time":"1999-01-03T00:00:00Z","after":{"id":"x/1","time":"1999-01-02T00:00:00Z"}}]`),
			},
			s3test.Version{Key: "t/k", Body: []byte("one"), Header: mark("1", "x%2F1", "1999-01-02T00:00:00Z")},
			s3test.Version{Key: "t/k", DeleteMarker: true},
			s3test.Version{Key: "t/k", Body: []byte("two"), Header: mark("2", "x2", "1999-01-04T00:00:00Z")})
		require.NoError(a, err)
		a.shows("k", "one", "-", "two")

		_, err = a.to.Seed("dst", s3test.Version{Key: "t/.versofs-copy/format-2", Body: []byte{}})
		require.NoError(a, err)
		_, err = vfs.PruneTree(a.Context(), a.dst.Path, vfs.PrunePolicy{KeepFor: time.Hour})
		require.ErrorIs(a, err, errors.ErrUnsupported)
		require.ErrorContains(a, err, `format "2"`)
		a.has("k", "one", "-", "two")
	})
}

func TestASecondRunWritesNothingAndAsksOnceForEachFile(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		for i := range 20 {
			a.seed(fmt.Sprint("f", i), "-", "1", "2", "-", "-", "3", "-")
		}
		dry, err := a.copy(vfs.WithDryRun())
		require.NoError(a, err)
		require.Zero(a, a.stored(""))
		assert.Equal(a, vfs.Tally{Files: 20, Versions: 60, Markers: 80, Bytes: 60}, dry.Copied)
		assert.Equal(a, dry.Copied, a.mustCopy().Copied)
		a.has("f7", "-", "1", "2", "-", "-", "3", "-")
		a.shows("f7", "-", "1", "2", "-", "-", "3", "-")

		var mu sync.Mutex
		others := map[string]int{}
		count := s3test.Hooks{After: func(r s3test.Request) {
			mu.Lock()
			defer mu.Unlock()
			if !strings.HasPrefix(r.Op, "List") && r.Key != "" {
				others[r.Op]++
			}
		}}
		a.from.SetHooks(count)
		a.to.SetHooks(count)
		assert.Equal(a, dry.Copied, a.mustCopy().Kept)
		assert.Equal(a, map[string]int{"HeadObject": 20}, others)
	})
}

func TestAFileWithAHistoryOfItsOwnIsLeftAlone(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		for _, name := range []string{"written", "deleted", "restored", "fine"} {
			a.seed(name, "1", "2")
		}
		a.mustCopy()
		a.dst.put(contents{"written": "own", "first": "own"})
		require.NoError(a, a.dst.Join("deleted").Remove(a.Context()))
		_, err := vfs.RestoreTree(a.Context(), a.dst.Path, onDay(1), vfs.WithFilter(func(p vfs.Path) bool { return p.Base() == "restored" }))
		require.NoError(a, err)
		a.src.put(contents{"written": "3", "deleted": "3", "restored": "3", "first": "3", "fine": "3"})

		r, err := a.copy()
		require.ErrorIs(a, err, vfs.ErrConflict)
		assert.EqualValues(a, 4, r.Failed.Files)
		a.has("written", "1", "2", "own")
		a.has("deleted", "1", "2", "-")
		a.has("restored", "1", "2", "1")
		a.has("first", "own")
		a.has("fine", "1", "2", "3")
		assert.False(a, a.unfinished())
		// What was done to the copy has its own time.
		for _, name := range []string{"written", "deleted", "restored"} {
			a.shows(name, "1", "2", "2")
		}
	})
}

func TestAnotherSourcesHistoryIsNotContinued(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1")
		a.mustCopy()
		a.src = memTree(a.T, memfs.WithVersions()).put(contents{"k": "other"})
		_, err := a.copy()
		require.ErrorContains(a, err, "another file's history")
		a.has("k", "1")
	})
}

func TestACopyGoesOnAfterEitherSideWasPruned(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1", "2", "-")
		a.seed("l", "1", "2", "3")
		a.mustCopy()
		_, err := vfs.Prune(a.Context(), a.dst.Join("l"), vfs.PrunePolicy{KeepNone: true})
		require.NoError(a, err)
		a.src.put(contents{"k": "new", "l": "new"})
		_, err = vfs.Prune(a.Context(), a.src.Join("k"), vfs.PrunePolicy{KeepNone: true})
		require.NoError(a, err)
		a.mustCopy()
		a.has("k", "1", "2", "-", "new")
		a.has("l", "3", "new")
		a.shows("k", "1", "2", "-")
	})
}

func TestASourceThatWasRolledBackIsNoSuccess(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("version", "1", "2")
		a.seed("marker", "1", "-")
		a.mustCopy()
		for v, err := range vfs.TreeVersions(a.Context(), a.src.Path) {
			if require.NoError(a, err); v.Current {
				_, err := vfs.PurgeVersion(a.Context(), v.Path, v.ID, vfs.WithExposeOlder())
				require.NoError(a, err)
			}
		}
		r, err := a.copy()
		require.ErrorIs(a, err, vfs.ErrConflict)
		assert.EqualValues(a, 2, r.Failed.Files)
		a.has("version", "1", "2")
		a.has("marker", "1", "-")
	})
}

func TestAnUnreadableVersionIsReportedByEveryRunAndTheRestGoesOn(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("middle", "1", "cold", "3")
		a.seed("hidden", "1", "cold", "-")
		a.seed("newest", "1", "cold")
		versions, err := a.from.Versions("src", "")
		require.NoError(a, err)
		a.from.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
			if slices.ContainsFunc(versions, func(v s3test.Version) bool { return v.ID == r.VersionID && string(v.Body) == "cold" }) {
				return s3test.Fault{Code: "InvalidObjectState", Status: http.StatusForbidden}
			}
			return s3test.Fault{}
		}})
		r, err := a.copy()
		require.ErrorContains(a, err, "archive storage class")
		assert.EqualValues(a, 3, r.Failed.Versions)
		assert.True(a, r.Unfinished)
		a.has("newest", "1")
		_, err = retention.Find(a.Context(), a.dst.Path, retention.Layout{Pattern: ".+"})
		require.ErrorContains(a, err, "not finished")

		a.from.SetHooks(s3test.Hooks{})
		r, err = a.copy()
		require.ErrorContains(a, err, "the copy lacks it")
		assert.EqualValues(a, 2, r.Failed.Versions)
		assert.False(a, a.unfinished())
		a.has("middle", "1", "3")
		a.has("hidden", "1", "-")
		a.has("newest", "1", "cold")
		a.shows("hidden", "1", "1", "-")

		for _, name := range []string{"middle", "hidden"} {
			require.NoError(a, a.dst.Join(name).RemoveAllVersions(a.Context()))
		}
		a.mustCopy()
		a.has("hidden", "1", "cold", "-")
	})
}

func TestAWriteThatTheTargetRefusesLeavesNoGap(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1", "2", "3")
		var writes atomic.Int64
		a.to.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
			if r.Op == "PutObject" && r.Key == "t/k" && writes.Add(1) == 2 {
				return s3test.Fault{Code: "AccessDenied"}
			}
			return s3test.Fault{}
		}})
		r, err := a.copy()
		require.Error(a, err)
		assert.Equal(a, []int64{1, 1, 1}, []int64{r.Copied.Versions, r.Failed.Versions, r.HeldBack.Versions})
		assert.True(a, a.unfinished())
		a.mustCopy()
		a.has("k", "1", "2", "3")
		assert.False(a, a.unfinished())
	})
}

func TestALostReplyAddsNoEntryTwice(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1", "1", "-", "-", "1", "-")
		a.to.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
			if r.Key == "t/k" && (r.Op == "PutObject" || r.Op == "DeleteObject") {
				return s3test.Fault{Reply: s3test.Lost}
			}
			return s3test.Fault{}
		}})
		a.mustCopy()
		a.has("k", "1", "1", "-", "-", "1", "-")
	})
}

func TestARunThatWakesFromAFreezeDoesNotRepeatWhatAnotherHasDone(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1", "-", "1", "-")
		frozen, thaw := make(chan struct{}), make(chan struct{})
		var once sync.Once
		var group sync.WaitGroup
		group.Go(func() {
			var stopped atomic.Bool
			ctx := vfs.Observe(a.Context(), func(ctx context.Context, step vfs.Step) (context.Context, func(error)) {
				if stopped.Load() {
					<-thaw
				}
				return ctx, func(error) {
					if step.Name == "DeleteObject" {
						once.Do(func() { stopped.Store(true); close(frozen); <-thaw })
					}
				}
			})
			_, err := mirror.Sync(ctx, a.src.Path, a.dst.Path, wholeHistory)
			assert.NoError(a, err)
		})
		<-frozen
		time.Sleep(time.Second)
		a.dst.syncFrom(a.src.Path, wholeHistory)
		close(thaw)
		group.Wait()
		a.has("k", "1", "-", "1", "-")
		assert.False(a, a.unfinished())
	})
}

func TestATargetThatKeepsNoVersionsIsRefused(t *testing.T) {
	for _, tells := range []bool{true, false} {
		withArchive(t, s3test.Unversioned, func(a archive) {
			a.seed("k", "1", "2")
			a.to.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
				if r.Op == "GetBucketVersioning" && !tells {
					return s3test.Fault{Code: "AccessDenied"}
				}
				return s3test.Fault{}
			}})
			_, err := a.copy()
			require.ErrorContains(a, err, "does not keep old versions")
			assert.Zero(a, a.stored(""))
		})
	}
}

func TestACopyIntoABucketThatLocksEverythingFinishes(t *testing.T) {
	withArchive(t, s3test.ObjectLock, func(a archive) {
		rule := &types.ObjectLockRule{DefaultRetention: &types.DefaultRetention{Mode: types.ObjectLockRetentionModeCompliance, Days: aws.Int32(30)}}
		_, err := a.to.Client().PutObjectLockConfiguration(a.Context(), &s3.PutObjectLockConfigurationInput{
			Bucket: aws.String("dst"), ObjectLockConfiguration: &types.ObjectLockConfiguration{ObjectLockEnabled: types.ObjectLockEnabledEnabled, Rule: rule},
		})
		require.NoError(a, err)
		a.seed("k", "1", "-")
		a.mustCopy()
		a.has("k", "1", "-")
		assert.False(a, a.unfinished())
	})
}

func TestAgesInACopyAreTheOriginalOnesWhereverTheOperationStarts(t *testing.T) {
	for _, start := range []string{"", "t", "t/dir"} {
		withArchive(t, s3test.Versioned, func(a archive) {
			a.seed("dir/live", "1", "2", "3", "4")
			a.seed("dir/early", "1", "-")
			a.seed("dir/late", "1", "2", "3", "-")
			a.mustCopy()
			root := vfs.Path(s3fs.New(a.to.Client(), "dst"))
			if start != "" {
				root = root.Join(start)
			}
			opts := []vfs.SweepOption{vfs.WithAllowRoot(), vfs.WithNow(onDay(5))}
			_, err := vfs.PurgeTree(a.Context(), root, append(opts, vfs.WithOnlyDeleted(48*time.Hour))...)
			require.NoError(a, err)
			a.has("dir/early")
			_, err = vfs.PruneTree(a.Context(), root, vfs.PrunePolicy{KeepFor: 36 * time.Hour}, opts...)
			require.NoError(a, err)
			a.has("dir/live", "3", "4")
			a.has("dir/late", "3", "-")
			a.shows("dir/late", "-", "-", "3", "-")
		})
	}
}

func TestADeleteKeepsItsTimeWhenTheVersionUnderItIsPurged(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1", "2", "-", "4")
		a.mustCopy()
		for v, err := range vfs.Versions(a.Context(), a.dst.Join("k")) {
			if require.NoError(a, err); v.ModTime.Equal(onDay(2)) {
				_, err := vfs.PurgeVersion(a.Context(), v.Path, v.ID)
				require.NoError(a, err)
			}
		}
		a.has("k", "1", "-", "4")
		a.shows("k", "1", "1", "-", "4")
	})
}

func TestRetentionInACopyGoesByTheOriginalWriteTimes(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		for day, name := range []string{"d", "c", "b", "a"} {
			_, err := a.from.Seed("src", s3test.Version{Key: "t/" + name, Body: []byte("x"), ModTime: onDay(day + 1)})
			require.NoError(a, err)
		}
		a.mustCopy()
		found, err := retention.Find(a.Context(), a.dst.Path, retention.Layout{Pattern: ".+"})
		require.NoError(a, err)
		times := map[string]time.Time{}
		for _, b := range found.Backups {
			times[b.Name] = b.Time.UTC()
		}
		assert.Equal(a, map[string]time.Time{"d": onDay(1), "c": onDay(2), "b": onDay(3), "a": onDay(4)}, times)
	})
}

func TestEveryRangeOfASplitListingFindsTheCopyThatItIsIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now := onDay(1)
		src := memfs.New("src", memfs.WithVersions(), memfs.WithClock(func() time.Time { return now }))
		dst := memfs.New("dst", memfs.WithVersions(), memfs.WithPageSize(5))
		for i := range 150 {
			name := fmt.Sprintf("%s%03d/f", []string{"-", ".a", "d"}[i%3], i)
			require.NoError(t, errors.Join(src.Plant(name, nil), src.Join(name).Remove(t.Context()), dst.Plant("plain/"+name, nil)))
		}
		_, err := mirror.Sync(t.Context(), src, dst.Join("deep/copy"), wholeHistory)
		require.NoError(t, err)
		for _, keys := range []vfs.SweepOption{vfs.WithKeyRange("", "deep/copy/-075"), vfs.WithKeyRange("deep/copy/d050", ""), nil} {
			_, err = vfs.PurgeTree(t.Context(), dst, vfs.WithAllowRoot(), vfs.WithOnlyDeleted(time.Hour), keys)
			require.NoError(t, err)
			left := slices.DeleteFunc(dst.Dump(), func(s memfs.Stored) bool { return !s.DeleteMarker })
			assert.Equal(t, keys != nil, len(left) > 0)
			assert.Less(t, len(left), 150)
		}
	})
}

func TestTheRecordIsNoFileOfTheCopyAndGoesOnlyWithAllOfIt(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1", "-", "3")
		a.mustCopy()
		for _, list := range []func(context.Context) ([]vfs.Path, error){a.dst.ReadDir, a.dst.ReadTree, vfs.AsOf(a.dst.Path, time.Now()).ReadDir} {
			paths, err := list(a.Context())
			require.NoError(a, err)
			require.Len(a, paths, 1)
		}
		require.NoError(a, a.dst.RemoveAll(a.Context()))
		_, err := vfs.PurgeTree(a.Context(), a.dst.Path, vfs.WithFilter(func(p vfs.Path) bool { return p.Base() != "k" }))
		require.NoError(a, err)
		a.shows("k", "1", "-", "3")
		_, err = vfs.PurgeTree(a.Context(), a.dst.Path)
		require.NoError(a, err)
		assert.Zero(a, a.stored(""))
	})
}

func TestACopyOfACopyHasTheFirstTimes(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1", "-", "3", "-")
		between := gcsTree(a.T)
		between.syncFrom(a.src.Path, wholeHistory)
		a.src = between
		a.mustCopy()
		a.shows("k", "1", "-", "3", "-")
	})
}

func TestADryRunCountsNoDeleteThatTheTargetCannotShow(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.dst = gcsTree(a.T)
		a.seed("k", "-", "1", "-", "-")
		dry, err := a.copy(vfs.WithDryRun())
		require.NoError(t, err)
		done := a.mustCopy()
		assert.EqualValues(t, 1, dry.Copied.Markers)
		assert.Equal(t, done.Kept, dry.Kept)
		assert.Equal(t, done.Dropped, dry.Dropped)
	})
}

func TestABlobFromBeforeVersioningIsCopiedOnceAlthoughItGetsAnID(t *testing.T) {
	for _, written := range []time.Duration{0, 300 * time.Millisecond} {
		withArchive(t, s3test.Versioned, func(a archive) {
			src, server := azureTree(a.T, false)
			server.SetVersioning(false)
			time.Sleep(written)
			a.src = src.put(contents{"k": "1"})
			server.SetVersioning(true)
			a.mustCopy()
			for _, data := range []string{"2", "3"} {
				a.src.put(contents{"k": data})
				assert.EqualValues(a, 1, a.mustCopy().Copied.Versions)
			}
			a.has("k", "1", "2", "3")
			assert.Empty(a, differences(a.T, a.src.Path, a.dst.Path, vfs.DiffOptions{History: true}))
			_, err := vfs.PurgeCopied(a.Context(), a.src.Path, a.dst.Path)
			require.NoError(a, err)
			assert.Empty(a, server.Dump("box"))
		})
	}
}
