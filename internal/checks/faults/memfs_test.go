package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

func newMemfs(t *testing.T, s setup, g *gate) store {
	p := memfs.New(bucket, memfs.WithPageSize(s.pageSize))
	inner := backendOf(p)
	if !s.plain {
		p = memfs.New(bucket, memfs.WithPageSize(s.pageSize), memfs.WithVersions())
		inner = backendOf(p)
		if !s.locks {
			p.SuspendVersioning()
		}
	}
	var backend vfs.Backend = &gated{Backend: inner, gate: g, pages: map[string]served{}}
	if !s.plain {
		backend = gatedHistory{backend.(*gated), inner.(historyBackend)}
	}
	return store{
		root: rootOf(backend),
		dump: func() state {
			dump := state{}
			for _, v := range p.Dump() {
				dump[v.Key] = append(dump[v.Key], tagNull(entry{
					tag: v.VersionID, id: v.VersionID, data: string(v.Data), current: v.Current, marker: v.DeleteMarker,
					written: v.ModTime, lock: v.Options.Lock,
				}))
			}
			return dump
		},
		put: func(key, data string, lock vfs.Lock) {
			require.NoError(t, p.Plant(key, []byte(data)))
			if lock.LegalHold {
				require.NoError(t, inner.(vfs.Locker).SetLock(t.Context(), vfs.LockRequest{Key: key, LegalHold: &lock.LegalHold}))
			} else if lock.Mode != "" {
				require.NoError(t, inner.(vfs.Locker).SetLock(t.Context(), vfs.LockRequest{Key: key, Mode: lock.Mode, RetainUntil: lock.RetainUntil}))
			}
		},
		remove: func(key string) {
			_, err := inner.Delete(t.Context(), vfs.DeleteRequest{Entries: []vfs.Entry{{Key: key}}})
			require.NoError(t, err)
		},
		setVersioning: func(on bool) {
			if on {
				p.EnableVersioning()
			} else {
				p.SuspendVersioning()
			}
		},
	}
}

// backendOf reaches into a path. memfs has no wire to put a gate on, and a hook
// for that is not worth exporting.
func backendOf(p vfs.Path) vfs.Backend {
	return *field[vfs.Backend](p, "core", "store", "backend")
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

func rootOf(b vfs.Backend) vfs.Path {
	return vfs.NewPath(b, "", func(c vfs.Core) *gatedPath { return &gatedPath{c} })
}

type gatedPath struct{ vfs.Core }

// gated sends each call of a backend through the gate.
type gated struct {
	vfs.Backend
	gate  *gate
	pages map[string]served // by the cursor that each gave
}

type served struct {
	cursor string
	page   vfs.Page
}

func (f fault) err() error {
	kind := vfs.ErrTransient
	switch f {
	case noFault, repeatedPage, writer, cancelBefore, cancelAfter:
		return nil
	case reset, lostReply, cutBody:
		return errReset
	case throttled:
		kind = vfs.ErrThrottled
	case denied:
		kind = fs.ErrPermission
	}
	return vfs.Classify(kind, errors.New(string(f)))
}

func through[T any](ctx context.Context, g *gate, r request, call func(fault) (T, error)) (result T, err error) {
	f, gateErr := g.pass(ctx, &r, func(f fault) { result, err = call(f) })
	if gateErr != nil || f.err() != nil {
		var zero T
		return zero, errors.Join(gateErr, f.err())
	}
	return result, err
}

func change(ctx context.Context, g *gate, name string, call func() error) error {
	_, err := through(ctx, g, request{name: name, changes: true}, func(fault) (bool, error) { return true, call() })
	return err
}

func (b *gated) Stat(ctx context.Context, req vfs.StatRequest) (vfs.Info, error) {
	return through(ctx, b.gate, request{name: "stat " + req.Key + " " + req.VersionID}, func(fault) (vfs.Info, error) { return b.Backend.Stat(ctx, req) })
}

func (b *gated) Read(ctx context.Context, req vfs.ReadRequest) (io.ReadCloser, vfs.Info, error) {
	var info vfs.Info
	r, err := through(ctx, b.gate, request{name: "read " + req.Key}, func(fault) (r io.ReadCloser, err error) {
		r, info, err = b.Backend.Read(ctx, req)
		return r, err
	})
	return r, info, err
}

func (b *gated) Write(ctx context.Context, req vfs.WriteRequest) error {
	return change(ctx, b.gate, "write "+req.Key, func() error { return b.Backend.Write(ctx, req) })
}

func (b *gated) List(ctx context.Context, req vfs.ListRequest) (vfs.Page, error) {
	r := request{name: fmt.Sprintf("list %q after %q at %q", req.Prefix, req.StartAfter, req.Cursor), key: req.Prefix, continues: req.Cursor != ""}
	listing := fmt.Sprint(req.Prefix, req.StartAfter, req.Versions, req.Shallow)
	return through(ctx, b.gate, r, func(f fault) (page vfs.Page, err error) {
		if f == repeatedPage {
			earlier := b.pages[listing+req.Cursor]
			if before, ok := b.pages[listing+earlier.cursor]; ok && earlier.cursor != "" {
				earlier = before
			}
			page = earlier.page
		} else {
			page, err = b.Backend.List(ctx, req)
			b.pages[listing+page.Next] = served{req.Cursor, page}
		}
		page.Entries, page.Folders = slices.Clone(page.Entries), slices.Clone(page.Folders)
		return page, err
	})
}

func (b *gated) Delete(ctx context.Context, req vfs.DeleteRequest) ([]vfs.DeleteResult, error) {
	r := request{name: fmt.Sprintf("delete %s %s of %d", req.Entries[0].Key, req.Entries[0].VersionID, len(req.Entries)), key: req.Entries[0].Key, changes: true}
	return through(ctx, b.gate, r, func(fault) ([]vfs.DeleteResult, error) {
		results := make([]vfs.DeleteResult, len(req.Entries))
		for i, e := range req.Entries {
			if results[i].Err = b.gate.refuseEntry(e.Key, e.VersionID).err(); results[i].Err != nil {
				continue
			}
			one := req
			one.Entries = []vfs.Entry{e}
			result, err := b.Backend.Delete(ctx, one)
			if err != nil {
				return nil, err
			}
			results[i] = result[0]
		}
		return results, nil
	})
}

type historyBackend interface {
	vfs.Copier
	vfs.Locker
	vfs.VersioningReader
}

type gatedHistory struct {
	*gated
	inner historyBackend
}

func (b gatedHistory) Copy(ctx context.Context, req vfs.CopyRequest) error {
	return change(ctx, b.gate, "copy "+req.From.Key+" "+req.From.VersionID, func() error { return b.inner.Copy(ctx, req) })
}

func (b gatedHistory) SetLock(ctx context.Context, req vfs.LockRequest) error {
	return change(ctx, b.gate, "lock "+req.Key, func() error { return b.inner.SetLock(ctx, req) })
}

func (b gatedHistory) HasLocks(ctx context.Context) (bool, error) {
	return through(ctx, b.gate, request{name: "has locks"}, func(fault) (bool, error) { return b.inner.HasLocks(ctx) })
}

func (b gatedHistory) ReadLock(ctx context.Context, req vfs.StatRequest) (vfs.Lock, error) {
	return through(ctx, b.gate, request{name: "read lock " + req.Key + " " + req.VersionID}, func(fault) (vfs.Lock, error) { return b.inner.ReadLock(ctx, req) })
}

func (b gatedHistory) VersioningEnabled(ctx context.Context) (bool, error) {
	return through(ctx, b.gate, request{name: "versioning"}, func(fault) (bool, error) { return b.inner.VersioningEnabled(ctx) })
}
