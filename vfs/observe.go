package vfs

import (
	"context"

	"github.com/versofs/versofs/internal/retry"
)

// Step is an operation of this library, or one request that it sends.
type Step struct {
	// Name is an operation's name, as in [OpError.Op], or a request's in the
	// backend's words.
	Name string
	// URL is the path that an operation works on. It is empty for a request.
	URL string
}

// Observer is told that a step starts. The step runs with the returned context,
// so the requests of an operation see what was added for it. end is called once,
// with the step's error. Neither may be nil. Steps run concurrently.
type Observer func(ctx context.Context, step Step) (_ context.Context, end func(error))

// Observe returns a context with which o sees each operation and each request,
// retries included.
func Observe(ctx context.Context, o Observer) context.Context {
	if o == nil {
		return ctx
	}
	return retry.WithObserver(ctx, func(ctx context.Context, name, url string) (context.Context, func(error)) {
		return o(ctx, Step{Name: name, URL: url})
	})
}
