package store

import (
	"context"

	"github.com/versofs/versofs/internal/errs"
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

// KeepDefault returns what a write must name to get a lock without losing the bucket's
// default period. It is all for the write, because a run may end before a second request.
func (c *Client) KeepDefault(ctx context.Context, lock driver.Lock) (driver.Lock, error) {
	if lock != (driver.Lock{LegalHold: true}) {
		return lock, nil
	}
	known := c.defaultRetention(ctx)
	switch {
	case known.refusal != nil && !IsRefusal(known.refusal):
		return lock, known.refusal
	case !known.YieldsToHold:
		return lock, nil
	case known.refusal != nil:
		const why = "a legal hold would turn off the bucket's default period, which cannot be read: %s"
		unread := errs.New(errs.ErrUnprotected, why, known.refusal.Error())
		return lock, errs.Hint(unread, "grant that, or give a period with the hold")
	}
	period, err := c.DefaultLock(ctx)
	period.LegalHold = true
	return period, err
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
