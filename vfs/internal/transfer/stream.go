package transfer

import (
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
		if attempt == store.WholeReads || !errors.Is(err, errs.ErrDamaged) || t.source.Size > store.SmallWrite {
			return err
		}
	}
}

func (t *transfer) streamOnce(ctx context.Context) error {
	ctx, err := retry.WithFlow(ctx, 0)
	if err != nil {
		return err
	}
	release, err := retry.FlowOf(ctx).Reserve(ctx, memoryFor(t.From.Size))
	if err != nil {
		return err
	}
	defer release()
	f, err := t.open(ctx)
	if err != nil {
		return err
	}
	defer f.Close()
	source, err := t.describeOpened(ctx, f.Stored())
	if err != nil {
		return err
	}
	t.begin(source)
	t.fit()
	if err := t.askProtection(ctx); err != nil {
		return err
	}
	if err := t.askGiven(ctx); err != nil {
		return err
	}
	body := &copySource{file: f, data: t.Write.Expected.Guard(f)}
	if source.Size <= store.SmallWrite {
		err = t.sendSmall(ctx, body)
	} else {
		err = t.sendLarge(ctx, body)
	}
	t.dropExtras()
	if exposes(t.written.Access, source.Access) {
		t.dropped.add(lostPermissions)
	}
	return err
}

// exposes reports whether a disk has ignored the mode of a file that not all may read.
func exposes(written, limit []driver.Access) bool {
	const readers = 0o044
	return len(written) > 0 && len(limit) > 0 && written[0].Mode&readers&^limit[0].Mode != 0
}

func (t *transfer) open(ctx context.Context) (*store.File, error) {
	f, err := t.src.Open(ctx, driver.ReadRequest{Key: t.From.Key, VersionID: t.id, ForCopy: true, Tree: t.FromTree})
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

// describeOpened adds what the read has not shown, as far as the target can keep it.
func (t *transfer) describeOpened(ctx context.Context, source driver.Info) (_ driver.Info, err error) {
	if store.HasTags(source) && t.dst.Tags && !t.without.tags {
		source.Tags, err = t.src.ReadTags(ctx, t.From.Key, t.src.PinnedID(t.id, source), source)
		if err != nil && !store.IsRefusal(err) {
			return source, err
		}
	}
	if source.StorageClass != "" || !t.src.ReadsLackClass || t.dst.IsDisk() {
		return source, nil
	}
	if t.From.StorageClass != "" && !t.inOneBucket() {
		source.StorageClass = t.From.StorageClass
		return source, nil
	}
	described, err := t.src.Stat(ctx, t.From.Key, t.id)
	source.StorageClass = described.StorageClass
	source.DefaultClass = described.DefaultClass
	return source, err
}

// fit asks only for what the target can keep.
func (t *transfer) fit() {
	if t.without.tags {
		t.asked.Tags = nil
	}
	// The token takes room too.
	t.asked.Metadata = t.commit.Mark(t.asked.Metadata, t.source.Size)
	kept := t.dst.Fit(t.asked)
	t.dropped.add(lacking(t.asked, kept)...)
	if store.HasTags(t.source) && len(kept.Tags) == 0 {
		t.dropped.add(lostTags)
	}
	t.asked = kept
	if t.dst.Fits() && t.src.IsDisk() && t.dst.Metadata {
		t.asked.ContentType = copying.TypeByName(t.From.Key)
	}
}

func (t *transfer) writeRequest() driver.WriteRequest {
	req := driver.WriteRequest{WriteOptions: t.asked, Confined: true, Tree: t.dst.prefix, Listed: t.Listed, Access: t.source.Access}
	req.SizeHint = t.source.Size
	return req
}

func (t *transfer) sendSmall(ctx context.Context, body *copySource) error {
	// One byte more lets the last read meet the end.
	data := make([]byte, max(t.source.Size, 0)+1)
	n, _ := io.ReadFull(body, data)
	if body.failure != nil {
		return body.failure
	}
	written, err := t.commit.Write(ctx, t.writeRequest(), store.Held(data[:n]))
	if !t.dst.Fits() && t.asked.ContentType != "" && t.given.ContentType == "" && errors.Is(err, errors.ErrUnsupported) {
		if !copying.IsDefaultType(t.asked.ContentType) {
			t.dropped.add(lostContentType)
		}
		t.asked.ContentType = ""
		written, err = t.commit.Write(ctx, t.writeRequest(), store.Held(data[:n]))
	}
	return t.settle(ctx, written, err)
}

func (t *transfer) sendLarge(ctx context.Context, body *copySource) error {
	if !t.dst.IsDisk() {
		body.file.LeaveRoom()
	}
	written, err := t.commit.Stream(ctx, t.writeRequest(), body)
	switch {
	case err != nil && ctx.Err() != nil:
		err = fmt.Errorf("%w (%s)", ctx.Err(), err.Error())
	case err != nil && body.failure != nil:
		return errs.Reword(nil, body.failure, "%s", err) // err may name an upload that is left
	}
	return t.settle(ctx, written, err)
}

// copySource passes on the failure of a read as bare text, because uploaders take
// io.ErrUnexpectedEOF for the end. Damaged data has no end, so no backend commits it.
type copySource struct {
	file    *store.File
	data    io.Reader // the file's
	failure error
}

func (c *copySource) Read(p []byte) (int, error) {
	n, err := c.data.Read(p)
	if err == nil || err == io.EOF {
		return n, err
	}
	c.failure = err
	return n, errors.New(err.Error())
}
