package copies_test

import (
	"context"
	"fmt"
	"maps"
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

// play writes and deletes a file, a second apart.
func (s store) play(t *testing.T, events string) {
	for event := range strings.FieldsSeq(events) {
		if event == deleted {
			require.NoError(t, s.tree.Join("k").Remove(t.Context()))
		} else {
			require.NoError(t, s.tree.Join("k").WriteFile(t.Context(), strings.NewReader(event)))
		}
		time.Sleep(time.Second)
	}
}

// freezing holds a run's n-th request, and all after it, until thaw is closed. The run
// has made all its checks for that request.
func freezing(ctx context.Context, n int, frozen chan<- struct{}, thaw <-chan struct{}) context.Context {
	var sent atomic.Int64
	return vfs.Observe(ctx, func(ctx context.Context, step vfs.Step) (context.Context, func(error)) {
		if step.URL != "" {
			return ctx, func(error) {}
		}
		count := sent.Add(1)
		if count == int64(n) {
			close(frozen)
		}
		if count >= int64(n) {
			<-thaw
		}
		return ctx, func(error) {}
	})
}

func TestARunThatIsFrozenAtAnyRequestLeavesTheTrueHistory(t *testing.T) {
	targets := maps.Clone(backends)
	targets["s3 without conditions"] = carelessS3
	stories := [][2]string{{"1 - 1 2", "-"}, {"1 - 1", ""}, {"1 2 -", "3"}, {"1 -", "1 -"}}
	for _, to := range slices.Sorted(maps.Keys(targets)) {
		for i, story := range stories {
			if testing.Short() && (i > 0 && to != "s3 without conditions") {
				continue
			}
			t.Run(fmt.Sprint(to, "/", story), func(t *testing.T) {
				t.Parallel()
				for n, reached := 1, true; reached; n++ {
					synctest.Test(t, func(t *testing.T) {
						reached = checkFreeze(t, backends["memfs"](t, "source"), targets[to](t, "target"), story[0], story[1], n)
					})
				}
			})
		}
	}
}

// checkFreeze has the source change, and a second run finish, while the first is frozen.
func checkFreeze(t *testing.T, src, dst store, before, meanwhile string, n int) (reached bool) {
	history := mirror.Options{History: true}
	src.play(t, before)
	frozen, thaw, ended := make(chan struct{}), make(chan struct{}), make(chan struct{})
	var first sync.WaitGroup
	first.Go(func() {
		defer close(ended)
		_, err := mirror.Sync(freezing(t.Context(), n, frozen, thaw), src.tree, dst.tree, history)
		assert.NoError(t, err, "frozen at request %d", n)
	})
	select {
	case <-ended:
		return false
	case <-frozen:
	}
	src.play(t, meanwhile)
	_, err := mirror.Sync(t.Context(), src.tree, dst.tree, history)
	assert.NoError(t, err, "beside a run that is frozen at request %d", n)
	time.Sleep(time.Second)
	close(thaw)
	first.Wait()

	want, got := src.dump(), dst.dump()
	if !dst.markers {
		want, got = want.withoutMarkers(), got.withoutMarkers()
	}
	require.Equal(t, want, got, "frozen at request %d", n)
	for d, err := range vfs.Diff(t.Context(), src.tree, dst.tree, vfs.DiffOptions{History: true}) {
		require.NoError(t, err)
		require.True(t, dst.hides && d.Kind == vfs.DiffUnknown, "frozen at request %d: %+v", n, d)
	}
	again, err := mirror.Sync(t.Context(), src.tree, dst.tree, history)
	require.NoError(t, err, "frozen at request %d", n)
	require.Zero(t, again.Copied, "frozen at request %d", n)
	require.False(t, again.Unfinished, "frozen at request %d", n)
	return true
}
