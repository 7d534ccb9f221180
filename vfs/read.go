package vfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"strings"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
	"github.com/versofs/versofs/internal/retry"
)

// maxReadFile is the most that ReadFile holds in memory.
const maxReadFile = min(4<<30, math.MaxInt)

// Stat implements [Path].
func (c Core) Stat(ctx context.Context) (Info, error) {
	return get(ctx, "stat", c, func(ctx context.Context) (Info, error) {
		if err := c.checkFile(); err != nil {
			return Info{}, err
		}
		info, err := c.store.stat(ctx, c.key, "")
		if err != nil {
			return Info{}, err
		}
		return c.store.publicInfo(info), nil
	})
}

// publicInfo is a backend's Info as callers see it.
func (s *store) publicInfo(info Info) Info {
	if info.VersionID == "" || !s.traits.Versioned {
		info.VersionID = NullVersion
	}
	info.Metadata = maps.Clone(info.Metadata)
	maps.DeleteFunc(info.Metadata, func(name, _ string) bool { return strings.HasPrefix(name, reservedMetadata) })
	if len(info.Metadata) == 0 {
		info.Metadata = nil
	}
	return info
}

// Open implements [Path].
func (c Core) Open(ctx context.Context, opts ...ReadOption) (File, error) {
	return get(ctx, "open", c, func(ctx context.Context) (File, error) { return c.open(ctx, options.Collect(opts)) })
}

func (c Core) open(ctx context.Context, o ReadOptions) (File, error) {
	id, err := c.store.backendID(o.VersionID)
	if o.Offset < 0 || o.Length < 0 {
		o.err = errs.Invalid("the range at offset %d is negative", o.Offset)
	}
	if err = errors.Join(c.checkFile(), o.err, err); err != nil {
		return nil, err
	}
	f := &file{ctx: ctx, path: c, req: ReadRequest{Key: c.key}}
	f.req.VersionID, f.req.Offset = id, o.Offset
	if o.Length <= math.MaxInt64-o.Offset {
		f.req.Length = o.Length
	}
	if o.none {
		f.info, err = f.path.store.stat(ctx, c.key, id)
		f.err = io.EOF
	} else {
		err = f.path.store.link.Repeat(ctx, func() (err error) {
			f.info, err = f.connect()
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	f.left = max(f.info.Size-o.Offset, 0)
	if o.Length > 0 {
		f.left = min(f.left, o.Length)
	}
	return f, nil
}

// ReadFile implements [Path].
func (c Core) ReadFile(ctx context.Context) ([]byte, error) {
	for attempt := 1; ; attempt++ {
		data, err := readWhole(ctx, c)
		// Nothing has been handed out, so a file that was replaced can be read anew.
		if attempt == 3 || !errors.Is(err, ErrChanged) {
			return data, err
		}
	}
}

func readWhole(ctx context.Context, p Path) ([]byte, error) {
	f, err := p.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size := f.Info().Size
	if size > maxReadFile {
		return nil, opError("read", p.String(), fmt.Errorf("its %d bytes are over ReadFile's limit of %d; stream it with Open", size, int64(maxReadFile)))
	}
	// One byte more lets the last read meet the end, where checksums are verified.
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

// file reads one version, and resumes a transfer that is cut or stalls.
type file struct {
	ctx  context.Context
	path Core
	info Info
	// details, if not nil, is for the backend to fill in.
	details *copying.Details

	req   ReadRequest // what is still to be read
	left  int64
	body  io.ReadCloser // nil between transfers
	watch *retry.Watch
	err   error
}

func (f *file) Info() Info { return f.path.store.publicInfo(f.info) }

func (f *file) connect() (info Info, err error) {
	f.watch = retry.NewWatch(f.ctx)
	err = f.watch.During(func() error {
		return f.path.store.request(f.watch.Context(), "Read", func(ctx context.Context) (err error) {
			if from, ok := f.path.store.backend.(exporter); ok && f.details != nil {
				f.body, info, err = from.Export(ctx, f.req, f.details)
			} else {
				f.body, info, err = f.path.store.backend.Read(ctx, f.req)
			}
			return err
		})
	})
	if err != nil {
		f.body = nil
		f.watch.Close()
	}
	return info, err
}

func (f *file) disconnect() {
	if f.body != nil {
		_ = f.body.Close() // reading has told all there is to know
		f.watch.Close()
		f.body = nil
	}
}

func (f *file) Read(p []byte) (int, error) {
	if f.err != nil || len(p) == 0 {
		return 0, f.err
	}
	var n int
	var end bool
	err := f.path.store.link.Repeat(f.ctx, func() (err error) {
		n, end, err = f.readOnce(p)
		return err
	})
	switch {
	case err != nil:
		// The cause may be io.EOF, which must not pass for the end of the file.
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("%w: %s", io.ErrUnexpectedEOF, err.Error())
		}
		f.err = f.path.fail("read", err)
	case end:
		f.err = io.EOF
	}
	if f.err != nil {
		f.disconnect()
	}
	return n, f.err
}

// readOnce reads from the transfer, starting a new one if the last has broken.
func (f *file) readOnce(p []byte) (n int, end bool, err error) {
	if f.body == nil {
		if f.left == 0 {
			return 0, true, nil
		}
		f.req.Length = f.left
		info, err := f.connect()
		if errs.IsNotExist(err) || err == nil && (info.ETag != f.info.ETag || info.Size != f.info.Size) {
			return 0, false, errs.New(ErrChanged, "the file was replaced or removed while it was read")
		}
		if err != nil {
			return 0, false, err
		}
	}
	err = f.watch.During(func() (err error) {
		n, err = f.body.Read(p)
		return err
	})
	// A file on disk may grow while it is read.
	grown := int64(n) > f.left
	n = int(min(int64(n), f.left))
	f.left -= int64(n)
	f.req.Offset += int64(n)
	switch atEnd := err == io.EOF; { //nolint:errorlint // a wrapped one is a broken connection
	case grown, atEnd && f.left == 0:
		return n, true, nil
	case atEnd:
		err = io.ErrUnexpectedEOF
	}
	if retry.Retryable(err) {
		f.disconnect()
		if n > 0 {
			err = nil
		}
	}
	return n, false, err
}

func (f *file) Close() error {
	f.disconnect()
	f.err = f.path.fail("read", fs.ErrClosed)
	return nil
}
