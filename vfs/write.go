package vfs

import (
	"context"
	"io"

	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/op"
)

// WriteFile implements [Path].
func (c Core) WriteFile(ctx context.Context, data io.Reader, opts ...WriteOption) error {
	return c.write(ctx, "write", driver.WriteRequest{Body: data, WriteOptions: opt.Collect(opts)})
}

// CreateFile implements [Path].
func (c Core) CreateFile(ctx context.Context, data io.Reader, opts ...WriteOption) error {
	return c.write(ctx, "create", driver.WriteRequest{Body: data, IfAbsent: true, WriteOptions: opt.Collect(opts)})
}

func (c Core) write(ctx context.Context, name string, req driver.WriteRequest) error {
	return op.Do(ctx, name, c, func(ctx context.Context) error {
		file := c.ref()
		if err := file.CheckFile(); err != nil {
			return err
		}
		req.Key = file.Key
		_, err := file.Store.Write(ctx, req)
		return err
	})
}
