package store

import (
	"context"

	"github.com/versofs/versofs/vfs/driver"
)

// knownDefault is a bucket's default retention, or the refusal to tell it.
type knownDefault struct {
	driver.DefaultRetention
	refusal error
}

// DefaultLock returns the period that a version written now gets if its write names none.
func (c *Client) DefaultLock(ctx context.Context) (driver.Lock, error) {
	known := c.defaultRetention(ctx)
	if known.refusal != nil || known.Mode == "" {
		return driver.Lock{}, known.refusal
	}
	return driver.Lock{Mode: known.Mode, RetainUntil: c.LockTime().Add(known.Period)}, nil
}

// HoldsLater reports whether a write must leave its lock for a request that follows it,
// because a legal hold would turn off the bucket's default period.
func (c *Client) HoldsLater(ctx context.Context, lock driver.Lock) bool {
	if lock != (driver.Lock{LegalHold: true}) || !c.IgnoresOptions {
		return false
	}
	known := c.defaultRetention(ctx)
	return known.Mode != "" || (known.refusal != nil && known.YieldsToHold)
}

func (c *Client) defaultRetention(ctx context.Context) *knownDefault {
	if known := c.locks.byDefault.Load(); known != nil {
		return known
	}
	known := new(knownDefault)
	reader, ok := c.backend.(driver.DefaultRetentionReader)
	if !ok {
		return known
	}
	known.refusal = c.call(ctx, "DefaultRetention", func(ctx context.Context) (err error) {
		known.DefaultRetention, err = reader.DefaultRetention(ctx)
		return err
	})
	if known.refusal == nil || IsRefusal(known.refusal) {
		c.locks.byDefault.Store(known)
	}
	return known
}
