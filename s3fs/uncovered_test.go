package s3fs_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// treeSweep is an operation that takes all of a file with the given history.
type treeSweep struct {
	name      string
	versioned bool
	history   []string
	run       func(*folder, ...vfs.SweepOption) (vfs.Report, error)
}

func purgeTree(f *folder, opts ...vfs.SweepOption) (vfs.Report, error) {
	return vfs.PurgeTree(f.ctx, f.dir, opts...)
}

var treeSweeps = []treeSweep{
	{"Purge", true, []string{"v1"}, purgeTree},
	{"PurgeUnversioned", false, []string{"v1"}, purgeTree},
	{"RemoveUnversioned", false, []string{"v1"}, func(f *folder, opts ...vfs.SweepOption) (vfs.Report, error) {
		return vfs.RemoveTree(f.ctx, f.dir, opts...)
	}},
	{"PurgeDeleted", true, []string{"m", "v1"}, func(f *folder, opts ...vfs.SweepOption) (vfs.Report, error) {
		return purgeTree(f, append(opts, vfs.WithOnlyDeleted(0))...)
	}},
	{"Prune", true, []string{"m", "v1"}, func(f *folder, opts ...vfs.SweepOption) (vfs.Report, error) {
		return vfs.PruneTree(f.ctx, f.dir, vfs.PrunePolicy{KeepNone: true}, opts...)
	}},
}

func (s treeSweep) kind() s3test.BucketKind {
	if s.versioned {
		return s3test.Versioned
	}
	return s3test.Unversioned
}

// plant stores "db", two files below it, and so many that are listed between them.
func (s treeSweep) plant(f *folder, between int) {
	for _, name := range []string{"db/a", "db/sub/b", "db"} {
		f.given(name, s.history...)
	}
	for i := range between {
		f.given(fmt.Sprint("db.", i), s.history...)
	}
}

// leavesWhatItUncovers requires that each run takes what its dry run showed. A
// prune lists once, so it meets the hidden files only if its listing is slow.
func (s treeSweep) leavesWhatItUncovers(f *folder, mustMeet bool, opts ...vfs.SweepOption) {
	planned := f.ok(s.run(f, append(opts, vfs.WithDryRun())...))
	report, err := s.run(f, opts...)
	f.Equal(planned.Removed, report.Removed)
	if mustMeet || err != nil {
		f.ErrorIs(err, vfs.ErrConflict)
		f.ErrorContains(err, "only after the file "+f.at("db").String()+" was removed")
		f.EqualValues(2, report.Failed.Files)
	}
	left, err := listVersions(f.ctx, f.sdk, f.bucket, f.prefix)
	f.NoError(err)
	f.Len(left, 2*len(s.history))

	f.EqualValues(2, f.ok(s.run(f, opts...)).Removed.Files)
	f.holds()
}

// slowListing lets deletes overtake the listing.
func (f *folder) slowListing(quirks s3test.Quirks) {
	f.server.SetQuirks(quirks)
	f.server.SetLimits(s3test.Limits{PageSize: 4})
	f.server.SetDelays(s3test.Delays{PerListed: time.Second})
}

func TestASweepLeavesWhatARemovedFileHidFromItsDryRun(t *testing.T) {
	for _, s := range treeSweeps {
		t.Run(s.name+"/InALaterPass", func(t *testing.T) {
			simulate(t, s.kind(), func(f *folder) {
				f.server.SetQuirks(minIOQuirks)
				s.plant(f, 0)
				s.leavesWhatItUncovers(f, s.name != "Prune")
			})
		})
		for _, concurrency := range []int{1, 128} {
			t.Run(fmt.Sprint(s.name, "/InTheSameListing/", concurrency), func(t *testing.T) {
				simulate(t, s.kind(), func(f *folder) {
					s.plant(f, 40)
					f.slowListing(minIOQuirks)
					s.leavesWhatItUncovers(f, s.name != "Prune" || concurrency > 1, vfs.WithConcurrency(concurrency))
				})
			})
		}
	}
}

func TestAStoreThatListsAFileBesideItsFolderLosesBothInOneRun(t *testing.T) {
	for _, s := range treeSweeps {
		t.Run(s.name, func(t *testing.T) {
			simulate(t, s.kind(), func(f *folder) {
				s.plant(f, 40)
				f.slowListing(s3test.Quirks{})
				f.EqualValues(43, f.ok(s.run(f)).Removed.Files)
				f.holds()
			})
		})
	}
}

func TestMinIOKeepsWhatARemovedFileHidFromADryRun(t *testing.T) {
	t.Parallel()
	sdk := s3client.New(realserver.MinIO(t))
	buckets := map[bool]string{true: "versioned", false: "unversioned"}
	for _, bucket := range buckets {
		createBucket(t, sdk, bucket)
	}
	for _, s := range treeSweeps {
		t.Run(s.name, func(t *testing.T) {
			f := newFolder(t, sdk, buckets[s.versioned])
			s.plant(f, 0)
			s.leavesWhatItUncovers(f, s.name != "Prune")
		})
	}
	t.Run("SeveralPages", func(t *testing.T) {
		f := newFolder(t, sdk, "unversioned")
		s := treeSweeps[1]
		s.plant(f, 3200)
		s.leavesWhatItUncovers(f, true, vfs.WithConcurrency(1))
	})
}
