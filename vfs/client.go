package vfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/internal/copies"
	"github.com/versofs/versofs/vfs/internal/history"
)

// client makes one operation's calls on a backend, and remembers what they taught it.
type client struct {
	*store
	lister *history.Lister
	// copies gives the listings that go by a history copy's original times.
	copies *copies.Reader

	enabled answer
	// versioningErr is why the store did not tell whether versioning is enabled.
	// It may be read once versioningEnabled has returned.
	versioningErr error
	locks         lockLookups
}

// answer is an optional look-up that is made at most once.
type answer struct {
	mu    sync.Mutex
	ready chan struct{} // waiting on a mutex would stop testing/synctest's clock
	yes   bool
}

func (a *answer) get(ask func() bool) bool {
	a.mu.Lock()
	first := a.ready == nil
	if first {
		a.ready = make(chan struct{})
	}
	a.mu.Unlock()
	if first {
		a.yes = ask()
		close(a.ready)
	}
	<-a.ready
	return a.yes
}

func (s *store) client() *client {
	t := s.traits
	traits := history.Traits{Versioned: t.Versioned, Markers: t.Markers, OldestFirst: t.OldestFirst, Seeks: t.Seeks}
	c := &client{store: s}
	c.lister = &history.Lister{Store: source{c}, Traits: traits, Link: &s.link}
	c.copies = copies.NewReader(c.lister, source{c})
	return c
}

// request makes one attempt at a method of the backend. That counts as one
// request, unless the backend counts its own.
func (s *store) request(ctx context.Context, name string, method func(context.Context) error) error {
	if _, ok := s.backend.(retry.Metered); ok {
		return method(ctx)
	}
	return retry.Request(ctx, name, method)
}

// request is the same for a method with an argument and a result.
func request[In, Out any](ctx context.Context, s *store, name string, method func(context.Context, In) (Out, error), in In) (out Out, err error) {
	err = s.request(ctx, name, func(ctx context.Context) (err error) {
		out, err = method(ctx, in)
		return err
	})
	return out, err
}

// call is request with retries.
func call[T any](ctx context.Context, s *store, name string, method func(context.Context) (T, error)) (result T, err error) {
	err = s.link.Do(ctx, func(ctx context.Context, _ func()) error {
		return s.request(ctx, name, func(ctx context.Context) (err error) {
			result, err = method(ctx)
			return err
		})
	})
	return result, err
}

// stat returns what the backend does, reserved metadata included.
func (s *store) stat(ctx context.Context, key, versionID string) (Info, error) {
	return call(ctx, s, "Stat", func(ctx context.Context) (Info, error) {
		return s.backend.Stat(ctx, StatRequest{Key: key, VersionID: versionID})
	})
}

// versioningEnabled reports whether the store is known to keep every version.
func (c *client) versioningEnabled(ctx context.Context) bool {
	return c.enabled.get(func() (enabled bool) {
		c.versioningErr = errs.New(errors.ErrUnsupported, "the store does not tell")
		if reader, ok := c.backend.(VersioningReader); ok {
			enabled, c.versioningErr = call(ctx, c.store, "VersioningEnabled", reader.VersioningEnabled)
		}
		return enabled && c.versioningErr == nil
	})
}

// versionLimit returns how many versions a key can hold, or zero for any number.
func (s *store) versionLimit(ctx context.Context, key string) (int, error) {
	limiter, ok := s.backend.(VersionLimiter)
	if !ok {
		return 0, nil
	}
	return call(ctx, s, "VersionLimit", func(ctx context.Context) (int, error) { return limiter.VersionLimit(ctx, key) })
}

// explain completes the refusal of an entry. It reads the details of a lock,
// and finds out whether a bare denial is a lock: S3 has one code for both.
func (c *client) explain(ctx context.Context, e entry, refusal error) error {
	locked := LockedError{Err: refusal}
	known, isLock := errs.As[*LockedError](refusal)
	if isLock {
		locked = *known
	} else if !errors.Is(refusal, fs.ErrPermission) || e.DeleteMarker {
		return refusal
	}
	locked.Path = c.url(e.Key)
	if locked.VersionID == "" {
		locked.VersionID = e.VersionID
	}
	if locked.Mode != "" || locked.LegalHold {
		return &locked
	}
	lock, err := c.readLock(ctx, e, isLock)
	switch {
	case err == nil && (isLock || c.active(lock)):
		locked.Mode, locked.LegalHold = lock.Mode, lock.LegalHold
		if !lock.RetainUntil.IsZero() {
			locked.RetainUntil = lock.RetainUntil
		}
		return &locked
	case isLock:
		return &locked
	case err != nil:
		return fmt.Errorf("%w; it may also be a lock, whose state could not be read (%s)", refusal, err.Error())
	}
	return refusal
}

// active reports whether a lock still holds, by the store's clock.
func (c *client) active(lock Lock) bool {
	now, _ := c.lister.Now() // the store ends its locks by its own clock, right or wrong
	return lock.Active(now)
}
