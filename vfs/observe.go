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

// run runs an operation where the observer sees it, and shapes its error.
func run(ctx context.Context, op string, p Path, work func(context.Context) error) error {
	url := p.String()
	ctx, end := retry.Observe(ctx, op, url)
	err := opError(op, url, work(ctx))
	end(err)
	return err
}

// get is run for an operation with a result.
func get[T any](ctx context.Context, op string, p Path, work func(context.Context) (T, error)) (result T, err error) {
	err = run(ctx, op, p, func(ctx context.Context) (err error) {
		result, err = work(ctx)
		return err
	})
	return result, err
}

// ask is get for an operation that needs the backend.
func ask[T any](ctx context.Context, op string, p Path, work func(context.Context, Core) (T, error)) (T, error) {
	return get(ctx, op, p, func(ctx context.Context) (none T, _ error) {
		c, err := storePath(p)
		if err != nil {
			return none, err
		}
		return work(ctx, c)
	})
}
