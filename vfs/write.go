package vfs

import (
	"context"
	"io"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Write is [Path.WriteFile] that describes the version which it wrote, whatever has been
// written since. The Info serves for [WithIfUnchanged], and its VersionID for [WithVersion].
//
// The Info has the size, the ETag, the version ID and the properties that were given.
// Its time and checksums are set only where the store's reply has them. On S3, the ID of
// a large file is empty if the reply lacks it and the file cannot be read back.
func Write(ctx context.Context, p Path, data io.Reader, opts ...WriteOption) (Info, error) {
	return op.Ask(ctx, "write", p, func(ctx context.Context, file store.Ref) (Info, error) {
		if err := file.CheckFile(); err != nil {
			return Info{}, err
		}
		return file.NewClient().WriteAndDescribe(ctx, file.Key, data, opt.Collect(opts))
	})
}

// WriteFile implements [Path].
func (c Core) WriteFile(ctx context.Context, data io.Reader, opts ...WriteOption) error {
	return c.write(ctx, "write", data, opt.Collect(opts))
}

// CreateFile implements [Path].
func (c Core) CreateFile(ctx context.Context, data io.Reader, opts ...WriteOption) error {
	settings := opt.Collect(opts)
	settings.IfAbsent = true
	return c.write(ctx, "create", data, settings)
}

func (c Core) write(ctx context.Context, name string, data io.Reader, settings store.WriteSettings) error {
	return op.Do(ctx, name, c, func(ctx context.Context) error {
		file := c.ref()
		if err := file.CheckFile(); err != nil {
			return err
		}
		return file.NewClient().Write(ctx, file.Key, data, settings)
	})
}

// WithDefaults returns p with options for every write and copy to it, and to the paths
// that are joined to it or listed from it. They are added to p's own defaults, and a
// call's options outrank them. Metadata, tags and headers are merged by name, and
// [WithEncryption] leaves a default KMS key in place.
//
// A restore keeps its version's properties, and takes only the ACL, and the encryption if
// the version has none. The defaults are no part of the path's URL.
//
// A condition, a size or a checksum is for one file, and fails with [io/fs.ErrInvalid].
func WithDefaults(p Path, opts ...WriteOption) (Path, error) {
	ref, err := store.Of(p)
	if err != nil {
		return nil, store.Fail("set defaults", p.String(), err)
	}
	settings, err := ref.Store.CheckSettings(opt.Collect(opts))
	if settings.IsForOneFile() {
		err = errs.Invalid("a condition, a size or a checksum is for one file, and not for many")
	}
	if err != nil {
		return nil, store.Fail("set defaults", p.String(), err)
	}
	door, _ := store.DoorOf(p)
	return store.WithDefaults(door, store.Overlay(ref.Defaults, settings.WriteOptions)), nil
}
