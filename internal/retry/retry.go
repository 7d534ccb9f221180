// Package retry decides which failed requests are tried again, when, and for
// how long. It gives up on an attempt that has stalled, and keeps all attempts
// within their operation's Budget.
package retry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/versofs/versofs/internal/errs"
)

const (
	// Attempts bounds the tries after answers marked ErrTransient: about 8 seconds.
	Attempts = 9
	// Stalls bounds the tries that stall.
	Stalls = 3
	// ThrottleLimit is how long throttling may go on without any progress.
	ThrottleLimit = 10 * time.Minute
	// maxAsked bounds the wait that a Retry-After header can ask for.
	maxAsked = 5 * time.Minute

	// A store that has answered before is probably restarting, and is waited for
	// for about a minute. One that never has is probably a wrong address.
	attemptsAfterContact  = 32
	attemptsBeforeContact = 4
)

// Link remembers whether a store has ever answered. The zero value is ready.
type Link struct{ answered atomic.Bool }

// Do runs attempt until it succeeds, fails for good, or has been tried often
// enough. If ctx ends, the result matches its error.
func (l *Link) Do(ctx context.Context, attempt func(ctx context.Context, moved func()) error) error {
	return l.Repeat(ctx, func() error { return l.Once(ctx, attempt) })
}

// Once makes one attempt. An attempt that runs for StallLimit without calling
// moved is cancelled.
func (l *Link) Once(ctx context.Context, attempt func(ctx context.Context, moved func()) error) error {
	defer pause(ctx)()
	watch := NewWatch(ctx)
	defer watch.Close()
	err := watch.During(func() error { return attempt(watch.Context(), watch.Moved) })
	if err == nil {
		l.answered.Store(true)
	}
	return err
}

// Repeat is Do for an attempt that watches itself.
func (l *Link) Repeat(ctx context.Context, attempt func() error) error {
	// Within another attempt, these waits are no stall of that one.
	defer pause(ctx)()
	var tries Tries
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := attempt()
		if err == nil {
			l.answered.Store(true)
			return nil
		}
		if ctx.Err() != nil {
			return withContextError(ctx, err)
		}
		wait, again := l.Next(&tries, err)
		if !again {
			return err
		}
		Log(ctx).Info("retrying a request", "wait", wait, "error", err)
		if Sleep(ctx, wait) != nil {
			return withContextError(ctx, err)
		}
	}
}

// Tries counts the failures of one piece of work. The zero value is ready.
type Tries struct {
	transient, network, stalls, throttles int
	throttledSince                        time.Time
}

// Next counts a failure, and says whether to try again and how long to wait first.
func (l *Link) Next(t *Tries, err error) (wait time.Duration, again bool) {
	switch {
	case errors.Is(err, errs.ErrStalled):
		t.stalls++
		again = t.stalls < Stalls
	case errors.Is(err, errs.ErrThrottled):
		t.throttles++
		if t.throttles == 1 {
			t.throttledSince = time.Now()
		}
		wait = ThrottleBackoff(t.throttles)
		again = time.Since(t.throttledSince) < ThrottleLimit
	case errors.Is(err, errs.ErrTransient):
		t.transient++
		wait = Backoff(t.transient)
		again = t.transient < Attempts
	case IsNetwork(err):
		t.network++
		wait = Backoff(t.network)
		again = t.network < attemptsBeforeContact || (l.answered.Load() && t.network < attemptsAfterContact)
	}
	return max(wait, Asked(err)), again
}

// After adds to err the wait that the reply's Retry-After header asks for, if any.
func After(err error, reply http.Header) error {
	text := reply.Get("Retry-After")
	var wait time.Duration
	if seconds, bad := strconv.ParseUint(text, 10, 32); bad == nil {
		wait = time.Duration(seconds) * time.Second
	} else if until, bad := http.ParseTime(text); bad == nil {
		// By the server's own clock, where the reply shows it.
		wait = time.Until(until)
		if now, bad := http.ParseTime(reply.Get("Date")); bad == nil {
			wait = until.Sub(now)
		}
	}
	if err == nil || wait <= 0 {
		return err
	}
	return &delayed{err, min(wait, maxAsked)}
}

type delayed struct {
	error
	wait time.Duration
}

func (e *delayed) Unwrap() error { return e.error }

// Asked returns the wait that After added to err, or zero.
func Asked(err error) time.Duration {
	if d, ok := errs.As[*delayed](err); ok {
		return d.wait
	}
	return 0
}

// withContextError keeps err's text, which may name an upload left behind, but
// not its kind: what a cancelled request says about the file means nothing.
func withContextError(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, ctx.Err()):
		return err
	case errors.Is(err, errs.ErrLockLifted):
		return errors.Join(ctx.Err(), err)
	}
	return fmt.Errorf("%w (after: %s)", ctx.Err(), err.Error())
}

// Retryable reports whether err is of a kind that Do retries.
func Retryable(err error) bool {
	return errors.Is(err, errs.ErrTransient) || errors.Is(err, errs.ErrThrottled) || errors.Is(err, errs.ErrStalled) || IsNetwork(err)
}

// IsNetwork reports whether err is a failure to connect, or a connection that broke.
func IsNetwork(err error) bool {
	if err == nil {
		return false
	}
	if _, ok := errs.As[*net.OpError](err); ok {
		return true
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, net.ErrClosed) || errors.Is(err, io.ErrClosedPipe) {
		return true
	}
	if errors.Is(err, errs.ErrClassified) {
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

// MayHaveLanded reports whether a change may have been made in spite of its failure.
func MayHaveLanded(ctx context.Context, err error) bool {
	broken, isNetwork := errs.As[*net.OpError](err)
	neverSent := (isNetwork && broken.Op == "dial") || errors.Is(err, errs.ErrCredentials)
	turnedAway := errors.Is(err, errs.ErrThrottled) && !errors.Is(err, errs.ErrMayHaveWorked)
	if err == nil || neverSent || turnedAway {
		return false
	}
	return ctx.Err() != nil || Retryable(err) || errors.Is(err, errs.ErrUnknownOutcome)
}
