package vfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

// caller makes one operation's calls on a backend: retried, paced and counted.
type caller struct {
	*store

	// noVersions is set on a plain store, and when a versioned one turns out not
	// to list versions.
	noVersions atomic.Bool
	// listedVersions is set once it has listed them, which rules that out.
	listedVersions atomic.Bool

	enabled, noLocks answer
	// versioningErr is why the store did not tell whether versioning is enabled.
	// It may be read once versioningEnabled has returned.
	versioningErr   error
	locksUnreadable atomic.Bool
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

func (s *store) caller() *caller {
	c := &caller{store: s}
	c.noVersions.Store(!s.traits.Versioned)
	return c
}

// do makes a call on the backend, with retries.
func (c *caller) do(ctx context.Context, attempt func(ctx context.Context, moved func()) error) error {
	return c.link.Do(ctx, func(ctx context.Context, moved func()) error {
		return c.request(ctx, "", func(ctx context.Context) error { return attempt(ctx, moved) })
	})
}

// request counts a call on the backend as one request, unless the backend counts its own.
func (s *store) request(ctx context.Context, name string, call func(context.Context) error) error {
	if _, ok := s.backend.(retry.Metered); ok {
		return call(ctx)
	}
	return retry.Request(ctx, name, call)
}

// call is do for a request with a result.
func call[T any](ctx context.Context, c *caller, attempt func(context.Context) (T, error)) (T, error) {
	var result T
	err := c.do(ctx, func(ctx context.Context, _ func()) (err error) {
		result, err = attempt(ctx)
		return err
	})
	return result, err
}

// stat returns what the backend does, reserved metadata included.
func (c *caller) stat(ctx context.Context, key, versionID string) (Info, error) {
	return call(ctx, c, func(ctx context.Context) (Info, error) {
		return c.backend.Stat(ctx, StatRequest{Key: key, VersionID: versionID})
	})
}

// versioningEnabled reports whether the store is known to keep every version.
func (c *caller) versioningEnabled(ctx context.Context) bool {
	return c.enabled.get(func() (enabled bool) {
		c.versioningErr = errs.New(errors.ErrUnsupported, "the store does not tell")
		if reader, ok := c.backend.(VersioningReader); ok {
			enabled, c.versioningErr = call(ctx, c, reader.VersioningEnabled)
		}
		return enabled && c.versioningErr == nil
	})
}

// storeIsGone reports whether a failure is the whole store's, not one entry's.
func storeIsGone(err error) bool {
	return errors.Is(err, ErrNoBucket) || errors.Is(err, errs.ErrStalled) || retry.IsNetwork(err) && !errors.Is(err, ErrTransient)
}

// explain completes the refusal of an entry. It reads the details of a lock,
// and finds out whether a bare denial is a lock: S3 has one code for both.
func (c *caller) explain(ctx context.Context, e Entry, refusal error) error {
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
	case err == nil && (isLock || lock.Active(time.Now())):
		locked.Mode, locked.LegalHold = lock.Mode, lock.LegalHold
		if !lock.RetainUntil.IsZero() {
			locked.RetainUntil = lock.RetainUntil
		}
		return &locked
	case isLock:
		return &locked
	case err != nil:
		return fmt.Errorf("%w; it may also be a lock, whose state could not be read", refusal)
	}
	return refusal
}

// readLock saves the request where earlier answers tell what it would give.
func (c *caller) readLock(ctx context.Context, e Entry, isLock bool) (Lock, error) {
	locker, ok := c.backend.(Locker)
	if !ok || !isLock && c.noLocks.get(func() bool {
		has, err := call(ctx, c, locker.HasLocks)
		return err == nil && !has
	}) {
		return Lock{}, nil
	}
	if c.locksUnreadable.Load() {
		return Lock{}, fs.ErrPermission
	}
	req := StatRequest{Key: e.Key}
	if !c.noVersions.Load() {
		req.VersionID = e.VersionID
	}
	lock, err := call(ctx, c, func(ctx context.Context) (Lock, error) { return locker.ReadLock(ctx, req) })
	if errors.Is(err, fs.ErrPermission) {
		c.locksUnreadable.Store(true)
	}
	return lock, err
}
