package vfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

// stream reads the version and writes it. A small one that arrives damaged is read again.
func (t *transfer) stream(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		err := t.streamOnce(ctx)
		if attempt == wholeReads || !errors.Is(err, ErrDamaged) || t.job.Size > smallWrite {
			return err
		}
	}
}

func (t *transfer) streamOnce(ctx context.Context) error {
	held := memoryFor(t.From.Size)
	if err := t.dst.memory.Acquire(ctx, held); err != nil {
		return err
	}
	defer t.dst.memory.Release(held)
	t.newJob()
	f, err := t.open(ctx)
	if err != nil {
		return err
	}
	defer f.disconnect()
	t.job.Size = f.info.Size
	t.fit(f.info)
	has, err := t.protectionOf(ctx, f.info)
	if err == nil {
		_, err = t.ask(ctx, has)
	}
	if err != nil {
		return err
	}
	body := &copySource{file: f}
	if f.info.Size <= smallWrite {
		return t.sendSmall(ctx, body)
	}
	return t.sendLarge(ctx, body)
}

func (t *transfer) open(ctx context.Context) (*file, error) {
	f := &file{ctx: ctx, path: Core{store: t.src.store, key: t.From.Key}, req: ReadRequest{Key: t.From.Key}, details: &t.job.Details}
	f.req.VersionID = t.id
	err := f.start()
	if err == nil {
		err = checkListed(t.From, t.id, f.info)
	}
	if err == nil {
		err = checkListedSize(t.From, f.info)
	}
	if err != nil {
		f.disconnect()
		return nil, err
	}
	return f, nil
}

// checkListedSize fails if a version is served in another form than it is stored.
func checkListedSize(listed entry, opened Info) error {
	sameVersion := listed.ETag != "" && listed.ETag == opened.ETag
	sizeKnown := !listed.Unreadable && !listed.SizeDenied
	if sameVersion && sizeKnown && listed.Size != opened.Size {
		return errs.New(ErrDamaged, "the store lists the file with %d bytes, and serves it with %d", listed.Size, opened.Size)
	}
	return nil
}

// protectionOf completes what the read has shown. Azure's does not show the tier.
func (t *transfer) protectionOf(ctx context.Context, source Info) (copying.Protection, error) {
	has := t.job.Protection
	if source.StorageClass != "" || !t.src.describes() || t.dst.isDisk() {
		return has, nil
	}
	if t.From.StorageClass != "" && !t.inOneBucket() {
		has.Class = t.From.StorageClass
		return has, nil
	}
	described, _, err := t.src.describe(ctx, t.From.Key, t.id)
	has.Class = described.Protection.Class
	return has, err
}

// fit leaves in the job what the target can keep.
func (t *transfer) fit(source Info) {
	d := &t.job.Details
	d.ContentType = source.ContentType
	d.Metadata = copying.Remark(source.Metadata, t.Marks)
	if t.without.tags {
		d.DropTags(copying.All)
	}
	t.dst.fit(d)
	if _, known := t.dst.backend.(importer); known && t.src.isDisk() && t.dst.traits.Metadata {
		d.ContentType = copying.TypeByName(t.From.Key)
	}
}

// fit drops what the store cannot keep.
func (s *store) fit(d *copying.Details) {
	// GCS takes text that no header can carry.
	d.DropMetadata(func(name, value string) bool { return !s.traits.Metadata || checkMetadata(name, value) != nil })
	for name, value := range d.Headers {
		if strings.ContainsFunc(value, unicode.IsControl) {
			d.DropHeaders(name)
		}
	}
	to, ok := s.backend.(importer)
	if !ok {
		d.DropTags(copying.All)
	}
	if !s.traits.Metadata || strings.ContainsFunc(d.ContentType, unicode.IsControl) {
		d.DropContentType()
	}
	if ok {
		to.Fit(d)
	} else {
		d.DropHeaders()
	}
}

// write makes one attempt.
func (t *transfer) write(ctx context.Context, body io.Reader, size int64) error {
	req := WriteRequest{Key: t.To, Body: body, Size: size, IfAbsent: t.IfAbsent, WriteOptions: t.asked}
	req.ContentType, req.Metadata, req.IfUnchanged = t.job.ContentType, t.job.Metadata, t.unchanged()
	if to, ok := t.dst.backend.(importer); ok {
		return to.Import(ctx, req, &t.job)
	}
	return t.dst.backend.Write(ctx, req)
}

func (t *transfer) sendSmall(ctx context.Context, body *copySource) error {
	// One byte more lets the last read meet the end.
	data := make([]byte, max(t.job.Size, 0)+1)
	n, _ := io.ReadFull(body, data)
	if body.failure != nil {
		return body.failure
	}
	send := func(ctx context.Context, moved func()) error {
		return t.dst.request(ctx, "Write", func(ctx context.Context) error {
			return t.write(ctx, retry.Moving(bytes.NewReader(data[:n]), moved), int64(n))
		})
	}
	err := t.attempts(ctx, send)
	if _, known := t.dst.backend.(importer); !known && t.job.ContentType != "" && errors.Is(err, errors.ErrUnsupported) {
		t.job.DropContentType()
		err = t.attempts(ctx, send)
	}
	return t.settle(ctx, err)
}

func (t *transfer) sendLarge(ctx context.Context, body *copySource) error {
	err := t.dst.link.Do(ctx, func(ctx context.Context, _ func()) error { return t.look(ctx) })
	if err == nil {
		t.tried = true
		err = t.dst.request(ctx, "Write", func(ctx context.Context) error {
			// A read that resumes needs the write's slot in the budget: it may be the only one.
			body.file.ctx = ctx
			return t.write(ctx, body, -1)
		})
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("%w (%s)", ctx.Err(), err.Error())
	case err != nil && body.failure != nil:
		return errs.Reword(nil, body.failure, "%s", err) // err may name an upload that is left
	}
	return t.settle(ctx, err)
}

// copySource passes on the failure of a read as bare text, because uploaders take
// io.ErrUnexpectedEOF for the end. Damaged data has no end, so no backend commits it.
type copySource struct {
	file    *file
	failure error
}

func (c *copySource) Read(p []byte) (int, error) {
	n, err := c.file.Read(p)
	if err == nil || err == io.EOF { //nolint:errorlint // only the bare one is the end
		return n, err
	}
	c.failure = err
	return n, errors.New(err.Error())
}
