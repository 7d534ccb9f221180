package faults

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/internal/testenv/faulty"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

var largeSchedules = flag.Int("large-schedules", 12, "how many schedules of a large download to run on each cloud")

// A download returns all the bytes that it has handed out, also with an error.
type download func(ctx context.Context, t *testing.T, folder vfs.Path) ([]byte, error)

var downloads = []download{
	func(ctx context.Context, _ *testing.T, folder vfs.Path) ([]byte, error) {
		f, err := folder.Join("k").Open(ctx)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		got := bytes.NewBuffer(make([]byte, 0, f.Info().Size+bytes.MinRead))
		_, err = io.Copy(struct{ io.Writer }{got}, f) // in small steps
		return got.Bytes(), err
	},
	func(ctx context.Context, _ *testing.T, folder vfs.Path) ([]byte, error) {
		return folder.Join("k").ReadFile(ctx)
	},
	func(ctx context.Context, t *testing.T, folder vfs.Path) ([]byte, error) {
		return toDisk(t, func(disk vfs.Path) error {
			_, err := vfs.Copy(ctx, folder.Join("k"), disk.Join("k"))
			return err
		})
	},
	func(ctx context.Context, t *testing.T, folder vfs.Path) ([]byte, error) {
		return toDisk(t, func(disk vfs.Path) error {
			_, err := mirror.Sync(ctx, folder, disk, mirror.Options{})
			return err
		})
	},
}

func toDisk(t *testing.T, copyTo func(vfs.Path) error) ([]byte, error) {
	dir := t.TempDir()
	err := copyTo(stores.OnDisk(t, dir).Root)
	data, missing := os.ReadFile(filepath.Join(dir, "k"))
	require.Equal(t, err != nil, missing != nil, "a copy leaves a file exactly if it succeeds: %v", err)
	return data, err
}

func TestLargeDownloadsGiveOneVersionAcrossFaultsAndAnOverwrite(t *testing.T) {
	var versions [2][]byte
	for i := range versions {
		versions[i] = make([]byte, 17<<20+5)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(versions[i])
	}
	for _, backend := range clouds {
		for seed := range *largeSchedules {
			t.Run(fmt.Sprint(backend, "/", seed), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { runLargeDownload(t, backend, seed, versions) })
			})
		}
	}
}

func runLargeDownload(t *testing.T, backend string, seed int, versions [2][]byte) {
	dice := rand.New(rand.NewPCG(uint64(seed), 0))
	g := &faulty.Gate{}
	s := faulty.NewStore(t, faulty.Setup{Backend: backend, Plain: backend != "s3" && dice.IntN(2) == 0}, g)
	s.SetVersioning(dice.IntN(2) == 0)
	s.Put("d/k", string(versions[0]), vfs.Lock{})

	ctx, _, err := vfs.ShareBudget(t.Context(), vfs.WithConcurrency(faulty.Pick(dice, 2, 3, 128)))
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	weather := faulty.Weather{
		Kinds: append([]faulty.Fault{faulty.DamagedRead, faulty.ShortRead, faulty.CutBody}, faulty.AllFaults...),
		Rate:  []float64{0, 0.15, 0.4}[seed%3],
	}
	g.Forecast(uint64(seed), weather, cancel)
	g.Intrude = func(*rand.Rand, *faulty.Request) {}
	replies, overwriteAt := 0, 1+dice.IntN(3)
	g.Observe = func(r *faulty.Request) {
		if !r.Content {
			return
		}
		if replies++; replies == overwriteAt {
			g.Logf("overwritten")
			s.Put("d/k", string(versions[1]), vfs.Lock{})
		}
	}

	got, err := downloads[seed%len(downloads)](ctx, t, s.Root.Join("d"))
	synctest.Wait()
	log := strings.Join(g.Log, "\n")
	damaged := slices.Contains(g.Met, faulty.DamagedRead)
	switch {
	case weather.Rate == 0:
		require.NoError(t, err, log)
		require.True(t, bytes.Equal(got, versions[0]), "the version that was opened\n%s", log)
		require.Contains(t, log, "overwritten")
	case err == nil:
		require.True(t, bytes.Equal(got, versions[0]) || bytes.Equal(got, versions[1]), "one whole version\n%s", log)
	case !damaged:
		require.False(t, errors.Is(err, vfs.ErrDamaged), "%v\n%s", err, log)
		require.True(t, bytes.HasPrefix(versions[0], got) || bytes.HasPrefix(versions[1], got), "no mix of versions\n%s", log)
	}
	require.Zero(t, g.OpenBodies.Load(), log)
	require.Zero(t, g.InFlight.Load(), log)
	require.True(t, retry.FlowOf(ctx).Borrow(128<<20), "the memory is given back")
}
