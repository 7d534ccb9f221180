// Package store makes the calls on one backend: within the operation's budget, with
// retries, and with the checks that every caller needs. No other package calls a backend.
//
// A [Store] lasts as long as its paths. A [Client] is one operation's use of it.
package store

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/internal/urls"
	"github.com/versofs/versofs/vfs/driver"
)

// Store is what all the paths of one backend value share.
type Store struct {
	// encryptsOnRequest is set once a write has shown that.
	encryptsOnRequest atomic.Bool
	// keepsClasses is the same for a storage class.
	keepsClasses atomic.Bool

	driver.Traits
	Link retry.Link

	backend driver.Backend
	place   func() driver.Place
	// borrowed is set if the store is versioned although its URL opens a plain one.
	borrowed bool
	// namesClash is set once a page has said so.
	namesClash atomic.Bool
}

// New does no I/O.
func New(b driver.Backend) *Store {
	s := &Store{Traits: b.Traits(), backend: b}
	s.MaxBatch = max(s.MaxBatch, 1)
	s.place = sync.OnceValue(func() driver.Place { return s.Locate("")[0] })
	return s
}

// URL returns the URL of a key.
func (s *Store) URL(key string) string { return urls.Format(s.Traits.URL, key) }

// Root returns the store's URL without its options.
func (s *Store) Root() string {
	root, _, _ := strings.Cut(s.Traits.URL, "?")
	return root
}

// once makes one attempt at a method of the backend. That counts as one
// request, unless the backend counts its own.
func (s *Store) once(ctx context.Context, name string, method func(context.Context) error) error {
	if s.Metered {
		return method(ctx)
	}
	return retry.Request(ctx, name, method)
}

// once is the same for a method with an argument and a result.
func once[In, Out any](ctx context.Context, s *Store, name string, method func(context.Context, In) (Out, error), in In) (out Out, err error) {
	err = s.once(ctx, name, func(ctx context.Context) (err error) {
		out, err = method(ctx, in)
		return err
	})
	return out, err
}

// writeOnce makes one attempt at a small write. On a disk that takes no slot, since it is
// mostly a wait for a flush, which all can share.
func (s *Store) writeOnce(ctx context.Context, req driver.WriteRequest) (written driver.Info, err error) {
	if !s.IsDisk() {
		return once(ctx, s, "Write", s.backend.Write, req)
	}
	err = retry.Slotless(ctx, "Write", func(ctx context.Context) (err error) {
		written, err = s.backend.Write(ctx, req)
		return err
	})
	return written, err
}

// call is once with retries.
func (s *Store) call(ctx context.Context, name string, method func(context.Context) error) error {
	return s.Link.Do(ctx, func(ctx context.Context, _ func()) error { return s.once(ctx, name, method) })
}

// call is the same for a method with an argument and a result.
func call[In, Out any](ctx context.Context, s *Store, name string, method func(context.Context, In) (Out, error), in In) (out Out, err error) {
	err = s.call(ctx, name, func(ctx context.Context) (err error) {
		out, err = method(ctx, in)
		return err
	})
	return out, err
}

// ask is call for a question about the whole store.
func (s *Store) ask(ctx context.Context, name string, question func(context.Context) (bool, error)) (yes bool, err error) {
	err = s.call(ctx, name, func(ctx context.Context) (err error) {
		yes, err = question(ctx)
		return err
	})
	return yes, err
}

// ListOnce makes one attempt at a page.
func (s *Store) ListOnce(ctx context.Context, req driver.ListRequest) (driver.Page, error) {
	page, err := once(ctx, s, "List", s.backend.List, req)
	if page.NamesClash {
		s.namesClash.Store(true)
	}
	return page, err
}

// NamesClash reports whether the store cannot have a file "a" beside "a/b". It
// is known once the store has been listed.
func (s *Store) NamesClash() bool { return s.namesClash.Load() }

// IsGone reports whether a failure is the whole store's, not one entry's.
func IsGone(err error) bool {
	unreachable := errors.Is(err, errs.ErrStalled) || (retry.IsNetwork(err) && !errors.Is(err, errs.ErrTransient))
	lostCredentials := errors.Is(err, errs.ErrCredentials) || errors.Is(err, errs.ErrLapsed)
	return unreachable || lostCredentials || errors.Is(err, errs.ErrNoBucket)
}

// EndsRun reports whether other files would fare no better after a failure that has
// had its retries.
func EndsRun(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, errs.ErrThrottled) || IsGone(err))
}

// GotNoAnswer reports whether a call has failed for a reason that says nothing about its file.
func GotNoAnswer(ctx context.Context, err error) bool {
	return ctx.Err() != nil || retry.Retryable(err) || EndsRun(ctx, err)
}

// IsRefusal reports whether a store may not, or cannot, do what was asked.
func IsRefusal(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported)
}
