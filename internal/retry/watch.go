package retry

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"
)

// StallLimit is how long a request may go without moving. It is twice the
// longest freeze of a client or server that must do no harm.
const StallLimit = time.Minute

// ErrStalled is the failure of a request that stopped moving.
var ErrStalled = errors.New("the store did not answer for a minute")

// Watch cancels a context when the work under it stops moving.
type Watch struct {
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu    sync.Mutex
	timer *time.Timer
	armed bool
}

// NewWatch returns a watch that must be closed.
func NewWatch(ctx context.Context) *Watch {
	w := &Watch{}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	return w
}

// Context ends when the work stalls or the watch is closed.
func (w *Watch) Context() context.Context { return w.ctx }

// During watches f, and nothing between its calls: a caller who is slow to read
// has not stalled. If f is cancelled for stalling, its error is ErrStalled.
func (w *Watch) During(f func() error) error {
	w.arm(true)
	err := f()
	w.arm(false)
	if err != nil && errors.Is(context.Cause(w.ctx), ErrStalled) {
		// err says "context canceled", which the caller's context was not.
		return ErrStalled
	}
	return err
}

func (w *Watch) arm(on bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.armed = on
	switch {
	case !on:
		w.timer.Stop()
	case w.timer == nil:
		w.timer = time.AfterFunc(StallLimit, func() { w.cancel(ErrStalled) })
	default:
		w.timer.Reset(StallLimit)
	}
}

// Moved notes progress.
func (w *Watch) Moved() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.armed {
		w.timer.Reset(StallLimit)
	}
}

// Close ends the context.
func (w *Watch) Close() { w.cancel(nil) }

// Moving returns body with every read counting as progress.
func Moving(body io.ReadSeeker, moved func()) io.ReadSeeker { return moving{body, moved} }

type moving struct {
	io.ReadSeeker
	moved func()
}

func (m moving) Read(p []byte) (int, error) {
	m.moved()
	return m.ReadSeeker.Read(p)
}
