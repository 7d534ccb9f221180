package mirror_test

import (
	"context"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

// deny has a server refuse some requests, from now on.
func deny(server *s3test.Server, denied func(s3test.Request) bool) {
	server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		if denied(r) {
			return s3test.Fault{Code: "AccessDenied"}
		}
		return s3test.Fault{}
	}})
}

// copyButNoDeletes leaves each deleted file current in the copy.
func (a archive) copyButNoDeletes(opts ...vfs.SweepOption) {
	deny(a.to, func(r s3test.Request) bool { return strings.HasPrefix(r.Op, "Delete") })
	_, err := a.copy(opts...)
	require.Error(a, err)
	a.to.SetHooks(s3test.Hooks{})
}

// copyAsAnotherTool copies a file's oldest version within the target, with its metadata.
func (a archive) copyAsAnotherTool(from, to string) {
	versions, err := a.to.Versions("dst", "t/"+from)
	require.NoError(a, err)
	_, err = a.to.Client().CopyObject(a.Context(), &s3.CopyObjectInput{
		Bucket: aws.String("dst"), Key: aws.String("t/" + to), CopySource: aws.String("dst/t/" + from + "?versionId=" + versions[len(versions)-1].ID),
	})
	require.NoError(a, err)
}

func named(name string) vfs.SweepOption {
	return vfs.WithFilter(func(p vfs.Path) bool { return p.Base() == name })
}

func TestARunWithOtherPatternsDoesNotFinishWhatItLeavesOut(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1", "-")
		a.seed("other", "1")
		a.copyButNoDeletes(named("k"))
		_, err := a.copy(named("other"))
		require.NoError(a, err)
		a.has("k", "1")
		assert.True(a, a.unfinished())

		_, err = a.copy(named("k"))
		require.NoError(a, err)
		a.has("k", "1", "-")
		assert.False(a, a.unfinished())
	})
}

func TestAHalfCopiedFileThatTheSourceHasLostKeepsTheCopyUnfinished(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1", "-")
		a.seed("archived", "1")
		a.seed("other", "1")
		a.copyButNoDeletes()
		for _, name := range []string{"k", "archived"} {
			require.NoError(a, a.src.Join(name).RemoveAllVersions(a.Context()))
		}
		r, err := a.copy()
		require.ErrorIs(a, err, vfs.ErrConflict)
		assert.EqualValues(a, 1, r.Failed.Files)
		assert.True(a, a.unfinished())

		require.NoError(a, a.dst.Join("k").Remove(a.Context()))
		assert.EqualValues(a, 1, a.mustCopy().Extra)
		assert.False(a, a.unfinished())
		a.shows("k", "1", "-")
		a.has("archived", "1")
	})
}

func TestARunDoesNotFinishOneThatListedTheSourceLater(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("early", "1")
		var began atomic.Bool
		ctx := vfs.Observe(a.Context(), func(ctx context.Context, step vfs.Step) (context.Context, func(error)) {
			if step.Name == "PutObject" && !began.Swap(true) {
				a.seed("late", "1", "-")
				deny(a.to, func(r s3test.Request) bool { return r.Op == "DeleteObject" && r.Key == "t/late" })
				_, err := mirror.Sync(a.Context(), a.src.Path, a.dst.Path, wholeHistory)
				assert.Error(a, err)
			}
			return ctx, func(error) {}
		})
		_, err := mirror.Sync(ctx, a.src.Path, a.dst.Path, wholeHistory)
		require.NoError(a, err)
		a.has("late", "1")
		assert.True(a, a.unfinished())
	})
}

func TestAnUnfinishedCopyShowsInItsFoldersAndInItsCopies(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("dir/k", "1", "-")
		a.copyButNoDeletes()
		unfinished, err := mirror.Unfinished(a.Context(), a.dst.Join("dir"))
		require.NoError(a, err)
		assert.True(a, unfinished)

		bucket, second := s3fs.New(a.to.Client(), "dst"), gcsTree(a.T)
		assert.True(a, second.syncFrom(bucket, wholeHistory).Unfinished)
		a.mustCopy()
		assert.False(a, second.syncFrom(bucket, wholeHistory).Unfinished)
	})
}

func TestAVersionThatAnotherToolCopiedIsTheCopysOwn(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("restored", "1", "2")
		a.seed("overwritten", "mine")
		a.mustCopy()
		a.copyAsAnotherTool("restored", "overwritten")
		a.copyAsAnotherTool("restored", "restored")
		_, err := a.copy()
		require.ErrorIs(a, err, vfs.ErrConflict)
		a.has("restored", "1", "2", "1")

		for range 2 {
			_, err = vfs.PruneTree(a.Context(), a.dst.Path, vfs.PrunePolicy{KeepFor: time.Hour})
			require.NoError(a, err)
			a.has("restored", "2", "1")
			a.has("overwritten", "mine", "1")
		}
	})
}

func TestADeleteThatTheSourceTookBackIsForgotten(t *testing.T) {
	for _, replayed := range []bool{true, false} {
		withArchive(t, s3test.Versioned, func(a archive) {
			a.seed("k", "1", "-")
			if replayed {
				a.mustCopy()
				require.NoError(a, a.dst.Join("k").RemoveAllVersions(a.Context()))
			} else {
				a.copyButNoDeletes()
			}
			versions, err := a.from.Versions("src", "")
			require.NoError(a, err)
			_, err = vfs.PurgeVersion(a.Context(), a.src.Join("k"), versions[0].ID, vfs.WithExposeOlder())
			require.NoError(a, err)
			a.src.put(contents{"k": "2"})
			a.mustCopy()
			require.NoError(a, a.src.Join("k").Remove(a.Context()))
			a.mustCopy()
			_, err = vfs.PruneTree(a.Context(), a.dst.Path, vfs.PrunePolicy{KeepFor: time.Hour})
			require.NoError(a, err)
			a.has("k", "1", "2", "-")
		})
	}
}

func TestAFolderOfACopyCanBeBroughtUpToDateOnItsOwn(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("dir/k", "1", "-")
		a.mustCopy()
		a.src.put(contents{"dir/k": "2"})
		require.NoError(a, a.src.Join("dir/k").Remove(a.Context()))
		_, err := mirror.Sync(a.Context(), a.src.Join("dir"), a.dst.Join("dir"), wholeHistory)
		require.NoError(a, err)
		time.Sleep(time.Hour)
		a.src.put(contents{"dir/k": "3"})
		a.mustCopy()
		a.has("dir/k", "1", "-", "2", "-", "3")
		assert.Empty(a, differences(a.T, a.src.Path, a.dst.Path, vfs.DiffOptions{History: true}))
	})
}

// By the times of copying, all versions are of one day, and only the newest would stay.
func TestThinningACopyDoesNotFallBackOnTheStoredTimes(t *testing.T) {
	for name, c := range map[string]struct {
		change func(archive)
		want   error
	}{
		"a role that lists only versions": {change: func(a archive) {
			deny(a.to, func(r s3test.Request) bool { return r.Op == "ListObjectsV2" })
		}},
		"a role that lists only its folder": {want: fs.ErrPermission, change: func(a archive) {
			deny(a.to, func(r s3test.Request) bool {
				return strings.HasPrefix(r.Op, "List") && !strings.HasPrefix(r.HTTP.URL.Query().Get("prefix"), "t/dir/")
			})
		}},
		"a record that another tool has removed": {change: func(a archive) {
			require.NoError(a, a.dst.Join(".versofs-copy/format-1").Remove(a.Context()))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			withArchive(t, s3test.Versioned, func(a archive) {
				a.seed("dir/k", "1", "2", "3")
				a.mustCopy()
				c.change(a)
				policy := vfs.PrunePolicy{Daily: vfs.Periods{Count: 7}}
				_, err := vfs.PruneTree(a.Context(), a.dst.Join("dir"), policy)
				assert.ErrorIs(a, err, c.want)
				_, err = vfs.Prune(a.Context(), a.dst.Join("dir/k"), policy)
				assert.ErrorIs(a, err, c.want)
				a.has("dir/k", "1", "2", "3")
			})
		})
	}
}

func TestATreeThatIsNoCopyNeedsNoRightToFindThatOut(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1", "2")
		denied := make(chan string, 100)
		deny(a.from, func(r s3test.Request) bool {
			allowed := r.Op == "ListObjectVersions" && strings.HasPrefix(r.HTTP.URL.Query().Get("prefix"), "t/") || strings.HasPrefix(r.Op, "Delete")
			if !allowed && r.Op != "GetBucketVersioning" {
				denied <- r.Op
			}
			return !allowed
		})
		r, err := vfs.PruneTree(a.Context(), a.src.Path, vfs.PrunePolicy{KeepFor: time.Hour})
		require.NoError(a, err)
		assert.EqualValues(a, 1, r.Removed.Versions)
		close(denied)
		var ops []string
		for op := range denied {
			ops = append(ops, op)
		}
		assert.Equal(a, []string{"ListObjectVersions", "HeadObject", "GetObject"}, ops, "a refused HEAD is asked again for its reason")
	})
}

func TestSwappedTreesAreLeftAloneWithoutAdviceToPurge(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1", "2")
		a.mustCopy()
		_, err := mirror.Sync(a.Context(), a.dst.Path, a.src.Path, wholeHistory)
		require.ErrorContains(a, err, "swapped")
		assert.NotContains(a, err.Error(), "purge")
		versions, err := a.from.Versions("src", "")
		require.NoError(a, err)
		assert.Len(a, versions, 2)
	})
}
