package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// SmallWrite is the most that is held whole, so that it can be sent again.
const SmallWrite = 5 << 20

// Write stores a file, with the client's defaults.
func (c *Client) Write(ctx context.Context, key string, data io.Reader, o WriteSettings) error {
	_, _, err := c.write(ctx, key, data, o)
	return err
}

// WriteRecord stores a file of this module's own. Of the defaults it takes only those
// without which it might be refused.
func (c *Client) WriteRecord(ctx context.Context, key string, data io.Reader) error {
	return Ref{Store: c.Store, Defaults: Admission(c.Defaults)}.NewClient().Write(ctx, key, data, WriteSettings{})
}

// WriteAndDescribe is Write that returns the new version, as callers see it. Its ID is
// empty if the store neither names nor shows it.
func (c *Client) WriteAndDescribe(ctx context.Context, key string, data io.Reader, o WriteSettings) (driver.Info, error) {
	written, commit, err := c.write(ctx, key, data, o)
	if err != nil {
		return driver.Info{}, err
	}
	// An S3 store's reply to a large upload may leave the ID out.
	if written.VersionID == "" && c.Versioned && commit.Marked() {
		if now, err := c.Stat(ctx, key, ""); err == nil && commit.IsOwn(now) {
			written.VersionID = OrNull(now.VersionID)
		}
	}
	described := c.Public(written)
	described.WriteID = c.writeID(commit.token)
	if c.Versioned {
		described.VersionID = written.VersionID
	}
	return described, nil
}

func (c *Client) write(ctx context.Context, key string, data io.Reader, o WriteSettings) (driver.Info, *Commit, error) {
	if data == nil {
		return driver.Info{}, nil, errs.Invalid("the data is nil")
	}
	o, err := c.CheckSettings(o)
	if err = cmp.Or(c.checkKeyLen(key), err); err != nil {
		return driver.Info{}, nil, err
	}
	o.WriteOptions = Overlay(c.Defaults, o.WriteOptions)
	if o.Lock, err = c.KeepDefault(ctx, o.Lock); err != nil {
		return driver.Info{}, nil, err
	}
	body, err := newCallerData(ctx, data, o.Expected)
	if err != nil {
		return driver.Info{}, nil, err
	}
	defer body.release()
	commit := &Commit{Store: c.Store, Key: key, IfAbsent: o.IfAbsent, IfUnchanged: o.IfUnchanged}
	written, err := send(ctx, commit, o.request(), body)
	written, err = commit.Settle(ctx, written, err)
	switch {
	case o.IfUnchanged != nil && errors.Is(err, errs.ErrConflict):
		err = errs.Reword(errs.ErrConflict, err, "the file has changed since it was read, or somebody holds it%s", detailOf(err))
	case err == nil && commit.Found() && o.Lock != driver.Lock{}:
		err = c.confirmLock(ctx, key, written.VersionID, o.Lock)
	}
	if err == nil {
		err = c.confirmWrite(ctx, key, written, o.WriteOptions)
	}
	return asWritten(written, o.WriteOptions, body.read.Load()), commit, err
}

// asWritten completes a reply with what the write has sent.
func asWritten(reply driver.Info, sent driver.WriteOptions, size int64) driver.Info {
	known := Overlay(sent, PropertiesOf(reply))
	reply.Size = size
	reply.ContentType = known.ContentType
	reply.Headers = known.Headers
	reply.Metadata = known.Metadata
	reply.Tags = known.Tags
	return reply
}

// detailOf is the store's own word on a conflict, if it had one.
func detailOf(conflict error) string {
	if errors.Is(conflict, ErrWrittenMeanwhile) {
		return ""
	}
	return ": " + conflict.Error()
}

// confirmLock follows a write whose reply was lost, because some servers accept a lock
// and do not store it.
func (s *Store) confirmLock(ctx context.Context, key, id string, want driver.Lock) error {
	if !s.Versioned {
		id = ""
	}
	has, _ := s.ReadLock(ctx, key, id) // one that cannot be read is set again, which does no harm
	if err := s.RaiseLock(ctx, key, id, has, want); err != nil {
		return errs.New(nil, "the file was written, but it may not be locked: %s", err.Error())
	}
	return nil
}

// send gives the backend a small body whole, and a large one as a stream.
func send(ctx context.Context, commit *Commit, req driver.WriteRequest, body *callerData) (written driver.Info, _ error) {
	head, err := body.head()
	switch {
	case err != nil:
	case head.Size() <= SmallWrite:
		written, err = commit.Write(ctx, req, head)
	default:
		req.SizeHint = cmp.Or(req.SizeHint, body.size)
		written, err = commit.Stream(retry.Unreserved(ctx), req, io.MultiReader(head, body))
	}
	switch cause := body.failure.Load(); {
	case err == nil:
	case ctx.Err() != nil:
		err = fmt.Errorf("%w (%s)", ctx.Err(), err.Error())
	case cause != nil:
		err = errs.Reword(nil, *cause, "%s", err)
	}
	return written, err
}

func (s *Store) checkKeyLen(key string) error {
	if limit := s.MaxKeyLen; limit > 0 && len(key) > limit {
		return errs.Invalid("the key has %d bytes, and the store allows %d", len(key), limit)
	}
	return nil
}
