package store

import (
	"context"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// ConfirmWrite follows a write or a copy, for the servers that accept an option and then do
// something else. What the role may not read is taken on trust.
func (c *Client) ConfirmWrite(ctx context.Context, key string, written driver.Info, asked driver.WriteOptions) error {
	if err := c.confirmEncryption(ctx, key, written, asked); err != nil {
		return err
	}
	return c.confirmClass(ctx, key, written, asked.StorageClass)
}

// confirmEncryption looks until the store has once been seen to encrypt: versitygw does not.
func (c *Client) confirmEncryption(ctx context.Context, key string, written driver.Info, asked driver.WriteOptions) error {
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

// confirmClass looks until the store has once been seen to keep a class.
func (c *Client) confirmClass(ctx context.Context, key string, written driver.Info, class string) error {
	if class == "" || !c.IgnoresOptions || c.keepsClasses.Load() {
		return nil
	}
	stored, err := c.Stat(ctx, key, "")
	switch {
	case IsRefusal(err):
		c.keepsClasses.Store(true)
	case err != nil, stored.ETag != written.ETag: // the next write looks again
	case !stored.DefaultClass:
		c.keepsClasses.Store(true)
	case !strings.EqualFold(stored.StorageClass, class):
		ignored := errs.New(nil, "the file was written, but the server has stored it as %s, and not as %s", stored.StorageClass, errs.Quote(class))
		return errs.Hint(ignored, "name no storage class on this server")
	}
	return nil
}
