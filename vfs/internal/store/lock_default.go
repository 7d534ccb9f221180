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
	reader, ok := c.backend.(driver.DefaultRetentionReader)
	if !ok {
		return driver.Lock{}, nil
	}
	known := c.locks.byDefault.Load()
	if known == nil {
		known = new(knownDefault)
		known.refusal = c.call(ctx, "DefaultRetention", func(ctx context.Context) (err error) {
			known.DefaultRetention, err = reader.DefaultRetention(ctx)
			return err
		})
		if known.refusal == nil || IsRefusal(known.refusal) {
			c.locks.byDefault.Store(known)
		}
	}
	if known.refusal != nil || known.Mode == "" {
		return driver.Lock{}, known.refusal
	}
	return driver.Lock{Mode: known.Mode, RetainUntil: c.LockTime().Add(known.Period)}, nil
}
