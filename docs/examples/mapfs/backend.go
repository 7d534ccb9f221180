package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// The alias keeps the embedded field unexported.
type core = vfs.Core

// Path is a vfs.Path in a map.
type Path struct{ core }

// New returns the root of an empty store.
func New() *Path { return (&backend{files: map[string]file{}}).root() }

func (b *backend) root() *Path {
	return vfs.NewPath(b, "", func(c vfs.Core) *Path { return &Path{c} })
}

type backend struct {
	mu    sync.Mutex
	files map[string]file
}

type file struct {
	data []byte
	info driver.Info
}

func errMissing() error { return driver.Classify(fs.ErrNotExist, errors.New("no such key")) }

func (b *backend) Traits() driver.Traits { return driver.Traits{URL: "map://store"} }

func (b *backend) Stat(ctx context.Context, req driver.StatRequest) (driver.Info, error) {
	_, info, err := b.Read(ctx, driver.ReadRequest{Key: req.Key})
	return info, err
}

func (b *backend) Read(_ context.Context, req driver.ReadRequest) (io.ReadCloser, driver.Info, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f, ok := b.files[req.Key]
	if !ok {
		return nil, driver.Info{}, errMissing()
	}
	data := f.data[min(req.Offset, f.info.Size):]
	if req.Length > 0 {
		data = data[:min(req.Length, int64(len(data)))]
	}
	return io.NopCloser(bytes.NewReader(data)), f.info, nil
}

func (b *backend) Write(_ context.Context, req driver.WriteRequest) error {
	if req.ContentType+req.ACL+req.KMSKey+req.StorageClass != "" || req.Encrypt || req.Lock != (vfs.Lock{}) {
		return driver.Classify(errors.ErrUnsupported, errors.New("a map stores only the bytes"))
	}
	data, err := io.ReadAll(req.Body)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch old, exists := b.files[req.Key]; {
	case req.IfAbsent && exists:
		return driver.Classify(fs.ErrExist, errors.New("the key exists"))
	case req.IfUnchanged != nil && req.IfUnchanged.ETag != old.info.ETag:
		return vfs.ErrConflict
	}
	b.files[req.Key] = file{data, driver.Info{Size: int64(len(data)), ModTime: time.Now(), ETag: rand.Text()}}
	return nil
}

// List gives everything in one page. A remote store sets Page.Next and Page.Now.
func (b *backend) List(_ context.Context, req driver.ListRequest) (page driver.Page, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(b.files)) {
		rest, ok := strings.CutPrefix(key, req.Prefix)
		if name, _, deeper := strings.Cut(rest, "/"); ok && deeper && req.Shallow {
			page.Folders = slices.Compact(append(page.Folders, req.Prefix+name+"/"))
		} else if info := b.files[key].info; ok {
			page.Entries = append(page.Entries, driver.Entry{Key: key, Size: info.Size, ModTime: info.ModTime, ETag: info.ETag})
		}
	}
	return page, nil
}

// Delete gets one entry at a time, because Traits.MaxBatch is zero.
func (b *backend) Delete(_ context.Context, req driver.DeleteRequest) ([]driver.DeleteResult, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := req.Entries[0]
	switch f, ok := b.files[e.Key]; {
	case !ok:
		return nil, errMissing()
	case req.IfUnchanged && f.info.ETag != e.ETag:
		return nil, vfs.ErrChanged
	}
	delete(b.files, e.Key)
	return make([]driver.DeleteResult, 1), nil
}
