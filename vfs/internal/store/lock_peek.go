package store

import (
	"context"
	"sync/atomic"

	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// maxFailedPeeks is how many requests an operation spends on peeks that tell nothing.
const maxFailedPeeks = 8

// lockPeeks is what an operation has learnt about the short way to read a lock.
type lockPeeks struct {
	// allowed is whether the caller could read both halves of the first lock.
	allowed answer
	failed  atomic.Int32
}

// peekOrReadLock is lockOf in fewer requests. A peek leaves out what the caller may not
// read, so it counts only once the caller has shown that it may read all.
func (c *Client) peekOrReadLock(ctx context.Context, e driver.Entry) (driver.Lock, error) {
	peeks := &c.locks.peeks
	peeker, ok := c.backend.(driver.LockPeeker)
	if !ok || peeks.failed.Load() >= maxFailedPeeks {
		return c.lockOf(ctx, e)
	}
	req := driver.StatRequest{Key: e.Key, VersionID: c.ListedID(e, true)}
	allowed, _ := peeks.allowed.get(func() (bool, error) {
		_, err := c.askLock(ctx, req.Key, req.VersionID)
		if err == nil {
			c.locks.exist.Store(true)
		}
		return true, err // lockOf meets the failure again, and knows what it means
	})
	if !allowed {
		return c.lockOf(ctx, e)
	}
	lock, err := call(ctx, c.Store, "PeekLock", peeker.PeekLock, req)
	if err == nil || retry.Retryable(err) {
		return lock, err
	}
	peeks.failed.Add(1)
	return c.lockOf(ctx, e)
}
