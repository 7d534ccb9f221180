package vfstest

import (
	"errors"
	"slices"

	"github.com/versofs/versofs/vfs"
)

var versionCases = []testCase{
	{"HistoryIsNewestFirst", versionsInOrder},
	{"TreeShowsAllThatIsStored", treeVersions},
	{"NothingStoredIsNotExist", versionsOfNothing},
	{"PlainStoreShowsOneNullVersion", plainVersions},
	{"AnyVersionCanBeRead", readVersion},
	{"PurgeVersionTakesOnlyThatOne", removeVersion},
	{"CurrentEntryGoesOnlyOnRequest", removeCurrent},
	{"PurgeVersionsTakesWhatWasListed", removeVersions},
}

func versionsInOrder(f *fixture) {
	f.needHistory()
	f.files("k2")
	history := []string{"third", marker, "two", marker, "1"}
	ids := f.given("k", history...)
	sizes := map[string]int64{"third": 5, "two": f.removedSize(3), "1": f.removedSize(1)}
	if len(f.markers("k")) == 0 {
		history = []string{"third", "two", "1"}
	}
	listed := f.versions(f.at("k"))
	f.Len(listed, len(history))
	for i, v := range listed {
		f.Equal(f.at("k").String(), v.Path.String())
		f.Equal(history[i] == marker, v.DeleteMarker, "whether entry %d is a marker", i)
		f.Equal(i == 0, v.Current, "whether entry %d is current", i)
		f.False(v.ModTime.IsZero(), "entry %d has a time", i)
		if v.DeleteMarker {
			f.Contains(f.markers("k"), v.ID)
		} else {
			f.Equal(ids[history[i]], v.ID, "the ID of entry %d", i)
			f.Equal(sizes[history[i]], v.Size)
		}
		if i > 0 {
			f.False(v.ModTime.After(listed[i-1].ModTime), "entry %d is newer than the one above", i)
		}
	}
	f.Zero(listed[0].Replaced)
}

func treeVersions(f *fixture) {
	f.mixedTree("t")
	want := f.tally()
	keys := f.keys()
	f.files("t2/k")
	var got vfs.Tally
	var files, live []vfs.Path
	for v, err := range vfs.TreeVersions(f.ctx, f.at("t")) {
		f.NoError(err)
		if vfs.IsFolder(v.Path) {
			continue
		}
		if len(files) == 0 || files[len(files)-1].String() != v.Path.String() {
			files = append(files, v.Path)
			got.Files++
		}
		if v.DeleteMarker {
			got.Markers++
			continue
		}
		got.Versions++
		if v.Current {
			live = append(live, v.Path)
		}
	}
	f.Equal(want, got)
	f.ElementsMatch(keys, f.rel(files, nil))
	f.ElementsMatch([]string{"t/edited", "t/new", "t/sub/revived"}, f.rel(live, nil))
}

func versionsOfNothing(f *fixture) {
	f.files("k2")
	var errs []error
	for _, err := range vfs.Versions(f.ctx, f.at("k")) {
		errs = append(errs, err)
	}
	f.Len(errs, 1)
	f.isNotExist(errs[0])
}

func plainVersions(f *fixture) {
	f.need(!vfs.IsVersioned(f.dir), "a plain store")
	f.given("k", "v2", "v1")
	listed := f.versions(f.at("k"))
	f.Len(listed, 1)
	f.Equal(vfs.NullVersion, listed[0].ID)
	f.True(listed[0].Current)
	content, info := f.read(f.at("k"), vfs.WithVersion(vfs.NullVersion))
	f.Equal("v2", content)
	f.Equal(vfs.NullVersion, info.VersionID)
	f.ErrorIs(errOf(f.at("k").Open(f.ctx, vfs.WithVersion("1"))), errors.ErrUnsupported)
	f.Error(errOf(vfs.PurgeVersion(f.ctx, f.at("k"), "1")))
	f.Equal([]string{"k"}, f.live())
	f.ok(vfs.PurgeVersion(f.ctx, f.at("k"), vfs.NullVersion))
	f.Empty(f.live())
}

func readVersion(f *fixture) {
	f.needHistory()
	ids := f.given("k", marker, "second", "first")
	if f.Limits.NoReadAfterRemove {
		f.ErrorIs(errOf(f.at("k").Open(f.ctx, vfs.WithVersion(ids["second"]))), errors.ErrUnsupported)
		f.Empty(f.live(), "after a read of the removed version")
		delete(ids, "second")
	}
	for content, id := range ids {
		got, info := f.read(f.at("k"), vfs.WithVersion(id))
		f.Equal(content, got)
		f.Equal(id, info.VersionID)
		got, _ = f.read(f.at("k"), vfs.WithVersion(id), vfs.WithRange(1, 3))
		f.Equal(content[1:4], got)
	}
	for _, id := range f.markers("k") {
		f.isNotExist(errOf(f.at("k").Open(f.ctx, vfs.WithVersion(id))))
	}
}

func removeVersion(f *fixture) {
	f.needHistory()
	p := f.at("k")
	ids := f.given("k", "v3", "v2", "v1")
	r := f.dryThenReal(func(opts ...vfs.SweepOption) (vfs.Report, error) {
		return vfs.PurgeVersion(f.ctx, p, ids["v2"], opts...)
	})
	f.EqualValues(1, r.Removed.Versions)
	f.keeps("k", ids, "v3", "v1")
	f.Empty(f.markers("k"))
	f.reads(p, "v3")
	f.isNotExist(errOf(p.Open(f.ctx, vfs.WithVersion(ids["v2"]))))
	f.isNotExist(errOf(vfs.PurgeVersion(f.ctx, p, ids["v2"])))
	f.Error(errOf(vfs.PurgeVersion(f.ctx, p, "")))
	f.keeps("k", ids, "v3", "v1")
	f.reads(p, "v3")
}

func removeCurrent(f *fixture) {
	f.needHistory()
	p := f.at("k")
	ids := f.given("k", "v2", "v1")
	f.Error(errOf(vfs.PurgeVersion(f.ctx, p, ids["v2"])))
	f.keeps("k", ids, "v2", "v1")
	f.ok(vfs.PurgeVersion(f.ctx, p, ids["v2"], vfs.WithExposeOlder()))
	f.keeps("k", ids, "v1")

	f.given("deleted", marker, "v1")
	for _, id := range f.markers("deleted") {
		f.Error(errOf(vfs.PurgeVersion(f.ctx, f.at("deleted"), id)))
		f.absent(f.at("deleted"))
	}
}

func removeVersions(f *fixture) {
	f.mixedTree("t")
	spared := f.state("t/sub/revived")
	var chosen []vfs.Version
	for v, err := range vfs.TreeVersions(f.ctx, f.at("t")) {
		f.NoError(err)
		if v.Path.Base() != "revived" {
			chosen = append(chosen, v)
		}
	}
	f.files("t/later")
	f.ok(vfs.PurgeVersions(f.ctx, f.at("t"), slices.Values(chosen)))
	f.Equal([]string{"t/later", "t/sub/revived"}, f.keys())
	f.Equal(spared, f.state("t/sub/revived"))
}
