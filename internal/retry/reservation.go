package retry

import (
	"context"
	"sync/atomic"
	"time"
)

// standstill is how long all who hold memory must have waited for their callers' data,
// before one who waits for memory is taken to be the cause.
const standstill = time.Second

// Reservation is the memory that a transfer cannot do without.
type Reservation struct {
	flow          *Flow
	certain, loan int64
}

// activity tells whether the holders of reservations will go on by themselves.
type activity struct {
	// working counts those that do not wait for a caller's data.
	working atomic.Int64
	changes atomic.Int64
}

func (a *activity) add(working int64) {
	a.changes.Add(1)
	a.working.Add(working)
}

// Reserve waits for memory, which must be released once.
//
// One goroutine may feed several writes, or feed one and make a copy meanwhile. Then no
// memory comes free until the waiting ends. So at a standstill, one transfer goes ahead
// without any.
func (f *Flow) Reserve(ctx context.Context, bytes int64) (*Reservation, error) {
	// More could wait for good, behind an open file that nobody reads.
	r := &Reservation{flow: f, certain: min(bytes, TransferMemory-spareMemory)}
	rest := bytes - r.certain
	defer pause(ctx)()
	if err := f.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer f.turn.Release(1)
	if !f.memory.TryAcquire(r.certain) && !f.awaitMemory(ctx, r.certain) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		r.certain = 0
	}
	if rest > 0 && f.Borrow(rest) {
		r.loan = rest
	}
	f.holders.add(1)
	return r, nil
}

// awaitMemory gives up at a standstill, or when ctx ends.
func (f *Flow) awaitMemory(ctx context.Context, bytes int64) (acquired bool) {
	for ctx.Err() == nil {
		before := f.holders.changes.Load()
		limited, cancel := context.WithTimeout(ctx, standstill)
		err := f.memory.Acquire(limited, bytes)
		cancel()
		if err == nil {
			return true
		}
		if f.holders.working.Load() <= 0 && f.holders.changes.Load() == before {
			break
		}
	}
	return false
}

// AwaitCaller says that the holder waits for data from outside this module, until done is called.
func (r *Reservation) AwaitCaller() (done func()) {
	r.flow.holders.add(-1)
	return func() { r.flow.holders.add(1) }
}

// Keep gives back all but so many bytes.
func (r *Reservation) Keep(bytes int64) {
	r.flow.Return(r.loan)
	r.loan = 0
	kept := min(r.certain, bytes)
	r.flow.memory.Release(r.certain - kept)
	r.certain = kept
}

// Release gives back all.
func (r *Reservation) Release() {
	r.Keep(0)
	r.flow.holders.add(-1)
}
