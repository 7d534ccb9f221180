package memfs

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"maps"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Write(ctx context.Context, req driver.WriteRequest) (driver.Info, error) {
	data, err := readBody(req)
	if err != nil {
		return driver.Info{}, err
	}
	return b.commit(ctx, req, newContent(data, req.WriteOptions))
}

// commit makes c the current version, if the request's conditions hold.
func (b *backend) commit(ctx context.Context, req driver.WriteRequest, c *content) (driver.Info, error) {
	if req.Lock != (driver.Lock{}) && !b.traits.Versioned {
		return driver.Info{}, errs.HintOption(errs.New(errors.ErrUnsupported, "a plain store has no locks"),
			"WithVersions", "turn them on with WithVersions(), or ?versions=true in the URL")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := cmp.Or(ctx.Err(), b.checkConditions(req), b.checkFuture(req.Lock.RetainUntil)); err != nil {
		return driver.Info{}, err
	}
	if err := b.add(req.Key, c, req.Lock); err != nil {
		return driver.Info{}, err
	}
	return b.info(b.newest(req.Key)), nil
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
	tag := sha256.Sum256(data) // stored plans of retention depend on it
	sum := md5.Sum(data)       // as the clouds give, so that copies can be compared
	crc := checksum.NewCRC32C()
	crc.Write(data)
	return &content{
		data: data, opts: keptOptions(opts), etag: hex.EncodeToString(tag[:16]),
		checksum: hex.EncodeToString(sum[:]), crc32c: hex.EncodeToString(crc.Sum(nil)),
	}
}

// keptOptions returns those that belong to the content, with maps of their own.
func keptOptions(opts driver.WriteOptions) driver.WriteOptions {
	opts.Lock = driver.Lock{}
	opts.IfUnchanged = nil
	opts.SizeHint = 0
	opts.Metadata = cloneOrNil(opts.Metadata)
	opts.Tags = cloneOrNil(opts.Tags)
	return opts
}

func cloneOrNil(m map[string]string) map[string]string {
	if len(m) == 0 {
		return nil
	}
	return maps.Clone(m)
}

func (b *bucket) checkConditions(req driver.WriteRequest) error {
	current, exists := b.live.Get(&version{key: req.Key})
	switch seen := req.IfUnchanged; {
	case req.IfAbsent && exists:
		return errs.New(fs.ErrExist, "the file exists")
	case seen != nil && (!exists || !current.is(seen.ETag, seen.VersionID)):
		return errs.New(driver.ErrConflict, "it is no longer the version that was read")
	}
	return nil
}

// is reports whether v is the data version with an ETag and an ID. A plain path knows no ID.
func (v *version) is(etag, id string) bool {
	return v.content.etag == etag && (id == "" || id == driver.NullVersion || id == v.id())
}
