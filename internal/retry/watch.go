package retry

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/versofs/versofs/internal/errs"
)

// StallLimit is how long a request may go without moving. It is twice the
// longest freeze of a client or server that must do no harm.
const StallLimit = time.Minute

// Watch cancels a context when the work under it stops moving.
type Watch struct {
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu    sync.Mutex
	timer *time.Timer
	// pauses counts the reasons not to watch, of which being outside During is one.
	pauses int
}

type watchKey struct{}

// NewWatch returns a watch that must be closed.
func NewWatch(ctx context.Context) *Watch {
	w := &Watch{pauses: 1}
	w.ctx, w.cancel = context.WithCancelCause(context.WithValue(ctx, watchKey{}, w))
	return w
}

// Context ends when the work stalls or the watch is closed.
func (w *Watch) Context() context.Context { return w.ctx }

// During watches f, and nothing between its calls: a caller who is slow to read
// has not stalled. If f is cancelled for stalling, its error is ErrStalled.
func (w *Watch) During(f func() error) error {
	w.add(-1)
	err := f()
	w.add(1)
	if err != nil && errors.Is(context.Cause(w.ctx), errs.ErrStalled) && !errors.Is(err, errs.ErrLockLifted) {
		// err says "context canceled", which the caller's context was not.
		return errs.ErrStalled
	}
	return err
}

// pause stops the watch that ctx is under, if there is one, until resume is called.
func pause(ctx context.Context) (resume func()) {
	w, ok := ctx.Value(watchKey{}).(*Watch)
	if !ok {
		return func() {}
	}
	w.add(1)
	return func() { w.add(-1) }
}

// add changes the number of pauses, and starts the time limit anew.
func (w *Watch) add(pauses int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pauses += pauses
	switch {
	case w.pauses > 0 && w.timer != nil:
		w.timer.Stop()
	case w.pauses > 0:
	case w.timer == nil:
		w.timer = time.AfterFunc(StallLimit, func() { w.cancel(errs.ErrStalled) })
	default:
		w.timer.Reset(StallLimit)
	}
}

// Moved notes progress.
func (w *Watch) Moved() { w.add(0) }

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
