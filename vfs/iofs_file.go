package vfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/versofs/versofs/internal/errs"
)

type fsInfo struct {
	name string
	dir  bool
	info Info
}

func (i fsInfo) Name() string       { return i.name }
func (i fsInfo) Size() int64        { return i.info.Size }
func (i fsInfo) ModTime() time.Time { return i.info.ModTime }
func (i fsInfo) IsDir() bool        { return i.dir }

func (i fsInfo) Mode() fs.FileMode {
	if i.dir {
		return fs.ModeDir | 0o555
	}
	return 0o444
}

func (i fsInfo) Sys() any {
	if i.dir {
		return nil
	}
	return i.info
}

type fsEntry struct {
	ctx  context.Context
	path Path
	dir  bool
}

func (e fsEntry) Name() string      { return e.path.Base() }
func (e fsEntry) IsDir() bool       { return e.dir }
func (e fsEntry) Type() fs.FileMode { return fsInfo{dir: e.dir}.Mode().Type() }
func (e fsEntry) String() string    { return fs.FormatDirEntry(e) }

// Info asks the store, since a listing's stamps can be finer than Stat's.
func (e fsEntry) Info() (fs.FileInfo, error) {
	if e.dir {
		return fsInfo{name: e.Name(), dir: true}, nil
	}
	info, err := e.path.Stat(e.ctx)
	if err != nil {
		return nil, fsError("stat", e.Name(), err)
	}
	return fsInfo{name: e.Name(), info: info}, nil
}

// fsDir is an open folder. It is listed when it is first read.
type fsDir struct {
	tree           treeFS
	name           string
	info           fsInfo
	rest           []fs.DirEntry
	listed, closed bool
}

func (d *fsDir) Stat() (fs.FileInfo, error) { return d.info, nil }

func (d *fsDir) Read([]byte) (int, error) {
	return 0, fsError("read", d.name, errs.Invalid("it is a folder, not a file"))
}

func (d *fsDir) Close() error {
	d.rest = nil
	d.closed = true
	return nil
}

func (d *fsDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if d.closed {
		return nil, fsError("readdir", d.name, fs.ErrClosed)
	}
	if !d.listed {
		entries, err := d.tree.entries(d.name)
		if err != nil {
			return nil, fsError("readdir", d.name, err)
		}
		d.rest = entries
		d.listed = true
	}
	switch {
	case n > 0 && len(d.rest) == 0:
		return nil, io.EOF
	case n <= 0 || n > len(d.rest):
		n = len(d.rest)
	}
	next := d.rest[:n:n]
	d.rest = d.rest[n:]
	return next, nil
}

// fsFile is an open file. A transfer starts at the first Read from a position,
// so seeking costs nothing.
type fsFile struct {
	ctx  context.Context
	path Path
	name string
	info fsInfo

	offset int64
	body   File
	bodyAt int64
	closed bool

	windows windows
}

func (f *fsFile) Stat() (fs.FileInfo, error) { return f.info, nil }

// open starts a transfer of the content that Stat describes.
func (f *fsFile) open(offset, length int64) (File, error) {
	body, err := f.path.Open(f.ctx, WithRange(offset, length))
	if err == nil && (body.Info().ETag != f.info.info.ETag || body.Info().Size != f.info.Size()) {
		_ = body.Close() // nothing was read
		err = fs.ErrNotExist
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = errs.New(ErrChanged, "the file was replaced or removed while it was open")
	}
	if err != nil {
		return nil, fsError("read", f.name, err)
	}
	return body, nil
}

func (f *fsFile) Read(p []byte) (n int, err error) {
	if f.closed {
		return 0, fsError("read", f.name, fs.ErrClosed)
	}
	if f.bodyAt != f.offset {
		f.disconnect()
	}
	if f.body == nil {
		if f.offset >= f.info.Size() {
			return 0, io.EOF
		}
		if f.body, err = f.open(f.offset, -1); err != nil {
			return 0, err
		}
	}
	n, err = f.body.Read(p)
	f.offset += int64(n)
	f.bodyAt = f.offset
	if err != nil && !errors.Is(err, io.EOF) {
		err = fsError("read", f.name, err)
	}
	return n, err
}

func (f *fsFile) ReadAt(p []byte, offset int64) (int, error) {
	switch {
	case f.closed:
		return 0, fsError("read", f.name, fs.ErrClosed)
	case offset < 0:
		return 0, fsError("read", f.name, fs.ErrInvalid)
	case len(p) == 0:
		return 0, nil
	case offset >= f.info.Size():
		return 0, io.EOF
	}
	wanted := p[:min(int64(len(p)), f.info.Size()-offset)]
	n := f.windows.read(wanted, offset)
	if n < len(wanted) {
		if err := f.fetchAhead(wanted[n:], offset+int64(n)); err != nil {
			return n, err
		}
	}
	if len(wanted) < len(p) {
		return len(wanted), io.EOF
	}
	return len(p), nil
}

// fetchAhead fills p, and keeps what follows it for the next reads.
func (f *fsFile) fetchAhead(p []byte, offset int64) error {
	size := min(f.windows.sizeAt(offset), f.info.Size()-offset)
	if size <= int64(len(p)) {
		return f.fetch(p, offset)
	}
	w := window{offset: offset, data: make([]byte, size)}
	if err := f.fetch(w.data, offset); err != nil {
		return err
	}
	copy(p, w.data)
	f.windows.add(w)
	return nil
}

func (f *fsFile) fetch(p []byte, offset int64) error {
	body, err := f.open(offset, int64(len(p)))
	if err != nil {
		return err
	}
	defer body.Close()
	if _, err := io.ReadFull(body, p); err != nil {
		return fsError("read", f.name, err)
	}
	return nil
}

func (f *fsFile) Seek(offset int64, whence int) (int64, error) {
	base, known := map[int]int64{io.SeekStart: 0, io.SeekCurrent: f.offset, io.SeekEnd: f.info.Size()}[whence]
	switch offset += base; {
	case f.closed:
		return 0, fsError("seek", f.name, fs.ErrClosed)
	case !known || offset < 0:
		return 0, fsError("seek", f.name, fs.ErrInvalid)
	}
	f.offset = offset
	return offset, nil
}

func (f *fsFile) disconnect() {
	if f.body != nil {
		_ = f.body.Close() // reading has told all there is to know
		f.body = nil
	}
}

func (f *fsFile) Close() error {
	f.disconnect()
	f.windows.drop()
	f.closed = true
	return nil
}
