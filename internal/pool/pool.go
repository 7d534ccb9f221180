// Package pool runs work side by side, on a bounded number of goroutines.
package pool

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
)

// Run calls feed, whose start hands work to at most limit goroutines, and waits while
// they are busy. start may be called concurrently. The first error ends feed's context.
func Run(ctx context.Context, limit int, feed func(ctx context.Context, start func(work func() error)) error) error {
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

// Each does the work for the numbers from 0 to n-1. After an error it starts no more.
func Each(ctx context.Context, limit, n int, work func(ctx context.Context, i int) error) error {
	return Run(ctx, limit, func(ctx context.Context, start func(func() error)) error {
		for i := 0; i < n && ctx.Err() == nil; i++ {
			start(func() error { return work(ctx, i) })
		}
		return nil
	})
}
