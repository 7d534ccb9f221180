package s3fs_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/mirror"
)

// gap is long enough for a wrong date to show on a server that lists whole seconds.
const gap = 2 * time.Second

// pause lets a gap pass, and returns a time in the middle of it.
func pause() time.Time {
	time.Sleep(gap / 2)
	defer time.Sleep(gap / 2)
	return time.Now()
}

// withoutServerHeader puts a proxy before the store that does not pass its name on.
func (f *folder) withoutServerHeader() {
	f.through(func(r *http.Request, next s3.HTTPClient) (*http.Response, error) {
		resp, err := next.Do(r)
		if err == nil {
			resp.Header.Del("Server")
		}
		return resp, err
	})
}

// saw describes what a view shows of a file.
func (f *folder) saw(tree vfs.Path, name string, at time.Time) string {
	f.t.Helper()
	data, err := vfs.AsOf(tree, at).Join(name).ReadFile(f.ctx)
	switch {
	case os.IsNotExist(err):
		return "(missing)"
	case errors.Is(err, errors.ErrUnsupported):
		return "(unknown)"
	}
	f.NoError(err)
	return string(data)
}

// historyCopy returns a copy of the folder with its history.
func (f *folder) historyCopy() vfs.Path {
	f.t.Helper()
	to := memfs.New("copy", memfs.WithVersions()).Join("t")
	f.NoError(errOf(mirror.Sync(f.ctx, f.dir, to, mirror.Options{History: true})))
	again, err := mirror.Sync(f.ctx, f.dir, to, mirror.Options{History: true})
	f.NoError(err)
	f.Zero(again.Copied)
	return to
}

// statAgreesWithTheListing compares the times of each version of a file.
func (f *folder) statAgreesWithTheListing(name string) {
	f.t.Helper()
	for v, err := range vfs.Versions(f.ctx, f.at(name)) {
		f.NoError(err)
		if v.DeleteMarker {
			continue
		}
		file, err := f.at(name).Open(f.ctx, vfs.WithVersion(v.ID))
		f.NoError(err)
		f.NoError(file.Close())
		f.True(v.ModTime.Equal(file.Info().ModTime), "%s is listed with %s, and opened with %s", v.ID, v.ModTime, file.Info().ModTime)
		if v.Current {
			info, err := f.at(name).Stat(f.ctx)
			f.NoError(err)
			f.True(v.ModTime.Equal(info.ModTime))
		}
	}
}

// timeCases start in a bucket that was never versioned.
var timeCases = map[string]func(*folder){
	"AgesCountFromTheDeleteOrTheReplacement": func(f *folder) {
		f.setVersioning(types.BucketVersioningStatusEnabled)
		f.given("early", "m", "v1")
		f.given("late", "v1")
		f.given("undone", "v1")
		f.given("k", "v2", "v1")
		between := pause()
		f.given("late", "m")
		f.given("undone", "m")
		f.given("k", "v3")
		now := vfs.WithNow(between.Add(time.Hour))

		f.ok(vfs.PruneTree(f.ctx, f.dir, vfs.PrunePolicy{Keep: 2}))
		f.ok(vfs.Prune(f.ctx, f.at("k"), vfs.PrunePolicy{KeepFor: time.Hour}, now))
		f.ok(vfs.Undelete(f.ctx, f.at("undone"), vfs.WithDeletedSince(between)))
		f.ok(vfs.Undelete(f.ctx, f.at("early"), vfs.WithDeletedSince(between)))
		f.ok(vfs.PurgeTree(f.ctx, f.dir, vfs.WithOnlyDeleted(time.Hour), now))
		f.holds("k:v3", "k:v2", "late:m", "late:v1", "undone:new", "undone:m", "undone:v1")

		f.ok(vfs.PruneTree(f.ctx, f.dir, vfs.PrunePolicy{Last: 1}))
		f.holds("k:v3", "late:m", "late:v1", "undone:new")
	},
	"ThePastIsShownAndRestored": func(f *folder) {
		f.setVersioning(types.BucketVersioningStatusEnabled)
		f.given("k", "v1")
		f.given("gone", "v1")
		first := pause()
		f.given("k", "v2")
		f.given("gone", "m")
		f.given("new", "v1")
		second := pause()
		f.given("k", "v3")
		f.given("gone", "v2")

		for _, tree := range []vfs.Path{f.dir, f.historyCopy()} {
			f.Equal([]string{"v1", "v1", "(missing)"}, []string{f.saw(tree, "k", first), f.saw(tree, "gone", first), f.saw(tree, "new", first)})
			f.Equal([]string{"v2", "(missing)", "v1"}, []string{f.saw(tree, "k", second), f.saw(tree, "gone", second), f.saw(tree, "new", second)})
		}
		f.statAgreesWithTheListing("k")
		f.ok(vfs.RestoreTree(f.ctx, f.dir, second, vfs.WithRemoveNewer()))
		f.Equal([]string{"v2", "(missing)", "v1"}, []string{f.content("k"), f.content("gone"), f.content("new")})
	},
	"NullVersionIsDatedAsFarAsItCanBe": func(f *folder) {
		before := time.Now().Add(-gap)
		for _, name := range []string{"deleted", "replaced", "untouched"} {
			f.given(name, "v0")
		}
		f.setVersioning(types.BucketVersioningStatusEnabled)
		between := pause()
		f.given("deleted", "m", "m")
		f.given("replaced", "v1")
		after := time.Now().Add(time.Second)

		for _, tree := range []vfs.Path{f.dir, f.historyCopy()} {
			for name, want := range map[string][]string{
				"deleted": {"(missing)", "v0", "(missing)"}, "untouched": {"(missing)", "v0", "v0"}, "replaced": {"(unknown)", "(unknown)", "v1"},
			} {
				f.Equal(want, []string{f.saw(tree, name, before), f.saw(tree, name, between), f.saw(tree, name, after)}, name)
			}
		}
		for _, name := range []string{"deleted", "replaced", "untouched"} {
			f.statAgreesWithTheListing(name)
		}
		info, err := vfs.AsOf(f.at("untouched"), between).Stat(f.ctx)
		f.NoError(err)
		f.EqualValues(2, info.Size)

		report, err := vfs.RestoreTree(f.ctx, f.dir, between, vfs.WithRemoveNewer())
		f.ErrorContains(err, "does not record when")
		f.EqualValues(1, report.Failed.Files)
		f.Equal([]string{"v0", "v1"}, []string{f.content("deleted"), f.content("replaced")})

		// An age counts from the replacement, which is known.
		f.Zero(f.ok(vfs.Prune(f.ctx, f.at("replaced"), vfs.PrunePolicy{KeepFor: time.Hour}, vfs.WithNow(between.Add(time.Hour)))).Removed)
		f.EqualValues(1, f.ok(vfs.Prune(f.ctx, f.at("replaced"), vfs.PrunePolicy{KeepFor: time.Hour}, vfs.WithNow(after.Add(time.Hour)))).Removed.Versions)
	},
	"DeleteWhileSuspendedHasNoAge": func(f *folder) {
		f.setVersioning(types.BucketVersioningStatusEnabled)
		f.given("k", "v1")
		between := pause()
		f.setVersioning(types.BucketVersioningStatusSuspended)
		f.given("k", "m")

		f.Equal("v1", f.saw(f.dir, "k", between))
		f.ErrorIs(errOf(vfs.PurgeTree(f.ctx, f.dir, vfs.WithOnlyDeleted(time.Hour), vfs.WithNow(between.Add(time.Hour)))), errors.ErrUnsupported)
		f.ErrorContains(errOf(vfs.Undelete(f.ctx, f.at("k"))), "while versioning was suspended")
		f.holds("k:m", "k:v1")
		f.ok(vfs.PurgeTree(f.ctx, f.dir, vfs.WithOnlyDeleted(0)))
		f.holds()
	},
}

func TestTrueTimesComeFromULIDs(t *testing.T) {
	for name, run := range timeCases {
		t.Run(name, func(t *testing.T) {
			simulate(t, s3test.Unversioned, func(f *folder) {
				f.server.SetQuirks(s3test.Quirks{FileDates: true, ULIDs: true})
				// Inspecting the store ends its quirks.
				f.through(func(r *http.Request, next s3.HTTPClient) (*http.Response, error) {
					f.server.SetQuirks(s3test.Quirks{FileDates: true, ULIDs: true})
					return next.Do(r)
				})
				run(f)
			})
		})
	}
}

func TestTimesOnVersityGW(t *testing.T) {
	t.Parallel()
	sdk := s3client.New(realserver.VersityGW(t))
	// The cases mostly wait, so all run at once.
	var cases errgroup.Group
	for name, run := range timeCases {
		for _, way := range []string{"direct", "proxied"} {
			cases.Go(func() error {
				t.Run(name+"/"+way, func(t *testing.T) {
					bucket := strings.ToLower(name + "-" + way)
					createBucket(t, sdk, bucket)
					f := newFolder(t, sdk, bucket)
					if way == "proxied" {
						f.withoutServerHeader()
					}
					run(f)
				})
				return nil
			})
		}
	}
	_ = cases.Wait() // they report through t
}

// Without ULIDs, nothing tells the true times.
func TestAMarkerThatIsDatedBeforeWhatItHidesDecidesNothing(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.server.SetQuirks(s3test.Quirks{FileDates: true, MarkersLast: true})
		f.given("k", "v1")
		time.Sleep(48 * time.Hour)
		f.given("k", "m")
		yesterday := time.Now().Add(-24 * time.Hour)

		for what, err := range map[string]error{
			"purge":    errOf(vfs.PurgeTree(f.ctx, f.dir, vfs.WithOnlyDeleted(time.Hour))),
			"prune":    errOf(vfs.PruneTree(f.ctx, f.dir, vfs.PrunePolicy{KeepFor: time.Hour})),
			"view":     errOf(vfs.AsOf(f.at("k"), yesterday).ReadFile(f.ctx)),
			"restore":  errOf(vfs.RestoreTree(f.ctx, f.dir, yesterday)),
			"undelete": errOf(vfs.UndeleteTree(f.ctx, f.dir, vfs.WithDeletedSince(yesterday))),
		} {
			f.ErrorContains(err, "dated out of order", what)
		}
		f.EqualValues(1, f.ok(vfs.UndeleteTree(f.ctx, f.dir, vfs.WithDryRun())).Restored.Files, "what needs no time still works")
		f.EqualValues(1, f.ok(vfs.PurgeTree(f.ctx, f.dir, vfs.WithOnlyDeleted(0), vfs.WithDryRun())).Removed.Files)
		f.holds("k:m", "k:v1")
	})
}

func TestAMarkerIsNoOlderThanWhatItHides(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		written := time.Now().Add(-time.Hour)
		f.seed(s3test.Version{Key: "k", ModTime: written}, s3test.Version{Key: "k", DeleteMarker: true, ModTime: written.Add(-time.Second)})
		f.Zero(f.ok(vfs.PurgeTree(f.ctx, f.dir, vfs.WithOnlyDeleted(time.Hour+time.Second))).Removed)
		f.EqualValues(1, f.ok(vfs.PurgeTree(f.ctx, f.dir, vfs.WithOnlyDeleted(time.Hour))).Removed.Files)
	})
}

func TestAHistoryCopyOfContradictoryTimesDecidesNothingEither(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		now := time.Now()
		f.seed(s3test.Version{Key: "k", ModTime: now.Add(-time.Hour)}, s3test.Version{Key: "k", DeleteMarker: true, ModTime: now.Add(-48 * time.Hour)})
		copied := f.historyCopy()
		f.ErrorContains(errOf(vfs.PurgeTree(f.ctx, copied, vfs.WithOnlyDeleted(time.Minute))), "dated out of order")
		f.ErrorContains(errOf(vfs.PruneTree(f.ctx, copied, vfs.PrunePolicy{KeepFor: time.Minute})), "dated out of order")
	})
}

// versityGWCases are for faults that s3test does not imitate.
var versityGWCases = []serverCase{
	{"BuriedNullVersionIsNotBroughtBack", "own", func(f *folder) {
		f.given("k", "v0")
		f.setVersioning(types.BucketVersioningStatusEnabled)
		f.given("k", "v1")
		f.setVersioning(types.BucketVersioningStatusSuspended)
		f.given("k", "m")
		f.ErrorContains(f.at("k").RemoveAllVersions(f.ctx), "would bring that back")
		f.Equal("(missing)", f.content("k"))

		f.setVersioning(types.BucketVersioningStatusEnabled)
		f.NoError(f.at("k").Remove(f.ctx))
		f.NoError(f.at("k").RemoveAllVersions(f.ctx))
		f.holds()
	}},
	{"OldVersionUnderANullOneIsReadAndCopied", "own", func(f *folder) {
		f.setVersioning(types.BucketVersioningStatusEnabled)
		id := f.given("k", "v1")[0]
		f.setVersioning(types.BucketVersioningStatusSuspended)
		f.given("k", "later")
		info, err := s3fs.BackendOf(f.sdk, f.bucket).Stat(f.ctx, driver.StatRequest{Key: *f.key("k"), VersionID: id})
		f.NoError(err)
		f.EqualValues(len("v1"), info.Size)
		f.NoError(errOf(vfs.Copy(f.ctx, f.at("k"), f.at("copy"), vfs.WithVersion(id))))
		f.Equal("v1", f.content("copy"))
	}},
	{"RacingCreatesOverAMarkerHaveOneWinner", "versioned", func(f *folder) {
		f.given("k", "m", "v1")
		var creates errgroup.Group
		var winners atomic.Int32
		for i := range 8 {
			creates.Go(func() error {
				err := f.at("k").CreateFile(f.ctx, strings.NewReader(fmt.Sprint("new", i)))
				if err == nil {
					winners.Add(1)
				} else if !errors.Is(err, fs.ErrExist) {
					return err
				}
				return nil
			})
		}
		f.NoError(creates.Wait())
		f.EqualValues(1, winners.Load())
		f.holds("k:new", "k:m", "k:v1")
	}},
	{"CreateWorksOverAMarkerWhoseVersionIsGone", "versioned", func(f *folder) {
		for name, history := range map[string][]string{"alone": {"m", "v2"}, "older": {"m", "v2", "v1"}} {
			f.ok(vfs.PurgeVersion(f.ctx, f.at(name), f.given(name, history...)[1]))
			f.withoutServerHeader()
			f.NoError(f.at(name).CreateFile(f.ctx, strings.NewReader("new")))
			f.Equal("new", f.content(name))
		}
		needsLarge(f.t)
		f.given("large", "m", "v1")
		f.NoError(f.at("large").CreateFile(f.ctx, strings.NewReader(large())))
	}},
	{"ListingSurvivesTheLossOfItsCursor", "versioned", func(f *folder) {
		ids := f.given("k", "v6", "v5", "v4", "v3", "v2", "v1")
		f.given("later", "v1")
		var lost atomic.Bool
		direct := f.sdk
		f.sdk = s3.New(direct.Options(), func(o *s3.Options) {
			o.HTTPClient = proxy{func(r *http.Request, next s3.HTTPClient) (*http.Response, error) {
				if r.URL.Query().Get("version-id-marker") == ids[2] && !lost.Swap(true) {
					f.NoError(errOf(direct.DeleteObject(f.ctx, &s3.DeleteObjectInput{Bucket: &f.bucket, Key: f.key("k"), VersionId: &ids[2]})))
				}
				return next.Do(r)
			}, o.HTTPClient}
		})
		usage, err := vfs.MeasureUsage(f.ctx, f.paged(3, 3), vfs.WithConcurrency(1))
		f.NoError(err)
		f.True(lost.Load())
		f.EqualValues([]int64{2, 4}, []int64{usage.Total.Live.Versions, usage.Total.Old.Versions})
	}},
	{"OneLevelIsListedAcrossPages", "versioned", func(f *folder) {
		want := []string{"a-b/", "a.1", "a.2", "a/", "b", "c/", "d", "e", "f/"}
		for _, name := range []string{"a-b/1", "a.1", "a.2", "a/x/1", "a/y/1", "a/z/1", "b", "c/x/1", "c/y/1", "d", "e", "f/1"} {
			f.given(name, "v2", "v1")
		}
		for size := int32(3); size <= 8; size++ {
			paths, err := vfs.AsOf(f.paged(size, size), time.Now().Add(time.Minute)).ReadDir(f.ctx)
			f.NoError(err)
			var names []string
			for _, p := range paths {
				names = append(names, strings.TrimPrefix(p.(interface{ Key() string }).Key(), f.prefix))
			}
			f.Equal(want, names, "in pages of %d", size)
		}
	}},
	{"HistoryBeyondAFullPageIsPrunedAndPurged", "own", func(f *folder) {
		f.given("k", "v0")
		f.setVersioning(types.BucketVersioningStatusEnabled)
		for i := range 510 {
			f.given("k", "m", fmt.Sprint("v", i+1))
		}
		f.given("later", "v2", "v1")
		f.ok(vfs.PruneTree(f.ctx, f.dir, vfs.PrunePolicy{Keep: 1}))
		f.holds("k:m", "k:v510", "later:v2", "later:v1")
		f.ok(vfs.PurgeTree(f.ctx, f.dir))
		f.holds()
	}},
}

func TestAnOldNullEntryKeepsItsPlaceAmongThoseReplacedInTheSameSecond(t *testing.T) {
	for _, nullIsOldest := range []bool{false, true} {
		simulate(t, s3test.Unversioned, func(f *folder) {
			f.server.SetQuirks(s3test.Quirks{FileDates: true, ULIDs: true})
			var want []string
			write := func(status types.BucketVersioningStatus, content string) {
				f.setVersioning(status)
				id, err := f.play("k", content)
				f.NoError(err)
				want = slices.Insert(want, 0, id)
				time.Sleep(time.Millisecond)
			}
			first, second := types.BucketVersioningStatusEnabled, types.BucketVersioningStatusSuspended
			if nullIsOldest {
				first, second = second, first
			}
			write(first, "v1")
			time.Sleep(time.Hour)
			write(second, "v2")
			write(types.BucketVersioningStatusEnabled, "v3")

			var got []string
			for v, err := range vfs.Versions(f.ctx, f.at("k")) {
				f.NoError(err)
				got = append(got, v.ID)
			}
			f.Equal(want, got)
		})
	}
}
