package retry

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/versofs/versofs/internal/errs"
)

const (
	// TransferMemory is what all the transfers of one operation may hold together.
	TransferMemory = 200 << 20
	// spareMemory is how much of that may be held only to go faster. The rest is
	// always on its way to those who wait.
	spareMemory = 128 << 20
	// burstsPerSecond is how finely a cap on bytes is kept.
	burstsPerSecond = 10
)

// Flow is to an operation's bytes what a Budget is to its requests. It bounds how many
// are in memory, caps how many pass in a second, and counts them.
//
// A transfer waits in Reserve once, for the least that it can work with. It takes
// all else with Borrow, so that no two transfers wait for each other.
type Flow struct {
	memory, spare *semaphore.Weighted
	limiter       *rate.Limiter // nil for no cap
	passed        atomic.Int64
}

type (
	flowKey       struct{}
	unreservedKey struct{}
)

func newFlow() *Flow {
	return &Flow{memory: semaphore.NewWeighted(TransferMemory), spare: semaphore.NewWeighted(spareMemory)}
}

// WithFlow starts an operation. Zero means no cap. Within another operation, the flow is
// the outer one's.
func WithFlow(ctx context.Context, bytesPerSecond int64) (context.Context, error) {
	if bytesPerSecond < 0 {
		return ctx, errs.Invalid("the bandwidth %d is not a positive number", bytesPerSecond)
	}
	if ctx.Value(flowKey{}) != nil {
		return ctx, nil
	}
	f := newFlow()
	if bytesPerSecond > 0 {
		burst := min(max(bytesPerSecond/burstsPerSecond, 1), math.MaxInt32)
		f.limiter = rate.NewLimiter(rate.Limit(bytesPerSecond), int(burst))
	}
	return context.WithValue(ctx, flowKey{}, f), nil
}

// FlowOf returns the operation's flow. Outside an operation, each call gives a new one.
func FlowOf(ctx context.Context) *Flow {
	if f, ok := ctx.Value(flowKey{}).(*Flow); ok {
		return f
	}
	return newFlow()
}

// Reserve waits for memory that a transfer cannot do without.
func (f *Flow) Reserve(ctx context.Context, bytes int64) (release func(), err error) {
	// More could wait for good, behind an open file that nobody reads.
	certain := min(bytes, TransferMemory-spareMemory)
	defer pause(ctx)()
	if err := f.memory.Acquire(ctx, certain); err != nil {
		return nil, err
	}
	if rest := bytes - certain; rest > 0 && f.Borrow(rest) {
		return sync.OnceFunc(func() {
			f.memory.Release(certain)
			f.Return(rest)
		}), nil
	}
	return sync.OnceFunc(func() { f.memory.Release(certain) }), nil
}

// Unreserved marks a transfer that must not wait in Reserve, because it reads a caller's
// data: those who hold the memory may be waiting for the same source. It holds the
// least that it can work with beyond the flow's memory.
func Unreserved(ctx context.Context) context.Context {
	return context.WithValue(ctx, unreservedKey{}, true)
}

// IsUnreserved reports whether ctx is from Unreserved.
func IsUnreserved(ctx context.Context) bool { return ctx.Value(unreservedKey{}) != nil }

// Borrow takes memory by which a transfer goes faster, if it is free and nobody waits.
func (f *Flow) Borrow(bytes int64) bool {
	if !f.spare.TryAcquire(bytes) {
		return false
	}
	if !f.memory.TryAcquire(bytes) {
		f.spare.Release(bytes)
		return false
	}
	return true
}

// Return gives back what Borrow has taken.
func (f *Flow) Return(bytes int64) {
	f.memory.Release(bytes)
	f.spare.Release(bytes)
}

// PerSecond returns the cap on bytes, or the largest number if there is none.
func (f *Flow) PerSecond() int64 {
	if f.limiter == nil || f.limiter.Limit() >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(f.limiter.Limit())
}

// Pass calls read with as much of p as may pass at once. It counts what that gives,
// and waits until the cap allows it. The wait ends with ctx, and is no stall.
func (f *Flow) Pass(ctx context.Context, p []byte, read func([]byte) (int, error)) (int, error) {
	if f.limiter != nil {
		p = p[:min(len(p), f.limiter.Burst())]
	}
	n, err := read(p)
	f.passed.Add(int64(n))
	if f.limiter != nil && n > 0 {
		defer pause(ctx)()
		_ = Sleep(ctx, f.limiter.ReserveN(time.Now(), n).Delay()) // the next read meets the context's end
	}
	return n, err
}

// Passed returns how many bytes have gone through Pass.
func (f *Flow) Passed() int64 { return f.passed.Load() }
