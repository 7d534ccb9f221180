package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// SmallWrite is the most that is held whole, so that it can be sent again.
const SmallWrite = 5 << 20

// Write stores a file, and finds out whether a conditional write whose reply was lost has landed.
func (s *Store) Write(ctx context.Context, req driver.WriteRequest) error {
	if err := s.checkWrite(&req); err != nil {
		return err
	}
	token := ""
	if (req.IfAbsent || req.IfUnchanged != nil) && s.Metadata {
		token = rand.Text()
		req.Metadata[origin.WriterName] = token
	}
	if req.IfUnchanged != nil {
		// Some stores take the condition as met when the file is gone.
		if _, err := s.Stat(ctx, req.Key, ""); errs.IsNotExist(err) {
			return errs.New(errs.ErrChanged, "the file has been removed since it was read")
		}
	}
	attempts, err := s.send(ctx, req)
	mayHaveLanded := attempts != 1
	if token != "" && (errs.IsKind(err, fs.ErrExist) || errs.IsNotExist(err) || errors.Is(err, errs.ErrConflict) || retry.Retryable(err)) {
		// A retry after a lost reply fails on the file that the first try wrote.
		info, statErr := s.Stat(ctx, req.Key, "")
		switch {
		case statErr == nil && info.Metadata[origin.WriterName] == token:
			return nil
		case retry.Retryable(statErr) || ctx.Err() != nil || mayHaveLanded && statErr != nil && !errs.IsNotExist(statErr):
			return fmt.Errorf("the write may or may not have happened: %w", errs.Classify(nil, errors.Join(statErr, ctx.Err())))
		}
	}
	if req.IfUnchanged != nil && (errs.IsNotExist(err) || errors.Is(err, errs.ErrConflict)) {
		return errs.New(errs.ErrConflict, "the file has changed since it was read, or somebody holds it: %w", errs.Classify(nil, err))
	}
	if errs.IsNotExist(err) {
		// Callers read not-exist as "no such file yet", which a failed write is not.
		return errs.Classify(nil, err)
	}
	return err
}

// send gives the backend a small body whole, and a large one as a stream. A
// stream's attempts are the backend's, and are not counted.
func (s *Store) send(ctx context.Context, req driver.WriteRequest) (attempts int, _ error) {
	src := &callerData{ctx: ctx, r: req.Body}
	write := func(ctx context.Context) error { return s.backend.Write(ctx, req) }
	var head bytes.Buffer
	_, err := head.ReadFrom(io.LimitReader(src, SmallWrite+1))
	switch {
	case err != nil:
	case head.Len() <= SmallWrite:
		req.Size = int64(head.Len())
		err = s.Link.Do(ctx, func(ctx context.Context, moved func()) error {
			attempts++
			req.Body = retry.Moving(bytes.NewReader(head.Bytes()), moved)
			return s.once(ctx, "Write", write)
		})
	default:
		req.SizeHint = cmp.Or(req.SizeHint, sizeOfFile(req.Body))
		req.Body, req.Size = io.MultiReader(&head, src), -1
		err = s.once(ctx, "Write", write)
	}
	switch cause := src.failure.Load(); {
	case err == nil:
	case ctx.Err() != nil:
		err = fmt.Errorf("%w (%s)", ctx.Err(), err.Error())
	case cause != nil:
		err = errs.Reword(nil, *cause, "%s", err)
	}
	return attempts, err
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
