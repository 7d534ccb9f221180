package vfs

import (
	"context"
	"errors"
	"math"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Stat implements [Path].
func (c Core) Stat(ctx context.Context) (Info, error) {
	return op.Get(ctx, "stat", c, func(ctx context.Context) (Info, error) {
		file := c.ref()
		if err := file.CheckFile(); err != nil {
			return Info{}, err
		}
		info, err := file.Store.Stat(ctx, file.Key, "")
		if err != nil {
			return Info{}, err
		}
		return file.Store.Public(info), nil
	})
}

// Open implements [Path].
func (c Core) Open(ctx context.Context, opts ...ReadOption) (File, error) {
	return op.Get(ctx, "open", c, func(ctx context.Context) (File, error) {
		f, err := open(ctx, c.ref(), opt.Collect(opts))
		if err != nil {
			return nil, err
		}
		return f, nil
	})
}

func open(ctx context.Context, file store.Ref, o readOptions) (*store.File, error) {
	id, err := file.Store.BackendID(o.versionID)
	if o.offset < 0 {
		o.err = errs.Invalid("the range at offset %d is negative", o.offset)
	}
	if err = errors.Join(file.CheckFile(), o.err, err); err != nil {
		return nil, err
	}
	if o.none {
		return file.Store.OpenNothing(ctx, file.Key, id)
	}
	req := driver.ReadRequest{Key: file.Key, VersionID: id, Offset: o.offset}
	if o.length <= math.MaxInt64-o.offset {
		req.Length = o.length
	}
	return file.Store.Open(ctx, req)
}

// ReadFile implements [Path].
func (c Core) ReadFile(ctx context.Context) ([]byte, error) {
	return store.ReadWhole(func() (*store.File, error) {
		return op.Get(ctx, "open", c, func(ctx context.Context) (*store.File, error) { return open(ctx, c.ref(), readOptions{}) })
	})
}
