package vfs_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/retention"
)

type treeOperation func(context.Context, vfs.Path, ...vfs.SweepOption) (vfs.Report, error)

// changesAt returns every operation that changes a tree.
func changesAt(at time.Time) map[string]treeOperation {
	restore := func(ctx context.Context, p vfs.Path, opts ...vfs.SweepOption) (vfs.Report, error) {
		return vfs.RestoreTree(ctx, p, at, opts...)
	}
	plus := func(op treeOperation, opt vfs.SweepOption) treeOperation {
		return func(ctx context.Context, p vfs.Path, opts ...vfs.SweepOption) (vfs.Report, error) {
			return op(ctx, p, append(opts, opt)...)
		}
	}
	return map[string]treeOperation{
		"purge": vfs.PurgeTree, "purge deleted": plus(vfs.PurgeTree, vfs.WithOnlyDeleted(0)), "remove": vfs.RemoveTree,
		"undelete": vfs.UndeleteTree, "restore": restore, "restore and remove": plus(restore, vfs.WithRemoveNewer()),
		"prune": func(ctx context.Context, p vfs.Path, opts ...vfs.SweepOption) (vfs.Report, error) {
			return vfs.PruneTree(ctx, p, vfs.PrunePolicy{Keep: 1}, opts...)
		},
	}
}

// replay makes a store in which each key in turn is written, or removed if it starts with "-", a day apart.
func replay(t require.TestingT, pageSize int, steps []string) *memfs.Path {
	now := epoch
	root := memfs.New("b", memfs.WithVersions(), memfs.WithPageSize(pageSize), memfs.WithClock(func() time.Time { return now }))
	for i, step := range append(steps, "t", "t0", "s/k") {
		now = now.Add(day)
		if key, removes := strings.CutPrefix(step, "-"); !removes || strings.HasSuffix(key, "/") {
			require.NoError(t, root.Plant(key, fmt.Append(nil, i)))
		} else {
			require.NoError(t, vfs.JoinExact(root, key).Remove(context.Background()))
		}
	}
	return root
}

func dumped(root *memfs.Path) (lines []string) {
	for _, s := range root.Dump() {
		lines = append(lines, fmt.Sprintf("%q %s", s.Key, s.Data))
	}
	return lines
}

func addUp(a, b vfs.Tally) vfs.Tally {
	return vfs.Tally{Files: a.Files + b.Files, Versions: a.Versions + b.Versions, Markers: a.Markers + b.Markers, Bytes: a.Bytes + b.Bytes}
}

func drawTreeAndBounds(t *rapid.T) (steps []string, pageSize int, split vfs.Split) {
	name := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "/", ".", "\x01", "é", "\U0010FFFF", "\xff"}), 0, 3),
		func(pieces []string) string { return strings.Join(pieces, "") })
	names := rapid.SliceOfN(name, 1, 20).Draw(t, "names")
	for range rapid.IntRange(0, 60).Draw(t, "steps") {
		steps = append(steps, rapid.SampledFrom([]string{"t/", "t/", "-t/"}).Draw(t, "step")+rapid.SampledFrom(names).Draw(t, "name"))
	}
	bounds := rapid.SliceOfN(rapid.OneOf(name, rapid.SampledFrom(names)), 1, 5).Draw(t, "bounds")
	slices.Sort(bounds)
	split.Bounds = slices.DeleteFunc(slices.Compact(bounds), func(b string) bool { return b == "" })
	return steps, rapid.SampledFrom([]int{2, 3, 5, 1000}).Draw(t, "page size"), split
}

func TestAnyBoundsChangeATreeAsOneRunDoes(t *testing.T) {
	for name := range changesAt(epoch) {
		t.Run(name, func(t *testing.T) {
			rapid.Check(t, func(t *rapid.T) {
				steps, pageSize, split := drawTreeAndBounds(t)
				op := changesAt(epoch.Add(time.Duration(rapid.IntRange(0, len(steps)).Draw(t, "at")) * day))[name]
				one, many := replay(t, pageSize, steps), replay(t, pageSize, steps)
				want, wantErr := op(context.Background(), one.Join("t"))

				mishap := rapid.SampledFrom([]string{"none", "twice at once", "killed"}).Draw(t, "mishap")
				unlucky, killAt := rapid.IntRange(0, len(split.Bounds)).Draw(t, "shard"), rapid.IntRange(1, 4).Draw(t, "events")
				reports, failures := make([]vfs.Report, len(split.Bounds)+1), make([]error, len(split.Bounds)+1)
				var shards sync.WaitGroup
				for i := range reports {
					ctx, kill := context.WithCancel(context.Background())
					defer kill()
					keys := vfs.WithKeyRange(split.Range(i))
					if i == unlucky && mishap == "twice at once" {
						shards.Go(func() { _, _ = op(ctx, many.Join("t"), keys) })
					}
					shards.Go(func() {
						if i == unlucky && mishap == "killed" {
							_, _ = op(ctx, many.Join("t"), keys, vfs.WithConcurrency(2), vfs.WithEvents(func(vfs.Event) {
								if killAt--; killAt == 0 {
									kill()
								}
							}))
						}
						reports[i], failures[i] = op(context.Background(), many.Join("t"), keys)
					})
				}
				shards.Wait()

				var removed, restored, kept vfs.Tally
				for i, r := range reports {
					removed, restored, kept = addUp(removed, r.Removed), addUp(restored, r.Restored), addUp(kept, r.Kept)
					if mishap != "twice at once" || !errors.Is(failures[i], vfs.ErrChanged) {
						require.Equal(t, fmt.Sprint(wantErr), fmt.Sprint(failures[i]))
					}
				}
				if mishap == "twice at once" {
					// Both runs may add the same marker or copy.
					require.Equal(t, slices.Compact(dumped(one)), slices.Compact(dumped(many)))
					return
				}
				require.Equal(t, dumped(one), dumped(many))
				if mishap == "none" {
					require.Equal(t, []vfs.Tally{want.Removed, want.Restored, want.Kept}, []vfs.Tally{removed, restored, kept})
				}
			})
		})
	}
}

func TestAnyBoundsReadEachEntryOnceAndInItsOwnRange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		steps, pageSize, split := drawTreeAndBounds(t)
		root, ctx := replay(t, pageSize, steps), context.Background()
		for i := range len(split.Bounds) + 1 {
			after, upTo := split.Range(i)
			var want, got []string
			for _, s := range root.Dump() {
				if name, ok := strings.CutPrefix(s.Key, "t/"); ok && (after == "" || name > after) && (upTo == "" || name <= upTo) {
					want = append(want, s.Key+" "+s.VersionID)
				}
			}
			for v, err := range vfs.TreeVersions(ctx, root.Join("t"), vfs.WithKeyRange(after, upTo)) {
				require.NoError(t, err)
				got = append(got, v.Path.(*memfs.Path).Key()+" "+v.ID)
			}
			require.Equal(t, want, got)
			u, err := vfs.MeasureUsage(ctx, root.Join("t"), vfs.WithKeyRange(after, upTo))
			require.NoError(t, err)
			all := addUp(u.Total.Live, addUp(u.Total.Old, u.Total.Deleted))
			require.EqualValues(t, len(want), all.Versions+all.Markers)
		}
	})
}

func TestARangeListsLittleBeyondItselfAlsoToConfirm(t *testing.T) {
	f, listed := newFake(t, deletedFiles(3000)), 0
	f.pageSize = 100
	f.afterList = func(_ driver.ListRequest, page *driver.Page) { listed += len(page.Entries) }
	_, err := vfs.PurgeTree(t.Context(), f.path("t"), vfs.WithKeyRange("000999", "001199"), vfs.WithConcurrency(1))
	require.NoError(t, err)
	assert.Len(t, f.content(), 2800)
	assert.LessOrEqual(t, listed, 400+2*100)
}

func TestAStoreThatCannotSeekStillGivesExactlyTheRange(t *testing.T) {
	// backwards lists the files in falling order.
	backwards := func(f *fake) {
		f.afterList = func(req driver.ListRequest, page *driver.Page) {
			var from int
			_, _ = fmt.Sscan(strings.TrimPrefix(req.Cursor, "0 \"\" "), &from)
			keys := slices.DeleteFunc(slices.Clone(f.keys), func(key string) bool { return key <= req.StartAfter })
			slices.Reverse(keys)
			*page = driver.Page{Seamless: true}
			for _, key := range keys[from:min(from+7, len(keys))] {
				page.Entries = append(page.Entries, f.files[key]...)
			}
			if from+7 < len(keys) {
				page.Next = fmt.Sprint("0 \"\" ", from+7)
			}
		}
	}
	refuses := func(f *fake) {
		f.beforeList = func(req driver.ListRequest) error {
			if req.StartAfter != "" {
				return errors.ErrUnsupported
			}
			return nil
		}
	}
	for name, quirk := range map[string]func(*fake){
		"says so":             func(f *fake) { backwards(f); f.traits.Seeks = false },
		"shows another order": backwards,
		"refuses":             refuses,
		"refuses, one to a page": func(f *fake) {
			refuses(f)
			// The last file comes first, on a page that shows no order.
			f.afterList = func(req driver.ListRequest, page *driver.Page) {
				if req.Cursor == "" {
					*page = driver.Page{Entries: f.files["t/000049"], Next: `0 ""`, Seamless: true}
				} else {
					page.Entries = slices.DeleteFunc(page.Entries, func(e driver.Entry) bool { return e.Key == "t/000049" })
				}
			}
		},
		"ignores the start": func(f *fake) {
			f.afterList = func(req driver.ListRequest, page *driver.Page) {
				req.StartAfter = ""
				*page = f.list(req)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			for bounds, want := range map[[2]string]int{{"", "000009"}: 10, {"000009", "000029"}: 20, {"000029", ""}: 20} {
				f := newFake(t, deletedFiles(50))
				f.pageSize = 10
				quirk(f)
				assert.Len(t, visits(t, f.path("t"), vfs.WithKeyRange(bounds[0], bounds[1])), want, bounds)
			}
		})
	}
}

func TestARefusedStartIsNotTakenForAStoreWithoutVersions(t *testing.T) {
	f := newFake(t, deletedFiles(3))
	f.beforeList = func(req driver.ListRequest) error {
		if req.StartAfter != "" {
			return errors.ErrUnsupported
		}
		return nil
	}
	report, err := vfs.PurgeTree(t.Context(), f.path("t"), vfs.WithKeyRange("000000", ""))
	require.NoError(t, err)
	assert.True(t, report.Versioned)
	assert.Equal(t, deletedFiles(1), f.content())
}

func TestAStoreWithoutVersionsStillSeeks(t *testing.T) {
	f, listed := newFake(t, tree{}), 0
	for i := range 50 {
		f.put(fmt.Sprintf("t/%06d", i), "v1")
	}
	f.beforeList = func(req driver.ListRequest) error {
		if req.Versions {
			return errors.ErrUnsupported
		}
		return nil
	}
	f.afterList = func(_ driver.ListRequest, page *driver.Page) { listed += len(page.Entries) }
	assert.Len(t, visits(t, f.path("t"), vfs.WithKeyRange("000039", "")), 10)
	assert.Equal(t, 1+10, listed)
}

func TestDisorderThatShowsOnlyAfterASeekIsAFailure(t *testing.T) {
	f := newFake(t, deletedFiles(50))
	f.pageSize = 10
	f.afterList = func(req driver.ListRequest, page *driver.Page) {
		if e := page.Entries; req.Cursor != "" {
			page.Entries = slices.Concat(e[2:], e[:2])
		}
	}
	_, err := vfs.MeasureUsage(t.Context(), f.path("t"), vfs.WithKeyRange("000009", ""))
	assert.ErrorContains(t, err, "part of the key range may have been missed")
}

func TestASecondRangeOnlyNarrows(t *testing.T) {
	f := newFake(t, deletedFiles(10))
	assert.Equal(t, tree{"t/000004": {"v1", "m"}}, visits(t, f.path("t"),
		vfs.WithKeyRange("000003", "000008"), vfs.WithKeyRange("000001", "000004"), vfs.WithKeyRange("", "")))
}

func TestARangeIsRefusedWhereItCannotApply(t *testing.T) {
	root, ctx := replay(t, 10, []string{"t/k", "-t/k"}), t.Context()
	before, file, keys := dumped(root), root.Join("t/k"), vfs.WithKeyRange("x", "")
	id := root.Dump()[3].VersionID
	for name, run := range map[string]func() (vfs.Report, error){
		"backwards": func() (vfs.Report, error) { return vfs.PurgeTree(ctx, root.Join("t"), vfs.WithKeyRange("z", "a")) },
		"equal":     func() (vfs.Report, error) { return vfs.PurgeTree(ctx, root.Join("t"), vfs.WithKeyRange("k", "k")) },
		"disjoint":  func() (vfs.Report, error) { return vfs.PurgeTree(ctx, root.Join("t"), keys, vfs.WithKeyRange("", "l")) },
		"purge":     func() (vfs.Report, error) { return vfs.Purge(ctx, file, keys) },
		"prune":     func() (vfs.Report, error) { return vfs.Prune(ctx, file, vfs.PrunePolicy{KeepNone: true}, keys) },
		"version":   func() (vfs.Report, error) { return vfs.PurgeVersion(ctx, file, id, keys) },
		"undelete":  func() (vfs.Report, error) { return vfs.Undelete(ctx, file, keys) },
		"restore":   func() (vfs.Report, error) { return vfs.Restore(ctx, file, id, keys) },
		"retain": func() (vfs.Report, error) {
			_, err := retention.Run(ctx, root.Join("t"), retention.EtcdManagerLayout(), retention.Policy{Last: 1}, keys)
			return vfs.Report{}, err
		},
	} {
		_, err := run()
		require.ErrorIs(t, err, fs.ErrInvalid, name)
		assert.Regexp(t, "WithKeyRange|key range", err.Error(), name)
	}
	assert.Equal(t, before, dumped(root))
}

func ExampleSplitTree() {
	ctx, logs := context.Background(), memfs.New("bucket", memfs.WithVersions()).Join("logs")
	for _, name := range []string{"2024/a", "2024/b", "2025/a", "2025/b", "2026/a", "2026/b"} {
		_ = logs.Join(name).WriteFile(ctx, strings.NewReader("text"))
	}
	split, err := vfs.SplitTree(ctx, logs, 3)
	if err != nil {
		panic(err)
	}
	for i := range 3 { // each could run on a machine of its own
		after, upTo := split.Range(i)
		report, err := vfs.PurgeTree(ctx, logs, vfs.WithKeyRange(after, upTo))
		fmt.Printf("after %q, up to %q: %d files, %v\n", after, upTo, report.Removed.Files, err)
	}
	// Output:
	// after "", up to "2025": 2 files, <nil>
	// after "2025", up to "2026": 2 files, <nil>
	// after "2026", up to "": 2 files, <nil>
}
