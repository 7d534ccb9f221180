package cloud

import (
	"context"
	"sync/atomic"

	"github.com/versofs/versofs/internal/retry"
)

// MostParts is how many parts of one upload may be under way. Clouds cap each connection.
const MostParts = 16

// buffers holds the parts of one upload. Beyond those that have been reserved, it borrows
// from the operation's memory for as long as the store is what it waits for.
//
// Only finish and noteFailure may be called from other goroutines.
type buffers struct {
	flow *retry.Flow
	most int
	// unreserved says that only one part needs no loan. Otherwise all that the plan allows do not.
	unreserved bool
	// finished has the buffer of each part that is no longer under way.
	finished chan []byte
	// troubled is set once an attempt has failed. A thin link gets no better with more parts.
	troubled atomic.Bool

	underWay int
	idle     [][]byte
	loans    []int64
}

func newBuffers(ctx context.Context, planned int) *buffers {
	most := min(MostParts, retry.Concurrency(ctx))
	return &buffers{flow: retry.FlowOf(ctx), most: most, unreserved: retry.IsUnreserved(ctx), finished: make(chan []byte, max(planned, most))}
}

// await returns once there is room for a part, with a buffer of that size if one is idle.
// The plan allows so many such parts.
func (b *buffers) await(size int64, planned int) (idle []byte) {
	own := planned
	if b.unreserved {
		own = 1
	}
	for len(b.finished) > 0 {
		b.collect(size)
	}
	for len(b.loans) > 0 && (b.loans[0] != size || b.hasTooMany(own, planned)) {
		b.repay()
		if len(b.idle) > 0 {
			b.pop()
		}
	}
	for b.underWay >= own+len(b.loans) && !b.borrow(size, planned) {
		b.collect(size)
	}
	for len(b.idle) > 0 {
		if data := b.pop(); int64(cap(data)) == size {
			return data
		}
	}
	return nil
}

func (b *buffers) hasTooMany(own, planned int) bool {
	waitsForData := len(b.idle) > planned
	return waitsForData || (b.troubled.Load() && own+len(b.loans) > planned)
}

func (b *buffers) pop() []byte {
	last := len(b.idle) - 1
	data := b.idle[last]
	b.idle[last] = nil
	b.idle = b.idle[:last]
	return data
}

// collect waits for a part to finish.
func (b *buffers) collect(size int64) {
	data := <-b.finished
	b.underWay--
	if int64(cap(data)) == size {
		b.idle = append(b.idle, data)
	}
}

func (b *buffers) borrow(size int64, planned int) bool {
	wanted := b.underWay + 1
	mayExceedPlan := wanted <= b.most && int64(wanted)*size <= retry.TransferMemory && !b.troubled.Load()
	if (wanted > planned && !mayExceedPlan) || !b.flow.Borrow(size) {
		return false
	}
	b.loans = append(b.loans, size)
	return true
}

func (b *buffers) repay() {
	b.flow.Return(b.loans[0])
	b.loans = b.loans[1:]
}

// start counts a part as under way, until finish.
func (b *buffers) start() { b.underWay++ }

// finish takes the part's buffer, or nil if that may not be used again.
func (b *buffers) finish(data []byte) { b.finished <- data }

func (b *buffers) noteFailure() { b.troubled.Store(true) }

// close follows the last part's end.
func (b *buffers) close() {
	for len(b.loans) > 0 {
		b.repay()
	}
}
