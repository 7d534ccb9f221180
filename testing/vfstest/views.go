package vfstest

import (
	"errors"
	"io/fs"
	"testing/fstest"

	"github.com/versofs/versofs/vfs"
)

var viewCases = []testCase{
	{"AsOfShowsThePast", asOf},
	{"AsOfChangesNothing", asOfIsReadOnly},
	{"FSPassesFstest", ioFS},
	{"UsageAddsUpWhatIsStored", usage},
}

func asOf(f *fixture) {
	f.needHistory()
	f.given("t/edited", "then", "earlier")
	f.given("t/sub/deleted", "then")
	then := f.tick()
	f.given("t/edited", "now")
	f.given("t/sub/deleted", marker)
	f.given("t/new", "now")
	now := f.tick()

	past, present := vfs.AsOf(f.dir, then), vfs.AsOf(f.dir, now)
	f.reads(past.Join("t/edited"), "then")
	f.absent(past.Join("t/new"))
	f.reads(present.Join("t/edited"), "now")
	if !f.deletionIsDated("t/sub/deleted") {
		f.ErrorIs(errOf(past.Join("t/sub/deleted").ReadFile(f.ctx)), errors.ErrUnsupported, "whether the file still existed then is not known")
		return
	}
	if f.Limits.NoReadAfterRemove {
		f.ErrorIs(errOf(past.Join("t/sub/deleted").ReadFile(f.ctx)), errors.ErrUnsupported)
	} else {
		f.reads(past.Join("t/sub/deleted"), "then")
	}
	f.absent(present.Join("t/sub/deleted"))
	f.Equal([]string{"edited", "sub"}, f.bases(past.Join("t").ReadDir(f.ctx)))
	f.Equal([]string{"edited", "new"}, f.bases(present.Join("t").ReadDir(f.ctx)))
	listed, err := past.Join("t").ReadTree(f.ctx)
	f.Equal([]string{"edited", "deleted"}, f.bases(listed, err))
	f.reads(listed[0], "then")
}

func (f *fixture) bases(paths []vfs.Path, err error) (names []string) {
	f.t.Helper()
	f.NoError(err)
	for _, p := range paths {
		names = append(names, p.Base())
	}
	return names
}

func asOfIsReadOnly(f *fixture) {
	f.given("t/k", "v2", "v1")
	before := f.state()
	view := vfs.AsOf(f.dir, f.stat("t/k").ModTime.AddDate(0, 0, 1))
	for _, name := range []string{"t", "t/k"} {
		for _, op := range []string{"WriteFile", "CreateFile", "Remove", "RemoveAll", "RemoveAllVersions", "PurgeTree", "PruneTree"} {
			f.ErrorIs(operations(f.ctx, view.Join(name))[op](), errors.ErrUnsupported, "%s of %q in a view", op, name)
		}
	}
	f.Equal(before, f.state())
}

func ioFS(f *fixture) {
	f.given("t/config", "v2", "v1")
	f.given("t/gone", marker, "v1")
	f.files("t/pki/key", "t2/k")
	fsys := vfs.FS(f.ctx, f.at("t"))
	f.NoError(fstest.TestFS(fsys, "config", "pki/key"))
	data, err := fs.ReadFile(fsys, "config")
	f.NoError(err)
	f.Equal("v2", string(data))
	f.ErrorIs(errOf(fs.Stat(fsys, "gone")), fs.ErrNotExist)
	f.Error(errOf(fsys.Open("../t2/k")))
}

func usage(f *fixture) {
	f.mixedTree("t")
	whole := *f
	whole.dir = vfs.HistoryOf(f.dir) // a plain path's history is counted too
	stored := whole.tally()
	f.files("t2/k")
	u, err := vfs.MeasureUsage(f.ctx, f.at("t"))
	f.NoError(err)
	f.Equal(u.Total.Old.Files+u.Total.Deleted.Files > 0, u.Versioned)
	live := u.Total.Live
	old := u.Total.Old
	deleted := u.Total.Deleted
	f.Equal(vfs.Tally{Files: 3, Versions: 3, Bytes: 6}, live)
	f.Equal(stored.Files, live.Files+deleted.Files)
	f.Equal(stored.Versions, live.Versions+old.Versions+deleted.Versions)
	f.Equal(stored.Markers, old.Markers+deleted.Markers)
	if f.History {
		f.Equal(4+f.removedSize(2), old.Bytes)
		f.Equal(2+f.removedSize(2), deleted.Bytes)
	}
	f.Len(u.Folders, 2)
	f.Equal("sub/", u.Folders[1].Name)
	f.EqualValues(1, u.Folders[1].Live.Files)
	f.Equal(deleted, u.Folders[1].Deleted)
}
