package vfs_test

import (
	"fmt"
	"io/fs"
	"testing"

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
