package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// SmallWrite is the most that is held whole, so that it can be sent again.
const SmallWrite = 5 << 20

// Write stores a file. The Info has what the store's reply tells.
func (s *Store) Write(ctx context.Context, req driver.WriteRequest) (driver.Info, error) {
	if err := s.checkWrite(&req); err != nil {
		return driver.Info{}, err
	}
	commit := &Commit{Store: s, Key: req.Key, IfAbsent: req.IfAbsent, IfUnchanged: req.IfUnchanged}
	written, err := send(ctx, commit, req)
	written, err = commit.Settle(ctx, written, err)
	switch {
	case req.IfUnchanged != nil && errors.Is(err, errs.ErrConflict):
		return written, errs.Reword(errs.ErrConflict, err, "the file has changed since it was read, or somebody holds it%s", detailOf(err))
	case err == nil && commit.Found() && req.Lock != driver.Lock{}:
		return written, s.confirmLock(ctx, req.Key, written.VersionID, req.Lock)
	}
	return written, err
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
func send(ctx context.Context, commit *Commit, req driver.WriteRequest) (written driver.Info, _ error) {
	src := &callerData{ctx: ctx, r: req.Body}
	var head bytes.Buffer
	_, err := head.ReadFrom(io.LimitReader(src, SmallWrite+1))
	switch {
	case err != nil:
	case head.Len() <= SmallWrite:
		written, err = commit.Write(ctx, req, head.Bytes())
	default:
		req.SizeHint = cmp.Or(req.SizeHint, sizeOfFile(req.Body))
		written, err = commit.Stream(ctx, req, func(context.Context) io.Reader { return io.MultiReader(&head, src) })
	}
	switch cause := src.failure.Load(); {
	case err == nil:
	case ctx.Err() != nil:
		err = fmt.Errorf("%w (%s)", ctx.Err(), err.Error())
	case cause != nil:
		err = errs.Reword(nil, *cause, "%s", err)
	}
	return written, err
}

// sizeOfFile is 0 for data that is no regular file.
func sizeOfFile(data io.Reader) int64 {
	if file, ok := data.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

// callerData passes on a failure as bare text, because
// uploaders take io.ErrUnexpectedEOF for the end and would store half a file.
type callerData struct {
	ctx     context.Context
	r       io.Reader
	failure atomic.Pointer[error]
}

func (s *callerData) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.r.Read(p)
	if err != nil && err != io.EOF {
		s.failure.Store(&err)
		return n, errors.New("reading the data: " + err.Error())
	}
	return n, err
}

// checkWrite checks a request, and leaves it with a metadata map of its own.
func (s *Store) checkWrite(req *driver.WriteRequest) error {
	switch tooLong := s.checkKeyLen(req.Key); {
	case req.Body == nil:
		return errs.Invalid("the data is nil")
	case tooLong != nil:
		return tooLong
	case req.IfUnchanged != nil && req.IfAbsent:
		return errs.Invalid("a file cannot be both absent and unchanged")
	case req.IfUnchanged != nil && req.IfUnchanged.ETag == "":
		return errs.Invalid("WithIfUnchanged needs an Info from Stat or Open")
	case strings.ContainsFunc(req.ContentType+req.ACL+req.KMSKey+req.StorageClass, unicode.IsControl):
		return errs.Invalid("a write option holds a control character")
	case len(req.Metadata) > 0 && !s.Metadata:
		return errs.New(errors.ErrUnsupported, "this store keeps no metadata")
	}
	if err := s.checkProperties(req.WriteOptions); err != nil {
		return err
	}
	if req.Lock.Mode != "" || !req.Lock.RetainUntil.IsZero() {
		if err := CheckRetention(req.Lock.Mode, req.Lock.RetainUntil); err != nil {
			return err
		}
	}
	given := req.Metadata
	req.Metadata = make(map[string]string, len(given)+1)
	for name, value := range given {
		lower := strings.ToLower(name)
		_, twice := req.Metadata[lower]
		switch bad := checkMetadata(name, value); {
		case bad != nil:
			return bad
		case copying.IsReserved(lower):
			return errs.Invalid("the metadata name %q is reserved", name)
		case twice:
			return errs.Invalid("the metadata name %q is given twice, in different case", lower)
		}
		req.Metadata[lower] = value
	}
	return nil
}

func checkMetadata(name, value string) error {
	switch {
	case name == "" || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "":
		return errs.Invalid("the metadata name %q may hold only letters, digits, '-', '_' and '.'", name)
	case strings.ContainsFunc(value, unicode.IsControl) || strings.TrimSpace(value) != value:
		return errs.Invalid("the metadata value of %q holds a control character, or space at an end, which a header would lose", name)
	}
	return nil
}

func (s *Store) checkKeyLen(key string) error {
	if limit := s.MaxKeyLen; limit > 0 && len(key) > limit {
		return errs.Invalid("the key has %d bytes, and the store allows %d", len(key), limit)
	}
	return nil
}
