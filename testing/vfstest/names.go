package vfstest

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/versofs/versofs/vfs"
)

var nameCases = []testCase{
	{"JoinForgivesSpareSlashes", joinForgivesSlashes},
	{"JoinCanNeitherClimbNorStandStill", joinCannotClimb},
	{"RelUndoesJoin", relUndoesJoin},
	{"OddKeysStayText", oddKeys},
	{"ControlCharactersStayText", controlKeys},
	{"ListedKeysAreNeverCleaned", uncleanKeys},
	{"URLsReopenTheSamePath", urlsRoundTrip},
	{"UnknownURLOptionsAreRefused", unknownURLOption},
	{"MissingBucketIsNotAMissingFile", missingBucket},
	{"CancelledContextChangesNothing", cancelledContext},
}

func joinForgivesSlashes(f *fixture) {
	p := f.dir.Join("/a//b/", "c/")
	f.Equal("c", p.Base())
	f.Equal(f.dir.Join("a", "b", "c").String(), p.String())
	f.IsType(f.Root, p, "Join keeps the backend's path type")
	f.NoError(p.WriteFile(f.ctx, strings.NewReader("x")))
	f.Equal([]string{"a/b/c"}, f.live(), "what Store.List shows as current")
}

func joinCannotClimb(f *fixture) {
	f.given("a/k", "v2", "v1")
	before := f.state()
	for _, elems := range [][]string{{}, {""}, {"/"}, {"."}, {".."}, {"x/../k"}, {"./k"}, {"", "k"}, {"k", ""}} {
		// Two levels down, a path that does climb stays within the test's folder.
		p := f.at("a").Join(elems...)
		for _, p := range []vfs.Path{p, p.Join("k")} {
			for name, op := range operations(f.ctx, p) {
				f.ErrorIs(op(), fs.ErrInvalid, "%s after Join(%q)", name, elems)
			}
		}
		if f.Open != nil {
			f.Error(errOf(f.Open(f.ctx, p.String())), "reopening the result of Join(%q)", elems)
		}
	}
	f.Equal(before, f.state())
}

func relUndoesJoin(f *fixture) {
	f.Equal([]string{"a/b", "."}, f.rel([]vfs.Path{f.at("a/b"), f.dir}, nil))
	f.Error(errOf(vfs.Rel(f.at("prod"), f.at("prod2/config"))))
}

func oddKeys(f *fixture) {
	f.keysStayText("a b", "a+b", "a%20b", "a%2Fb", "100%", "a#b", "a?b=c", "*", "[ab]", "a&b<c>", "&amp;", `"q'`,
		"a;b,c=d", "a:b@c", "~$(a)", " lead", "trail ", ".hidden", "...a", "-rf", "null", "día", "日本語", "😀", `a\b`,
		"2026-03-04T05:06:07Z-000042", strings.Repeat("n", 200))
}

func controlKeys(f *fixture) {
	f.need(!f.Limits.NoControlKeys, "keys with control characters")
	// XML cannot carry U+0001, and a careless client turns it into U+FFFD.
	f.keysStayText("a\x01b", "a\uFFFDb", "a\tb", "a\nb", "a\rb", "end\n", "a\x7fb")
}

// keysStayText takes files with these names through their whole life.
func (f *fixture) keysStayText(names ...string) {
	names = slices.DeleteFunc(names, func(name string) bool { return !f.holds(name) })
	slices.Sort(names)
	f.files(names...)
	f.Equal(names, f.live())
	f.Equal(names, f.rel(f.dir.ReadDir(f.ctx)))
	listed, err := f.dir.ReadTree(f.ctx)
	f.Equal(names, f.rel(listed, err))
	for i, p := range listed {
		f.Equal(names[i], p.Base())
		f.reads(f.reopen(p), names[i])
	}
	// Half go one by one, and half in batches.
	var left []string
	for i, p := range listed {
		if i%2 == 0 {
			f.NoError(p.RemoveAllVersions(f.ctx))
		} else {
			left = append(left, names[i])
		}
	}
	f.Equal(left, f.keys())
	f.NoError(f.dir.RemoveAll(f.ctx))
	f.Empty(f.live())
	f.ok(vfs.PurgeTree(f.ctx, f.dir))
	f.Empty(f.keys())
}

// reopen opens p's URL, if the store can.
func (f *fixture) reopen(p vfs.Path) vfs.Path {
	f.t.Helper()
	if f.Open == nil {
		return p
	}
	again, err := f.Open(f.ctx, p.String())
	f.NoError(err)
	f.Equal(p.String(), again.String())
	f.Equal(vfs.IsVersioned(p), vfs.IsVersioned(again), "whether %s is versioned", p)
	return again
}

func uncleanKeys(f *fixture) {
	f.need(f.Plant != nil, "Store.Plant")
	f.need(!f.Limits.NoUncleanKeys, `keys with "//" and ".."`)
	clean := []string{"a/b", "d", "e/f"}
	unclean := []string{"a//b", "c/../d", "e/./f"}
	f.files(clean...)
	for _, name := range unclean {
		f.plant(name, name)
	}
	f.Equal([]string{"a//", "a/b"}, f.rel(f.at("a").ReadDir(f.ctx)))
	listed, err := f.dir.ReadTree(f.ctx)
	names := f.rel(listed, err)
	f.ElementsMatch(slices.Concat(clean, unclean), names)
	for i, p := range listed {
		p = f.reopen(p)
		f.reads(p, names[i])
		if slices.Contains(unclean, names[i]) {
			f.NoError(p.RemoveAllVersions(f.ctx))
		}
	}
	f.Equal(clean, f.keys())

	f.plant("a//b", "again")
	level, err := f.at("a").ReadDir(f.ctx)
	f.NoError(err)
	f.ok(vfs.PurgeTree(f.ctx, f.reopen(level[0])))
	f.Equal(clean, f.keys(), `after purging the listed folder "a//"`)
}

func urlsRoundTrip(f *fixture) {
	f.need(f.Open != nil, "Store.Open")
	f.given("a/k", "v2", "v1")
	f.reads(f.reopen(f.at("a/k")), "v2")

	base, options, _ := strings.Cut(f.dir.String(), "?")
	if options != "" {
		options = "?" + options
	}
	scheme, rest, _ := strings.Cut(base, "://")
	p, err := f.Open(f.ctx, strings.ToUpper(scheme)+"://"+rest+"//a//k/"+options)
	f.NoError(err)
	f.Equal(f.at("a/k").String(), p.String())
	f.ErrorIs(errOf(f.Open(f.ctx, base+"/a/../k"+options)), fs.ErrInvalid)

	f.NoError(p.RemoveAllVersions(f.ctx))
	f.Empty(f.keys(), "a reopened path deletes as thoroughly")
}

func unknownURLOption(f *fixture) {
	f.need(f.Open != nil, "Store.Open")
	base, _, _ := strings.Cut(f.dir.String(), "?")
	err := errOf(f.Open(f.ctx, base+"?nosuchoption=secret"))
	f.ErrorIs(err, fs.ErrInvalid)
	f.ErrorContains(err, "nosuchoption")
	f.NotContains(err.Error(), "secret")
}

func missingBucket(f *fixture) {
	f.need(f.NoBucket != nil, "Store.NoBucket")
	// If the bucket exists after all, the new folder's name keeps its data safe.
	p := f.NoBucket.Join(f.prefix)
	for name, op := range operations(f.ctx, p) {
		err := op()
		f.ErrorIs(err, vfs.ErrNoBucket, name)
		f.NotErrorIs(err, fs.ErrNotExist, name)
		f.False(os.IsNotExist(err), name)
		f.ErrorContains(err, p.String(), name)
	}
}

func cancelledContext(f *fixture) {
	f.given("a/k", "v2", "v1")
	before := f.state()
	ctx, cancel := context.WithCancel(f.ctx)
	cancel()
	for _, p := range []vfs.Path{f.at("a"), f.at("a/k")} {
		for name, op := range operations(ctx, p) {
			f.ErrorIs(op(), context.Canceled, name)
		}
	}
	f.Equal(before, f.state())
	f.reads(f.at("a/k"), "v2")
}
