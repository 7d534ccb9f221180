package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// File reads one version. It resumes a transfer that is cut or stalls, and checks a whole one.
type File struct {
	closing

	ctx   context.Context
	store *Store
	// byID is the store with its versions, once a transfer has had to name the one that is read.
	byID *Store
	info driver.Info

	req   driver.ReadRequest // what is still to be read
	left  int64
	check checksum.Check // nil for a part of the file, and without a checksum
	body  io.ReadCloser  // nil between transfers
	watch *retry.Watch
	err   error

	flow   *retry.Flow // nil if the bytes do not count as transferred
	ranges ranges
	// behind is how many of the body's next bytes the ranges have already given.
	behind int64
}

// Info describes the version as callers see it.
func (f *File) Info() driver.Info { return f.store.Public(f.info) }

// Stored is Info with the reserved metadata.
func (f *File) Stored() driver.Info { return f.info }

// start opens the first transfer.
func (f *File) start() error {
	err := f.store.Link.Repeat(f.ctx, func() (err error) {
		f.info, err = f.connect()
		return err
	})
	if err != nil {
		return err
	}
	f.ranges.eager = f.req.ForCopy
	f.req.ForCopy = false // a transfer that resumes reads a range
	f.left = max(f.info.Size-f.req.Offset, 0)
	if f.req.Length > 0 {
		f.left = min(f.left, f.req.Length)
	}
	f.allowRanges()
	if f.left < f.info.Size {
		return nil
	}
	if own, ok := f.body.(checksum.Body); ok {
		f.check = own.Check
	} else {
		f.check = checksum.For(f.info.Checksums)
	}
	return nil
}

func (f *File) connect() (info driver.Info, err error) {
	f.watch = retry.NewWatch(f.ctx)
	err = f.watch.During(func() error {
		return f.store.once(f.watch.Context(), "Read", func(ctx context.Context) (err error) {
			f.body, info, err = cmp.Or(f.byID, f.store).backend.Read(ctx, f.req)
			return err
		})
	})
	if err != nil {
		f.body = nil
		f.watch.Close()
	}
	return info, err
}

func (f *File) disconnect() {
	if f.body != nil {
		_ = f.body.Close() // reading has told all there is to know
		f.watch.Close()
		f.body = nil
	}
	f.behind = 0
}

// read holds the last bytes back until all is checked: a caller who knows the
// size never asks for the end, and io.ReadFull drops an error that comes with them.
func (f *File) read(p []byte) (int, error) {
	if f.err != nil || len(p) == 0 {
		return 0, f.err
	}
	n, err := f.readNext(p[:min(int64(len(p)), f.left)])
	if f.check != nil {
		if err := f.check.Add(f.ctx, p[:n]); err != nil {
			return 0, f.fail(err)
		}
	}
	if f.left == 0 {
		err = f.finish(err)
		f.err = io.EOF
	}
	if err != nil {
		return 0, f.fail(err)
	}
	return n, f.err
}

// fail ends the file with an error.
func (f *File) fail(err error) error {
	// The cause may be io.EOF, which must not pass for the end of the file.
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: %s", io.ErrUnexpectedEOF, err.Error())
	}
	f.disconnect()
	f.err = Fail("read", f.store.URL(f.req.Key), err)
	return f.err
}

func (f *File) readTransfer(p []byte) (n int, err error) {
	err = f.store.Link.Repeat(f.ctx, func() (err error) {
		n, err = f.readOnce(p)
		return err
	})
	return n, err
}

func (f *File) advance(n int) {
	f.left -= int64(n)
	f.req.Offset += int64(n)
}

// readOnce reads from the transfer, starting a new one if the last has broken.
func (f *File) readOnce(p []byte) (int, error) {
	if f.left == 0 {
		return 0, nil
	}
	if f.body == nil {
		if err := f.resume(); err != nil {
			return 0, err
		}
	}
	if err := f.catchUp(); err != nil {
		return 0, err
	}
	n, err := f.readBody(p)
	f.advance(n)
	if err == io.EOF { //nolint:errorlint // a wrapped one is a broken connection
		err = io.ErrUnexpectedEOF
	}
	if retry.Retryable(err) {
		f.disconnect()
		if n > 0 {
			err = nil
		}
	}
	return n, err
}

// resume goes on with the same bytes. It asks by ID only once it must, since that takes another right.
func (f *File) resume() error {
	f.req.Length = f.left
	f.behind = 0
	err := f.reconnect()
	if !errors.Is(err, errs.ErrChanged) || !f.goByID() {
		return err
	}
	return f.reconnect()
}

func (f *File) reconnect() error {
	info, err := f.connect()
	replaced := err == nil && (info.ETag != f.info.ETag || info.Size != f.info.Size)
	outOfReach := f.byID != nil && IsRefusal(err)
	otherVersion := err == nil && f.req.Of != nil && info.VersionID != "" && info.VersionID != f.info.VersionID
	if replaced || otherVersion || outOfReach || errs.IsNotExist(err) {
		f.disconnect()
		return errs.New(errs.ErrChanged, "the file was replaced or removed while it was read")
	}
	return err
}

// goByID has the further transfers name the version, if it has an ID and they do not yet.
func (f *File) goByID() bool {
	if f.req.VersionID != "" || OrNull(f.info.VersionID) == driver.NullVersion {
		return false
	}
	versioned := f.store
	if !versioned.Versioned {
		var declined bool
		versioned, declined = f.store.Hidden()
		if versioned == nil || declined {
			return false
		}
	}
	f.byID = versioned
	f.req.VersionID = f.info.VersionID
	return true
}

func (f *File) readBody(p []byte) (int, error) {
	if f.flow == nil {
		return f.readWatched(p)
	}
	return f.flow.Pass(f.ctx, p, f.readWatched)
}

func (f *File) readWatched(p []byte) (n int, err error) {
	err = f.watch.During(func() (err error) {
		n, err = f.body.Read(p)
		return err
	})
	return n, err
}

// finish follows the last byte that was asked for, which came with err.
func (f *File) finish(err error) error {
	if err == nil {
		err = f.expectEnd()
	}
	f.disconnect()
	if f.check == nil || errors.Is(err, errs.ErrDamaged) {
		return err
	}
	// An SDK may have found the same damage, in words of its own.
	return cmp.Or(f.check.End(f.ctx), err)
}

// expectEnd fails if the store sends more than the file's size. Past the end of a
// range it may, since a store can ignore that.
func (f *File) expectEnd() error {
	for f.body != nil && f.req.Offset >= f.info.Size {
		switch n, err := f.readBody(make([]byte, 1)); {
		case n > 0:
			return errs.New(errs.ErrDamaged, "the store sends more than the %d bytes that it gives as the file's length", f.info.Size)
		case err == io.EOF || retry.Retryable(err): //nolint:errorlint // only the bare one is the end
			return nil
		case err != nil:
			return err
		}
	}
	return nil
}
