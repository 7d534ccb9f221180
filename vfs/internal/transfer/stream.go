package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
)

// stream reads the version and writes it. A small one that arrives damaged is read again.
func (t *transfer) stream(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		err := t.streamOnce(ctx)
		if attempt == store.WholeReads || !errors.Is(err, errs.ErrDamaged) || t.job.Size > store.SmallWrite {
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
	defer f.Close()
	t.job.Size = f.Stored().Size
	t.fit(f.Stored())
	has, err := t.protectionOf(ctx, f.Stored())
	if err == nil {
		_, err = t.ask(ctx, has)
	}
	if err != nil {
		return err
	}
	body := &copySource{file: f}
	if f.Stored().Size <= store.SmallWrite {
		return t.sendSmall(ctx, body)
	}
	return t.sendLarge(ctx, body)
}

func (t *transfer) open(ctx context.Context) (*store.File, error) {
	f, err := t.src.Export(ctx, driver.ReadRequest{Key: t.From.Key, VersionID: t.id}, &t.job.Details)
	if err != nil {
		return nil, err
	}
	err = store.CheckListed(t.From, t.id, f.Stored())
	if err == nil {
		err = checkListedSize(t.From, f.Stored())
	}
	if err != nil {
		_ = f.Close() // nothing was read
		return nil, err
	}
	return f, nil
}

// checkListedSize fails if a version is served in another form than it is stored.
func checkListedSize(listed driver.Entry, opened driver.Info) error {
	sameVersion := listed.ETag != "" && listed.ETag == opened.ETag
	sizeKnown := !listed.Unreadable && !listed.SizeDenied
	if sameVersion && sizeKnown && listed.Size != opened.Size {
		return errs.New(errs.ErrDamaged, "the store lists the file with %d bytes, and serves it with %d", listed.Size, opened.Size)
	}
	return nil
}

// protectionOf completes what the read has shown. Azure's does not show the tier.
func (t *transfer) protectionOf(ctx context.Context, source driver.Info) (copying.Protection, error) {
	has := t.job.Protection
	if source.StorageClass != "" || !t.src.Describes() || t.dst.IsDisk() {
		return has, nil
	}
	if t.From.StorageClass != "" && !t.inOneBucket() {
		has.Class = t.From.StorageClass
		return has, nil
	}
	described, _, err := t.src.Describe(ctx, t.From.Key, t.id)
	has.Class = described.Protection.Class
	return has, err
}

// fit leaves in the job what the target can keep.
func (t *transfer) fit(source driver.Info) {
	d := &t.job.Details
	d.ContentType = source.ContentType
	d.Metadata = copying.Remark(source.Metadata, t.Marks)
	if t.without.tags {
		d.DropTags(copying.All)
	}
	t.dst.Fit(d)
	if t.dst.Imports() && t.src.IsDisk() && t.dst.Metadata {
		d.ContentType = copying.TypeByName(t.From.Key)
	}
}

func (t *transfer) writeRequest(body io.Reader, size int64) driver.WriteRequest {
	req := driver.WriteRequest{Key: t.To, Body: body, Size: size, IfAbsent: t.IfAbsent, WriteOptions: t.asked}
	req.ContentType = t.job.ContentType
	req.Metadata = t.job.Metadata
	req.IfUnchanged = t.unchanged()
	return req
}

func (t *transfer) sendSmall(ctx context.Context, body *copySource) error {
	// One byte more lets the last read meet the end.
	data := make([]byte, max(t.job.Size, 0)+1)
	n, _ := io.ReadFull(body, data)
	if body.failure != nil {
		return body.failure
	}
	send := func(ctx context.Context, moved func()) error {
		return t.dst.ImportOnce(ctx, &t.job, func(context.Context) driver.WriteRequest {
			return t.writeRequest(retry.Moving(bytes.NewReader(data[:n]), moved), int64(n))
		})
	}
	err := t.attempts(ctx, send)
	if !t.dst.Imports() && t.job.ContentType != "" && errors.Is(err, errors.ErrUnsupported) {
		t.job.DropContentType()
		err = t.attempts(ctx, send)
	}
	return t.settle(ctx, err)
}

func (t *transfer) sendLarge(ctx context.Context, body *copySource) error {
	err := t.dst.Link.Do(ctx, func(ctx context.Context, _ func()) error { return t.look(ctx) })
	if err == nil {
		t.tried = true
		err = t.dst.ImportOnce(ctx, &t.job, func(ctx context.Context) driver.WriteRequest {
			// A read that resumes needs the write's slot in the budget: it may be the only one.
			body.file.Within(ctx)
			return t.writeRequest(body, -1)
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
	file    *store.File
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
