// Package retry decides which failed requests are tried again, when, and for
// how long. It also gives up on an attempt that has stalled.
package retry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"time"
)

var (
	// ErrTransient marks an answer after which another attempt may succeed.
	ErrTransient = errors.New("passing failure")
	// ErrThrottled marks the store's request to slow down.
	ErrThrottled = errors.New("throttled")
	// ErrUnderstood matches a failure whose meaning a backend has stated.
	ErrUnderstood = errors.New("understood")
)

const (
	// Attempts bounds the tries after answers marked ErrTransient: about 8 seconds.
	Attempts = 9
	// Stalls bounds the tries that stall.
	Stalls = 3
	// ThrottleLimit is how long throttling may go on without any progress.
	ThrottleLimit = 10 * time.Minute

	// DefaultConcurrency and MaxConcurrency are how many requests one operation
	// has under way at once.
	DefaultConcurrency, MaxConcurrency = 64, 1024

	// A store that has answered before is probably restarting, and is waited for
	// for about a minute. One that never has is probably a wrong address.
	attemptsAfterContact  = 32
	attemptsBeforeContact = 4
)

// Link remembers whether a store has ever answered. The zero value is ready.
type Link struct{ answered atomic.Bool }

// Hooks observe and pace the attempts of Do. Each may be nil.
type Hooks struct {
	// Slots has room for the attempts that may run at once.
	Slots chan struct{}
	// Before runs before each attempt, outside its time limit. It fails only if ctx ends.
	Before func(context.Context) error
	// Retrying is told of each failure that is going to be retried.
	Retrying func(err error, wait time.Duration)
}

// Do runs attempt until it succeeds, fails for good, or has been tried often
// enough. An attempt that runs for StallLimit without calling moved is cancelled.
// If ctx ends, the result matches its error.
func (l *Link) Do(ctx context.Context, hooks Hooks, attempt func(ctx context.Context, moved func()) error) error {
	return l.Repeat(ctx, hooks, func() error {
		watch := NewWatch(ctx)
		defer watch.Close()
		within := watch.Context()
		if hooks.Slots != nil {
			within = context.WithValue(within, slotHolder{hooks.Slots}, watch)
		}
		return watch.During(func() error { return attempt(within, watch.Moved) })
	})
}

// slotHolder is the context key for the watch of an attempt that holds one of these slots.
type slotHolder struct{ slots chan struct{} }

// Repeat is Do for an attempt that watches itself.
func (l *Link) Repeat(ctx context.Context, hooks Hooks, attempt func() error) error {
	if outer, ok := ctx.Value(slotHolder{hooks.Slots}).(*Watch); ok {
		// An attempt makes a request of its own. Waiting for a second slot could
		// deadlock, and this request's waits are no stall of that attempt.
		hooks.Slots = nil
		outer.arm(false)
		defer outer.arm(true)
	}
	var passing, network, stalls, throttles int
	var throttledSince time.Time
	for {
		err := hooks.run(ctx, attempt)
		if err == nil {
			l.answered.Store(true)
			return nil
		}
		if ctx.Err() != nil {
			return withContextError(ctx, err)
		}
		var wait time.Duration
		var again bool
		switch {
		case errors.Is(err, ErrStalled):
			stalls++
			again = stalls < Stalls
		case errors.Is(err, ErrThrottled):
			if throttles++; throttles == 1 {
				throttledSince = time.Now()
			}
			wait, again = ThrottleBackoff(throttles), time.Since(throttledSince) < ThrottleLimit
		case errors.Is(err, ErrTransient):
			passing++
			wait, again = Backoff(passing), passing < Attempts
		case IsNetwork(err):
			network++
			wait, again = Backoff(network), network < attemptsBeforeContact || l.answered.Load() && network < attemptsAfterContact
		}
		if !again {
			return err
		}
		if hooks.Retrying != nil {
			hooks.Retrying(err, wait)
		}
		if Sleep(ctx, wait) != nil {
			return withContextError(ctx, err)
		}
	}
}

func (h Hooks) run(ctx context.Context, attempt func() error) error {
	if h.Slots != nil {
		select {
		case h.Slots <- struct{}{}:
			defer func() { <-h.Slots }()
		case <-ctx.Done():
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if h.Before != nil {
		if err := h.Before(ctx); err != nil {
			return err
		}
	}
	return attempt()
}

// withContextError keeps err's text, which may name an upload left behind, but
// not its kind: what a cancelled request says about the file means nothing.
func withContextError(ctx context.Context, err error) error {
	if errors.Is(err, ctx.Err()) {
		return err
	}
	return fmt.Errorf("%w (after: %s)", ctx.Err(), err.Error())
}

// Passing reports whether err is of a kind that Do retries.
func Passing(err error) bool {
	return errors.Is(err, ErrTransient) || errors.Is(err, ErrThrottled) || errors.Is(err, ErrStalled) || IsNetwork(err)
}

// IsNetwork reports whether err is a failure to connect, or a connection that broke.
func IsNetwork(err error) bool {
	if err == nil {
		return false
	}
	if _, ok := errors.AsType[*net.OpError](err); ok {
		return true
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, net.ErrClosed) || errors.Is(err, io.ErrClosedPipe) {
		return true
	}
	if errors.Is(err, ErrUnderstood) {
		return false // its text may quote a key
	}
	// net/http does not export these.
	text := err.Error()
	for _, sign := range []string{
		"server closed idle connection", "transport connection broken", "http2: ", "stream error: ",
		"TLS handshake timeout", "timeout awaiting response headers", "Client.Timeout",
	} {
		if strings.Contains(text, sign) {
			return true
		}
	}
	return false
}

// Backoff is the pause after the nth failure in a row.
func Backoff(n int) time.Duration {
	return jitter(min(50*time.Millisecond<<min(n-1, 8), 3*time.Second))
}

// ThrottleBackoff is the pause after the nth throttled request in a row. A few
// requests a second burden no store, so it grows further only when that has
// not helped for a long time.
func ThrottleBackoff(n int) time.Duration {
	if n > 256 {
		return jitter(5 * time.Second)
	}
	return jitter(min(10*time.Millisecond<<min(n-1, 8), 200*time.Millisecond))
}

func jitter(d time.Duration) time.Duration { return d/2 + rand.N(d/2) }

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	t := time.NewTimer(d)
	defer t.Stop()
	select {
	case <-t.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}
