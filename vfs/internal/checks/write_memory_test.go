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
	// So many streams would fill a budget's memory, if each reserved four parts.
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

func TestWritesWithinOneBudgetHoldOnePartEachBeyondItsMemory(t *testing.T) {
	inBudget(t, stores.S3, func(ctx context.Context, t *testing.T, s stores.Store) {
		const count, part = 12, 8 << 20
		s.S3.SetDelays(s3test.Delays{PerMiBSent: 5 * time.Second})
		ctx, cancel := context.WithCancel(ctx)
		var read atomic.Int64
		var writes sync.WaitGroup
		for range count {
			writes.Go(func() {
				_, err := vfs.Write(ctx, s.Root.Join("k"), countedZeros{&read})
				assert.ErrorIs(t, err, context.Canceled)
			})
		}
		time.Sleep(30 * time.Second) // no part has arrived by then
		assert.LessOrEqual(t, read.Load(), int64(budgetMemory+count*part))
		assert.Greater(t, read.Load(), int64(2*count*part), "parts go side by side")
		cancel()
		writes.Wait()
	})
}

func TestSlowStreamsKeepNoOtherWriteWaiting(t *testing.T) {
	inBudget(t, stores.S3, func(ctx context.Context, t *testing.T, s stores.Store) {
		const begun, lines = 1 << 20, 100
		logs, end := writesFromPipes(ctx, t, s.Root, streamsInBudget)
		must(io.Copy(logs, someZeros(begun)))
		var logging sync.WaitGroup
		logging.Go(func() {
			for range lines {
				time.Sleep(300 * time.Millisecond)
				must(logs.Write([]byte("\n")))
			}
		})
		began := time.Now() // the bubble's clock moves only while all wait
		must(vfs.Write(ctx, s.Root.Join("large"), someZeros(9<<20)))
		assert.Zero(t, time.Since(began))
		logging.Wait()
		end(begun + lines)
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
