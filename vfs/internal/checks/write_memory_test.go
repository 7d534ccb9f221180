package checks_test

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

const (
	budgetMemory = 200 << 20
	// Of writes whose size is unknown, so many fit in a budget's memory.
	streamsInBudget = budgetMemory / (32 << 20)
)

// countedZeros adds what is read of it to a total.
type countedZeros struct{ total *atomic.Int64 }

func (z countedZeros) Read(p []byte) (int, error) {
	clear(p)
	z.total.Add(int64(len(p)))
	return len(p), nil
}

func someZeros(size int64) io.Reader { return io.LimitReader(countedZeros{new(atomic.Int64)}, size) }

// inBudget runs a test in a budget, which ends after an hour of waiting.
func inBudget(t *testing.T, backend string, test func(context.Context, *testing.T, stores.Store)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		ctx, _, err := vfs.ShareBudget(ctx)
		require.NoError(t, err)
		test(ctx, t, stores.New(t, stores.Setup{Backend: backend}))
	})
}

// writesFromPipes starts n writes. end closes their pipes, and checks that each had size bytes.
func writesFromPipes(ctx context.Context, t *testing.T, root vfs.Path, n int) (all io.Writer, end func(size int64)) {
	var writes sync.WaitGroup
	var pipes []io.Writer
	sizes := make([]int64, n)
	for i := range n {
		r, w := io.Pipe()
		pipes = append(pipes, w)
		writes.Go(func() {
			defer r.Close()
			info, err := vfs.Write(ctx, root.Join(string(rune('a'+i))), r)
			assert.NoError(t, err)
			sizes[i] = info.Size
		})
	}
	return io.MultiWriter(pipes...), func(size int64) {
		for _, w := range pipes {
			assert.NoError(t, w.(io.Closer).Close())
		}
		writes.Wait()
		for _, got := range sizes {
			assert.Equal(t, size, got)
		}
	}
}

func TestWritesWithinOneBudgetShareItsMemory(t *testing.T) {
	for name, w := range map[string]struct {
		count, size int64
		opts        []vfs.WriteOption
	}{
		"small, of a known size":    {count: 64, size: 4 << 20, opts: []vfs.WriteOption{vfs.WithSize(4 << 20)}},
		"small, of an unknown size": {count: 64, size: 4 << 20},
		"large":                     {count: 12, size: 24 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			inBudget(t, stores.S3, func(ctx context.Context, t *testing.T, s stores.Store) {
				s.S3.SetDelays(s3test.Delays{PerMiBSent: 10 * time.Second})
				ctx, cancel := context.WithCancel(ctx)
				var read atomic.Int64
				var writes sync.WaitGroup
				for range w.count {
					writes.Go(func() {
						_, err := vfs.Write(ctx, s.Root.Join("k"), io.LimitReader(countedZeros{&read}, w.size), w.opts...)
						assert.ErrorIs(t, err, context.Canceled)
					})
				}
				time.Sleep(30 * time.Second) // nothing has arrived by then
				assert.LessOrEqual(t, read.Load(), budgetMemory+w.count*64<<10)
				assert.Greater(t, read.Load(), int64(budgetMemory/3))
				cancel()
				writes.Wait()
			})
		})
	}
}

func TestWritesGiveTheirMemoryBack(t *testing.T) {
	inBudget(t, stores.Disk, func(ctx context.Context, t *testing.T, s stores.Store) {
		began := time.Now() // the bubble's clock moves only while all wait
		for range 2 * streamsInBudget {
			must(vfs.Write(ctx, s.Root.Join("k"), someZeros(6<<20)))
			_, err := vfs.Write(ctx, s.Root.Join("k"), someZeros(1<<20), vfs.WithSize(64<<20))
			require.ErrorIs(t, err, vfs.ErrDamaged)
		}
		assert.Zero(t, time.Since(began))
	})
}

func TestOneStreamMayFeedMoreWritesThanTheMemoryHolds(t *testing.T) {
	inBudget(t, stores.Memfs, func(ctx context.Context, t *testing.T, s stores.Store) {
		all, end := writesFromPipes(ctx, t, s.Root, 2*streamsInBudget)
		end(must(io.Copy(all, someZeros(1<<20))))
	})
}

func TestWhatFeedsWritesMayMakeACopyMeanwhile(t *testing.T) {
	inBudget(t, stores.Disk, func(ctx context.Context, t *testing.T, s stores.Store) {
		must(vfs.Write(ctx, s.Root.Join("source"), someZeros(9<<20)))
		all, end := writesFromPipes(ctx, t, s.Root, streamsInBudget)
		defer end(must(io.Copy(all, someZeros(1<<20))))
		_, err := vfs.Copy(ctx, s.Root.Join("source"), s.Root.Join("copy"))
		assert.NoError(t, err)
	})
}

func TestWritesMayBeFedByDownloadsInTheSameBudget(t *testing.T) {
	inBudget(t, stores.S3, func(ctx context.Context, t *testing.T, s stores.Store) {
		const size = 20 << 20
		const skipped = 2 << 20
		must(vfs.Write(ctx, s.Root.Join("source"), someZeros(size)))
		disk := stores.New(t, stores.Setup{Backend: stores.Disk}).Root
		// The downloads hold their ranges before any write has memory.
		files := make([]vfs.File, streamsInBudget+2)
		for i := range files {
			files[i] = must(s.Root.Join("source").Open(ctx))
			must(io.CopyN(io.Discard, files[i], skipped))
		}
		var writes sync.WaitGroup
		for _, f := range files {
			writes.Go(func() {
				defer f.Close()
				info, err := vfs.Write(ctx, disk.Join("k"), f)
				assert.NoError(t, err)
				assert.EqualValues(t, size-skipped, info.Size)
			})
		}
		writes.Wait()
	})
}
