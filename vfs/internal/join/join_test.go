package join

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs/driver"
)

func listingOf(t *testing.T, limit int, files ...File) *Listing {
	l := &Listing{limit: limit}
	t.Cleanup(l.Close)
	for _, f := range files {
		require.NoError(t, l.add(f))
		require.Less(t, len(l.held), limit, "files in memory")
	}
	l.sort()
	return l
}

func TestEachNameIsPairedOnceWhateverTheOrderOfTheListings(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var listings [2]*Listing
		want := map[string][2][]driver.Entry{}
		for side := range listings {
			var files []File
			for _, i := range random.Perm(60)[:random.IntN(60)] {
				f := File{Name: fmt.Sprint(i/4, []string{"", "/a", ".txt", "\xff\x00"}[i%4])}
				for v := range 1 + random.IntN(3) {
					f.Entries = append(f.Entries, driver.Entry{Key: f.Name, VersionID: fmt.Sprint(side, v), ModTime: time.Unix(9, int64(i)).UTC(), Current: v == 0})
				}
				both := want[f.Name]
				both[side] = f.Entries
				want[f.Name], files = both, append(files, f)
			}
			files = append(files, files[:len(files)/4]...) // as a store that repeats a page
			listings[side] = listingOf(t, 2+random.IntN(40), files...)
		}
		for range 2 {
			var names []string
			require.NoError(t, Join(t.Context(), listings[0], listings[1], func(a, b File) error {
				names = append(names, a.Name)
				assert.Equal(t, a.Name, b.Name)
				assert.Equal(t, want[a.Name], [2][]driver.Entry{a.Entries, b.Entries})
				return a.Doubt()
			}))
			require.Equal(t, slices.Sorted(maps.Keys(want)), names, "seed %d", seed)
		}
	}
}

func TestAFileThatIsListedTwiceAndDifferentlyIsInDoubt(t *testing.T) {
	l := listingOf(t, 9, File{Name: "k", Entries: []driver.Entry{{VersionID: "1"}}}, File{Name: "k", Entries: []driver.Entry{{VersionID: "2"}}})
	assert.Error(t, l.Cursor().Find("k").Doubt())
}

func TestADamagedTemporaryFileEndsTheJoin(t *testing.T) {
	files := []File{{Name: "a"}, {Name: "b"}, {Name: "c"}, {Name: "d"}}
	for cut := int64(1); cut < 40; cut++ {
		source := listingOf(t, 4, files...)
		require.NoError(t, source.spill.Truncate(source.ends[0]-cut))
		assert.ErrorContains(t, Join(t.Context(), source, nil, func(_, _ File) error { return nil }), "temporary file", "%d bytes short", cut)
	}
}

func TestTheTemporaryFileNeedsAFolderAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	listingOf(t, 1, File{Name: "a"}).Close()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)

	t.Setenv("TMPDIR", filepath.Join(dir, "missing"))
	t.Setenv("TMP", filepath.Join(dir, "missing"))
	err = (&Listing{limit: 1}).add(File{Name: "a"})
	assert.ErrorContains(t, err, "temporary file")
	assert.NotErrorIs(t, err, os.ErrNotExist, "that would mean a missing source")
}
