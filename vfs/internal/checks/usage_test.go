package checks_test

import (
	"fmt"
	"testing"

	"github.com/versofs/versofs/vfs"
)

func TestUsageTellsLiveFromOldFromDeleted(t *testing.T) {
	histEach(t, func(s *histStore) {
		s.play("top=1", "a/k=22", "a/k=4444", "a/deep/gone=88888888", "-a/deep/gone", "skip/k=1")
		u, err := vfs.MeasureUsage(s.ctx, s.root, vfs.WithFilter(func(p vfs.Path) bool { return s.names([]vfs.Path{p}, nil)[0] != "skip/k" }))
		s.NoError(err)
		one := func(bytes int64) vfs.Tally { return vfs.Tally{Files: 1, Versions: 1, Bytes: bytes} }
		a := vfs.Footprint{Live: one(4), Old: one(2), Deleted: one(8)}
		if s.kind == "memfs" || s.kind == "s3" {
			a.Deleted.Markers = 1
		}
		s.Equal([]vfs.FolderUsage{{Footprint: vfs.Footprint{Live: one(1)}}, {Name: "a/", Footprint: a}}, u.Folders)
		s.Equal(vfs.Tally{Files: 2, Versions: 2, Bytes: 5}, u.Total.Live)
		s.EqualValues(10, u.Total.HiddenBytes())
	})
}

func TestUsageNamesOnlyTheFirstFolders(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many folders")
	}
	s := histNew(t, "memfs")
	for i := range 25_000 {
		s.NoError(s.mem.Plant(fmt.Sprintf("t/%05d/k", i), []byte("x")))
	}
	u, err := vfs.MeasureUsage(s.ctx, s.mem.Join("t"))
	s.NoError(err)
	s.Len(u.Folders, 10_000)
	s.Equal("09999/", u.Folders[9999].Name)
	s.Equal([]int64{15_000, 25_000}, []int64{u.Rest.Live.Bytes, u.Total.Live.Bytes})
}
