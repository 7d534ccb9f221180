package store

import (
	"context"
	"errors"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// RemoveIfCurrent is Remove if head is still the file's current version. A missing file is no error.
func (c *Client) RemoveIfCurrent(ctx context.Context, head driver.Entry) error {
	_, err := c.removeIf(ctx, head.Key, *AsSeen(head))
	if errs.IsNotExist(err) {
		return nil
	}
	return err
}

// RemoveIfUnchanged is Remove if the file is the version that a caller has seen. It succeeds
// only if it was this call that removed it.
func (c *Client) RemoveIfUnchanged(ctx context.Context, key string, seen driver.Info) error {
	if err := CheckSeen(seen); err != nil {
		return err
	}
	mayHaveLanded, err := c.removeIf(ctx, key, seen)
	changed := errs.IsNotExist(err) || errors.Is(err, errs.ErrChanged)
	switch {
	case err == nil:
		return nil
	case mayHaveLanded && changed:
		return unknownOutcome(ErrOvertaken)
	case mayHaveLanded:
		return unknownOutcome(errs.Classify(nil, err))
	case changed:
		return ErrNotAsSeen
	}
	return c.Deleter(driver.DeleteRequest{}).Explain(ctx, driver.Entry{Key: key}, err)
}

// removeIf looks before each attempt, because some servers ignore a delete's condition.
// mayHaveLanded says that an attempt has ended without a clear answer.
func (c *Client) removeIf(ctx context.Context, key string, seen driver.Info) (mayHaveLanded bool, err error) {
	soft := c.Deleter(driver.DeleteRequest{IfUnchanged: true})
	var now driver.Info
	look := func(ctx context.Context) (err error) {
		now, err = c.Stat(ctx, key, "")
		if err == nil && !c.IsSeen(seen, c.Public(now)) {
			return ErrWrittenMeanwhile
		}
		return err
	}
	remove := func(ctx context.Context) error {
		err := soft.removeOnce(ctx, currentEntry(key, now))
		mayHaveLanded = mayHaveLanded || retry.MayHaveLanded(ctx, err) || errors.Is(err, errUnconfirmed)
		return err
	}
	err = c.Link.Do(ctx, func(ctx context.Context, _ func()) error { return retry.Together(ctx, look, remove) })
	return mayHaveLanded, err
}
