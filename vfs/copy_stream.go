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

// stream reads the version and writes it.
func (t *transfer) stream(ctx context.Context, withTags bool) error {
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
	t.fit(f.info, withTags)
	body := &checked{file: f, want: &t.job.Details}
	if f.info.Size <= smallWrite {
		return t.sendSmall(ctx, body)
	}
	return t.sendLarge(ctx, body)
}

func (t *transfer) open(ctx context.Context) (*file, error) {
	f := &file{ctx: ctx, path: Core{store: t.src.store, key: t.From.Key}, req: ReadRequest{Key: t.From.Key}, details: &t.job.Details}
	f.req.VersionID = t.id
	err := t.src.link.Repeat(ctx, func() (err error) {
		f.info, err = f.connect()
		return err
	})
	if err == nil {
		err = checkListed(t.From, t.id, f.info)
	}
	if err != nil {
		f.disconnect()
		return nil, err
	}
	f.left, f.details = f.info.Size, nil
	return f, nil
}

// fit leaves in the job what the target can keep.
func (t *transfer) fit(source Info, withTags bool) {
	d := &t.job.Details
	d.ContentType, d.Metadata = source.ContentType, copying.Remark(source.Metadata, t.Marks)
	// GCS takes text that no header can carry.
	d.DropMetadata(func(name, value string) bool { return !t.dst.traits.Metadata || checkMetadata(name, value) != nil })
	for name, value := range d.Headers {
		if strings.ContainsFunc(value, unicode.IsControl) {
			d.DropHeaders(name)
		}
	}
	to, ok := t.dst.backend.(importer)
	if !ok || !withTags {
		d.DropTags(copying.All)
	}
	if !t.dst.traits.Metadata || strings.ContainsFunc(d.ContentType, unicode.IsControl) {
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
	req := WriteRequest{Key: t.To, Body: body, Size: size, IfAbsent: t.IfAbsent}
	req.ContentType, req.Metadata, req.IfUnchanged = t.job.ContentType, t.job.Metadata, t.unchanged()
	if to, ok := t.dst.backend.(importer); ok {
		return to.Import(ctx, req, &t.job)
	}
	return t.dst.backend.Write(ctx, req)
}

func (t *transfer) sendSmall(ctx context.Context, body *checked) error {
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

func (t *transfer) sendLarge(ctx context.Context, body *checked) error {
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

// checked reads a source, whose length the file checks. It reports no end unless
// the checksum is right, so that no backend commits damaged data.
type checked struct {
	file    *file
	want    *copying.Details
	failure error
}

func (c *checked) Read(p []byte) (int, error) {
	n, err := c.file.Read(p)
	end := err == io.EOF //nolint:errorlint // only the bare one is the end
	if h := c.want.Hash; h != nil {
		h.Write(p[:n])
		if end && !bytes.Equal(h.Sum(nil), c.want.Sum) {
			if failure := c.mismatch(); failure != nil {
				end, err = false, failure
			}
		}
	}
	if err == nil || end {
		return n, err
	}
	// As bare text, because uploaders take io.ErrUnexpectedEOF for the end.
	c.failure = err
	return n, errors.New(err.Error())
}

func (c *checked) mismatch() error {
	err := errs.New(nil, "the data that was read does not have the source's checksum, so nothing was written")
	if c.want.Mismatch == nil {
		return err
	}
	return c.want.Mismatch(c.file.ctx, err)
}
