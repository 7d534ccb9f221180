package s3fs_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/vfs"
)

// record reopens the folder, and returns the operations that it sends from then
// on. With a page size, listings ask for no more than that.
func (f *folder) record(pageSize int32) func() []string {
	var mu sync.Mutex
	var ops []string
	note := middleware.InitializeMiddlewareFunc("record", func(
		ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		list, ok := in.Parameters.(*s3.ListObjectVersionsInput)
		if ok && *list.MaxKeys == 1 && list.Delimiter != nil {
			return next.HandleInitialize(ctx, in) // the look for a file that hides a folder, on MinIO only
		}
		if ok && pageSize > 0 {
			list.MaxKeys = aws.Int32(min(*list.MaxKeys, pageSize))
		}
		mu.Lock()
		ops = append(ops, middleware.GetOperationName(ctx))
		mu.Unlock()
		return next.HandleInitialize(ctx, in)
	})
	f.open(s3fs.WithClientOptions(func(o *s3.Options) {
		o.APIOptions = append(o.APIOptions, func(s *middleware.Stack) error { return s.Initialize.Add(note, middleware.Before) })
	}))
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(ops)
	}
}

// givenMany plays the same history for n files, several at once.
func (f *folder) givenMany(n int, name func(int) string, history ...string) {
	f.t.Helper()
	var group errgroup.Group
	group.SetLimit(8)
	for i := range n {
		group.Go(func() error {
			for _, label := range slices.Backward(history) {
				if _, err := f.play(name(i), label); err != nil {
					return err
				}
			}
			return nil
		})
	}
	f.NoError(group.Wait())
}

var deleteCases = []serverCase{
	{"OnlyTheExactKeyGoes", "versioned", func(f *folder) {
		f.given("db", "v2", "v1")
		f.given("db.meta", "v1")
		f.given("db2/x", "v1")
		f.NoError(f.at("db").RemoveAllVersions(f.ctx))
		f.holds("db.meta:v1", "db2/x:v1")
		f.True(os.IsNotExist(f.at("db").RemoveAllVersions(f.ctx)))
	}},
	{"FileBesideItsFolderGoesAlone", "versioned", func(f *folder) {
		f.given("db", "v2", "v1")
		f.given("db/x", "v1")
		f.NoError(f.at("db").RemoveAllVersions(f.ctx))
		f.holds("db/x:v1")
	}},
	{"TreeSparesItsNeighbour", "versioned", func(f *folder) {
		f.given("prod/config", "v1")
		f.given("prod2/config", "v1")
		f.Equal([]string{"prod/config"}, f.names(f.at("prod").ReadTree(f.ctx)))
		f.NoError(f.at("prod").RemoveAll(f.ctx))
		f.holds("prod/config:m", "prod/config:v1", "prod2/config:v1")
		f.ok(vfs.PurgeTree(f.ctx, f.at("prod")))
		f.holds("prod2/config:v1")
	}},
	{"RemoveAddsAMarker", "versioned", func(f *folder) {
		f.given("k", "v2", "v1")
		f.NoError(f.at("k").Remove(f.ctx))
		f.holds("k:m", "k:v2", "k:v1")
	}},
	{"MarkersGoToo", "versioned", func(f *folder) {
		ids := f.given("lone", "m", "v1")
		f.NoError(errOf(f.sdk.DeleteObject(f.ctx, &s3.DeleteObjectInput{Bucket: &f.bucket, Key: f.key("lone"), VersionId: &ids[1]})))
		f.given("k", "m", "v1")
		f.holds("lone:m", "k:m", "k:v1")
		f.NoError(f.at("lone").RemoveAllVersions(f.ctx))
		f.NoError(f.at("k").RemoveAllVersions(f.ctx))
		f.holds()
	}},
	{"ShortHistoryTakesThreeRequests", "versioned", func(f *folder) {
		f.given("k", "m", "v2", "m", "v1")
		f.given("live", "v2", "v1")
		f.given("k.meta", "v1")
		sent := f.record(0)
		f.NoError(f.at("k").RemoveAllVersions(f.ctx))
		f.NoError(f.at("live").RemoveAllVersions(f.ctx))
		// The older marker goes with the current one, once the data that it hid is gone.
		f.Equal([]string{"ListObjectVersions", "DeleteObjects", "DeleteObjects", "ListObjectVersions", "DeleteObject", "DeleteObject"}, sent())
		f.holds("k.meta:v1")
	}},
	{"NullVersionsNeedNoConfirming", "unversioned", func(f *folder) {
		for _, name := range []string{"k", "t/a", "t/b", "t/c"} {
			f.given(name, "v1")
		}
		sent := f.record(0)
		f.NoError(f.at("k").RemoveAllVersions(f.ctx))
		f.ok(vfs.PurgeTree(f.ctx, f.at("t")))
		f.Equal([]string{"ListObjectVersions", "DeleteObject", "ListObjectVersions", "DeleteObjects", "ListObjectVersions"}, sent())
		f.holds()
	}},
	{"NullGoesAfterVersioningIsEnabled", "own", func(f *folder) {
		f.given("alone", "null")
		f.given("k", "null")
		f.given("pruned", "null")
		f.setVersioning(types.BucketVersioningStatusEnabled)
		f.given("k", "v1")
		f.given("pruned", "v1")
		f.NoError(f.at("alone").RemoveAllVersions(f.ctx))
		f.NoError(f.at("k").RemoveAllVersions(f.ctx))
		f.ok(vfs.Prune(f.ctx, f.at("pruned"), vfs.PrunePolicy{KeepNone: true}))
		f.Equal("v1", f.content("pruned"))
		f.NoError(f.at("pruned").RemoveAllVersions(f.ctx))
		f.holds()
	}},
	{"NullGoesWhileSuspended", "own", func(f *folder) {
		f.setVersioning(types.BucketVersioningStatusEnabled)
		names := []string{"deleted", "t/deleted1", "t/deleted2", "written"}
		for _, name := range names {
			f.given(name, "v1")
		}
		f.setVersioning(types.BucketVersioningStatusSuspended)
		for _, name := range names[:3] {
			f.given(name, "m")
		}
		f.given("written", "null")
		f.NoError(f.at("deleted").RemoveAllVersions(f.ctx))
		f.NoError(f.at("written").RemoveAllVersions(f.ctx))
		f.ok(vfs.PurgeTree(f.ctx, f.at("t")))
		f.holds()
	}},
	{"ListingGoesOnOverSmallPages", "versioned", func(f *folder) {
		f.given("a b+c", "v3", "m", "v2", "m", "v1")
		f.given("d%20", "m", "v2", "m", "v1")
		f.given("e", "v1")
		f.record(2)
		var n int
		for _, err := range vfs.TreeVersions(f.ctx, f.dir) {
			f.NoError(err)
			n++
		}
		f.Equal(10, n)
		f.NoError(f.at("a b+c").RemoveAllVersions(f.ctx))
		f.Len(f.left(), 5)
		f.ok(vfs.PurgeTree(f.ctx, f.dir))
		f.holds()
	}},
	{"VersionsComeInTheServersOrder", "versioned", func(f *folder) {
		want := f.given("k", "v3", "m", "v2", "m", "v1")
		var got []string
		for v, err := range vfs.Versions(f.ctx, f.at("k")) {
			f.NoError(err)
			f.Equal(f.labels["k "+v.ID] == "m", v.DeleteMarker)
			got = append(got, v.ID)
		}
		f.Equal(want, got)
	}},
	{"ListedFileThatIsGoneIsASuccess", "versioned", func(f *folder) {
		f.given("t/a", "m", "v2", "v1")
		f.given("t/b", "v1")
		var once sync.Once
		f.ok(vfs.PurgeTree(f.ctx, f.at("t"), vfs.WithFilter(func(vfs.Path) bool {
			once.Do(func() { _ = f.at("t/a").RemoveAllVersions(f.ctx) })
			return true
		})))
		f.holds()
	}},
	{"PlaceholderGoesWithItsTree", "versioned", func(f *folder) {
		f.given("b1/", "")
		f.given("b1/db", "v1")
		f.Equal([]string{"b1/db"}, f.names(f.at("b1").ReadDir(f.ctx)))
		f.ok(vfs.PurgeTree(f.ctx, f.at("b1")))
		f.holds()
	}},
	{"KeysThatXMLMustEscapeGoInBatches", "versioned", func(f *folder) {
		for _, name := range []string{"a&b<c>", "&amp;", "]]>", `"'`, "a\rb", "a\nb", "a\tb", " x ", "日本", "a+b c%41"} {
			f.given("t/"+name, "m", "v1")
		}
		sent := f.record(0)
		f.ok(vfs.PurgeTree(f.ctx, f.at("t")))
		f.Equal([]string{"ListObjectVersions", "DeleteObjects", "DeleteObjects", "ListObjectVersions"}, sent())
		f.holds()
	}},
	{"KeyThatXMLCannotCarryGoes", "versioned", func(f *folder) {
		f.given("a\x01b", "m", "v2", "v1")
		f.NoError(f.at("a\x01b").RemoveAllVersions(f.ctx))
		f.holds()
	}},
	{"TreeWithAKeyThatXMLCannotCarryIsNoFalseSuccess", "versioned", func(f *folder) {
		f.given("t/a\x01b", "v2", "v1")
		f.given("t/c", "v1")
		_, err := vfs.PurgeTree(f.ctx, f.at("t"))
		f.Equal(err == nil, len(f.left()) == 0, "the error is %v", err)
		f.NotContains(f.left(), "t/c:v1")
	}},
	{"WideTreeIsPrunedAndPurgedInSplitListings", "versioned", func(f *folder) {
		if testing.Short() {
			f.t.Skip("writes two thousand versions")
		}
		const files = 400
		f.givenMany(files, func(i int) string { return fmt.Sprintf("t/%02d/%03d", i%20, i) }, "v2", "v1")
		f.givenMany(files, func(i int) string { return fmt.Sprintf("t/%02d/%03d-deleted", i%20, i) }, "m", "v2", "v1")
		f.given("t2/k", "v2", "v1")
		sent := f.record(150)

		dry := f.ok(vfs.PruneTree(f.ctx, f.at("t"), vfs.PrunePolicy{Keep: 1}, vfs.WithDryRun()))
		f.False(slices.ContainsFunc(sent(), func(op string) bool { return strings.HasPrefix(op, "Delete") }))
		r := f.ok(vfs.PruneTree(f.ctx, f.at("t"), vfs.PrunePolicy{Keep: 1}))
		f.Equal(dry.Removed, r.Removed)
		f.EqualValues(files, r.Removed.Versions)
		f.Len(f.left(), 4*files+2)
		f.Equal("v2", f.content("t/07/007"))

		var removed atomic.Int64
		f.ok(vfs.PurgeTree(f.ctx, f.at("t"), vfs.WithEvents(func(vfs.Event) { removed.Add(1) })))
		f.EqualValues(4*files, removed.Load())
		f.holds("t2/k:v2", "t2/k:v1")
	}},
}
