package mirror_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

// past is what happened to a tree, a day apart: "k" writes that file, and "-k" removes it.
type past []string

// play returns a store with the tree "t", and neighbours on both sides of it.
func (p past) play(bucket string, pageSize int) (_ *memfs.Path, err error) {
	now := longAgo
	root := memfs.New(bucket, memfs.WithVersions(), memfs.WithPageSize(pageSize), memfs.WithClock(func() time.Time { return now }))
	err = errors.Join(root.Plant("s/"+bucket, nil), root.Plant("t0"+bucket, nil), root.Plant("t/always", nil))
	for i, step := range p {
		now = onDay(i + 1)
		if name, removes := strings.CutPrefix(step, "-"); removes {
			err = errors.Join(err, vfs.JoinExact(root, "t/"+name).Remove(context.Background()))
		} else {
			err = errors.Join(err, root.Plant("t/"+name, fmt.Append(nil, i)))
		}
	}
	now = onDay(1000)
	return root, err
}

// sharding is two trees with names in common, and any bounds.
type sharding struct {
	src, dst past
	pageSize int
	at       time.Time
	vfs.Split
}

func drawSharding(t *rapid.T) (s sharding) {
	name := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "/", ".", ".w", "\x01", "é", "\U0010FFFF"}), 1, 3),
		func(pieces []string) string { return strings.Join(pieces, "") })
	file := rapid.SampledFrom(rapid.SliceOfN(name.Filter(func(n string) bool { return !strings.HasSuffix(n, "/") }), 1, 12).Draw(t, "names"))
	step := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "-"}).Draw(t, "step") + file.Draw(t, "name")
	})
	s.src, s.dst = rapid.SliceOfN(step, 5, 40).Draw(t, "source"), rapid.SliceOfN(step, 0, 20).Draw(t, "target")
	s.pageSize, s.at = rapid.SampledFrom([]int{2, 3, 1000}).Draw(t, "page size"), onDay(rapid.IntRange(0, len(s.src)).Draw(t, "at")).Add(time.Hour)
	s.Bounds = rapid.SliceOfN(rapid.OneOf(name, file), 1, 4).Draw(t, "bounds")
	slices.Sort(s.Bounds)
	s.Bounds = slices.Compact(s.Bounds)
	return s
}

// entriesOf leaves out the record of a history copy, which names its runs.
func entriesOf(root *memfs.Path) (lines []string) {
	for _, s := range root.Dump() {
		if !strings.HasPrefix(s.Key, "t/.versofs-copy/") {
			lines = append(lines, fmt.Sprintf("%q %s %t", s.Key, s.Data, s.DeleteMarker))
		}
	}
	return lines
}

// inShards runs all shards at once, and returns the reports of their last runs.
func (s sharding) inShards(mishap string, unlucky, killAt int, run func(context.Context, ...vfs.SweepOption) (mirror.Report, error)) ([]mirror.Report, error) {
	reports, failures := make([]mirror.Report, len(s.Bounds)+1), make([]error, len(s.Bounds)+1)
	var shards sync.WaitGroup
	for i := range reports {
		ctx, kill := context.WithCancel(context.Background())
		defer kill()
		keys := vfs.WithKeyRange(s.Range(i))
		if i == unlucky && mishap == "twice at once" {
			shards.Go(func() { _, _ = run(ctx, keys) })
		}
		shards.Go(func() {
			if i == unlucky && mishap == "killed" {
				_, _ = run(ctx, keys, vfs.WithConcurrency(1), vfs.WithEvents(func(vfs.Event) {
					if killAt--; killAt == 0 {
						kill()
					}
				}))
			}
			reports[i], failures[i] = run(context.Background(), keys)
		})
	}
	shards.Wait()
	return reports, errors.Join(failures...)
}

func TestAnyBoundsSyncATreeAsOneRunDoes(t *testing.T) {
	for name, opts := range map[string]mirror.Options{"current": plain, "delete": deleting, "the past": deleting, "history": wholeHistory} {
		t.Run(name, func(outer *testing.T) {
			rapid.Check(outer, func(t *rapid.T) {
				s := drawSharding(t)
				mishap := rapid.SampledFrom([]string{"none", "twice at once", "killed"}).Draw(t, "mishap")
				unlucky, killAt := rapid.IntRange(0, len(s.Bounds)).Draw(t, "shard"), rapid.IntRange(1, 4).Draw(t, "events")
				var (
					one, many *memfs.Path
					want      mirror.Report
					reports   []mirror.Report
					errs      [5]error
				)
				synctest.Test(outer, func(*testing.T) { // a history copy waits for its rival
					var root *memfs.Path
					root, errs[0] = s.src.play("src", s.pageSize)
					one, errs[1] = s.dst.play("dst", s.pageSize)
					many, errs[2] = s.dst.play("dst", s.pageSize)
					src := root.Join("t")
					if name == "the past" {
						src = vfs.AsOf(src, s.at)
					} else if opts.History {
						_, errs[1] = vfs.PurgeTree(context.Background(), one.Join("t"))
						_, errs[2] = vfs.PurgeTree(context.Background(), many.Join("t"))
					}
					want, errs[3] = mirror.Sync(context.Background(), src, one.Join("t"), opts)
					reports, errs[4] = s.inShards(mishap, unlucky, killAt, func(ctx context.Context, sweep ...vfs.SweepOption) (mirror.Report, error) {
						return mirror.Sync(ctx, src, many.Join("t"), opts, sweep...)
					})
				})
				require.NoError(t, errors.Join(errs[:]...))

				if mishap == "twice at once" && !opts.History {
					// Both runs may add the same copy or marker.
					require.Equal(t, slices.Compact(entriesOf(one)), slices.Compact(entriesOf(many)))
					return
				}
				require.Equal(t, entriesOf(one), entriesOf(many))
				if opts.History {
					unfinished, err := mirror.Unfinished(context.Background(), many.Join("t"))
					require.NoError(t, err)
					require.False(t, unfinished)
					require.Empty(t, allDifferences(t, one.Join("t"), many.Join("t"), vfs.DiffOptions{History: true}))
				}
				if mishap == "none" {
					require.Equal(t, totals(want), totals(reports...))
				}
			})
		})
	}
}

func totals(reports ...mirror.Report) (sum [3]vfs.Tally) {
	for _, r := range reports {
		for i, n := range []vfs.Tally{r.Copied, r.Removed, r.Kept} {
			sum[i] = vfs.Tally{Files: sum[i].Files + n.Files, Versions: sum[i].Versions + n.Versions, Markers: sum[i].Markers + n.Markers, Bytes: sum[i].Bytes + n.Bytes}
		}
	}
	return sum
}

func allDifferences(t *rapid.T, a, b vfs.Path, opts vfs.DiffOptions, sweep ...vfs.SweepOption) (found []vfs.Difference) {
	for d, err := range vfs.Diff(context.Background(), a, b, opts, sweep...) {
		require.NoError(t, err)
		found = append(found, d)
	}
	return found
}

func TestAnyBoundsFindTheDifferencesThatOneRunDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSharding(t)
		src, srcErr := s.src.play("src", s.pageSize)
		dst, dstErr := s.dst.play("dst", s.pageSize)
		require.NoError(t, errors.Join(srcErr, dstErr))
		a, b := src.Join("t"), dst.Join("t")
		for name, c := range map[string]struct {
			a, b vfs.Path
			opts vfs.DiffOptions
		}{
			"two trees": {a, b, vfs.DiffOptions{}},
			"two times": {vfs.AsOf(a, s.at), a, vfs.DiffOptions{}},
			"histories": {a, b, vfs.DiffOptions{History: true}},
		} {
			var got []vfs.Difference
			for i := range len(s.Bounds) + 1 {
				got = append(got, allDifferences(t, c.a, c.b, c.opts, vfs.WithKeyRange(s.Range(i)))...)
			}
			require.Equal(t, allDifferences(t, c.a, c.b, c.opts), got, name)
		}
	})
}
