package mirror_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

var plain, deleting = mirror.Options{}, mirror.Options{Delete: true, MaxRemove: 1_000_000}

// mirrors makes dst follow src through two changes.
func mirrors(t *testing.T, src, dst tree) {
	want := contents{"a.txt": "one", "a/1": "two", "a-b/ü %+?#": "three", "empty": ""}
	src.put(want)
	dst.put(contents{"a.txt": "longer", "gone/x": "x"})
	before := dst.look()

	foretold := dst.syncFrom(src.Path, deleting, vfs.WithDryRun())
	dst.holds(before)
	r := dst.syncFrom(src.Path, deleting)
	dst.holds(want)
	assert.Equal(t, []int64{4, 1, 1}, []int64{r.Copied.Files, r.Overwritten, r.Removed.Files})
	assert.Equal(t, []vfs.Tally{r.Copied, r.Removed, r.Kept}, []vfs.Tally{foretold.Copied, foretold.Removed, foretold.Kept})

	r = dst.syncFrom(src.Path, deleting)
	assert.Equal(t, []int64{0, 0, 4}, []int64{r.Copied.Files, r.Removed.Files, r.Kept.Files})
	assert.Empty(t, differences(t, src.Path, dst.Path, vfs.DiffOptions{Checksum: true}))

	want["a/1"] = "TWO"
	src.put(contents{"a/1": "TWO"})
	assert.EqualValues(t, 1, dst.syncFrom(src.Path, mirror.Options{Checksum: true}).Copied.Files)
	dst.holds(want)
}

func TestEveryBackendMirrorsEveryOther(t *testing.T) {
	kinds := map[string]func(*testing.T, string) tree{
		"memfs": func(t *testing.T, _ string) tree { return memTree(t, memfs.WithVersions(), memfs.WithPageSize(2)) },
		"disk":  func(t *testing.T, _ string) tree { tr, _ := diskTree(t); return tr },
		"S3":    func(t *testing.T, name string) tree { tr, _ := modelTree(t, name, s3test.Versioned); return tr },
		"GCS":   func(t *testing.T, _ string) tree { return gcsTree(t) },
		"Azure": func(t *testing.T, _ string) tree { return azureModelTree(t) },
	}
	for from, source := range kinds {
		for to, target := range kinds {
			if from != to || from != "GCS" && from != "Azure" { // two of those models have one URL
				t.Run(from+" to "+to, func(t *testing.T) { mirrors(t, source(t, "src"), target(t, "dst")) })
			}
		}
	}
}

func TestRealServersAreMirrored(t *testing.T) {
	minio := realserver.MinIO(t)
	t.Run("MinIO to itself", func(t *testing.T) { mirrors(t, realS3Tree(t, minio, "one"), realS3Tree(t, minio, "two")) })
	t.Run("MinIO to a disk", func(t *testing.T) {
		disk, _ := diskTree(t)
		mirrors(t, realS3Tree(t, minio, "three"), disk)
	})
	t.Run("MinIO to Azurite", func(t *testing.T) {
		mirrors(t, realS3Tree(t, minio, "four"), treeIn(t, stores.OnAzurite(t, realserver.Azurite(t), "box")))
	})
	t.Run("SeaweedFS, which has its own order, both ways", func(t *testing.T) {
		weed := realserver.SeaweedFS(t)
		mirrors(t, realS3Tree(t, weed, "five"), realS3Tree(t, minio, "six"))
		mirrors(t, realS3Tree(t, minio, "seven"), realS3Tree(t, weed, "eight"))
	})
	t.Run("a beside a/b", func(t *testing.T) { refusesClashes(t, realS3Tree(t, minio, "nine")) })
}

func refusesClashes(t *testing.T, dst tree) {
	src := memTree(t).put(contents{"a": "1", "a.txt": "2", "a/b": "3", "file/x": "4", "folder": "5", "folder/new": "6"})
	dst.put(contents{"file": "old", "folder/old": "old"})
	for _, dry := range []vfs.SweepOption{vfs.WithDryRun(), nil} {
		r, err := mirror.Sync(t.Context(), src.Path, dst.Path, plain, dry)
		assert.ErrorIs(t, err, vfs.ErrConflict)
		assert.Equal(t, []string{"a/b", "file/x", "folder"}, failedNames(r))
	}
	dst.holds(contents{"a": "1", "a.txt": "2", "file": "old", "folder/old": "old", "folder/new": "6"})
}

func failedNames(r mirror.Report) (names []string) {
	for _, f := range r.Failures {
		_, name, _ := strings.Cut(f.Path, "/t/")
		name, _, _ = strings.Cut(name, "?")
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

func TestAFileAndAFolderOfOneNameAreReportedWhereTheyClash(t *testing.T) {
	disk, _ := diskTree(t)
	refusesClashes(t, disk)
	minio, server := modelTree(t, "dst", s3test.Versioned)
	server.SetQuirks(s3test.Quirks{FileHidesFolder: true})
	refusesClashes(t, minio)

	both := contents{"a": "1", "a/b": "2"}
	other := memTree(t)
	other.syncFrom(memTree(t).put(both).Path, plain)
	other.holds(both)
}

func TestRemovalsMakeWayOnADisk(t *testing.T) {
	dst, _ := diskTree(t)
	want := contents{"file/x": "1", "folder": "2"}
	dst.put(contents{"file": "old", "folder/deep/old": "old"}).syncFrom(memTree(t).put(want).Path, deleting)
	dst.holds(want)
}

func TestNothingIsWrittenOutsideADisk(t *testing.T) {
	root := memfs.New("b")
	for _, key := range []string{"t/../out", "t/a//b", "t/data/", "t/dirlink/x", "t/link", "t/ok"} {
		require.NoError(t, root.Plant(key, []byte("new")))
	}
	require.NoError(t, root.Plant("t/placeholder/", nil))
	dst, dir := diskTree(t)
	outside := filepath.Join(dir, "..", "outside")
	require.NoError(t, errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(outside, []byte("private"), 0o600)))
	if errors.Join(os.Symlink(outside, filepath.Join(dir, "link")), os.Symlink("..", filepath.Join(dir, "dirlink"))) != nil {
		t.Skip("this system makes no links")
	}
	for _, dry := range []vfs.SweepOption{vfs.WithDryRun(), nil} {
		r, err := mirror.Sync(t.Context(), root.Join("t"), dst.Path, plain, dry)
		assert.Error(t, err)
		assert.Equal(t, []int64{1, 5}, []int64{r.Copied.Versions, r.Failed.Versions})
	}
	dst.holds(contents{"ok": "new", "../outside": "private"})
}

func TestArchivedAndDeniedFilesAreReportedAndTheRestGoesOn(t *testing.T) {
	src, server := modelTree(t, "src", s3test.Versioned)
	src.put(contents{"denied": "1", "ok": "2"})
	_, err := server.Seed("src", s3test.Version{Key: "t/cold", Size: 1, Header: http.Header{"X-Amz-Storage-Class": {"GLACIER"}}})
	require.NoError(t, err)
	server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		if r.Key == "t/denied" {
			f.Code = "AccessDenied"
		}
		return f
	}})
	dst := memTree(t)
	r, _ := mirror.Sync(t.Context(), src.Path, dst.Path, plain, vfs.WithDryRun())
	assert.Equal(t, []string{"cold"}, failedNames(r))
	r, err = mirror.Sync(t.Context(), src.Path, dst.Path, plain)
	assert.ErrorIs(t, err, fs.ErrPermission)
	assert.Equal(t, []string{"cold", "denied"}, failedNames(r))
	dst.holds(contents{"ok": "2"})
}

func TestBadInputChangesNothing(t *testing.T) {
	root := memfs.New("b", memfs.WithVersions())
	src, dst := root.Join("src"), root.Join("dst")
	for _, key := range []string{"src/a", "dst/b", "dst/c", "file", "removed/a"} {
		require.NoError(t, root.Plant(key, []byte("x")))
	}
	require.NoError(t, errors.Join(root.Plant("empty/", nil), root.Join("removed").RemoveAll(t.Context())))
	other := memfs.New("other")
	before := root.Dump()
	for name, c := range map[string]struct {
		src, dst vfs.Path
		opts     mirror.Options
		sweep    vfs.SweepOption
		want     error
	}{
		"a mistyped source":       {root.Join("scr"), dst, plain, nil, fs.ErrNotExist},
		"the same, to delete":     {root.Join("scr"), dst, deleting, nil, fs.ErrNotExist},
		"the same, in a range":    {root.Join("scr"), dst, deleting, vfs.WithKeyRange("a", ""), fs.ErrNotExist},
		"a file":                  {root.Join("file"), dst, deleting, nil, fs.ErrNotExist},
		"a removed source":        {root.Join("removed"), dst, deleting, nil, fs.ErrNotExist},
		"an empty folder":         {root.Join("empty"), dst, deleting, nil, fs.ErrInvalid},
		"an empty bucket":         {other, dst, deleting, nil, fs.ErrInvalid},
		"a time before all":       {vfs.AsOf(src, longAgo), dst, deleting, nil, fs.ErrNotExist},
		"an unset name":           {src.Join(""), dst, deleting, nil, fs.ErrInvalid},
		"an unset target":         {src, dst.Join(""), plain, nil, fs.ErrInvalid},
		"itself":                  {src, root.Join("src/"), plain, nil, fs.ErrInvalid},
		"its own past":            {vfs.AsOf(src, time.Now()), src, plain, nil, fs.ErrInvalid},
		"into itself":             {src, src.Join("sub"), plain, nil, fs.ErrInvalid},
		"onto its parent":         {src, root, deleting, vfs.WithAllowRoot(), fs.ErrInvalid},
		"a whole bucket":          {src, other, deleting, nil, fs.ErrInvalid},
		"over the cap":            {src, dst, mirror.Options{Delete: true, MaxRemove: 1}, nil, mirror.ErrTooMany},
		"a cap without Delete":    {src, dst, mirror.Options{MaxRemove: 1}, nil, fs.ErrInvalid},
		"a negative cap":          {src, dst, mirror.Options{Delete: true, MaxRemove: -1}, nil, fs.ErrInvalid},
		"History with Checksum":   {src, dst, mirror.Options{Checksum: true, History: true}, nil, fs.ErrInvalid},
		"History to a plain one":  {src, other.Join("t"), mirror.Options{History: true}, nil, errors.ErrUnsupported},
		"a view as the target":    {src, vfs.AsOf(dst, time.Now()), plain, nil, errors.ErrUnsupported},
		"another's option":        {src, dst, plain, vfs.WithOnlyDeleted(0), fs.ErrInvalid},
		"a plain store's history": {vfs.AsOf(other, time.Now()), dst, plain, nil, errors.ErrUnsupported},
	} {
		_, err := mirror.Sync(t.Context(), c.src, c.dst, c.opts, c.sweep)
		assert.ErrorIs(t, err, c.want, name)
		require.Equal(t, before, root.Dump(), name)
		require.Empty(t, other.Dump(), name)
	}
	_, err := mirror.Sync(t.Context(), root.Join("empty"), dst, plain)
	assert.NoError(t, err, "an empty folder is there, and has nothing to copy")
	_, err = mirror.Sync(t.Context(), src, other, plain)
	assert.NoError(t, err, "a whole bucket can be added to")
}

func TestAListingThatFailsRemovesNothing(t *testing.T) {
	src, server := modelTree(t, "src", s3test.Versioned)
	files := contents{"a": "1", "b": "2", "c": "3"}
	src.put(files)
	dst := memTree(t).put(files).put(contents{"0": "extra"})
	before := dst.look()
	server.SetLimits(s3test.Limits{PageSize: 1})
	server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		if r.HTTP.URL.Query().Has("continuation-token") {
			f.Code = "AccessDenied"
		}
		return f
	}})
	_, err := mirror.Sync(t.Context(), src.Path, dst.Path, deleting)
	assert.ErrorIs(t, err, fs.ErrPermission)
	dst.holds(before)
}

func TestAFileThatTheSourcesListingHidesIsNotRemoved(t *testing.T) {
	src, server := modelTree(t, "src", s3test.Versioned)
	files := contents{"f": "1", "f/child": "2"}
	src.put(files)
	server.SetQuirks(s3test.Quirks{FileHidesFolder: true})
	dst := memTree(t).put(files).put(contents{"extra": "3"})
	for _, from := range []vfs.Path{src.Path, vfs.AsOf(src.Path, time.Now())} {
		r, err := mirror.Sync(t.Context(), from, dst.Path, deleting)
		assert.Error(t, err, "it has not been compared")
		assert.Equal(t, []string{"f/child"}, failedNames(r))
		dst.holds(files)
	}
}

func TestAFileThatTheSourceCannotBeAskedForIsNotRemoved(t *testing.T) {
	src, server := modelTree(t, "src", s3test.Versioned)
	src.put(contents{"a": "1"})
	server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		f.Code = map[string]string{"t/denied": "AccessDenied", "t/unknown": "MethodNotAllowed"}[r.Key]
		return f
	}})
	dst := memTree(t).put(contents{"denied": "2", "unknown": "3"})
	r, _ := mirror.Sync(t.Context(), src.Path, dst.Path, deleting)
	assert.Equal(t, []string{"unknown"}, failedNames(r))
	dst.holds(contents{"a": "1", "unknown": "3"})
}

func TestRemovalsAreSoftAndTheReportSaysWhereTheyAreNot(t *testing.T) {
	src := memTree(t).put(contents{"a": "1"})
	for kind, left := range map[s3test.BucketKind]int{s3test.Versioned: 2, s3test.Unversioned: 0} {
		dst, server := modelTree(t, "dst", kind)
		dst.put(contents{"extra": "x"})
		assert.Equal(t, left > 0, dst.syncFrom(src.Path, deleting, vfs.WithDryRun()).Versioned)
		dst.syncFrom(src.Path, mirror.Options{Delete: true, MaxRemove: 1})
		versions, err := server.Versions("dst", "t/extra")
		require.NoError(t, err)
		assert.Len(t, versions, left)
	}
}

func TestFiltersAndRangesLimitBothSides(t *testing.T) {
	src := memTree(t).put(contents{"a": "1", "b.key": "2", "z": "3"})
	dst := memTree(t).put(contents{"c.key": "4", "d": "5", "m": "6", "y": "7"})
	noKeys := vfs.WithFilter(func(p vfs.Path) bool {
		name, err := vfs.Rel(src.Path, p)
		return err == nil && !strings.HasSuffix(name, ".key")
	})
	dst.syncFrom(src.Path, deleting, noKeys, vfs.WithKeyRange("", "e"))
	dst.holds(contents{"a": "1", "c.key": "4", "m": "6", "y": "7"})
	assert.Equal(t, []string{"added m"}, differences(t, src.Path, dst.Path, vfs.DiffOptions{}, vfs.WithKeyRange("e", "n")))
	dst.syncFrom(src.Path, deleting, vfs.WithKeyRange("e", "n")) // the source has nothing there
	dst.holds(contents{"a": "1", "c.key": "4", "y": "7"})
}

func TestFilesAreCopiedSideBySideAndACancelEndsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := memTree(t)
		for i := range 20 {
			src.put(contents{fmt.Sprint(i): "x"})
		}
		dst, server := modelTree(t, "dst", s3test.Versioned)
		dst.put(contents{"extra": "x"})
		var waiting atomic.Int32
		server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
			if r.Op != "PutObject" {
				return s3test.Fault{}
			}
			waiting.Add(1)
			<-r.HTTP.Context().Done()
			return s3test.Fault{Code: "InternalError"}
		}})
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			synctest.Wait()
			cancel()
		}()
		r, err := mirror.Sync(ctx, src.Path, dst.Path, deleting, vfs.WithConcurrency(5))
		assert.ErrorIs(t, err, context.Canceled)
		assert.EqualValues(t, 5, waiting.Load())
		assert.Zero(t, r.Copied.Files+r.Failed.Files+r.Removed.Files)
		dst.holds(contents{"extra": "x"})
	})
}

func TestWhatTheTargetCannotKeepIsCounted(t *testing.T) {
	src := memTree(t).put(contents{"bare": "1"})
	require.NoError(t, src.Join("rich").WriteFile(t.Context(), strings.NewReader("2"), vfs.WithMetadata(map[string]string{"owner": "ops"})))
	dst, _ := diskTree(t)
	assert.Equal(t, map[string]int64{"metadata": 1}, dst.syncFrom(src.Path, plain).Dropped)
}
