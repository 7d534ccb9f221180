package vfs_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// inOrder returns what Walk and TreeVersions give, in their order.
func inOrder(t require.TestingT, p vfs.Path, concurrency int) (lines []string) {
	ctx, _, err := vfs.ShareBudget(context.Background(), vfs.WithConcurrency(concurrency))
	require.NoError(t, err)
	require.NoError(t, vfs.Walk(ctx, p, func(p vfs.Path, _ vfs.Info) error {
		lines = append(lines, vfs.Key(p))
		return nil
	}))
	for v, err := range vfs.TreeVersions(ctx, p) {
		require.NoError(t, err)
		lines = append(lines, vfs.Key(v.Path)+" "+v.ID)
	}
	return lines
}

func TestListingAheadKeepsTheOrderOfOneUnbrokenListing(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "b", "z", "0", "1", "/", ".", "~", "é", "世", "\U0010FFFF", "long-shared-name-"})
	splits := 0
	rapid.Check(t, func(t *rapid.T) {
		content := tree{}
		for range rapid.IntRange(0, 300).Draw(t, "files") {
			key := "t/"
			for _, p := range rapid.SliceOfN(piece, 0, 5).Draw(t, "key") {
				key += p
			}
			content[key] = history("v", rapid.IntRange(1, 4).Draw(t, "versions"))
		}
		f := newFake(t, content)
		f.pageSize = rapid.IntRange(1, 12).Draw(t, "page size")
		want := inOrder(t, f.path("t"), 1)
		require.False(t, wasSplit(f))
		assert.Equal(t, want, inOrder(t, f.path("t"), rapid.IntRange(2, 40).Draw(t, "concurrency")))
		if wasSplit(f) {
			splits++
		}
	})
	assert.Greater(t, splits, 10)
}

const slowPage = 100

// slowTree has pages that take as long as a cloud's. It needs a bubble.
func slowTree(t *testing.T, files int, key func(int) string) (f *fake, keys []string, listed *atomic.Int64) {
	content := tree{}
	for i := range files {
		content["t/"+key(i)] = []string{"v1"}
	}
	f = newFake(t, content)
	f.pageSize = slowPage
	listed = new(atomic.Int64)
	f.afterList = func(_ driver.ListRequest, page *driver.Page) {
		listed.Add(int64(len(page.Entries)))
		time.Sleep(20*time.Millisecond + time.Duration(len(page.Entries))*1300*time.Microsecond)
	}
	return f, slices.Sorted(maps.Keys(content)), listed
}

func hashedName(i int) string { return fmt.Sprintf("%08x", uint32(i)*2654435761) }

func TestWalkListsAheadWithinBoundsOnEveryShapeOfTree(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs a large tree")
	}
	for name, key := range map[string]func(i int) string{
		"dated":   func(i int) string { return epoch.Add(time.Duration(i) * 40 * time.Minute).Format(time.RFC3339) },
		"folders": func(i int) string { return fmt.Sprintf("f%02d/%s", i%37, hashedName(i)) },
		"hashes":  hashedName,
		"numbers": func(i int) string { return fmt.Sprint(i) },
		"deep":    func(i int) string { return fmt.Sprintf("%d/%d/%d/%d/%d", i%3, i%5, i%7, i%11, i) },
		"small folders, then large ones": func(i int) string {
			if i < 500 {
				return fmt.Sprintf("a%d/%d", i%10, i)
			}
			return fmt.Sprintf("%c/%s", 'b'+i%4, hashedName(i))
		},
	} {
		for files, faster := range map[int]float64{5_000: 4, 50_000: 8} {
			t.Run(fmt.Sprint(name, "/", files), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					f, keys, _ := slowTree(t, files, key)
					start := time.Now()
					var got []string
					require.NoError(t, vfs.Walk(t.Context(), f.path("t"), func(p vfs.Path, _ vfs.Info) error {
						got = append(got, vfs.Key(p))
						return nil
					}))
					require.True(t, slices.Equal(keys, got))
					pages := files / slowPage
					speedup := float64(pages) * float64(150*time.Millisecond) / float64(time.Since(start))
					t.Logf("%.1f times as fast, with %d requests for %d pages", speedup, len(f.lists), pages)
					assert.Greater(t, speedup, faster)
					assert.Less(t, len(f.lists), 4*pages)
				})
			})
		}
	}
}

func TestWalkListsLittleAheadOfACallerWhoWaitsOrStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, _, listed := slowTree(t, 40_000, hashedName)
		for stopAt, mostPages := range map[int]int64{1: 1, slowPage + 1: 3, 10 * slowPage: 150} {
			listed.Store(0)
			seen := 0
			require.NoError(t, vfs.Walk(t.Context(), f.path("t"), func(vfs.Path, vfs.Info) error {
				if seen++; seen < stopAt {
					return nil
				}
				time.Sleep(time.Hour)
				return fs.SkipAll
			}))
			assert.LessOrEqual(t, listed.Load(), mostPages*slowPage)
		}
	})
}

func TestWalkLeavesNoGapBeforeARangeThatFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, keys, _ := slowTree(t, 5_000, hashedName)
		broken := errors.New("broken")
		var failed atomic.Bool
		f.beforeList = func(req driver.ListRequest) error {
			if req.Limit == 0 && max(req.Prefix, req.StartAfter) >= "t/4" && !failed.Swap(true) {
				time.Sleep(10 * time.Second) // the later ranges are listed meanwhile
				return broken
			}
			return nil
		}
		var got []string
		err := vfs.Walk(t.Context(), f.path("t"), func(p vfs.Path, _ vfs.Info) error {
			got = append(got, vfs.Key(p))
			return nil
		})
		require.ErrorIs(t, err, broken)
		require.Equal(t, keys[:len(got)], got)
	})
}

func TestARoleThatMayListOnlyTheExactPrefixListsALargeTree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, keys, _ := slowTree(t, 5_000, hashedName)
		f.beforeList = func(req driver.ListRequest) error {
			if req.Prefix != "t/" {
				return fs.ErrPermission
			}
			return nil
		}
		paths, err := f.path("t").ReadTree(t.Context())
		require.NoError(t, err)
		require.Len(t, paths, len(keys))
	})
}
