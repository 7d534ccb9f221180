package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

func diskURL(dir string) string { return "file://" + dir }

// plainDisk is package os, which neither flushes a file nor replaces it in one step.
type plainDisk struct{ dir string }

func connectDisk(_ context.Context, dir string) (client, error) { return plainDisk{dir}, nil }

func (p plainDisk) path(key string) string { return filepath.Join(p.dir, key) }

func (p plainDisk) stat(_ context.Context, key string) (int64, error) {
	info, err := os.Stat(p.path(key))
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (p plainDisk) read(_ context.Context, key string, _ int) ([]byte, error) {
	return os.ReadFile(p.path(key))
}

func (p plainDisk) open(key string, flag int) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(p.path(key)), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(p.path(key), os.O_WRONLY|os.O_CREATE|flag, 0o600)
}

func (p plainDisk) put(key string, flag int, data []byte) error {
	file, err := p.open(key, flag)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func (p plainDisk) write(_ context.Context, key string, data []byte) error {
	return p.put(key, os.O_TRUNC, data)
}

func (p plainDisk) create(_ context.Context, key string, data []byte) error {
	return p.put(key, os.O_EXCL, data)
}

func (plainDisk) writeIf(context.Context, string, []byte) error { return errors.ErrUnsupported }

func (p plainDisk) copy(_ context.Context, from, to string) error {
	source, err := os.Open(p.path(from))
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := p.open(to, os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

func (p plainDisk) remove(_ context.Context, key string) error { return os.Remove(p.path(key)) }

func (p plainDisk) list(_ context.Context, folder string) (size int64, err error) {
	err = filepath.WalkDir(p.path(folder), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	})
	return size, err
}

func (p plainDisk) removeTree(_ context.Context, folder string) error {
	return os.RemoveAll(p.path(folder))
}

func (plainDisk) purgeTree(context.Context, string) error { return errors.ErrUnsupported }
