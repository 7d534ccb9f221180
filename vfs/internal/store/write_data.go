package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

// callerData is what a caller has given to be written.
type callerData struct {
	ctx  context.Context
	flow *retry.Flow
	r    io.Reader
	// size is how much there should be, or 0 if that is not known.
	size int64
	// memory is all of it, if it can be read again where it lies.
	memory *borrowed

	read    atomic.Int64
	failure atomic.Pointer[error]
}

// newCallerData returns data that must be released.
func newCallerData(ctx context.Context, data io.Reader, expected Expected) (*callerData, error) {
	d := &callerData{ctx: ctx, flow: retry.FlowOf(ctx), size: expected.Size}
	if memory := inMemory(data); memory != nil {
		d.memory = &borrowed{data: memory}
		d.size = memory.Size()
	} else if file, info := regularFile(data); file != nil {
		if err := copying.OutwaitTick(ctx, info.ModTime()); err != nil {
			return nil, err
		}
		d.size = info.Size()
		data = steadyFile{file, info}
	}
	d.r = expected.Guard(data)
	return d, nil
}

// Read passes on a failure as bare text, because uploaders take io.ErrUnexpectedEOF for
// the end and would store half a file.
func (d *callerData) Read(p []byte) (int, error) {
	if err := d.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := d.flow.Pass(d.ctx, p, d.r.Read)
	d.read.Add(int64(n))
	if err != nil && err != io.EOF { //nolint:errorlint // only the bare one is the end
		d.failure.Store(&err)
		return n, errors.New("reading the data: " + err.Error())
	}
	return n, err
}

// head reads all of small data, and more than SmallWrite bytes of any other.
func (d *callerData) head() (*io.SectionReader, error) {
	if d.memory != nil && d.size <= SmallWrite {
		_, err := io.Copy(io.Discard, d) // to check it, and to leave the reader at its end
		return io.NewSectionReader(d.memory, 0, d.size), err
	}
	var head bytes.Buffer
	head.Grow(int(min(d.size, SmallWrite+1)) + bytes.MinRead)
	_, err := head.ReadFrom(io.LimitReader(d, SmallWrite+1))
	return Held(head.Bytes()), err
}

// release ends the use of the caller's memory.
func (d *callerData) release() {
	if d.memory != nil {
		d.memory.giveBack()
	}
}

// Held returns data as a Commit takes it.
func Held(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// inMemory returns the unread part of the standard library's readers of memory, or nil.
func inMemory(data io.Reader) *io.SectionReader {
	switch r := data.(type) {
	case *bytes.Reader:
		return io.NewSectionReader(r, r.Size()-int64(r.Len()), int64(r.Len()))
	case *strings.Reader:
		return io.NewSectionReader(r, r.Size()-int64(r.Len()), int64(r.Len()))
	case *bytes.Buffer:
		return Held(r.Bytes())
	}
	return nil
}

// borrowed is a caller's memory. net/http may go on reading a failed request's body, when
// the caller is free to change it again.
type borrowed struct {
	mu   sync.Mutex
	data io.ReaderAt // nil once it is given back
}

func (b *borrowed) ReadAt(p []byte, offset int64) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.data == nil {
		return 0, fs.ErrClosed
	}
	return b.data.ReadAt(p, offset)
}

func (b *borrowed) giveBack() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = nil
}

// regularFile returns nil for any other data.
func regularFile(data io.Reader) (fs.File, fs.FileInfo) {
	if file, ok := data.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file, info
		}
	}
	return nil, nil
}

// steadyFile fails in place of its end if a program has changed it meanwhile.
type steadyFile struct {
	file   fs.File
	before fs.FileInfo
}

func (f steadyFile) Read(p []byte) (int, error) {
	n, err := f.file.Read(p)
	if err != io.EOF { //nolint:errorlint // only the bare one is the end
		return n, err
	}
	now, err := f.file.Stat()
	switch {
	case err != nil:
		return n, err
	case now.Size() != f.before.Size() || !now.ModTime().Equal(f.before.ModTime()):
		return n, errs.New(errs.ErrDamaged, "%s was written to while it was read", errs.Quote(now.Name()))
	}
	return n, io.EOF
}
