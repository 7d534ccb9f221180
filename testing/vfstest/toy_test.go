package vfstest

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha256"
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

// toy is a versioned backend that is right but for one fault.
type toy struct {
	fault string
	mu    sync.Mutex
	files map[string][]toyVersion // newest first
	seq   int
}

type toyVersion struct {
	driver.Entry
	data []byte
	opts driver.WriteOptions
}

type toyPath struct{ vfs.Core }

func toyStore(fault string) Store {
	b := &toy{fault: fault, files: map[string][]toyVersion{}}
	return Store{
		Root: vfs.NewPath(b, "", func(c vfs.Core) toyPath { return toyPath{c} }), History: true, Many: 25,
		List: func(_ context.Context, prefix string) ([]driver.Entry, error) { return b.entries(prefix), nil },
	}
}

func (b *toy) entries(prefix string) (all []driver.Entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(b.files)) {
		for i, v := range b.files[key] {
			if v.Current = i == 0; strings.HasPrefix(key, prefix) {
				all = append(all, v.Entry)
			}
		}
	}
	return all
}

func (b *toy) Traits() driver.Traits {
	return driver.Traits{URL: "toy://b", Versioned: true, Markers: true, Metadata: true, Headers: true, Tags: true, MaxBatch: 10}
}

func (b *toy) VersioningEnabled(context.Context) (bool, error) { return true, nil }

func (b *toy) find(key, id string) (toyVersion, error) {
	i := slices.IndexFunc(b.files[key], func(v toyVersion) bool { return id == "" || v.VersionID == id })
	switch {
	case i >= 0 && !b.files[key][i].DeleteMarker:
		return b.files[key][i], nil
	case b.fault == "does not classify a missing file":
		return toyVersion{}, errors.New("404")
	}
	return toyVersion{}, driver.Classify(fs.ErrNotExist, errors.New("404"))
}

func (b *toy) add(v toyVersion) {
	b.seq++
	v.VersionID, v.ModTime = fmt.Sprint(b.seq), time.Unix(int64(b.seq), 0)
	b.files[v.Key] = slices.Insert(b.files[v.Key], 0, v)
}

func (b *toy) Stat(ctx context.Context, req driver.StatRequest) (vfs.Info, error) {
	_, info, err := b.Read(ctx, driver.ReadRequest{Key: req.Key, VersionID: req.VersionID})
	return info, err
}

func (b *toy) Read(_ context.Context, req driver.ReadRequest) (io.ReadCloser, vfs.Info, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch b.fault {
	case "reads only the current version":
		req.VersionID = ""
	case "ignores ranges":
		req.Offset = 0
	}
	v, err := b.find(req.Key, req.VersionID)
	info := vfs.Info{Size: v.Size, ModTime: v.ModTime, ETag: v.ETag, VersionID: v.VersionID, ContentType: v.opts.ContentType, Metadata: v.opts.Metadata}
	info.Headers = v.opts.Headers
	info.Tags = v.opts.Tags
	if b.fault == "gives a range's checksum" {
		info.Checksums.MD5 = fmt.Sprintf("%x", md5.Sum(v.data[min(req.Offset, v.Size):]))
	}
	return io.NopCloser(bytes.NewReader(v.data[min(req.Offset, v.Size):])), info, err
}

func (b *toy) Write(_ context.Context, req driver.WriteRequest) (vfs.Info, error) {
	data, err := io.ReadAll(req.Body)
	if err != nil && b.fault != "keeps half a write" {
		return vfs.Info{}, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch b.fault {
	case "decodes keys":
		req.Key = strings.ReplaceAll(req.Key, "+", " ")
	case "drops metadata":
		req.Metadata = nil
	case "drops headers":
		req.Headers = driver.Headers{}
	case "drops tags":
		req.Tags = nil
	case "ignores conditions":
		req.IfAbsent, req.IfUnchanged = false, nil
	case "ignores conditions on streams":
		if req.Size < 0 {
			req.IfAbsent, req.IfUnchanged = false, nil
		}
	}
	switch now, missing := b.find(req.Key, ""); {
	case req.IfAbsent && missing == nil:
		return vfs.Info{}, driver.Classify(fs.ErrExist, errors.New("412"))
	case req.IfUnchanged != nil && req.IfUnchanged.ETag != now.ETag:
		return vfs.Info{}, driver.Classify(vfs.ErrConflict, errors.New("412"))
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(data))
	b.add(toyVersion{Entry: driver.Entry{Key: req.Key, Size: int64(len(data)), ETag: sum, Checksum: sum}, data: data, opts: req.WriteOptions})
	if b.fault == "does not name what it wrote" {
		return vfs.Info{ETag: "?", VersionID: "?"}, err
	}
	return vfs.Info{ETag: sum, VersionID: b.files[req.Key][0].VersionID}, err
}

func (b *toy) PrepareCopy(ctx context.Context, req driver.CopyRequest) (driver.Copy, vfs.Info, error) {
	from := driver.ReadRequest{Key: req.From.Key, VersionID: req.From.VersionID}
	if b.fault == "copies the newest version" {
		from.VersionID = ""
	}
	body, source, err := b.Read(ctx, from)
	return toyCopy{b, body}, source, err
}

type toyCopy struct {
	target *toy
	body   io.Reader
}

func (c toyCopy) Write(ctx context.Context, to driver.WriteRequest) (vfs.Info, error) {
	b := c.target
	to.Body = c.body
	switch b.fault {
	case "copies without metadata":
		to.WriteOptions = driver.WriteOptions{}
	case "copies without tags":
		to.Tags = nil
	case "copies without conditions":
		to.IfAbsent = false
	case "does not copy":
		return vfs.Info{}, driver.Classify(errors.ErrUnsupported, errors.New("501"))
	}
	return b.Write(ctx, to)
}

func (b *toy) List(_ context.Context, req driver.ListRequest) (page driver.Page, _ error) {
	entries := b.entries(req.Prefix)
	// The engine repairs an order that the times contradict, so these stay in their places.
	for i := 1; i < len(entries) && b.fault == "swaps old versions"; i++ {
		if x, y := &entries[i-1], &entries[i]; x.Key == y.Key && !x.Current {
			*x, *y = *y, *x
			x.ModTime, y.ModTime = y.ModTime, x.ModTime
		}
	}
	for _, e := range entries {
		name, _, deeper := strings.Cut(e.Key[len(req.Prefix):], "/")
		switch {
		case !req.Versions && !isLive(e), e.DeleteMarker && b.fault == "hides markers":
		case req.Shallow && deeper:
			page.Folders = slices.Compact(append(page.Folders, req.Prefix+name+"/"))
		case len(page.Entries) < 20 || b.fault != "stops after one page":
			page.Entries = append(page.Entries, e)
		}
	}
	return page, nil
}

func (b *toy) Delete(_ context.Context, req driver.DeleteRequest) ([]driver.DeleteResult, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range req.Entries {
		switch {
		case b.fault == "deletes nothing":
		case !req.Permanent && b.fault == "destroys on Remove":
			delete(b.files, e.Key)
		case !req.Permanent || b.fault == "ignores the version ID":
			b.add(toyVersion{Entry: driver.Entry{Key: e.Key, DeleteMarker: true}})
		case b.fault == "deletes by prefix":
			maps.DeleteFunc(b.files, func(key string, _ []toyVersion) bool { return strings.HasPrefix(key, e.Key) })
		case b.fault == "deletes all versions for one":
			delete(b.files, e.Key)
		default:
			b.files[e.Key] = slices.DeleteFunc(b.files[e.Key], func(v toyVersion) bool { return v.VersionID == e.VersionID })
		}
	}
	return make([]driver.DeleteResult, len(req.Entries)), nil
}
