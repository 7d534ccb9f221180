package checks_test

import (
	"fmt"
	"io/fs"
	"testing"

	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
)

func TestWalkLevelGivesOneSortedLevelWithSizes(t *testing.T) {
	histEach(t, func(s *histStore) {
		s.play("a=1", "b/x=1", "c=1")
		s.at(3).play("c=333")
		level := func(p vfs.Path, last string) (got string) {
			s.NoError(vfs.WalkLevel(s.ctx, p, func(child vfs.Path, info vfs.Info) error {
				if got += fmt.Sprint(child.Base(), info.Size); child.Base() == last {
					return fs.SkipAll
				}
				return nil
			}))
			return got
		}
		s.Equal("a1b0c3", level(s.root, ""))
		s.Equal("a1b0", level(s.root, "b"))
		s.Equal("a1b0c3", level(struct{ vfs.Path }{s.root}, ""))
		s.Equal("a1b0c1", level(vfs.AsOf(s.root, histHour(2)), ""))
	})
}

func TestJoinExactNamesExactlyTheListedKey(t *testing.T) {
	s := histNew(t, "memfs")
	for _, name := range []string{"a/b", "a//b", "/a", "../a"} {
		s.NoError(s.mem.Plant("t/"+name, []byte(name)))
		for _, root := range []vfs.Path{s.root, vfs.AsOf(s.root, histHour(2))} {
			data, err := vfs.JoinExact(root, name).ReadFile(s.ctx)
			s.NoError(err)
			s.Equal(name, string(data))
		}
	}
	s.True(vfs.IsFolder(vfs.JoinExact(s.root, "a/")))
	s.ErrorIs(vfs.JoinExact(s.root, "").RemoveAll(s.ctx), fs.ErrInvalid)
	s.ErrorIs(vfs.JoinExact(struct{ vfs.Path }{s.root}, "a//b").Remove(s.ctx), fs.ErrInvalid)
	s.Len(s.live(), 4)

	disk, err := localfs.Open(s.ctx, t.TempDir())
	s.NoError(err)
	s.ErrorIs(histErr(vfs.JoinExact(disk.Join("d"), "../k").Stat(s.ctx)), fs.ErrInvalid)
}
