package s3fs_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// oddHistories are written oldest first, v for a write and m for a delete, in four
// phases: never versioned, enabled, suspended, enabled. The first and third make null entries.
var oddHistories = map[string][4]string{
	"a b+c": {"", "vv"},
	"a-b/1": {"", "vv"},
	"a.txt": {"", "vmv"},
	"a/1":   {"", "v"},
	"a/2":   {"v", "v"},
	"a/3":   {"v"},
	"db":    {"v", "vvm"},
	"db.1":  {"", "v"},
	"db.2":  {"", "vm"},
	"k%7Ex": {"", "vvv"},
	"k1":    {"v", "vvmv"},
	"k100%": {"", "vv"},
	"k~x":   {"", "v"},
	"n":     {"", "vv", "m"},
	"n2":    {"", "v", "v"},
	"o":     {"", "v", "m", "v"},
	"p":     {"", "v", "v", "m"},
	"é&<":   {"", "vm"},
}

// written is an entry as the test knows it from the reply to its write.
type written struct {
	name, id string
	size     int64
	marker   bool
}

// writeOddHistories returns the entries in the order of a correct listing.
// nextSecond lets the server's clock move on between the phases.
func (f *folder) writeOddHistories(nextSecond func()) []written {
	var all []written
	for phase, status := range []types.BucketVersioningStatus{"", "Enabled", "Suspended", "Enabled"} {
		if status != "" {
			nextSecond()
			f.setVersioning(status)
		}
		for _, name := range slices.Sorted(maps.Keys(oddHistories)) {
			for _, op := range oddHistories[name][phase] {
				w, content := written{name: name, marker: op == 'm'}, "m"
				if !w.marker {
					content = strings.Repeat("x", len(all)+1)
					w.size = int64(len(content))
				}
				var err error
				w.id, err = f.play(name, content)
				f.NoError(err)
				if status != "Enabled" {
					all = slices.DeleteFunc(all, func(old written) bool { return old.name == name && old.id == vfs.NullVersion })
				}
				all = slices.Insert(all, 0, w)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b written) int { return strings.Compare(a.name, b.name) })
	return all
}

// paged opens the folder through a client whose first page of versions has at
// most first entries, and every later one at most size.
func (f *folder) paged(first, size int32) vfs.Path {
	var requests atomic.Int32
	limit := middleware.InitializeMiddlewareFunc("PageSize", func(
		ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		if list, ok := in.Parameters.(*s3.ListObjectVersionsInput); ok {
			small := *list
			small.MaxKeys = aws.Int32(min(*list.MaxKeys, size))
			if requests.Add(1) == 1 {
				small.MaxKeys = aws.Int32(min(*list.MaxKeys, first))
			}
			in.Parameters = &small
		}
		return next.HandleInitialize(ctx, in)
	})
	return s3fs.New(s3.New(f.sdk.Options(), s3.WithAPIOptions(func(stack *middleware.Stack) error {
		return stack.Initialize.Add(limit, middleware.Before)
	})), f.bucket).Join(f.prefix)
}

// checkBoundaries moves the page boundaries over every position. Each listing
// must be complete and in order, or fail where mayFail allows that.
func (f *folder) checkBoundaries(want []written, size int32, mayFail func(size int32) bool) {
	var usage vfs.Footprint
	heads := map[string]written{}
	for _, w := range want {
		head, older := heads[w.name]
		tally := &usage.Old
		if !older {
			heads[w.name], head, tally = w, w, &usage.Live
		}
		if head.marker {
			tally = &usage.Deleted
		}
		if tally.Bytes += w.size; w.marker {
			tally.Markers++
		} else {
			tally.Versions++
		}
	}
	for first := int32(1); first <= size; first++ {
		worked := func(what string, err error) (string, bool) {
			what = fmt.Sprintf("%s in pages of %d, then %d", what, first, size)
			if !mayFail(first) {
				assert.NoError(f.t, err, what)
			}
			return what, err == nil
		}
		compare := func(what string, want []written, versions iter.Seq2[vfs.Version, error]) {
			var got []written
			var failure error
			for v, err := range versions {
				if failure = err; err != nil {
					break
				}
				name := strings.TrimPrefix(v.Path.(*s3fs.Path).Key(), f.prefix)
				got = append(got, written{name + "/" + strconv.FormatBool(v.Current), v.ID, v.Size, v.DeleteMarker})
			}
			want = slices.Clone(want)
			for i, w := range want {
				want[i].name += "/" + strconv.FormatBool(heads[w.name] == w)
			}
			if what, ok := worked(what, failure); ok && !slices.Equal(want, got) {
				f.t.Errorf("%s:\n got %v\nwant %v", what, without(got, want), without(want, got))
			}
		}
		compare("the tree", want, vfs.TreeVersions(f.ctx, f.paged(first, size)))
		for _, name := range []string{"a.txt", "a/3", "db", "k%7Ex", "n", "o", "p"} {
			own := slices.DeleteFunc(slices.Clone(want), func(w written) bool { return w.name != name })
			compare(name, own, vfs.Versions(f.ctx, f.paged(first, size).Join(name)))
		}
		u, err := vfs.MeasureUsage(f.ctx, f.paged(first, size))
		u.Total.Live.Files, u.Total.Old.Files, u.Total.Deleted.Files = 0, 0, 0
		if what, ok := worked("usage", err); ok {
			assert.Equal(f.t, usage, u.Total, what)
		}
	}
}

// without returns a without the start and the end that it shares with b.
func without(a, b []written) []written {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a
}

var (
	pageSizes = []int32{1, 2, 3, 4, 5}

	cephQuirks      = s3test.Quirks{RawNextKeyMarker: true, SkipAfterNullMarker: true, SkipAfterDeletedCursor: true, InclusiveKeyMarker: true}
	minIOQuirks     = s3test.Quirks{ReplayAfterDeletedCursor: true, KeyMarkerSuffix: true, TruncateFullPage: true, FileHidesFolder: true}
	seaweedFSQuirks = s3test.Quirks{NullLast: true, NoURLEncoding: true, FolderOrder: true}
)

func never(int32) bool           { return false }
func always(int32) bool          { return true }
func onePerPage(size int32) bool { return size == 1 }

var quirkCases = []struct {
	name    string
	quirks  s3test.Quirks
	mayFail func(size int32) bool
	quick   bool // runs under -short
	tied    bool // all entries have the same time
}{
	{name: "AWS", mayFail: never},
	{name: "AWSWithTiedTimes", mayFail: never, tied: true, quick: true},
	{name: "Ceph", quirks: cephQuirks, mayFail: onePerPage, tied: true, quick: true},
	{name: "MinIO", quirks: minIOQuirks, mayFail: onePerPage, tied: true},
	{name: "SeaweedFS", quirks: seaweedFSQuirks, mayFail: never, quick: true},
	{name: "RawNextKeyMarker", quirks: s3test.Quirks{RawNextKeyMarker: true}, mayFail: never},
	{name: "RawNextKeyMarkerOnEmptyPages", quirks: s3test.Quirks{RawNextKeyMarker: true, EmptyPages: true}, mayFail: never},
	{name: "SkipAfterNullMarker", quirks: s3test.Quirks{SkipAfterNullMarker: true}, mayFail: onePerPage},
	{name: "SkipAfterDeletedCursor", quirks: s3test.Quirks{SkipAfterDeletedCursor: true}, mayFail: never},
	{name: "ReplayAfterDeletedCursor", quirks: s3test.Quirks{ReplayAfterDeletedCursor: true}, mayFail: never},
	{name: "InclusiveKeyMarker", quirks: s3test.Quirks{InclusiveKeyMarker: true}, mayFail: never},
	{name: "KeyMarkerSuffix", quirks: s3test.Quirks{KeyMarkerSuffix: true}, mayFail: never},
	{name: "TruncateFullPage", quirks: s3test.Quirks{TruncateFullPage: true}, mayFail: onePerPage},
	{name: "NullLast", quirks: s3test.Quirks{NullLast: true}, mayFail: never},
	{name: "NoURLEncoding", quirks: s3test.Quirks{NoURLEncoding: true}, mayFail: never},
	{name: "FolderOrder", quirks: s3test.Quirks{FolderOrder: true}, mayFail: never},
	{name: "EmptyPages", quirks: s3test.Quirks{EmptyPages: true}, mayFail: never},
	{name: "MarkersLast", quirks: s3test.Quirks{MarkersLast: true}, mayFail: always},
	{name: "OldestFirst", quirks: s3test.Quirks{OldestFirst: true}, mayFail: always},
	{name: "OldestFirstInPage", quirks: s3test.Quirks{OldestFirstInPage: true}, mayFail: always},
	{name: "SilentPageLimit", quirks: s3test.Quirks{SilentPageLimit: 1}, mayFail: never},
}

// underEveryQuirk runs a test on the odd histories, once for each quirk and page size.
func underEveryQuirk(t *testing.T, sizes []int32, test func(f *folder, stored []written, size int32, mayFail func(int32) bool)) {
	for _, c := range quirkCases {
		for _, size := range sizes {
			if testing.Short() && (!c.quick || size != 2) {
				continue
			}
			t.Run(fmt.Sprint(c.name, "/", size), func(t *testing.T) {
				simulate(t, s3test.Unversioned, func(f *folder) {
					var seconds atomic.Int64
					start := time.Now().Add(-time.Hour)
					if !c.tied {
						f.server.SetClock(func() time.Time { return start.Add(time.Duration(seconds.Add(1)) * time.Second) })
					}
					stored := f.writeOddHistories(func() {})
					if c.quirks.SilentPageLimit > 0 {
						c.quirks.SilentPageLimit = int(size)
					}
					f.server.SetQuirks(c.quirks)
					test(f, stored, size, c.mayFail)
				})
			})
		}
	}
}

func TestListingsAreCompleteOrFailAtEveryPageBoundary(t *testing.T) {
	underEveryQuirk(t, pageSizes, (*folder).checkBoundaries)
}

func TestDeletesAcrossPageBoundariesTakeOnlyWhatTheyShould(t *testing.T) {
	underEveryQuirk(t, pageSizes[:3], func(f *folder, stored []written, size int32, mayFail func(int32) bool) {
		_, purgeErr := vfs.PurgeTree(f.ctx, f.paged(size, size), vfs.WithOnlyDeleted(0))
		_, pruneErr := vfs.PruneTree(f.ctx, f.paged(size, size), vfs.PrunePolicy{Keep: 1})
		if !mayFail(size) {
			f.NoError(errors.Join(purgeErr, pruneErr))
		}
		versions, err := f.server.Versions(f.bucket, f.prefix)
		f.NoError(err)
		left := map[[2]string]s3test.Version{}
		for _, v := range versions {
			left[[2]string{strings.TrimPrefix(v.Key, f.prefix), v.ID}] = v
		}
		var head written
		var newer int // data versions
		for _, w := range stored {
			if w.name != head.name {
				head, newer = w, 0
			}
			v, remains := left[[2]string{w.name, w.id}]
			switch {
			case head.marker:
				f.False(v.Current && !v.DeleteMarker, "%v is back", w)
				f.False(remains && purgeErr == nil, "%v was not purged", w)
			case !w.marker && newer < 2:
				f.True(remains, "%v was to stay", w)
			case !w.marker:
				f.False(remains && pruneErr == nil, "%v was not pruned", w)
			}
			if !w.marker {
				newer++
			}
		}
	})
}

// runBoundaries is the same test on a real server.
func runBoundaries(t *testing.T, sdk *s3.Client, mayFail func(size int32) bool) {
	t.Run("PageBoundaries", func(t *testing.T) {
		createBucket(t, sdk, "boundaries")
		f := newFolder(t, sdk, "boundaries")
		// SeaweedFS lists null last and dates in whole seconds, so only the second tells its place.
		want := f.writeOddHistories(func() {
			second := time.Now().Unix()
			f.Eventually(func() bool { return time.Now().Unix() > second }, time.Minute, 20*time.Millisecond)
		})
		for _, size := range pageSizes {
			f.checkBoundaries(want, size, mayFail)
		}
	})
}
