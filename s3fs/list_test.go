package s3fs_test

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func (f *folder) seedFiles(pattern string, n int) {
	versions := make([]s3test.Version, n)
	for i := range versions {
		versions[i].Key = fmt.Sprintf(pattern, i)
	}
	f.seed(versions...)
}

// listed returns "name:label" for each entry of the tree, in the listing's order.
func (f *folder) listed() (entries []string, err error) {
	for v, err := range vfs.TreeVersions(f.ctx, f.dir) {
		if err != nil {
			return nil, err
		}
		name := strings.TrimPrefix(v.Path.(*s3fs.Path).Key(), f.prefix)
		entries = append(entries, name+":"+f.labels[name+" "+v.ID])
	}
	return entries, nil
}

// runFullPageCases ends a page of a thousand entries inside an awkward history.
func runFullPageCases(t *testing.T, sdk *s3.Client) {
	createBucket(t, sdk, "full-page")
	f := newFolder(t, sdk, "full-page")
	f.setVersioning(types.BucketVersioningStatusEnabled)
	var writes errgroup.Group
	writes.SetLimit(8)
	var files []string
	for i := range 999 {
		name := fmt.Sprintf("f%03d", i)
		files = append(files, name+":new")
		writes.Go(func() error { return errOf(f.play(name, "")) })
	}
	f.NoError(writes.Wait())
	f.given("z", "v1")

	for _, name := range []string{"k%7Ex", "k100%", "k"} {
		if name == "k" {
			f.given(name, "v2", "v1")
			f.setVersioning(types.BucketVersioningStatusSuspended)
			f.given(name, "m")
		} else {
			f.given(name, "v3", "v2", "v1")
			f.given("kz", "m", "v1")
		}
		want := []string{name + ":v3", name + ":v2", name + ":v1", "kz:m", "kz:v1", "z:v1"}
		if name == "k" {
			want = []string{"k:m", "k:v2", "k:v1", "z:v1"}
		}
		got, err := f.listed()
		f.NoError(err, name)
		f.Equal(want, got[999:])
		usage, err := vfs.MeasureUsage(f.ctx, f.dir)
		f.NoError(err, name)
		f.EqualValues(2*(len(want)-2-strings.Count(want[0], ":v3")), usage.Total.HiddenBytes(), name)

		pruned := f.ok(vfs.PruneTree(f.ctx, f.dir, vfs.PrunePolicy{Keep: 1}))
		f.EqualValues(1, pruned.Removed.Versions, name)
		f.Equal("(missing)", f.content("k"))
		f.ok(vfs.PurgeTree(f.ctx, f.dir, vfs.WithOnlyDeleted(0)))
		if name != "k" {
			f.Equal("v3", f.content(name))
			f.EqualValues(2, f.ok(vfs.Purge(f.ctx, f.at(name))).Removed.Versions)
		}
	}
	f.Equal(append(files, "z:v1"), f.left())
}

func TestFullPageEndsInsideAHistoryAsOnCeph(t *testing.T) {
	if testing.Short() {
		t.Skip("writes a thousand files")
	}
	server := s3test.New(t)
	server.SetQuirks(cephQuirks)
	runFullPageCases(t, server.Client())
}

func TestCorrectServerIsListedOnceAndSeamlessly(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.seedFiles("%04d", 4500)
		b, req := s3fs.BackendOf(f.sdk, f.bucket), driver.ListRequest{Prefix: f.prefix, Versions: true}
		var keys []string
		for more := true; more; more = req.Cursor != "" {
			page, err := b.List(f.ctx, req)
			f.NoError(err)
			f.Equal(req.Cursor != "", page.Seamless)
			for _, e := range page.Entries {
				keys = append(keys, e.Key)
			}
			req.Cursor = page.Next
		}
		f.Len(keys, 4500)
		f.Len(slices.Compact(keys), 4500)
		f.Equal(5, f.requests("ListObjectVersions"))
	})
}

func TestPageIsNotSeamlessAfterASkip(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		ids := f.given("k", "v4", "v3", "v2", "v1")
		f.given("z", "v1")
		f.server.SetQuirks(cephQuirks)
		b, req := s3fs.BackendOf(f.sdk, f.bucket), driver.ListRequest{Prefix: f.prefix, Versions: true, Limit: 2}
		page, err := b.List(f.ctx, req)
		f.NoError(err)
		f.NoError(errOf(f.sdk.DeleteObject(f.ctx, &s3.DeleteObjectInput{Bucket: &f.bucket, Key: f.key("k"), VersionId: &ids[0]})))
		req.Cursor = page.Next
		page, err = b.List(f.ctx, req)
		f.NoError(err)
		f.Equal(*f.key("z"), page.Entries[0].Key)
		f.False(page.Seamless)
	})
}

func TestPageTellsTheStoresClock(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.server.SetQuirks(s3test.Quirks{ClockSkew: -time.Hour})
		for _, versions := range []bool{false, true} {
			page, err := s3fs.BackendOf(f.sdk, f.bucket).List(f.ctx, driver.ListRequest{Versions: versions})
			f.NoError(err)
			f.WithinDuration(time.Now().Add(-time.Hour), page.Now, 0)
		}
	})
}

func TestListingThatStopsSilentlyIsFollowed(t *testing.T) {
	for _, limit := range []int{100, 250} {
		simulate(t, s3test.Versioned, func(f *folder) {
			f.seed(slices.Repeat([]s3test.Version{{Key: "k"}}, 250)...)
			f.given("k", "m")
			f.server.SetQuirks(s3test.Quirks{SilentPageLimit: limit})
			f.ok(vfs.Purge(f.ctx, f.at("k")))
			f.holds()
		})
	}
}

func TestPurgeBesideThousandsOfNamesakesTakesAtMostTwoListings(t *testing.T) {
	for _, quirks := range []s3test.Quirks{{}, cephQuirks, minIOQuirks, seaweedFSQuirks} {
		simulate(t, s3test.Versioned, func(f *folder) {
			f.given("db", "m", "v2", "v1")
			f.seedFiles("db.%d", 5000)
			f.server.SetQuirks(quirks)
			for _, want := range []error{nil, fs.ErrNotExist} {
				f.server.ResetCounts()
				f.ErrorIs(errOf(vfs.Purge(f.ctx, f.at("db"))), want)
				f.LessOrEqual(f.requests("ListObjectVersions"), 2)
			}
			left, err := f.server.Versions(f.bucket, f.prefix)
			f.NoError(err)
			f.Equal(5000, len(left))
		})
	}
}

func TestFullPagesInFolderOrderLoseNothing(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.seedFiles("a/%04d", 1100)
		f.seedFiles("a-b/%04d", 1100)
		f.seedFiles("db.%04d", 1100)
		f.given("a.txt", "m", "v1")
		f.given("db", "v2", "v1")
		want := f.left()
		f.server.SetQuirks(seaweedFSQuirks)
		got, err := f.listed()
		f.NoError(err)
		f.Equal(len(want), len(got))
		f.Subset(got, []string{"a.txt:m", "a.txt:v1", "db:v2", "db:v1"})

		usage, err := vfs.MeasureUsage(f.ctx, f.dir)
		f.NoError(err)
		f.EqualValues(3301, usage.Total.Live.Files)
	})
}

func TestFolderOrderCostsFewFurtherRequests(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		for i := range 5000 {
			f.seed(s3test.Version{Key: time.Unix(int64(i)*900, 0).UTC().Format("2006-01-02T15-04-05Z-000001/etcd.backup.gz")})
		}
		f.server.SetQuirks(seaweedFSQuirks)
		f.ctx, _, _ = vfs.ShareBudget(f.ctx, vfs.WithConcurrency(1))
		got, err := f.listed()
		f.NoError(err)
		f.Equal(5000, len(got))
		f.LessOrEqual(f.requests("ListObjectVersions"), 10)
	})
}

func TestListingDoesNotGoOnAfterANameThatTheStoreGarbled(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.given("a\x01", "v2", "v1")
		f.given("ab", "v1")
		f.given("z", "v1")
		f.server.SetQuirks(s3test.Quirks{NoURLEncoding: true})
		f.server.SetLimits(s3test.Limits{PageSize: 2})
		f.ErrorContains(errOf(f.listed()), "true name")
	})
}

// A listing resumes one entry early. What is written in between must not split the history at the seam.
func TestAFileWrittenAtTheSeamOfTwoPagesBringsNothingBack(t *testing.T) {
	for written := 1; written <= 4; written++ {
		server := s3test.New(t, s3test.WithBucket("bkt", s3test.Versioned))
		server.SetLimits(s3test.Limits{PageSize: 3})
		_, err := server.Seed("bkt", s3test.Version{Key: "t/0"}, s3test.Version{Key: "t/a"}, s3test.Version{Key: "t/z"},
			s3test.Version{Key: "t/z"}, s3test.Version{Key: "t/z", DeleteMarker: true})
		require.NoError(t, err)
		var once sync.Once
		ctx := vfs.Observe(t.Context(), func(ctx context.Context, step vfs.Step) (context.Context, func(error)) {
			return ctx, func(error) {
				once.Do(func() {
					for i := range written {
						_, err := server.Seed("bkt", s3test.Version{Key: fmt.Sprint("t/m", i)})
						assert.NoError(t, err)
					}
				})
			}
		})
		_, err = vfs.PurgeTree(ctx, s3fs.New(server.Client(), "bkt").Join("t"), vfs.WithOnlyDeleted(0))
		left, listErr := server.Versions("bkt", "t/z")
		require.NoError(t, listErr)
		if written < 3 || err == nil {
			assert.NoError(t, err)
			assert.Empty(t, left, written)
		} else if len(left) > 0 {
			assert.True(t, slices.ContainsFunc(left, func(v s3test.Version) bool { return v.Current && v.DeleteMarker }), written)
		}
	}
}
