package store

import (
	"context"
	"errors"
	"io/fs"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// ConfirmWrite follows a write or a copy, for the servers that accept an option and then do
// something else. What the role may not read is taken on trust.
func (c *Client) ConfirmWrite(ctx context.Context, key string, written driver.Info, asked driver.WriteOptions) error {
	if err := c.confirmEncryption(ctx, key, written, asked); err != nil {
		return err
	}
	if err := c.keepDefaultLock(ctx, key, written.VersionID, asked.Lock); err != nil && !IsRefusal(err) {
		return errs.New(nil, "the file was written, but it may lack the bucket's default lock: %s", err.Error())
	}
	return nil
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

// keepDefaultLock is for MinIO, which gives no default period to a write that names a hold.
func (c *Client) keepDefaultLock(ctx context.Context, key, id string, asked driver.Lock) error {
	if !asked.LegalHold || asked.Mode != "" || !c.IgnoresOptions {
		return nil
	}
	standing, err := c.DefaultLock(ctx)
	if err != nil || standing.Mode == "" {
		return err
	}
	has, err := c.ReadLock(ctx, key, id)
	if has.Mode != "" || (err != nil && !errors.Is(err, fs.ErrPermission)) {
		return err
	}
	return c.RaiseLock(ctx, key, id, has, standing)
}
