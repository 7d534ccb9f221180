package op

import (
	"context"

	"github.com/versofs/versofs/internal/pool"
)

// Workers calls feed, which hands work to as many goroutines as the budget has
// slots, and waits while they are busy. The first error ends all of it.
// start may be called concurrently.
func (o *Op) Workers(ctx context.Context, feed func(ctx context.Context, start func(func() error)) error) error {
	return o.WorkersUpTo(ctx, o.Budget.Concurrency(), feed)
}

// WorkersUpTo is Workers with fewer goroutines.
func (o *Op) WorkersUpTo(ctx context.Context, limit int, feed func(ctx context.Context, start func(func() error)) error) error {
	return pool.Run(ctx, limit, func(ctx context.Context, start func(func() error)) error {
		return feed(ctx, func(work func() error) {
			start(func() error {
				defer o.Progress()
				return work()
			})
		})
	})
}

// Each does the work for the numbers from 0 to n-1 on the Workers.
func (o *Op) Each(ctx context.Context, n int, work func(ctx context.Context, i int) error) error {
	return o.EachUpTo(ctx, o.Budget.Concurrency(), n, work)
}

// EachUpTo is Each with fewer goroutines.
func (o *Op) EachUpTo(ctx context.Context, limit, n int, work func(ctx context.Context, i int) error) error {
	return pool.Each(ctx, limit, n, func(ctx context.Context, i int) error {
		defer o.Progress()
		return work(ctx, i)
	})
}
