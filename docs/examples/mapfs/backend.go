package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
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

func (b *backend) Traits() driver.Traits {
	return driver.Traits{URL: "map://store", Metadata: true, Headers: true, Tags: true}
}

// Locate tells one map from another, although all have one URL.
func (b *backend) Locate(key string) []driver.Place {
	return []driver.Place{{Protocol: "map", Service: fmt.Sprintf("%p", b), Key: key}}
}

func (b *backend) get(key string) (file, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f, ok := b.files[key]
	if !ok {
		return file{}, errMissing()
	}
	return f, nil
}

func (b *backend) Stat(_ context.Context, req driver.StatRequest) (driver.Info, error) {
	f, err := b.get(req.Key)
	return f.info, err
}

func (b *backend) Read(_ context.Context, req driver.ReadRequest) (io.ReadCloser, driver.Info, error) {
	f, err := b.get(req.Key)
	if err != nil {
		return nil, driver.Info{}, err
	}
	data := f.data[min(req.Offset, f.info.Size):]
	if req.Length > 0 {
		data = data[:min(req.Length, int64(len(data)))]
	}
	return io.NopCloser(bytes.NewReader(data)), f.info, nil
}

func (b *backend) Write(_ context.Context, req driver.WriteRequest) (driver.Info, error) {
	data, err := io.ReadAll(req.Body)
	if err != nil {
		return driver.Info{}, err
	}
	return b.put(req, data)
}

// PrepareCopy finds its source in this map, because Locate says that it is there.
func (b *backend) PrepareCopy(_ context.Context, req driver.CopyRequest) (driver.Copy, driver.Info, error) {
	from, err := b.version(req.From.Key, req.From.ETag)
	return preparedCopy{b, req.From.Key, from.info.ETag}, from.info, err
}

// version returns a file, unless an ETag is given and it has another.
func (b *backend) version(key, etag string) (file, error) {
	f, err := b.get(key)
	if err == nil && etag != "" && etag != f.info.ETag {
		return file{}, driver.ErrChanged
	}
	return f, err
}

type preparedCopy struct {
	store     *backend
	key, etag string
}

// Write shares the source's bytes, if it is still there.
func (c preparedCopy) Write(_ context.Context, req driver.WriteRequest) (driver.Info, error) {
	from, err := c.store.version(c.key, c.etag)
	if err != nil {
		return driver.Info{}, err
	}
	return c.store.put(req, from.data)
}

func (b *backend) put(req driver.WriteRequest, data []byte) (driver.Info, error) {
	if req.ACL+req.KMSKey+req.StorageClass != "" || req.Encrypt || req.Lock != (driver.Lock{}) {
		return driver.Info{}, driver.Classify(errors.ErrUnsupported, errors.New("a map has no ACLs, encryption, classes or locks"))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch old, exists := b.files[req.Key]; {
	case req.IfAbsent && exists:
		return driver.Info{}, driver.Classify(fs.ErrExist, errors.New("the key exists"))
	case req.IfUnchanged != nil && req.IfUnchanged.ETag != old.info.ETag:
		return driver.Info{}, driver.ErrConflict
	}
	info := driver.Info{
		Size: int64(len(data)), ModTime: time.Now(), ETag: rand.Text(),
		ContentType: req.ContentType, Headers: req.Headers, Metadata: req.Metadata, Tags: req.Tags,
	}
	b.files[req.Key] = file{data, info}
	return info, nil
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
		return nil, driver.ErrChanged
	}
	delete(b.files, e.Key)
	return make([]driver.DeleteResult, 1), nil
}
