package store

import (
	"context"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// Some servers accept an option and then do something else, so a write is followed by a look.
// What the role may not read is taken on trust.

func (c *Client) confirmWrite(ctx context.Context, key string, written driver.Info, asked driver.WriteOptions) error {
	if err := c.ConfirmEncryption(ctx, key, written, asked); err != nil {
		return err
	}
	if c.IgnoredClass(ctx, key, written, asked.StorageClass) {
		ignored := errs.New(nil, "the file was written, but the server has not stored it as %s", errs.Quote(asked.StorageClass))
		return errs.Hint(ignored, "name no storage class on this server")
	}
	return nil
}

// ConfirmEncryption looks until the store has once been seen to encrypt: versitygw does not.
func (c *Client) ConfirmEncryption(ctx context.Context, key string, written driver.Info, asked driver.WriteOptions) error {
	if !AsksEncryption(asked) || !c.IgnoresOptions || c.encryptsOnRequest.Load() {
		return nil
	}
	stored, err := c.Stat(ctx, key, "")
	switch {
	case IsRefusal(err):
		c.encryptsOnRequest.Store(true)
	case err != nil, stored.ETag != written.ETag: // the next write looks again
	case stored.Encryption == "":
		return errs.New(errs.ErrUnprotected, "the file was written, but the server has stored it without the encryption that was asked for")
	default:
		c.encryptsOnRequest.Store(true)
	}
	return nil
}

// IgnoredClass reports whether a version lacks the class that it was written with. It looks
// until the store has once been seen to keep one.
func (c *Client) IgnoredClass(ctx context.Context, key string, written driver.Info, class string) bool {
	isUsual := class == "" || c.Classes[strings.ToUpper(class)] == driver.UsualClass
	if isUsual || !c.IgnoresOptions || c.keepsClasses.Load() {
		return false
	}
	stored, err := c.Stat(ctx, key, "")
	switch {
	case IsRefusal(err):
	case err != nil, stored.ETag != written.ETag:
		return false // the next write looks again
	case stored.DefaultClass:
		return true
	}
	c.keepsClasses.Store(true)
	return false
}
