package vfstest

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/vfs"
)

var listCases = []testCase{
	{"ReadDirShowsOneLevel", readDir},
	{"ReadTreeIsInByteOrder", readTree},
	{"MissingFolderIsEmpty", missingFolder},
	{"RemovedFilesAreNotListed", removedNotListed},
	{"FileAndFolderMayShareAName", fileBesideFolder},
	{"PlaceholdersAreNotFiles", placeholders},
	{"WalkStopsWhenTold", walkStops},
	{"WideTreeIsListedAndPurgedWhole", wideTree},
}

func readDir(f *fixture) {
	f.files("prod/config", "prod/pki/ca/key", "prod/pki/cert", "prod/z", "prod2/config", "prod.bak")
	listed, err := f.at("prod").ReadDir(f.ctx)
	f.Equal([]string{"prod/config", "prod/pki/", "prod/z"}, f.rel(listed, err))
	f.Equal("pki", listed[1].Base())
	f.IsType(f.Root, listed[1])
	f.Equal([]string{"prod/pki/ca/", "prod/pki/cert"}, f.rel(listed[1].ReadDir(f.ctx)))
	f.reads(listed[1].Join("cert"), "prod/pki/cert")
}

func readTree(f *fixture) {
	// A slash sorts after "-" and ".", and before "0".
	want := []string{"t/B", "t/a-1", "t/a.txt", "t/a/1", "t/a/b/2", "t/a0", "t/é"}
	f.files(want...)
	f.files("t2/k", "t.k")
	f.Equal(want, f.rel(f.at("t").ReadTree(f.ctx)))
}

func missingFolder(f *fixture) {
	f.files("file")
	for _, name := range []string{"missing", "missing/deeper", "fil", "file", "file/below"} {
		f.Empty(f.rel(f.at(name).ReadDir(f.ctx)), name)
		f.Empty(f.rel(f.at(name).ReadTree(f.ctx)), name)
	}
}

func removedNotListed(f *fixture) {
	f.given("a", "v2", "v1")
	f.given("b", marker, "v1")
	f.given("c/k", marker, "v1")
	f.Equal([]string{"a"}, f.rel(f.dir.ReadTree(f.ctx)))
	level := f.rel(f.dir.ReadDir(f.ctx))
	if f.Limits.FoldersLinger {
		level = slices.DeleteFunc(level, func(name string) bool { return name == "c/" })
	}
	f.Equal([]string{"a"}, level)
}

func fileBesideFolder(f *fixture) {
	f.need(!f.Limits.NoFileBesideFolder, `"f" beside "f/child"`)
	f.files("f", "f/child")
	f.Equal([]string{"f", "f/"}, f.rel(f.dir.ReadDir(f.ctx)))
	f.Equal([]string{"f/child"}, f.rel(f.at("f").ReadTree(f.ctx)))
	f.reads(f.at("f"), "f")
}

func placeholders(f *fixture) {
	f.need(f.Plant != nil, "Store.Plant")
	f.need(!f.Limits.NoPlaceholders, "keys that end in a slash")
	for _, tree := range []string{"b1", "b2"} {
		f.plant(tree+"/", "")
		f.plant(tree+"/empty/", "")
		f.files(tree + "/db")
	}
	f.Equal([]string{"b1/db", "b1/empty/"}, f.rel(f.at("b1").ReadDir(f.ctx)))
	f.Equal([]string{"b1/db", "b2/db"}, f.rel(f.dir.ReadTree(f.ctx)))
	f.absent(f.at("b1"))

	f.NoError(f.at("b2").RemoveAll(f.ctx))
	f.Contains(f.live(), "b1/db")
	f.ok(vfs.PurgeTree(f.ctx, f.at("b1")))
	f.Empty(f.live())
	f.noneUnder("b1/", f.keys())
}

func walkStops(f *fixture) {
	f.files("a", "b/c", "d")
	stop := errors.New("stop")
	for give, want := range map[error]error{fs.SkipAll: nil, stop: stop} {
		var seen []vfs.Path
		err := vfs.Walk(f.ctx, f.dir, func(p vfs.Path, _ vfs.Info) error {
			seen = append(seen, p)
			if len(seen) == 2 {
				return give
			}
			return nil
		})
		f.ErrorIs(err, want)
		f.Equal([]string{"a", "b/c"}, f.rel(seen, nil))
	}
}

func wideTree(f *fixture) {
	var names []string
	var writers errgroup.Group
	writers.SetLimit(8)
	for i := range f.Many {
		name := fmt.Sprintf("t/%d/%05d", i%3, i)
		names = append(names, name)
		writers.Go(func() error { return f.at(name).WriteFile(f.ctx, strings.NewReader("x")) })
	}
	f.NoError(writers.Wait())
	f.files("u")
	slices.Sort(names)
	f.Equal(names, f.rel(f.at("t").ReadTree(f.ctx)))
	f.Len(f.rel(f.at("t/0").ReadDir(f.ctx)), (f.Many+2)/3)
	f.EqualValues(f.Many, f.ok(vfs.PurgeTree(f.ctx, f.at("t"))).Removed.Files)
	f.Equal([]string{"u"}, f.keys())
}
