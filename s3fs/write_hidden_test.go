package s3fs_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

// waysToWrite each start with a client that has not yet met the server.
func (f *folder) waysToWrite(name string) map[string]error {
	f.given("source", "v1")
	tree := memfs.New("m", memfs.WithVersions()).Join("t")
	f.NoError(tree.Join(name).WriteFile(f.ctx, strings.NewReader("x")))
	fresh := func() vfs.Path {
		f.open()
		return f.dir
	}
	return map[string]error{
		"write":              fresh().Join(name).WriteFile(f.ctx, strings.NewReader("x")),
		"long write":         fresh().Join(name).WriteFile(f.ctx, strings.NewReader(strings.Repeat("x", 6*mib))),
		"create":             fresh().Join(name).CreateFile(f.ctx, strings.NewReader("x")),
		"copy":               errOf(vfs.Copy(f.ctx, tree.Join(name), fresh().Join(name))),
		"copy on the server": errOf(vfs.Copy(f.ctx, f.at("source"), fresh().Join(name))),
		"sync":               errOf(mirror.Sync(f.ctx, tree, fresh(), mirror.Options{})),
	}
}

var hiddenCases = []serverCase{
	{"WriteBelowAFileIsRefused", "versioned", func(f *folder) {
		f.given("live", "v1")
		f.given("d/removed", "m", "v1")
		for _, name := range []string{"live/child", "d/removed/child", "d/removed/further/down"} {
			for way, err := range f.waysToWrite(name) {
				f.ErrorIs(err, vfs.ErrConflict, "%s %s", way, name)
			}
			f.Equal("(missing)", f.content(name))
		}

		f.NoError(f.at("d/removed").RemoveAllVersions(f.ctx))
		f.NoError(f.write("d/removed/child", "x"))
		f.NoError(f.write("live.d/child", "x"))
	}},
	{"SyncIntoAFolderBelowAFileIsRefused", "versioned", func(f *folder) {
		f.given("f", "v1")
		tree := memfs.New("m").Join("t")
		f.NoError(tree.Join("child").WriteFile(f.ctx, strings.NewReader("x")))
		f.ErrorContains(errOf(mirror.Sync(f.ctx, tree, f.at("f/in"), mirror.Options{})), "has the name of its folder")
		f.Equal("(missing)", f.content("f/in/child"))
	}},
	{"FolderThatThisClientHasMadeAFileIsCheckedAgain", "versioned", func(f *folder) {
		f.NoError(f.write("f/child", "x"))
		f.NoError(f.at("f/child").RemoveAllVersions(f.ctx))
		f.NoError(f.write("f", "x"))
		f.ErrorIs(f.write("f/child", "x"), vfs.ErrConflict)
	}},
}

func TestNoWriteMakesAPairThatMinIOWouldHide(t *testing.T) {
	for _, c := range hiddenCases {
		t.Run(c.name, func(t *testing.T) {
			simulate(t, s3test.Versioned, func(f *folder) {
				f.server.SetQuirks(minIOQuirks)
				c.run(f)
			})
		})
	}
}

func TestARoleThatMayOnlyWriteStillWritesToMinIO(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.server.SetQuirks(s3test.Quirks{FileHidesFolder: true, Deny: []string{"s3:GetObject", "s3:ListBucket"}})
		f.NoError(f.write("a/b/c", "x"))
		f.holds("a/b/c:new")
	})
}

func TestAPassingFailureOfTheCheckIsRetried(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.given("f", "v1")
		f.server.SetQuirks(minIOQuirks)
		f.failing("HeadObject", s3test.Fault{Code: "InternalError"}, 2, 3)
		f.ErrorIs(f.write("f/child", "x"), vfs.ErrConflict)
	})
}

func TestAFolderIsCheckedOnceAMinuteAndOnlyOnMinIO(t *testing.T) {
	source := memfs.New("m")
	for i := range 60 {
		require.NoError(t, source.Plant(fmt.Sprint("t/", i%3, "/", i), []byte("x")))
	}
	for hides, heads := range map[bool]int{true: 4, false: 0} {
		simulate(t, s3test.Versioned, func(f *folder) {
			f.server.SetQuirks(s3test.Quirks{FileHidesFolder: hides})
			f.server.SetDelays(s3test.Delays{Request: time.Millisecond})
			f.NoError(errOf(mirror.Sync(f.ctx, source.Join("t"), f.dir, mirror.Options{})))
			f.Equal(heads, f.requests("HeadObject"))
			f.Less(f.requests("ListObjectsV2"), 3)

			f.given("0", "v1")
			time.Sleep(time.Minute)
			f.Equal(hides, f.write("0/new", "x") != nil)
		})
	}
}
