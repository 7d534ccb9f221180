package vfstest

import (
	"io"
	"io/fs"
	"math"

	"github.com/versofs/versofs/vfs"
)

var readCases = []testCase{
	{"StatOpenAndWalkAgree", infoAgrees},
	{"MissingFileIsNotExist", missingFile},
	{"FolderIsNotAFile", folderIsNoFile},
	{"EmptyFileIsAFile", emptyFile},
	{"RangesAreExact", ranges},
	{"ChecksumsAreThoseOfTheWholeFile", checksumsAreTrue},
	{"OpenFileNeverMixesVersions", openFileIsStable},
}

func infoAgrees(f *fixture) {
	f.write("k", "hello")
	info := f.stat("k")
	f.EqualValues(5, info.Size)
	f.NotEmpty(info.ETag)
	f.False(info.ModTime.IsZero(), "ModTime is set")
	f.NotEmpty(info.VersionID)
	if f.History {
		f.Equal([]string{info.VersionID}, f.dataIDs("k"))
	}
	_, opened := f.read(f.at("k"), nil)
	f.Equal(info.VersionID, opened.VersionID)
	others := []vfs.Info{opened}
	f.NoError(vfs.Walk(f.ctx, f.dir, func(_ vfs.Path, listed vfs.Info) error {
		others = append(others, listed)
		return nil
	}))
	f.Len(others, 2)
	for _, other := range others {
		f.Equal(info.Size, other.Size)
		f.Equal(info.ETag, other.ETag)
		// Headers have whole seconds.
		f.InDelta(info.ModTime.Unix(), other.ModTime.Unix(), 1)
	}
	f.write("k", "HELLO")
	f.NotEqual(info.ETag, f.stat("k").ETag, "the ETag changes with the content")
}

func missingFile(f *fixture) {
	f.files("other")
	f.given("removed", marker, "v1")
	for _, name := range []string{"never", "othe", "removed", "no/such/folder", "other/below"} {
		p := f.at(name)
		for _, op := range []string{"Stat", "Open", "ReadFile"} {
			err := operations(f.ctx, p)[op]()
			f.isNotExist(err)
			f.ErrorContains(err, p.String())
		}
	}
}

func folderIsNoFile(f *fixture) {
	f.files("a/k")
	f.absent(f.at("a"))
	f.isNotExist(errOf(f.at("a").Stat(f.ctx)))
	listed, err := f.dir.ReadDir(f.ctx)
	f.Equal([]string{"a/"}, f.rel(listed, err))
	for _, op := range []string{"Stat", "Open", "WriteFile", "Remove", "RemoveAllVersions"} {
		f.ErrorIs(operations(f.ctx, listed[0])[op](), fs.ErrInvalid, "%s of a listed folder", op)
	}
	f.Equal([]string{"a/k"}, f.live())
}

func emptyFile(f *fixture) {
	f.write("k", "")
	f.reads(f.at("k"), "")
	f.Zero(f.stat("k").Size)
	f.Equal([]string{"k"}, f.rel(f.dir.ReadTree(f.ctx)))
	got, _ := f.read(f.at("k"), vfs.WithRange(0, 10))
	f.Empty(got)
}

func ranges(f *fixture) {
	f.write("k", "0123456789")
	for _, r := range []struct {
		offset, length int64
		want           string
	}{
		{0, 1, "0"}, {2, 3, "234"}, {9, 1, "9"}, {0, 10, "0123456789"}, {7, -1, "789"}, {7, 100, "789"},
		{7, math.MaxInt64, "789"}, {3, 0, ""}, {10, 1, ""}, {10, -1, ""}, {50, 5, ""},
	} {
		got, info := f.read(f.at("k"), vfs.WithRange(r.offset, r.length))
		f.Equal(r.want, got, "%d bytes from %d", r.length, r.offset)
		f.EqualValues(10, info.Size, "the Info of %d bytes from %d is of the whole file", r.length, r.offset)
	}
	f.ErrorIs(errOf(f.at("k").Open(f.ctx, vfs.WithRange(-1, 1))), fs.ErrInvalid)
	f.isNotExist(errOf(f.at("missing").Open(f.ctx, vfs.WithRange(2, 3))))
}

func openFileIsStable(f *fixture) {
	f.write("k", "old content")
	file, err := f.at("k").Open(f.ctx)
	f.NoError(err)
	defer file.Close()
	head := make([]byte, 3)
	f.NoError(errOf(io.ReadFull(file, head)))
	f.write("k", "NEW CONTENT")
	tail, err := io.ReadAll(file)
	if err != nil {
		f.ErrorIs(err, vfs.ErrConflict)
		return
	}
	f.Equal("old content", string(head)+string(tail))
}
