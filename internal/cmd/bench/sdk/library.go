package main

import (
	"bytes"
	"context"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/vaultfs"
	"github.com/versofs/versofs/vfs"
)

// library is the same program on every backend, with default settings.
type library struct{ root vfs.Path }

func (b backend) openLibrary(ctx context.Context, address string) (client, error) {
	mux := new(vfs.Mux)
	s3fs.Register(mux)
	gcsfs.Register(mux)
	azfs.Register(mux)
	vaultfs.Register(mux)
	localfs.Register(mux)
	root, err := mux.Open(ctx, b.url(address))
	return library{root}, err
}

func (l library) stat(ctx context.Context, key string) (int64, error) {
	info, err := l.root.Join(key).Stat(ctx)
	return info.Size, err
}

func (l library) read(ctx context.Context, key string, _ int) ([]byte, error) {
	return l.root.Join(key).ReadFile(ctx)
}

func (l library) write(ctx context.Context, key string, data []byte) error {
	return l.root.Join(key).WriteFile(ctx, bytes.NewReader(data))
}

func (l library) create(ctx context.Context, key string, data []byte) error {
	return l.root.Join(key).CreateFile(ctx, bytes.NewReader(data))
}

func (l library) writeIf(ctx context.Context, key string, data []byte) error {
	file := l.root.Join(key)
	info, err := file.Stat(ctx)
	if err != nil {
		return err
	}
	return file.WriteFile(ctx, bytes.NewReader(data), vfs.WithIfUnchanged(info))
}

func (l library) copy(ctx context.Context, from, to string) error {
	_, err := vfs.Copy(ctx, l.root.Join(from), l.root.Join(to))
	return err
}

func (l library) remove(ctx context.Context, key string) error {
	return l.root.Join(key).Remove(ctx)
}

func (l library) list(ctx context.Context, folder string) (size int64, err error) {
	err = vfs.Walk(ctx, l.root.Join(folder), func(_ vfs.Path, info vfs.Info) error {
		size += info.Size
		return nil
	})
	return size, err
}

func (l library) removeTree(ctx context.Context, folder string) error {
	return l.root.Join(folder).RemoveAll(ctx)
}

func (l library) purgeTree(ctx context.Context, folder string) error {
	_, err := vfs.PurgeTree(ctx, l.root.Join(folder))
	return err
}
