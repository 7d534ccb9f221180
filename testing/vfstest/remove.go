package vfstest

import (
	"github.com/versofs/versofs/vfs"
)

var removeCases = []testCase{
	{"RemoveTakesOneFile", removeOne},
	{"RemoveKeepsHistory", removeIsSoft},
	{"RemoveOfAMissingFileSucceeds", removeMissing},
	{"RemoveAllTakesOnlyTheTree", removeAll},
	{"RemoveAllVersionsTakesOnlyTheKey", removeAllVersionsExact},
	{"RemoveAllVersionsLeavesNothing", removeAllVersionsWhole},
	{"RemoveAllVersionsOfNothingIsNotExist", removeAllVersionsMissing},
	{"RemoveAllVersionsTakesALongHistory", longHistory},
}

// neighbours writes the files that a careless match on name, as a file or as a
// tree, would take. It returns a check that they are untouched.
func (f *fixture) neighbours(name string, more ...string) func() {
	f.t.Helper()
	names := append(more, name[:len(name)-1], name+".meta", name+"2/config", name+"0")
	for _, n := range names {
		f.given(n, n, "old")
	}
	before := f.state(names...)
	return func() {
		f.t.Helper()
		f.Subset(f.live(), names, "the neighbours of %q", name)
		f.Equal(before, f.state(names...), "the neighbours of %q", name)
	}
}

// ifBeside returns name if the store can hold a file beside a folder of the same name.
func (f *fixture) ifBeside(name string) []string {
	if f.Limits.NoFileBesideFolder {
		return nil
	}
	return []string{name}
}

func removeOne(f *fixture) {
	f.given("db", "v2", "v1")
	untouched := f.neighbours("db", f.ifBeside("db/x")...)
	f.NoError(f.at("db").Remove(f.ctx))
	f.NotContains(f.live(), "db")
	f.absent(f.at("db"))
	untouched()
}

func removeIsSoft(f *fixture) {
	f.needHistory()
	// given calls Stat, after which a backend must still not name the version.
	ids := f.given("k", "v2", "v1")
	f.NoError(f.at("k").Remove(f.ctx))
	f.keeps("k", ids, "v2", "v1")
	f.Empty(f.live())
	f.LessOrEqual(len(f.markers("k")), 1)
}

func removeMissing(f *fixture) {
	f.files("a/k")
	f.given("twice", marker, marker, "v1")
	f.NoError(f.at("never").Remove(f.ctx))
	f.NoError(f.at("no/such/folder").Remove(f.ctx))
	f.NoError(f.at("nothing").RemoveAll(f.ctx))
	// S3 may add a marker, which is a file beside the folder.
	if !f.Limits.NoFileBesideFolder || !vfs.IsVersioned(f.dir) {
		f.NoError(f.at("a").Remove(f.ctx))
	}
	f.Equal([]string{"a/k"}, f.live())
}

func removeAll(f *fixture) {
	config := f.given("prod/config", "v2", "v1")
	key := f.given("prod/pki/key", "v1")
	f.given("prod/gone", marker, "v1")
	untouched := f.neighbours("prod", f.ifBeside("prod")...)
	before, gone := f.state(), f.state("prod/gone")

	dry := f.ok(vfs.RemoveTree(f.ctx, f.at("prod"), vfs.WithDryRun()))
	f.EqualValues(2, dry.Removed.Files)
	f.Equal(before, f.state(), "after a dry run")

	f.NoError(f.at("prod").RemoveAll(f.ctx))
	f.noneUnder("prod/", f.live())
	untouched()
	f.Equal(gone, f.state("prod/gone"), "a file that was removed before")
	if f.History {
		f.keeps("prod/config", config, "v2", "v1")
		f.keeps("prod/pki/key", key, "v1")
	}
}

func removeAllVersionsExact(f *fixture) {
	f.given("db", "v2", "v1")
	untouched := f.neighbours("db", f.ifBeside("db/x")...)
	f.NoError(f.at("db").RemoveAllVersions(f.ctx))
	f.NotContains(f.keys(), "db")
	f.absent(f.at("db"))
	untouched()
}

func removeAllVersionsWhole(f *fixture) {
	for _, history := range [][]string{{"v1"}, {"v3", marker, "v2", "v1"}, {marker, "v1"}, {marker, marker, "v1"}, {marker}} {
		f.given("k", history...)
		stored := len(f.keys()) > 0
		if err := f.at("k").RemoveAllVersions(f.ctx); stored {
			f.NoError(err, "the history %v", history)
		} else {
			f.isNotExist(err)
		}
		f.Empty(f.keys(), "the history %v", history)
	}
}

func removeAllVersionsMissing(f *fixture) {
	f.files("a/k", "k2")
	before := f.state()
	for _, name := range []string{"k", "a", "no/such/folder", "k2/below"} {
		f.isNotExist(f.at(name).RemoveAllVersions(f.ctx))
	}
	f.Equal(before, f.state())
}

func longHistory(f *fixture) {
	f.needHistory()
	for i := range f.Many {
		// Three writes to two removals.
		if i%5 == 1 || i%5 == 3 {
			f.NoError(f.at("k").Remove(f.ctx))
		} else {
			f.write("k", "x")
		}
	}
	f.Len(f.versions(f.at("k")), len(f.stored()))
	f.files("k2")
	f.NoError(f.at("k").RemoveAllVersions(f.ctx))
	f.Equal([]string{"k2"}, f.keys())
}
