package vfstest

import (
	"errors"
	"io/fs"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/vfs"
)

var purgeCases = []testCase{
	{"TreePurgeTakesOnlyTheTree", purgeTree},
	{"ReportCountsWhatWent", purgeReport},
	{"DryRunSelectsWhatTheRealRunDoes", purgeDryRun},
	{"FilterSparesFiles", purgeFilter},
	{"OnlyDeletedSparesLiveFiles", purgeOnlyDeleted},
	{"FileThatIsAlreadyGoneIsASuccess", purgeGone},
	{"TwoPurgesBothSucceed", purgeTwice},
	{"NewerWriteSurvives", purgeSparesNewer},
}

var pruneCases = []testCase{
	{"EmptyPolicyIsRefused", pruneEmptyPolicy},
	{"CurrentDataNeverGoes", pruneKeepsCurrent},
	{"KeepCountsOnlyOldDataVersions", pruneKeep},
	{"MarkersGoWithTheLastVersion", pruneMarkers},
	{"AgeCountsFromReplacement", pruneAge},
}

// mixedTree writes a tree with a file of each kind.
func (f *fixture) mixedTree(tree string) {
	f.t.Helper()
	f.given(tree+"/edited", "v3", "v2", "v1")
	f.given(tree+"/new", "v1")
	f.given(tree+"/sub/deleted", marker, "v2", "v1")
	f.given(tree+"/sub/revived", "v2", marker, "v1")
}

func purgeTree(f *fixture) {
	f.mixedTree("prod")
	untouched := f.neighbours("prod", f.ifBeside("prod")...)
	f.ok(vfs.PurgeTree(f.ctx, f.at("prod")))
	f.noneUnder("prod/", f.keys())
	untouched()
	if !f.Limits.FoldersLinger {
		f.NotContains(f.rel(f.dir.ReadDir(f.ctx)), "prod/")
	}
	f.Zero(f.ok(vfs.PurgeTree(f.ctx, f.at("prod"))).Removed, "a second purge")
}

func purgeReport(f *fixture) {
	f.mixedTree("t")
	want := f.tally()
	want.Bytes = want.Versions * int64(len("v1"))
	want.Bytes += f.removedSize(4) - 4
	r := f.ok(vfs.PurgeTree(f.ctx, f.at("t"), nil))
	f.Empty(f.keys())
	if f.removedSize(1) == 0 {
		want.Unsized = r.Removed.Unsized // a store need not say that it lacks those sizes
	}
	f.Equal(want, r.Removed)
	f.Equal(vfs.IsVersioned(f.dir), r.Versioned)
	f.False(r.DryRun)
}

// selection runs an operation, and returns the entries that it reports as removed.
func (f *fixture) selection(run func(...vfs.SweepOption) (vfs.Report, error), opts ...vfs.SweepOption) ([]string, vfs.Report) {
	f.t.Helper()
	var removed []string
	r := f.ok(run(append(opts, vfs.WithEvents(func(e vfs.Event) {
		if e.Outcome == vfs.Removed {
			removed = append(removed, e.Version.Path.String()+" "+e.Version.ID)
		}
	}))...))
	return removed, r
}

// dryThenReal runs an operation dry and then for real, and compares the two.
func (f *fixture) dryThenReal(run func(...vfs.SweepOption) (vfs.Report, error), opts ...vfs.SweepOption) vfs.Report {
	f.t.Helper()
	before := f.state()
	would, dry := f.selection(run, append([]vfs.SweepOption{vfs.WithDryRun()}, opts...)...)
	f.Equal(before, f.state(), "after a dry run")
	f.True(dry.DryRun)
	did, r := f.selection(run, opts...)
	f.ElementsMatch(would, did, "what the dry run and the real run selected")
	f.Equal(dry.Removed, r.Removed)
	f.Equal(dry.Restored, r.Restored)
	return r
}

func (f *fixture) purgeTree(opts ...vfs.SweepOption) (vfs.Report, error) {
	return vfs.PurgeTree(f.ctx, f.at("t"), opts...)
}

func purgeDryRun(f *fixture) {
	f.mixedTree("t")
	one := f.dryThenReal(func(opts ...vfs.SweepOption) (vfs.Report, error) { return vfs.Purge(f.ctx, f.at("t/edited"), opts...) })
	f.EqualValues(1, one.Removed.Files)
	f.NotContains(f.keys(), "t/edited")
	f.dryThenReal(f.purgeTree)
	f.Empty(f.keys())
}

func purgeFilter(f *fixture) {
	f.mixedTree("t")
	spared := f.state("t/edited")
	f.dryThenReal(f.purgeTree, vfs.WithFilter(func(p vfs.Path) bool { return p.Base() != "edited" }))
	f.Equal([]string{"t/edited"}, f.keys())
	f.Equal(spared, f.state("t/edited"))
}

// later is a time by the store's clock, d after the newest entry of a file.
func (f *fixture) later(name string, d time.Duration) vfs.SweepOption {
	f.t.Helper()
	return vfs.WithNow(f.versions(f.at(name))[0].ModTime.Add(d))
}

func purgeOnlyDeleted(f *fixture) {
	f.mixedTree("t")
	live := []string{"t/edited", "t/new", "t/sub/revived"}
	all, spared := f.state(), f.state(live...)
	if f.hidesHistory() {
		f.ErrorIs(errOf(f.purgeTree(vfs.WithOnlyDeleted(0))), errors.ErrUnsupported)
		f.Equal(all, f.state())
		return
	}
	f.dryThenReal(f.purgeTree, vfs.WithOnlyDeleted(24*time.Hour), f.later("t/new", time.Hour))
	f.Equal(all, f.state(), "nothing has been deleted for a day")

	// Without a marker or a time of replacement, the age is unknown and the file stays.
	if f.History && f.deletionIsDated("t/sub/deleted") {
		f.dryThenReal(f.purgeTree, vfs.WithOnlyDeleted(24*time.Hour), f.later("t/new", 48*time.Hour))
		f.Equal(live, f.keys())
		f.given("t/sub/deleted", marker, "v1")
	}
	f.dryThenReal(f.purgeTree, vfs.WithOnlyDeleted(0))
	f.Equal(live, f.keys())
	f.Equal(spared, f.state(live...))
}

// meanwhile acts once a file has been listed, and before it is deleted.
func (f *fixture) meanwhile(name string, act func(vfs.Path) error) vfs.SweepOption {
	done := false
	f.t.Cleanup(func() { f.True(done, "the filter was never asked about %q", name) })
	return vfs.WithFilter(func(p vfs.Path) bool {
		if !done && p.String() == f.at(name).String() {
			done = true
			if err := act(p); err != nil {
				f.t.Errorf("changing %s during a sweep: %v", p, err)
			}
		}
		return true
	})
}

func purgeGone(f *fixture) {
	f.mixedTree("t")
	f.ok(f.purgeTree(f.meanwhile("t/edited", func(p vfs.Path) error { return p.RemoveAllVersions(f.ctx) })))
	f.Empty(f.keys())
}

func purgeTwice(f *fixture) {
	f.mixedTree("t")
	var both errgroup.Group
	for range 2 {
		both.Go(func() error { return errOf(f.purgeTree()) })
	}
	f.NoError(both.Wait())
	f.Empty(f.keys())
}

func purgeSparesNewer(f *fixture) {
	f.needHistory()
	f.given("k", "v2", "v1")
	f.ok(vfs.Purge(f.ctx, f.at("k"), f.meanwhile("k", func(p vfs.Path) error { return p.WriteFile(f.ctx, strings.NewReader("newer")) })))
	f.reads(f.at("k"), "newer")
	f.Len(f.stored(), 1)
}

func (f *fixture) prune(policy vfs.PrunePolicy, opts ...vfs.SweepOption) vfs.Report {
	f.t.Helper()
	return f.dryThenReal(func(opts ...vfs.SweepOption) (vfs.Report, error) {
		return vfs.PruneTree(f.ctx, f.at("t"), policy, opts...)
	}, opts...)
}

func pruneEmptyPolicy(f *fixture) {
	f.given("t/k", "v2", "v1")
	before := f.state()
	f.ErrorIs(errOf(vfs.PruneTree(f.ctx, f.at("t"), vfs.PrunePolicy{})), fs.ErrInvalid)
	f.ErrorIs(errOf(vfs.Prune(f.ctx, f.at("t/k"), vfs.PrunePolicy{})), fs.ErrInvalid)
	f.Equal(before, f.state())
}

func pruneKeepsCurrent(f *fixture) {
	f.mixedTree("t")
	f.given("t2/k", "v2", "v1")
	if before := f.state(); f.hidesHistory() {
		f.ErrorIs(errOf(vfs.PruneTree(f.ctx, f.at("t"), vfs.PrunePolicy{KeepNone: true})), errors.ErrUnsupported)
		f.Equal(before, f.state())
		return
	}
	outside := f.state("t2/k")
	f.prune(vfs.PrunePolicy{KeepNone: true})
	for name, content := range map[string]string{"t/edited": "v3", "t/new": "v1", "t/sub/revived": "v2"} {
		f.reads(f.at(name), content)
		if vfs.IsVersioned(f.dir) {
			f.Len(f.dataIDs(name), 1, name)
		}
	}
	f.Equal([]string{"t/edited", "t/new", "t/sub/revived", "t2/k"}, f.keys())
	f.Equal(outside, f.state("t2/k"))
}

func pruneKeep(f *fixture) {
	f.needHistory()
	live := f.given("t/live", "v4", "v3", "v2", "v1")
	deleted := f.given("t/deleted", marker, marker, marker, "v2", "v1")
	f.ok(vfs.Prune(f.ctx, f.at("t/live"), vfs.PrunePolicy{Keep: 2}))
	f.keeps("t/live", live, "v4", "v3", "v2")
	f.keeps("t/deleted", deleted, "v2", "v1")
	f.prune(vfs.PrunePolicy{Keep: 1})
	f.keeps("t/live", live, "v4", "v3")
	f.keeps("t/deleted", deleted, "v2")
	f.Equal([]string{"t/live"}, f.live())
}

func pruneMarkers(f *fixture) {
	f.needHistory()
	f.given("t/k", marker, "v1")
	f.EqualValues(1, f.prune(vfs.PrunePolicy{KeepNone: true}).Removed.Versions)
	f.Empty(f.keys())
}

func pruneAge(f *fixture) {
	f.needHistory()
	ids := f.given("t/k", "v2", "v1")
	f.tick()
	ids["v3"] = f.given("t/k", "v3")["v3"]
	// v2 was written more than an hour before now, but replaced just under.
	now := f.later("t/k", time.Hour-time.Nanosecond)
	f.prune(vfs.PrunePolicy{KeepFor: time.Hour, Keep: 2}, f.later("t/k", 48*time.Hour))
	f.prune(vfs.PrunePolicy{KeepFor: 24 * time.Hour, Keep: 1}, now)
	f.keeps("t/k", ids, "v3", "v2", "v1")
	if replaced := f.versions(f.at("t/k"))[1].Replaced; !replaced.IsZero() {
		now = vfs.WithNow(replaced.Add(time.Hour - time.Nanosecond))
	}
	f.prune(vfs.PrunePolicy{KeepFor: time.Hour}, now)
	f.keeps("t/k", ids, "v3", "v2")
}
