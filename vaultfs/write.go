package vaultfs

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"strconv"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// maxFile fills, in base64, Vault's default limit on a request. Most servers have lower limits too.
const maxFile = 24 << 20

func (b *backend) CheckKey(key string) error { return checkName(key) }

func (b *backend) Fit(*driver.WriteOptions) {}

func (b *backend) CheckLock(context.Context, driver.Lock) error { return errors.ErrUnsupported }

// Encrypts is true: Vault encrypts all that it stores.
func (b *backend) Encrypts(context.Context) (bool, error) { return true, nil }

func (b *backend) Write(ctx context.Context, req driver.WriteRequest) (none driver.Info, _ error) {
	// Vault encrypts everything, so Encrypt is honoured.
	if req.ContentType+req.ACL+req.KMSKey+req.StorageClass != "" || req.Lock != (driver.Lock{}) {
		return none, errs.New(errors.ErrUnsupported, "Vault stores no content type, ACL, KMS key, storage class or lock")
	}
	content, err := io.ReadAll(io.LimitReader(req.Body, maxFile+1))
	if err != nil {
		return none, err
	} else if len(content) > maxFile {
		return none, errs.Invalid("the file is over Vault's size limit: no request holds more than %d MiB of it", maxFile>>20)
	}
	// Every write is a check-and-set, so that it replaces only what it has looked at.
	for lost := -1; ; {
		head, err := b.secret(ctx, req.Key, 0)
		switch {
		case err != nil:
			return none, err
		case head.Metadata.Number == lost:
			return none, errs.New(driver.ErrTransient, "the server refuses a check-and-set on the version that it shows")
		}
		written, err := b.writeOver(ctx, req, head, content)
		if !errors.Is(err, errRaced) {
			return written.info(), err
		}
		lost = head.Metadata.Number
	}
}

// info is what the reply to a write tells.
func (d described) info() driver.Info {
	return driver.Info{VersionID: strconv.Itoa(d.Number), ETag: d.etag(d.Number), ModTime: d.Created, Encryption: driver.Builtin}
}

func (b *backend) writeOver(ctx context.Context, req driver.WriteRequest, head secret, content []byte) (described, error) {
	r := record{Size: int64(len(content)), Marks: req.Metadata}
	switch marked, unmet := len(r.Marks) > 0, head.meets(req.IfAbsent, req.IfUnchanged); {
	case marked && head.isWriteOf(content, r.Marks):
		return head.Metadata, b.seal(ctx, req.Key, head.Metadata, r)
	case unmet != nil:
		return described{}, unmet
	case marked && head.isPast(req.Key, r.Marks):
		return described{}, errs.New(driver.ErrChanged, "another run of the copy has gone past that version")
	case marked && head.Metadata.intent().Marks != nil:
		return described{}, errs.New(driver.ErrConflict, "somebody else wrote the version that an interrupted copy was about to write")
	case !head.missing && !head.isFile:
		return described{}, errs.Hint(errNotAFile, "to replace it all the same, remove it first")
	}
	// Base64 needs no escaping.
	data := json.RawMessage(`{"file":"` + base64.StdEncoding.EncodeToString(content) + `"}`)
	if len(r.Marks) > 0 {
		return b.putMarked(ctx, req.Key, head.Metadata.Number, data, r)
	}
	return b.put(ctx, req.Key, head.Metadata.Number, data, nil)
}

// meets checks a write's conditions against the latest version.
func (s secret) meets(absent bool, unchanged *driver.Info) error {
	switch {
	case absent && !s.missing:
		return driver.Classify(fs.ErrExist, fs.ErrExist)
	case unchanged != nil && (s.missing || s.etag() != unchanged.ETag):
		return errs.New(driver.ErrChanged, "the latest version is another, or is deleted")
	}
	return nil
}

// put adds the version after this one, or fails with errRaced. It does its own
// retrying, because only here can a lost reply be told from another writer. mayRepeat,
// if not nil, is asked before each further attempt.
func (b *backend) put(ctx context.Context, key string, after int, data json.RawMessage, mayRepeat func(context.Context) error) (written described, err error) {
	body := map[string]any{"data": data, "options": map[string]int{"cas": after}}
	var tried, mayHaveLanded bool
	err = b.insist(ctx, func(ctx context.Context) error {
		if tried && mayRepeat != nil {
			if err := mayRepeat(ctx); err != nil {
				return err
			}
		}
		tried = true
		_, err := b.call(ctx, key, request{endpoint: writeData, body: body, into: &written})
		if errors.Is(err, errRaced) {
			b.changes.add(key, overtaken(after))
		}
		switch {
		case err == nil && written.Created.IsZero():
			err = errGarbled
		case mayHaveLanded && errors.Is(err, errRaced):
			next, readErr := b.secret(ctx, key, after+1)
			written = next.Metadata
			if readErr != nil || bytes.Equal(next.Data, data) {
				return readErr
			} else if next.missing {
				// It may be this very write, which a second one would bring back.
				return errs.New(driver.ErrConflict, "the version that it would have made has been deleted since")
			}
		}
		mayHaveLanded = mayHaveLanded || retry.MayHaveLanded(ctx, err)
		return err
	})
	if err == nil {
		b.changes.add(key, wrote(written))
	}
	if mayHaveLanded && err != nil && !errors.Is(err, errRaced) {
		return written, errs.New(driver.ErrUnknownOutcome, "the write may or may not have happened: %w", err)
	}
	return written, err
}
