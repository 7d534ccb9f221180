package gcsfs

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"cloud.google.com/go/storage"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

const defaultContentType = "application/octet-stream"

// upload is a checked WriteRequest.
type upload struct {
	*backend
	object *storage.ObjectHandle
	attrs  storage.ObjectAttrs
	lock   driver.Lock
	asked  request

	beforeCommit func(context.Context) error
	stored       *storage.ObjectAttrs // once the reply has been checked
}

func (b *backend) Write(ctx context.Context, req driver.WriteRequest) (driver.Info, error) {
	u, err := b.newUpload(req)
	if err != nil {
		return driver.Info{}, err
	}
	if body, ok := req.Body.(io.ReadSeeker); ok && req.Size >= 0 {
		err = u.sendWhole(ctx, body)
	} else {
		err = u.stream(ctx, req.Body)
	}
	if err != nil {
		return driver.Info{}, err
	}
	return b.info(u.stored), nil
}

func (b *backend) newUpload(req driver.WriteRequest) (*upload, error) {
	o, err := b.object(req.Key, "")
	if err != nil {
		return nil, err
	}
	if o, err = guarded(o, req.IfAbsent, req.IfUnchanged); err != nil {
		return nil, err
	}
	if req.Headers.Expires != "" || req.Headers.WebsiteRedirect != "" {
		return nil, errs.New(errors.ErrUnsupported, "GCS stores neither an expiry header nor a website redirect")
	}
	for name, value := range req.Metadata {
		if !utf8.ValidString(value) {
			return nil, errs.Invalid("the metadata value of %q is not valid UTF-8, which JSON would change", name)
		}
	}
	// req.Encrypt asks for what GCS always does.
	u := &upload{
		backend: b, object: o, lock: req.Lock, beforeCommit: req.BeforeCommit,
		asked: writing("objects.insert", req.Key, req.IfAbsent),
		attrs: storage.ObjectAttrs{
			Name: req.Key, Metadata: req.Metadata, KMSKeyName: req.KMSKey, StorageClass: req.StorageClass, TemporaryHold: req.Lock.LegalHold,
			// Without one the SDK guesses from the first bytes.
			ContentType:  cmp.Or(req.ContentType, defaultContentType),
			CacheControl: req.Headers.CacheControl, ContentDisposition: req.Headers.ContentDisposition,
			ContentEncoding: req.Headers.ContentEncoding, ContentLanguage: req.Headers.ContentLanguage,
		},
	}
	if req.Lock.Mode != "" {
		u.attrs.Retention = retention(req.Lock.Mode, req.Lock.RetainUntil)
		u.asked.needs += ", and " + permSetRetention
	}
	if req.ACL != "" {
		u.attrs.PredefinedACL = predefinedACLs[req.ACL]
		if u.attrs.PredefinedACL == "" {
			return nil, errs.New(errors.ErrUnsupported, "GCS has no canned ACL %q, only %s", req.ACL, strings.Join(slices.Sorted(maps.Keys(predefinedACLs)), ", "))
		}
		u.asked.needs += ", and " + permSetACL
	}
	return u, nil
}

var predefinedACLs = map[string]string{
	"private": "private", "project-private": "projectPrivate", "public-read": "publicRead", "authenticated-read": "authenticatedRead",
	"bucket-owner-read": "bucketOwnerRead", "bucket-owner-full-control": "bucketOwnerFullControl",
}

// sendWhole makes one request, with a checksum that the server verifies before it stores anything.
func (u *upload) sendWhole(ctx context.Context, body io.ReadSeeker) error {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	if _, err := io.Copy(sum, body); err != nil {
		return err
	}
	if _, err := body.Seek(0, io.SeekStart); err != nil {
		return err
	}
	stored, err := send(ctx, u.backend, u.asked, func(ctx context.Context) (*storage.ObjectAttrs, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		w := u.object.NewWriter(ctx)
		w.ObjectAttrs = u.attrs
		w.ChunkSize = 0
		w.CRC32C = sum.Sum32()
		w.SendCRC32C = true
		if _, err := io.Copy(w, body); err != nil {
			abandon(w, cancel)
			return nil, err
		}
		err := w.Close()
		return w.Attrs(), err
	})
	if err != nil {
		return err
	}
	return u.confirm(stored)
}

// abandon ends an upload without storing it. Close commits unless the context has ended.
func abandon(w *storage.Writer, cancel func()) {
	cancel()
	_ = w.Close() // waits for the SDK's goroutine
}

// confirm checks the reply to an upload.
func (u *upload) confirm(stored *storage.ObjectAttrs) error {
	switch {
	case stored == nil || stored.Generation <= 0:
		return errGarbled()
	case !hasLock(stored, u.lock):
		return errs.New(errors.ErrUnsupported, "the file was written, but the server did not store its lock")
	}
	u.stored = stored
	return nil
}
