package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	// maxReadFile is the most that ReadFile holds in memory.
	maxReadFile = min(4<<30, math.MaxInt)
	// WholeReads is how often a file is read from its start, if none of it has been handed out.
	WholeReads = 3
)

// Open starts reading a version, or a range of it.
func (s *Store) Open(ctx context.Context, req driver.ReadRequest) (*File, error) {
	f := &File{store: s, req: req}
	// A disk that is read for a comparison transfers nothing.
	if req.ForCopy || !s.IsDisk() {
		f.flow = retry.FlowOf(ctx)
	}
	f.within(ctx)
	if err := f.start(); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// OpenNothing returns a version with a range of no bytes.
func (s *Store) OpenNothing(ctx context.Context, key, id string) (*File, error) {
	info, err := s.Stat(ctx, key, id)
	if err != nil {
		return nil, err
	}
	return &File{ctx: ctx, store: s, req: driver.ReadRequest{Key: key}, info: info, err: io.EOF}, nil
}

// OpenListed reads a listed entry: by its ID, or else as the current file. It fails
// with ErrChanged if that is no longer the entry.
func (c *Client) OpenListed(ctx context.Context, e driver.Entry, byID bool) (*File, error) {
	id := c.ListedID(e, byID)
	f, err := c.Open(ctx, driver.ReadRequest{Key: e.Key, VersionID: id})
	if err != nil {
		return nil, Vanished(err)
	}
	if err := CheckListed(e, id, f.info); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// ReadFile returns the content of a file.
func (s *Store) ReadFile(ctx context.Context, key string) ([]byte, error) {
	data, err := ReadWhole(func() (*File, error) { return s.Open(ctx, driver.ReadRequest{Key: key}) })
	return data, Fail("read", s.URL(key), err)
}

// ReadWhole returns the content of the file that open gives. It starts again if that
// is replaced meanwhile, or arrives damaged.
func ReadWhole(open func() (*File, error)) ([]byte, error) {
	for attempt := 1; ; attempt++ {
		f, err := open()
		if err != nil {
			return nil, err
		}
		data, err := f.readAll()
		mayPass := errors.Is(err, errs.ErrChanged) || errors.Is(err, errs.ErrDamaged)
		if attempt == WholeReads || !mayPass {
			return data, err
		}
	}
}

func (f *File) readAll() ([]byte, error) {
	defer f.Close()
	size := f.info.Size
	if size > maxReadFile {
		return nil, f.fail(fmt.Errorf("its %d bytes are over ReadFile's limit of %d; stream it with Open", size, int64(maxReadFile)))
	}
	f.ranges.eager = true
	// One byte more lets the read of an empty file meet the end.
	data := make([]byte, max(size, 0)+1)
	for n := 0; ; {
		m, err := f.Read(data[n:])
		n += m
		if err == io.EOF { //nolint:errorlint // only the bare one is the end
			return data[:n:n], nil
		}
		if err != nil {
			return nil, err
		}
	}
}
