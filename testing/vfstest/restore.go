package vfstest

import (
	"errors"
	"strings"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

var restoreCases = []testCase{
	{"RestoreOnlyAddsToHistory", restoreVersion},
	{"UndeleteBringsBackTheLastContent", undelete},
	{"UndeleteTreeTakesOnlyTheTree", undeleteTree},
	{"TreeComesBackAsItWas", restoreTree},
	{"NullVersionIsNeverDestroyed", restoreKeepsNull},
	{"PlainStoreHasNothingToRestore", restorePlain},
}

// onlyAdds returns a check that every entry stored now is still stored.
func (f *fixture) onlyAdds() func() {
	entries := func() []string {
		return f.pick(func(e driver.Entry) (string, bool) { return e.Key + " " + e.VersionID, true })
	}
	before := entries()
	return func() {
		f.t.Helper()
		f.Subset(entries(), before, "history has been lost")
	}
}

// deletionIsDated reports whether the store tells when a file was deleted.
func (f *fixture) deletionIsDated(name string) bool {
	f.t.Helper()
	newest := f.versions(f.at(name))[0]
	return newest.DeleteMarker || !newest.Replaced.IsZero()
}

func restoreVersion(f *fixture) {
	f.needHistory()
	const name = "a b+c%20&é" // a copy names its source in a header
	p := f.at(name)
	if !f.tryWrite(name, strings.NewReader("v1"), vfs.WithContentType("text/x-old"), vfs.WithMetadata(map[string]string{"age": "old"})) {
		f.write(name, "v1")
	}
	old := f.stat(name)
	f.write(name, "v2")
	kept := f.onlyAdds()

	r := f.dryThenReal(func(opts ...vfs.SweepOption) (vfs.Report, error) {
		return vfs.Restore(f.ctx, p, old.VersionID, opts...)
	})
	f.EqualValues(1, r.Restored.Files)
	content, info := f.read(p)
	f.Equal("v1", content)
	f.Equal(old.ContentType, info.ContentType)
	f.Equal(old.Metadata, info.Metadata)
	f.Len(f.dataIDs(name), 3)
	kept()

	f.ok(vfs.PurgeVersion(f.ctx, p, old.VersionID))
	f.isNotExist(errOf(vfs.Restore(f.ctx, p, old.VersionID)))
	f.Len(f.dataIDs(name), 2)
}

func undelete(f *fixture) {
	f.needHistory()
	f.given("k", marker, marker, "v2", "v1")
	kept := f.onlyAdds()
	f.dryThenReal(func(opts ...vfs.SweepOption) (vfs.Report, error) { return vfs.Undelete(f.ctx, f.at("k"), opts...) })
	f.reads(f.at("k"), "v2")
	kept()

	before := f.state()
	f.ErrorIs(errOf(vfs.Undelete(f.ctx, f.at("k"))), vfs.ErrConflict, "undeleting a live file")
	f.isNotExist(errOf(vfs.Undelete(f.ctx, f.at("never"))))
	f.Equal(before, f.state())
}

func undeleteTree(f *fixture) {
	f.needHistory()
	f.given("t/early", marker, "early")
	f.tick()
	f.mixedTree("t")
	// A time between two whole-second stamps would take in the earlier second.
	since := f.versions(f.at("t/new"))[0].ModTime
	f.given("t2/k", marker, "v1")
	kept := f.onlyAdds()
	others := f.state("t/edited", "t/new", "t/sub/revived", "t2/k")
	run := func(opts ...vfs.SweepOption) (vfs.Report, error) { return vfs.UndeleteTree(f.ctx, f.at("t"), opts...) }

	if f.deletionIsDated("t/early") {
		f.dryThenReal(run, vfs.WithDeletedSince(since))
		f.Equal([]string{"t/edited", "t/new", "t/sub/deleted", "t/sub/revived"}, f.live())
	}
	f.dryThenReal(run)
	f.reads(f.at("t/early"), "early")
	f.reads(f.at("t/sub/deleted"), "v2")
	f.Equal(others, f.state("t/edited", "t/new", "t/sub/revived", "t2/k"))
	kept()
}

func restoreTree(f *fixture) {
	f.needHistory()
	f.given("t/edited", "then", "earlier")
	f.given("t/sub/deleted", "then")
	f.given("t/same", "then")
	f.given("t2/k", "then")
	then := f.tick()
	f.given("t/edited", "now", "later")
	f.given("t/sub/deleted", marker)
	f.given("t/new", "now")
	f.given("t2/k", "now")
	kept := f.onlyAdds()
	others := f.state("t/same", "t/new", "t2/k")
	run := func(opts ...vfs.SweepOption) (vfs.Report, error) {
		// The store's clock may be ahead of ours, and a time in the future is refused.
		return vfs.RestoreTree(f.ctx, f.at("t"), then, append(opts, vfs.WithNow(then.AddDate(0, 0, 1)))...)
	}
	dated := f.deletionIsDated("t/sub/deleted")
	if !dated {
		f.ErrorIs(errOf(run(vfs.WithDryRun())), errors.ErrUnsupported, "whether the file still existed then is not known")
		f.NoError(f.at("t/sub/deleted").RemoveAllVersions(f.ctx))
		kept = f.onlyAdds()
	}

	f.dryThenReal(run)
	f.reads(f.at("t/edited"), "then")
	if dated {
		f.reads(f.at("t/sub/deleted"), "then")
	}
	f.Equal(others, f.state("t/same", "t/new", "t2/k"))

	before := f.state()
	f.Zero(f.ok(run()).Restored, "a second run")
	f.Equal(before, f.state(), "after a second run")

	f.dryThenReal(run, vfs.WithRemoveNewer())
	f.NotContains(f.live(), "t/new")
	f.Subset(f.live(), []string{"t/edited", "t/same", "t2/k"})
	kept()
}

func restoreKeepsNull(f *fixture) {
	f.need(vfs.IsVersioned(f.dir) && !f.History, "a versioned store that keeps no history now")
	f.write("t/k", "only copy")
	before := f.state()
	// It may refuse or leave the file, but a Remove here would be for good.
	earlier := f.versions(f.at("t/k"))[0].ModTime.AddDate(0, 0, -1)
	r, _ := vfs.RestoreTree(f.ctx, f.at("t"), earlier, vfs.WithRemoveNewer(), vfs.WithAllowEmpty())
	f.Zero(r.Removed)
	f.Equal(before, f.state())
	f.reads(f.at("t/k"), "only copy")
}

func restorePlain(f *fixture) {
	f.need(!vfs.IsVersioned(f.dir), "a plain store")
	f.given("t/k", "v2", "v1")
	before := f.state()
	now := f.stat("t/k").ModTime
	for name, err := range map[string]error{
		"Restore":      errOf(vfs.Restore(f.ctx, f.at("t/k"), "1")),
		"Undelete":     errOf(vfs.Undelete(f.ctx, f.at("t/k"))),
		"UndeleteTree": errOf(vfs.UndeleteTree(f.ctx, f.at("t"))),
		"RestoreTree":  errOf(vfs.RestoreTree(f.ctx, f.at("t"), now.AddDate(0, 0, -1), vfs.WithRemoveNewer())),
		"AsOf":         errOf(vfs.AsOf(f.at("t/k"), now).ReadFile(f.ctx)),
	} {
		f.ErrorIs(err, errors.ErrUnsupported, name)
		f.ErrorContains(err, "versions=true", name)
	}
	f.Equal(before, f.state())
}
