package faulty

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"slices"
	"testing/iotest"

	"github.com/versofs/versofs/internal/testenv/direct"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// backendOf reaches into a path. memfs has no wire to put a gate on, and a hook
// for that is not worth exporting.
func backendOf(p vfs.Path) driver.Backend {
	return *field[driver.Backend](p, "core", "door", "to", "Store", "backend")
}

// field returns the address of a private field, at the end of a chain of names.
func field[T any](p vfs.Path, names ...string) *T {
	v := reflect.ValueOf(p)
	for _, name := range names {
		v = reflect.Indirect(v).FieldByName(name)
	}
	if v.Type() != reflect.TypeFor[T]() {
		panic(fmt.Sprintf("the field %v is now of type %v", names, v.Type()))
	}
	return (*T)(v.Addr().UnsafePointer())
}

func rootOf(b driver.Backend) vfs.Path {
	return vfs.NewPath(b, "", func(c vfs.Core) *gatedPath { return &gatedPath{c} })
}

type gatedPath struct{ vfs.Core }

// copyBackend has the abilities that both memfs and a disk have for copies.
type copyBackend interface {
	driver.Backend
	driver.Locator
	driver.CopyTarget
}

func newGated(inner driver.Backend, g *Gate) *gated {
	return &gated{copyBackend: inner.(copyBackend), gate: g, pages: map[string]served{}}
}

// gated sends each call of a backend through the gate.
type gated struct {
	copyBackend
	gate  *Gate
	local bool
	pages map[string]served // by the cursor that each gave
}

type served struct {
	cursor string
	page   driver.Page
}

func (f Fault) err() error {
	kind := vfs.ErrTransient
	switch f {
	case NoFault, RepeatedPage, Writer, CancelBefore, CancelAfter, DamagedRead, ShortRead, DamagedWrite, CutWrite:
		return nil
	case Reset, LostReply, CutBody:
		return errReset
	case Throttled:
		kind = vfs.ErrThrottled
	case Denied:
		kind = fs.ErrPermission
	}
	return driver.Classify(kind, errors.New(string(f)))
}

func through[T any](ctx context.Context, g *Gate, r Request, call func(Fault) (T, error)) (result T, err error) {
	f, gateErr := g.pass(ctx, &r, func(f Fault) { result, err = call(f) })
	if gateErr != nil || f.err() != nil {
		var zero T
		return zero, errors.Join(gateErr, f.err())
	}
	return result, err
}

func change(ctx context.Context, g *Gate, verb, key string, call func() error) error {
	_, err := through(ctx, g, Request{name: verb + " " + key, Key: key, Changes: true}, func(Fault) (bool, error) { return true, call() })
	return err
}

func (b *gated) Stat(ctx context.Context, req driver.StatRequest) (vfs.Info, error) {
	return through(ctx, b.gate, Request{name: "stat " + req.Key + " " + req.VersionID, Key: req.Key}, func(Fault) (vfs.Info, error) { return b.copyBackend.Stat(ctx, req) })
}

func (b *gated) Read(ctx context.Context, req driver.ReadRequest) (io.ReadCloser, vfs.Info, error) {
	var info vfs.Info
	var opened io.ReadCloser
	r := Request{name: "read " + req.Key + " " + req.VersionID, Key: req.Key, Content: !b.local}
	body, err := through(ctx, b.gate, r, func(f Fault) (_ io.ReadCloser, err error) {
		opened, info, err = b.copyBackend.Read(ctx, req)
		if err != nil || f != ShortRead && (f != DamagedRead || info.Checksums == vfs.Checksums{}) {
			return opened, err
		}
		defer opened.Close()
		data, err := io.ReadAll(opened)
		if len(data) > 0 && f == DamagedRead {
			data = flipped(data, len(data)/2)
		} else {
			data = data[:len(data)/2]
		}
		return io.NopCloser(bytes.NewReader(data)), err
	})
	if err != nil && opened != nil {
		_ = opened.Close() // its reply was lost
	}
	return body, info, err
}

// Write takes the body in first, because reading it may need the gate.
func (b *gated) Write(ctx context.Context, req driver.WriteRequest) (vfs.Info, error) {
	data, err := io.ReadAll(req.Body)
	if req.Body = bytes.NewReader(data); err != nil {
		req.Body = io.MultiReader(req.Body, iotest.ErrReader(err))
	}
	r := Request{name: "write " + req.Key, Key: req.Key, Changes: true}
	return through(ctx, b.gate, r, func(Fault) (vfs.Info, error) { return b.copyBackend.Write(ctx, req) })
}

func (b *gated) List(ctx context.Context, req driver.ListRequest) (driver.Page, error) {
	r := Request{name: fmt.Sprintf("list %q after %q at %q", req.Prefix, req.StartAfter, req.Cursor), Key: req.Prefix, continues: req.Cursor != ""}
	listing := fmt.Sprint(req.Prefix, req.StartAfter, req.Versions, req.Shallow)
	return through(ctx, b.gate, r, func(f Fault) (page driver.Page, err error) {
		if f == RepeatedPage {
			earlier := b.pages[listing+req.Cursor]
			if before, ok := b.pages[listing+earlier.cursor]; ok && earlier.cursor != "" {
				earlier = before
			}
			page = earlier.page
		} else {
			page, err = b.copyBackend.List(ctx, req)
			b.pages[listing+page.Next] = served{req.Cursor, page}
		}
		page.Entries, page.Folders = slices.Clone(page.Entries), slices.Clone(page.Folders)
		return page, err
	})
}

func (b *gated) Delete(ctx context.Context, req driver.DeleteRequest) ([]driver.DeleteResult, error) {
	r := Request{name: fmt.Sprintf("delete %s %s of %d", req.Entries[0].Key, req.Entries[0].VersionID, len(req.Entries)), Key: req.Entries[0].Key, Changes: true}
	return through(ctx, b.gate, r, func(Fault) ([]driver.DeleteResult, error) {
		results := make([]driver.DeleteResult, len(req.Entries))
		for i, e := range req.Entries {
			if results[i].Err = b.gate.refuseEntry(e.Key, e.VersionID).err(); results[i].Err != nil {
				continue
			}
			one := req
			one.Entries = []driver.Entry{e}
			result, err := b.copyBackend.Delete(ctx, one)
			if err != nil {
				return nil, err
			}
			results[i] = result[0]
		}
		return results, nil
	})
}

type historyBackend interface {
	driver.Copier
	driver.Locker
	driver.VersioningReader
}

type gatedHistory struct {
	*gated
	inner historyBackend
}

// PrepareCopy only restores, so that the data of other copies passes the gate.
func (b gatedHistory) PrepareCopy(ctx context.Context, req driver.CopyRequest) (driver.Copy, vfs.Info, error) {
	if !req.Restore {
		return nil, vfs.Info{}, driver.Classify(errors.ErrUnsupported, errors.New("the gate does not copy"))
	}
	var prepared driver.Copy
	source, err := through(ctx, b.gate, Request{name: "look at " + req.From.VersionID + " of " + req.From.Key}, func(Fault) (source vfs.Info, err error) {
		prepared, source, err = b.inner.PrepareCopy(ctx, req)
		return source, err
	})
	r := Request{name: "copy " + req.From.VersionID + " of " + req.From.Key, Key: req.From.Key, Changes: true}
	return direct.CopyFunc(func(ctx context.Context, to driver.WriteRequest) (vfs.Info, error) {
		return through(ctx, b.gate, r, func(Fault) (vfs.Info, error) { return prepared.Write(ctx, to) })
	}), source, err
}

func (b gatedHistory) SetLock(ctx context.Context, req driver.LockRequest) error {
	return change(ctx, b.gate, "lock", req.Key, func() error { return b.inner.SetLock(ctx, req) })
}

func (b gatedHistory) HasLocks(ctx context.Context) (bool, error) {
	return through(ctx, b.gate, Request{name: "has locks"}, func(Fault) (bool, error) { return b.inner.HasLocks(ctx) })
}

func (b gatedHistory) ReadLock(ctx context.Context, req driver.StatRequest) (vfs.Lock, error) {
	return through(ctx, b.gate, Request{name: "read lock " + req.Key + " " + req.VersionID}, func(Fault) (vfs.Lock, error) { return b.inner.ReadLock(ctx, req) })
}

func (b gatedHistory) VersioningEnabled(ctx context.Context) (bool, error) {
	return through(ctx, b.gate, Request{name: "versioning"}, func(Fault) (bool, error) { return b.inner.VersioningEnabled(ctx) })
}
