package copies_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

var seeds = flag.Int("seeds", 2, "how many random histories go through each pair of backends")

var names = []string{"a", "a.b", "dir/b", "dir/sub/c", "dir/.hidden", "ü +%"}

func TestEveryPairOfBackendsShowsTheSameViewAtEveryTimeAfterKills(t *testing.T) {
	kinds := slices.Sorted(maps.Keys(backends))
	for i, from := range kinds {
		for j, to := range kinds {
			for seed := range *seeds {
				// The short run has each backend once as a source, and once as a target.
				if testing.Short() && (seed > 0 || j != (i+1)%len(kinds)) {
					continue
				}
				t.Run(fmt.Sprintf("%s to %s/%d", from, to, seed), func(t *testing.T) {
					t.Parallel()
					synctest.Test(t, func(t *testing.T) {
						w := world{T: t, Rand: rand.New(rand.NewPCG(uint64(seed), uint64(i*len(kinds)+j)))}
						w.check(backends[from](t, "source"), backends[to](t, "target"))
					})
				})
			}
		}
	}
}

type world struct {
	*testing.T
	*rand.Rand
	// times has a moment after each change.
	times       []time.Time
	deletedOnce []string
	// copied is what the target held when it last was finished.
	copied histories
	// fresh has the files that were written since the last whole copy.
	fresh []string
}

func (w *world) check(src, dst store) {
	for range 3 {
		w.live(src)
		for range w.IntN(3) {
			w.copyUntilKilled(src, dst, w.IntN(40))
		}
		if w.IntN(2) == 0 {
			w.live(src) // so a half-made copy meets a longer history
		}
		w.copyAtOnce(src, dst, 1+w.IntN(3))

		want, got := src.dump(), dst.dump()
		if !src.markers || !dst.markers {
			want, got = want.withoutMarkers(), got.withoutMarkers()
		}
		require.Equal(w, want.withDeletesMerged(), got.withDeletesMerged())
		unfinished, err := mirror.Unfinished(w.Context(), dst.tree)
		require.NoError(w, err)
		require.False(w, unfinished)
	}
	again, err := mirror.Sync(w.Context(), src.tree, dst.tree, mirror.Options{History: true})
	require.NoError(w, err)
	require.Zero(w, again.Copied)

	for _, at := range w.times {
		want, err := src.view(w.Context(), at)
		if !src.dates && errors.Is(err, errors.ErrUnsupported) {
			continue
		}
		require.NoError(w, err)
		got, err := dst.view(w.Context(), at)
		require.NoError(w, err)
		if !src.dates {
			// The copy knows of the deletes that it has seen, and the source forgets them.
			maps.DeleteFunc(want, func(name string, _ seen) bool { return got[name] == seen{} && slices.Contains(w.deletedOnce, name) })
		}
		for name, file := range want {
			if copied := got[name]; file.content == hidden || copied.content == hidden {
				require.Contains(w, w.deletedOnce, name)
				want[name] = seen{copied.content, file.time} // the dumps have compared the content
			}
		}
		require.Equal(w, want, got, "at %s", at)
	}
	if src.dates {
		for difference, err := range vfs.Diff(w.Context(), src.tree, dst.tree, vfs.DiffOptions{History: true, Checksum: true}) {
			require.NoError(w, err)
			if difference.Kind != vfs.DiffUnknown || !src.hides && !dst.hides || !slices.Contains(w.deletedOnce, difference.Name) {
				assert.Zero(w, difference)
			}
		}
	}
}

// live changes the source. Contents repeat, and so do times.
func (w *world) live(s store) {
	write := func(name, content string) {
		require.NoError(w, s.tree.Join(name).WriteFile(w.Context(), strings.NewReader(content)))
		w.fresh = append(w.fresh, name)
	}
	write(names[0], "first")
	for range 3 + w.IntN(8) {
		if w.IntN(4) > 0 {
			time.Sleep(time.Hour)
			w.times = append(w.times, time.Now().Add(-time.Minute))
		}
		// A version that is hidden before it is copied fails the copy, as vaultfs's tests show.
		if name := names[w.IntN(len(names))]; w.IntN(3) == 0 && (!s.hides || !slices.Contains(w.fresh, name)) {
			require.NoError(w, s.tree.Join(name).Remove(w.Context()))
			w.deletedOnce = append(w.deletedOnce, name)
		} else {
			write(name, fmt.Sprint("content ", w.IntN(3)))
		}
	}
	time.Sleep(time.Hour)
	w.times = append(w.times, time.Now().Add(-time.Minute))
}

// copyUntilKilled lets so many requests through, and then none: not even those that would tidy up.
func (w *world) copyUntilKilled(src, dst store, requests int) {
	running, kill := context.WithCancel(w.Context())
	defer kill()
	var sent atomic.Int64
	ctx := vfs.Observe(running, func(ctx context.Context, step vfs.Step) (context.Context, func(error)) {
		if step.URL == "" && sent.Add(1) > int64(requests) {
			kill()
			var cut context.CancelFunc
			ctx, cut = context.WithCancel(ctx)
			cut()
		}
		return ctx, func(error) {}
	})
	_, err := mirror.Sync(ctx, src.tree, dst.tree, mirror.Options{History: true}, vfs.WithConcurrency(1+w.IntN(4)))
	if running.Err() == nil {
		require.NoError(w, err)
	}
	// A file that shows anything but its source's latest state has been begun, or not been reached.
	unfinished, err := mirror.Unfinished(w.Context(), dst.tree)
	require.NoError(w, err)
	want := src.dump().withoutMarkers()
	for name, events := range dst.dump().withoutMarkers() {
		if !slices.Equal(events, want[name]) && !slices.Equal(events, w.copied[name]) {
			require.True(w, unfinished, "%s is half way, and the copy does not say so", name)
		}
	}
	if !unfinished {
		w.copied = dst.dump().withoutMarkers()
	}
}

// copyAtOnce runs the same copy several times side by side, with requests that take random times.
func (w *world) copyAtOnce(src, dst store, runs int) {
	var group sync.WaitGroup
	var mu sync.Mutex
	for range runs {
		ctx := vfs.Observe(w.Context(), func(ctx context.Context, step vfs.Step) (context.Context, func(error)) {
			if step.URL == "" {
				mu.Lock()
				delay := time.Duration(w.IntN(200)) * time.Millisecond
				mu.Unlock()
				time.Sleep(delay)
			}
			return ctx, func(error) {}
		})
		group.Go(func() {
			_, err := mirror.Sync(ctx, src.tree, dst.tree, mirror.Options{History: true})
			assert.NoError(w, err)
		})
	}
	group.Wait()
	w.copied, w.fresh = dst.dump().withoutMarkers(), nil
}

// seen is a file in a view.
type seen struct{ content, time string }

// hidden stands for the content of a version that the store lets nobody read.
const hidden = "?"

func (s store) view(ctx context.Context, at time.Time) (map[string]seen, error) {
	files := map[string]seen{}
	return files, vfs.Walk(ctx, vfs.AsOf(s.tree, at), func(p vfs.Path, info vfs.Info) error {
		name, relErr := vfs.Rel(s.tree, p)
		data, err := p.ReadFile(ctx)
		if s.hides && errors.Is(err, errors.ErrUnsupported) {
			data, err = []byte(hidden), nil
		}
		files[name] = seen{string(data), info.ModTime.UTC().Format(time.RFC3339Nano)}
		return errors.Join(relErr, err)
	})
}

// withDeletesMerged lets one delete stand for several in a row, as a copy may.
func (h histories) withDeletesMerged() histories {
	merged := histories{}
	for name, entries := range h {
		merged[name] = slices.CompactFunc(slices.Clone(entries), func(a, b string) bool { return a == deleted && b == deleted })
	}
	return merged
}
