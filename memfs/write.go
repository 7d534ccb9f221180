package memfs

import (
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"maps"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Write(ctx context.Context, req driver.WriteRequest) error {
	return b.Import(ctx, req, &copying.Job{})
}

func (b *backend) Import(ctx context.Context, req driver.WriteRequest, job *copying.Job) error {
	if req.Lock != (driver.Lock{}) && !b.traits.Versioned {
		return errs.HintOption(errs.New(errors.ErrUnsupported, "a plain store has no locks"),
			"WithVersions", "turn them on with WithVersions(), or ?versions=true in the URL")
	}
	data, err := readBody(req)
	if err != nil {
		return err
	}
	c := newContent(data, req.WriteOptions)
	c.headers, c.tags = job.Headers, job.Tags
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := b.checkConditions(req.Key, req.IfAbsent, req.IfUnchanged); err != nil {
		return err
	}
	if err := b.checkFuture(req.Lock.RetainUntil); err != nil {
		return err
	}
	if err := b.add(req.Key, c, req.Lock); err != nil {
		return err
	}
	job.VersionID, job.ETag = b.newest(req.Key).id(), c.etag
	return nil
}

func readBody(req driver.WriteRequest) ([]byte, error) {
	if req.Size < 0 {
		return io.ReadAll(req.Body)
	}
	data := make([]byte, req.Size)
	_, err := io.ReadFull(req.Body, data)
	return data, err
}

// newContent takes data over. As on S3, equal bytes have equal ETags.
func newContent(data []byte, opts driver.WriteOptions) *content {
	opts.Lock, opts.IfUnchanged = driver.Lock{}, nil
	opts.SizeHint = 0
	if opts.Metadata = maps.Clone(opts.Metadata); len(opts.Metadata) == 0 {
		opts.Metadata = nil
	}
	tag := sha256.Sum256(data) // stored plans of retention depend on it
	sum := md5.Sum(data)       // as the clouds give, so that copies can be compared
	crc := checksum.NewCRC32C()
	crc.Write(data)
	return &content{
		data: data, opts: opts, etag: hex.EncodeToString(tag[:16]),
		checksum: hex.EncodeToString(sum[:]), crc32c: hex.EncodeToString(crc.Sum(nil)),
	}
}

func (b *bucket) checkConditions(key string, ifAbsent bool, ifUnchanged *driver.Info) error {
	current, exists := b.live.Get(&version{key: key})
	switch {
	case ifAbsent && exists:
		return errs.New(fs.ErrExist, "the file exists")
	case ifUnchanged != nil && (!exists || current.content.etag != ifUnchanged.ETag):
		return errs.New(driver.ErrConflict, "the file's ETag is no longer %q", ifUnchanged.ETag)
	}
	return nil
}

func (b versionedBackend) Copy(_ context.Context, req driver.CopyRequest) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	from, err := b.findData(req.From.Key, req.From.VersionID)
	if err != nil {
		return err
	}
	if err := b.checkConditions(from.key, req.IfAbsent, req.IfUnchanged); err != nil {
		return err
	}
	c := *from.content
	c.opts.Metadata = map[string]string{}
	maps.Copy(c.opts.Metadata, from.content.opts.Metadata)
	origin.AddRestored(c.opts.Metadata, req.Marks)
	return b.add(from.key, &c, driver.Lock{})
}
