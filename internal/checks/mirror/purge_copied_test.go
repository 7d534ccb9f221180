package mirror_test

import (
	"crypto/md5"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	azureblob "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

// left returns the histories on the source's server, oldest first.
func (a archive) left() map[string]string {
	versions, err := a.from.Versions("src", "")
	require.NoError(a, err)
	left := map[string]string{}
	for _, v := range slices.Backward(versions) {
		if v.DeleteMarker {
			v.Body = []byte("-")
		}
		name := strings.TrimPrefix(v.Key, "t/")
		left[name] = strings.TrimSpace(left[name] + " " + string(v.Body))
	}
	return left
}

// purge checks that a dry run changes nothing, and foretells the real one.
func (a archive) purge(opts ...vfs.SweepOption) (vfs.Report, error) {
	a.Helper()
	before := a.left()
	dry, dryErr := vfs.PurgeCopied(a.Context(), a.src.Path, a.dst.Path, append(opts, vfs.WithDryRun())...)
	require.Equal(a, before, a.left())
	r, err := vfs.PurgeCopied(a.Context(), a.src.Path, a.dst.Path, opts...)
	require.Equal(a, dryErr == nil, err == nil)
	require.Equal(a, []vfs.Tally{dry.Removed, dry.Failed, dry.Locked, dry.HeldBack}, []vfs.Tally{r.Removed, r.Failed, r.Locked, r.HeldBack})
	return r, err
}

// purgeFailsTwice checks what two purges leave: the second must take no more than the first.
func (a archive) purgeFailsTwice(want map[string]string) {
	a.Helper()
	for range 2 {
		r, err := a.purge()
		require.ErrorIs(a, err, vfs.ErrConflict)
		require.Equal(a, want, a.left())
		for name := range want {
			assert.True(a, slices.ContainsFunc(r.Failures, func(f vfs.Failure) bool { return strings.Contains(f.Path, "/t/"+name) }), "%s is named", name)
		}
	}
}

func TestAPurgeTakesAllThatAHistoryCopyHas(t *testing.T) {
	targets := map[string]func(archive) tree{
		"s3":    func(a archive) tree { return a.dst },
		"gcs":   func(a archive) tree { return gcsTree(a.T) },
		"azure": func(a archive) tree { return azureModelTree(a.T) },
	}
	for name, target := range targets {
		t.Run(name, func(t *testing.T) {
			withArchive(t, s3test.Versioned, func(a archive) {
				a.dst = target(a)
				a.seed("k", "-", "1", "1", "-", "-", "2")
				a.seed("dir/gone", "1", "-", "-")
				a.seed("dir/", "")
				a.seed("marker", "-")
				putInParts(a.T, a.from.Client(), "src", "parts", "large")
				a.mustCopy()
				for range 2 {
					_, err := a.purge()
					require.NoError(a, err)
					assert.Empty(a, a.left())
				}
				a.shows("k", "-", "1", "1", "-", "-", "2")
			})
		})
	}
}

func TestAPurgeLeavesWhatCameAfterTheCopy(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		for _, name := range []string{"written", "rewritten", "deleted", "fine"} {
			a.seed(name, "1", "2")
		}
		a.mustCopy()
		time.Sleep(time.Minute)
		a.src.put(contents{"written": "3", "rewritten": "2", "new": "1"})
		require.NoError(a, a.src.Join("deleted").Remove(a.Context()))
		a.purgeFailsTwice(map[string]string{"written": "3", "rewritten": "2", "new": "1", "deleted": "-"})

		a.mustCopy()
		_, err := a.purge()
		require.NoError(a, err)
		assert.Empty(a, a.left())
		a.has("written", "1", "2", "3")
		a.has("deleted", "1", "2", "-")
	})
}

func TestAPurgeLeavesWhatWasPrunedFromTheCopyAndAllThatHidesIt(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("live", "1", "-", "3", "4")
		a.seed("deleted", "1", "2", "-")
		a.mustCopy()
		_, err := vfs.PruneTree(a.Context(), a.dst.Path, vfs.PrunePolicy{Keep: 1})
		require.NoError(a, err)
		a.purgeFailsTwice(map[string]string{"live": "1 - 4", "deleted": "1 -"})
	})
}

func TestAMarkIsNoProofOfBytes(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.src.put(contents{"shorter": "good", "flipped": "good"})
		putInParts(a.T, a.from.Client(), "src", "parts", "good")
		a.mustCopy()
		for name, damaged := range (contents{"shorter": "goo", "flipped": "gooe", "parts": "gooe"}) {
			versions, err := a.to.Versions("dst", "t/"+name)
			require.NoError(a, err)
			require.NoError(a, a.dst.Join(name).RemoveAllVersions(a.Context()))
			marks := http.Header{}
			for name, values := range versions[0].Header {
				if strings.HasPrefix(name, "X-Amz-Meta-") {
					marks[name] = values
				}
			}
			_, err = a.to.Seed("dst", s3test.Version{Key: "t/" + name, Body: []byte(damaged), Header: marks, ModTime: versions[0].ModTime})
			require.NoError(a, err)
		}
		a.purgeFailsTwice(map[string]string{"shorter": "good", "flipped": "good", "parts": "good"})
	})
}

func TestADeclaredChecksumIsNoProofOfBytes(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		dst, server := azureTree(a.T, true)
		a.dst = dst
		a.seed("k", "good")
		sum := md5.Sum([]byte("good"))
		blob := server.Client().ServiceClient().NewContainerClient("box").NewBlockBlobClient("t/k")
		_, err := blob.StageBlock(a.Context(), "AAAA", streaming.NopCloser(strings.NewReader("gooe")), nil)
		require.NoError(a, err)
		_, err = blob.CommitBlockList(a.Context(), []string{"AAAA"}, &blockblob.CommitBlockListOptions{HTTPHeaders: &azureblob.HTTPHeaders{BlobContentMD5: sum[:]}})
		require.NoError(a, err)
		_, err = a.purge()
		require.Error(a, err)
		assert.Equal(a, map[string]string{"k": "good"}, a.left())
	})
}

func TestAPlainCopyProvesOnlyCurrentVersions(t *testing.T) {
	targets := map[string]func(archive) tree{
		"a bucket": func(a archive) tree { return a.dst },
		"a disk":   func(a archive) tree { disk, _ := diskTree(a.T); return disk },
		"a role without versions": func(a archive) tree {
			a.to.SetQuirks(s3test.Quirks{Deny: []string{"s3:ListBucketVersions", "s3:GetObjectVersion"}})
			return a.dst
		},
	}
	for name, target := range targets {
		t.Run(name, func(t *testing.T) {
			withArchive(t, s3test.Versioned, func(a archive) {
				a.dst = target(a)
				a.seed("only", "1")
				a.seed("changed", "1")
				a.seed("history", "1", "2")
				a.seed("deleted", "1", "-")
				putInParts(a.T, a.from.Client(), "src", "parts", "large")
				a.dst.syncFrom(a.src.Path, plain)
				a.dst.put(contents{"changed": "2"})
				a.purgeFailsTwice(map[string]string{"changed": "1", "history": "1 2", "deleted": "1 -"})
			})
		})
	}
}

func TestAWriterDuringThePurgeLosesNothingAndFailsIt(t *testing.T) {
	sources := map[string]func(*testing.T) tree{
		"versioned":   func(t *testing.T) tree { src, _ := modelTree(t, "src", s3test.Versioned); return src },
		"unversioned": func(t *testing.T) tree { src, _ := modelTree(t, "src", s3test.Unversioned); return src },
		"plain":       func(t *testing.T) tree { return memTree(t) },
		"gcs":         gcsTree,
		"disk":        func(t *testing.T) tree { src, _ := diskTree(t); return src },
	}
	for name, source := range sources {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				src := source(t).put(contents{"a": "1", "b": "1"})
				dst, server := modelTree(t, "dst", s3test.Unversioned)
				dst.syncFrom(src.Path, plain)
				var once sync.Once
				server.SetHooks(s3test.Hooks{After: func(r s3test.Request) {
					if r.Op == "ListObjectVersions" { // the source has been listed
						once.Do(func() { src.put(contents{"b": "late", "c": "late"}) })
					}
				}})
				_, err := vfs.PurgeCopied(t.Context(), src.Path, dst.Path)
				require.ErrorIs(t, err, vfs.ErrConflict)
				src.holds(contents{"b": "late", "c": "late"})
			})
		})
	}
}

func TestAPurgeLeavesAndNamesWhatAFileHid(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("db", "1")
		a.seed("db/live", "1")
		a.seed("db/deleted", "1", "-")
		a.from.SetQuirks(s3test.Quirks{FileHidesFolder: true})
		a.mustCopy()
		_, err := vfs.PurgeCopied(a.Context(), a.src.Path, a.dst.Path)
		require.ErrorContains(a, err, "did not list it")
		a.purgeFailsTwice(map[string]string{"db/live": "1", "db/deleted": "1 -"})
	})
}

func TestAPurgeIsRefusedForACopyThatIsNone(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("dir/k", "1", "-")
		a.seed("fine", "1")
		a.seed("marker", "-")
		a.copyButNoDeletes()
		before := a.left()
		for why, copiedTo := range map[string]vfs.Path{
			"is not finished":   a.dst.Path,
			"overlaps":          a.src.Path,
			"lies inside":       s3fs.New(a.from.Client(), "src"),
			"or lies":           a.src.Join("dir"),
			"nothing is stored": s3fs.New(a.to.Client(), "dst").Join("typo"),
			"is nil":            nil,
		} {
			_, err := vfs.PurgeCopied(a.Context(), a.src.Path, copiedTo)
			assert.ErrorContains(a, err, why)
			assert.NotErrorIs(a, err, fs.ErrNotExist)
		}
		_, err := vfs.PurgeCopied(a.Context(), a.src.Path, a.dst.Path, vfs.WithOnlyDeleted(0))
		assert.ErrorIs(a, err, fs.ErrInvalid)
		require.Equal(a, before, a.left())

		a.mustCopy()
		_, err = a.purge()
		require.NoError(a, err)
		assert.Empty(a, a.left())
	})
}

func TestAPurgeOfWhatIsCopiedKeepsToPatternsAndKeyRanges(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		for _, name := range []string{"a", "b", "c"} {
			a.seed(name, "1", "2")
		}
		a.mustCopy()
		a.seed("d", "new")
		_, err := a.purge(named("b"))
		require.NoError(a, err)
		_, err = a.purge(vfs.WithKeyRange("a", "c"))
		require.NoError(a, err)
		assert.Equal(a, map[string]string{"a": "1 2", "d": "new"}, a.left())
	})
}

func TestALockedVersionThatIsCopiedMeansTryLater(t *testing.T) {
	withArchive(t, s3test.ObjectLock, func(a archive) {
		a.src, a.from = modelTree(a.T, "src", s3test.ObjectLock)
		a.seed("k", "1", "2", "-")
		a.mustCopy()
		versions, err := a.from.Versions("src", "")
		require.NoError(a, err)
		require.NoError(a, vfs.SetLegalHold(a.Context(), a.src.Join("k"), versions[2].ID, true))
		_, err = a.purge()
		require.ErrorIs(a, err, vfs.ErrLocked)
		assert.Equal(a, map[string]string{"k": "1 -"}, a.left())
	})
}

func TestWithoutMarkersAVersionStaysUntilItsDeleteIsCopied(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.src = gcsTree(a.T).put(contents{"k": "secret"})
		a.mustCopy()
		require.NoError(a, a.src.Join("k").Remove(a.Context()))
		_, err := vfs.PurgeCopied(a.Context(), a.src.Path, a.dst.Path)
		require.ErrorContains(a, err, "does not have the delete")
		a.mustCopy()
		a.has("k", "secret", "-")
		r, err := vfs.PurgeCopied(a.Context(), a.src.Path, a.dst.Path)
		require.NoError(a, err)
		assert.EqualValues(a, 1, r.Removed.Versions)
	})
}

func TestAHistoryCopyThatIsCopiedGoesWithItsRecord(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1", "-", "3")
		a.mustCopy()
		second := memTree(a.T, memfs.WithVersions())
		_, err := mirror.Sync(a.Context(), a.dst.Path, second.Path, wholeHistory)
		require.NoError(a, err)
		_, err = vfs.PurgeCopied(a.Context(), a.dst.Path, second.Path)
		require.NoError(a, err)
		assert.Zero(a, a.stored(""))
	})
}

func TestALinkToTheSourceIsNoCopy(t *testing.T) {
	src, srcDir := diskTree(t)
	dst, dstDir := diskTree(t)
	src.put(contents{"a": "1", "only": "2"})
	if err := os.Symlink("a", filepath.Join(srcDir, "z")); err != nil {
		t.Skip(err)
	}
	dst.put(contents{"a": "1", "z": "1"})
	require.NoError(t, os.Symlink(filepath.Join(srcDir, "only"), filepath.Join(dstDir, "only")))
	r, err := vfs.PurgeCopied(t.Context(), src.Path, dst.Path, vfs.WithConcurrency(1))
	require.ErrorContains(t, err, "symbolic link")
	assert.EqualValues(t, 2, r.Removed.Files, "the source's own link goes with its file")
	src.holds(contents{"only": "2"})
}

func TestAPurgeLeavesAVersionWhoseTagsItsCopyMayLack(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		_, err := a.from.Seed("src",
			s3test.Version{Key: "t/k", ModTime: onDay(1), Body: []byte("1")},
			s3test.Version{Key: "t/k", ModTime: onDay(2), Body: []byte("2"), Header: http.Header{"X-Amz-Tagging": {"case=17"}}},
			s3test.Version{Key: "t/k", ModTime: onDay(3), DeleteMarker: true},
			s3test.Version{Key: "t/k", ModTime: onDay(4), Body: []byte("3")})
		require.NoError(a, err)
		a.from.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObjectTagging", "s3:GetObjectVersionTagging"}})
		a.mustCopy()
		_, err = a.purge()
		require.ErrorIs(a, err, fs.ErrPermission, "the role that has copied no tags cannot see them")
		require.Equal(a, map[string]string{"k": "1 2 - 3"}, a.left())

		a.from.SetQuirks(s3test.Quirks{})
		a.purgeFailsTwice(map[string]string{"k": "2 - 3"})

		_, err = a.purge(vfs.WithCopyLoss(vfs.LossMetadata))
		require.NoError(a, err)
		assert.Empty(a, a.left())
	})
}

func TestAPurgeLeavesWhatADiskCannotHoldButForAContentType(t *testing.T) {
	for name, start := range map[string]func(realserver.TB) *realserver.Server{
		"MinIO": realserver.MinIO, "SeaweedFS": realserver.SeaweedFS, "versitygw": realserver.VersityGW,
	} {
		t.Run(name, func(t *testing.T) {
			bucket := stores.OnRealS3(t, start(t), "one", false)
			tree := bucket.Root.Join("t")
			bucket.Seed("t/by-the-sdk=x")
			// Uploaders guess by the name, each with a table of its own, or by the content.
			for key, guess := range map[string]string{
				"a.xml": "text/xml", "a.log": "text/x-log", "a.yaml": "text/yaml", "a.gz": "application/x-gzip", "photo": "image/png",
			} {
				require.NoError(t, tree.Join(key).WriteFile(t.Context(), strings.NewReader("x"), vfs.WithContentType(guess)))
			}
			require.NoError(t, tree.Join("owned").WriteFile(t.Context(), strings.NewReader("x"), vfs.WithMetadata(map[string]string{"owner": "ann"})))
			_, err := mirror.Sync(t.Context(), stores.OnDisk(t, t.TempDir()).Seed("synced.txt=x").Root, tree, mirror.Options{})
			require.NoError(t, err)
			disk := stores.OnDisk(t, t.TempDir()).Root
			_, err = mirror.Sync(t.Context(), tree, disk, mirror.Options{})
			require.NoError(t, err)

			_, err = vfs.PurgeCopied(t.Context(), tree, disk)
			require.ErrorIs(t, err, vfs.ErrConflict)
			assert.ElementsMatch(t, []string{"t/owned"}, stores.KeysOf(bucket.Dump()))
		})
	}
}
