package vfs_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// visits makes a dry run, and returns each key's IDs as often as it met them.
func visits(t require.TestingT, p vfs.Path, opts ...vfs.SweepOption) tree {
	seen := tree{}
	record := vfs.WithEvents(func(e vfs.Event) {
		key := e.Version.Path.(*fakePath).Key()
		seen[key] = append(seen[key], e.Version.ID)
		slices.Sort(seen[key])
		slices.Reverse(seen[key])
	})
	_, err := vfs.PurgeTree(context.Background(), p, append(opts, vfs.WithDryRun(), record)...)
	require.NoError(t, err)
	return seen
}

func wasSplit(f *fake) bool {
	return slices.ContainsFunc(f.lists, func(req driver.ListRequest) bool { return req.StartAfter != "" })
}

func TestASplitListingVisitsEachKeyExactlyOnce(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "b", "z", "0", "1", "/", ".", "~", "\x01", "\x7f", "é", "è", "世", "\U0010FFFF", "\xff", "long-shared-name-"})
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
		f.put("t0", "v1")
		f.pageSize = rapid.IntRange(1, 12).Draw(t, "page size")
		assert.Equal(t, content, visits(t, f.path("t"), vfs.WithConcurrency(rapid.IntRange(2, 40).Draw(t, "concurrency"))))
		if wasSplit(f) {
			splits++
		}
	})
	assert.Greater(t, splits, 10)
}

func TestSmallTreesAndAConcurrencyOfOneAreNotSplit(t *testing.T) {
	small, large := newFake(t, deletedFiles(1000)), newFake(t, deletedFiles(5000))
	visits(t, small.path("t"))
	visits(t, large.path("t"), vfs.WithConcurrency(1))
	assert.Len(t, small.lists, 2)
	assert.Len(t, large.lists, 10)
}

func TestAStoreThatCannotStartAfterAKeyIsListedUnbroken(t *testing.T) {
	content := deletedFiles(400)
	refuses, ignores := newFake(t, content), newFake(t, content)
	refuses.beforeList = func(req driver.ListRequest) error {
		if req.StartAfter != "" {
			return errors.New("bad marker")
		}
		return nil
	}
	ignores.afterList = func(req driver.ListRequest, page *driver.Page) {
		req.StartAfter = ""
		*page = ignores.list(req)
	}
	for _, f := range []*fake{refuses, ignores} {
		f.pageSize = 10
		assert.Len(t, visits(t, f.path("t")), 400)
	}
}

func TestSplittingShortensTheChainOfRoundTripsAtABoundedCost(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs a large tree")
	}
	const files, pageSize = 20000, 100
	for name, key := range map[string]func(i int) string{
		"dated":   func(i int) string { return epoch.Add(time.Duration(i) * 40 * time.Minute).Format(time.RFC3339) },
		"folders": func(i int) string { return fmt.Sprintf("f%02d/%08x", i%37, uint32(i)*2654435761) },
		"random":  func(i int) string { return fmt.Sprintf("%08x", uint32(i)*2654435761) },
		"one deep folder, then many small ones": func(i int) string {
			if i < 500 {
				return fmt.Sprintf("0/a/very/deep/folder/%d", i)
			}
			return fmt.Sprintf("%d/f", i)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				content := tree{}
				for i := range files {
					content["t/"+key(i)] = []string{"v1"}
				}
				f := newFake(t, content)
				f.pageSize = pageSize
				f.afterList = func(_ driver.ListRequest, page *driver.Page) {
					time.Sleep(20*time.Millisecond + time.Duration(len(page.Entries))*1300*time.Microsecond)
				}
				start := time.Now()
				assert.Len(t, visits(t, f.path("t")), files)
				const pages = files / pageSize
				speedup := float64(pages*150*time.Millisecond) / float64(time.Since(start))
				t.Logf("%.1f times as fast, with %d requests for %d pages", speedup, len(f.lists), pages)
				assert.Greater(t, speedup, 5.0)
				assert.Less(t, len(f.lists), 3*pages)
			})
		})
	}
}
