package op

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
)

// Workers calls feed, which hands work to as many goroutines as the budget has
// slots, and waits while they are busy. The first error ends all of it.
// start may be called concurrently.
func (o *Op) Workers(ctx context.Context, feed func(ctx context.Context, start func(func() error)) error) error {
	return o.WorkersUpTo(ctx, o.Budget.Concurrency(), feed)
}

// WorkersUpTo is Workers with fewer goroutines.
func (o *Op) WorkersUpTo(ctx context.Context, limit int, feed func(ctx context.Context, start func(func() error)) error) error {
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	var workers errgroup.Group
	workers.SetLimit(limit)
	// A worker stays for further work, because an SDK's call needs a deep stack, which is slow to grow.
	queue := make(chan func() error)
	serve := func(first func() error) {
		for work := first; work != nil; work = <-queue {
			if err := work(); err != nil {
				abort(err)
			}
			o.Progress()
		}
	}
	err := feed(running, func(work func() error) {
		hired := workers.TryGo(func() error {
			serve(work)
			return nil
		})
		if !hired {
			queue <- work
		}
	})
	close(queue)
	if err != nil {
		abort(err)
	}
	_ = workers.Wait() // they report through abort
	return cmp.Or(ctx.Err(), context.Cause(running))
}

// Each does the work for the numbers from 0 to n-1 on the Workers.
func (o *Op) Each(ctx context.Context, n int, work func(ctx context.Context, i int) error) error {
	return o.EachUpTo(ctx, o.Budget.Concurrency(), n, work)
}

// EachUpTo is Each with fewer goroutines.
func (o *Op) EachUpTo(ctx context.Context, limit, n int, work func(ctx context.Context, i int) error) error {
	return o.WorkersUpTo(ctx, limit, func(ctx context.Context, start func(func() error)) error {
		for i := 0; i < n && ctx.Err() == nil; i++ {
			start(func() error { return work(ctx, i) })
		}
		return nil
	})
}
