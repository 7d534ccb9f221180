package vfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
)

const (
	// maxReadFile is the most that ReadFile holds in memory.
	maxReadFile = min(4<<30, math.MaxInt)
	// wholeReads is how often a file is read from its start, if none of it has been handed out.
	wholeReads = 3
)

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
		err = f.start()
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// ReadFile implements [Path].
func (c Core) ReadFile(ctx context.Context) ([]byte, error) {
	for attempt := 1; ; attempt++ {
		data, err := readWhole(ctx, c)
		if attempt == wholeReads || !errors.Is(err, ErrChanged) && !errors.Is(err, ErrDamaged) {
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
