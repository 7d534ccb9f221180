package vfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/internal/urls"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/copies"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/timeline"
)

// AsOf returns a read-only view of p as it was at time t. Paths joined to it or
// listed from it show the same time. Its String has the option at=, which a [Mux]
// opens as this view and a backend's own Open refuses.
//
// Writes, removals and version operations fail with [errors.ErrUnsupported], as
// every read does on a plain store. With a zero t reads fail with
// [io/fs.ErrInvalid]. A t in the future shows the present, and a view of a view the
// earlier time. Times are compared as [RestoreTree] does. Where the store keeps no
// trace of a pruned version, its file shows the one before, or is missing.
//
// In a history copy that package mirror made, times are those of the original.
//
// A read fails with errors.ErrUnsupported where the store cannot tell: Azure does
// not record when a blob was deleted, and Vault may have dropped the version of
// that time. A listing gives the other files, and then fails in the same way.
func AsOf(p Path, t time.Time) Path {
	if outer, ok := asView(p); ok {
		p = outer.now
		if outer.at().Before(t) {
			t = outer.at()
		}
	}
	return newView(p, t)
}

// view is a path at a time.
type view struct {
	door
	now Path
	// listed is the file's version, if a listing of the view has found it.
	listed *driver.Entry
}

func newView(p Path, at time.Time) view { return view{door: store.DoorToPast(p, at.UTC()), now: p} }

func (v view) at() time.Time { return store.Behind(v.door).At }

// below returns the view of an entry that a listing of v has found.
func (v view) below(e *driver.Entry) view {
	found := newView(pathAt(v.door, e.Key), v.at())
	found.listed = e
	return found
}

// ref fails unless the view has a history to go by.
func (v view) ref() (store.Ref, error) { return store.OfAnyTime(v) }

// openedView is a view that owns the client which a Mux made for it.
type openedView struct {
	view
	io.Closer
}

// asView also finds a view that a Mux has opened, or that is in a [Wrapper].
func asView(p Path) (view, bool) {
	if holder, ok := p.(interface{ asView() (view, bool) }); ok {
		return holder.asView()
	}
	return view{}, false
}

func (v view) asView() (view, bool) { return v, true }

func (v view) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

func (v view) String() string {
	text := v.now.String()
	separator := "?"
	if strings.Contains(text, "?") {
		separator = "&"
	}
	return text + separator + "at=" + v.at().Format(time.RFC3339Nano)
}

// cutTime takes the option at= out of a URL. at is zero if there is none.
func cutTime(raw string) (rest string, at time.Time, err error) {
	base, query, _ := strings.Cut(raw, "?")
	options := strings.Split(query, "&")
	isTime := func(option string) bool { return strings.HasPrefix(option, "at=") }
	i := slices.IndexFunc(options, isTime)
	if i < 0 {
		return raw, time.Time{}, nil
	}
	// Not QueryUnescape, which would turn a zone's "+" into a space.
	text, err := url.PathUnescape(strings.TrimPrefix(options[i], "at="))
	if err != nil || at.UnmarshalText([]byte(text)) != nil || at.IsZero() {
		return "", time.Time{}, urls.Bad(raw, "the option at must be an RFC 3339 time, such as 2026-03-04T05:06:07Z")
	}
	options = slices.Delete(options, i, i+1)
	if slices.ContainsFunc(options, isTime) {
		return "", time.Time{}, urls.Bad(raw, "the option %q is given twice", "at")
	}
	if len(options) > 0 {
		base += "?" + strings.Join(options, "&")
	}
	return base, at, nil
}

func (v view) Key() string              { return store.Behind(v.door).Key }
func (v view) Base() string             { return v.now.Base() }
func (v view) Join(elem ...string) Path { return newView(v.now.Join(elem...), v.at()) }

func (v view) fail(name string, err error) error { return store.Fail(name, v.String(), err) }

// version finds what a reader saw.
func (v view) version(ctx context.Context) (store.Ref, driver.Entry, error) {
	file, err := v.ref()
	if err = cmp.Or(err, file.CheckFile()); err != nil {
		return file, driver.Entry{}, err
	}
	if v.listed != nil {
		return file, *v.listed, nil
	}
	reader := copies.Open(file.Store)
	t, err := timeline.Of(ctx, reader.Lister.Client, reader.Dated(), file.Key, timeline.WrittenBy(file.At))
	if err != nil {
		return file, driver.Entry{}, err
	}
	existed, err := t.ExistedAt(file.At, file.Store.Markers)
	if err == nil && !existed {
		err = store.ErrNothingStored
	}
	return file, t.Found, err
}

func errViewHasVersion() error {
	return errs.New(errors.ErrUnsupported, "a view of the past chooses the version itself")
}

func (v view) Stat(ctx context.Context) (Info, error) {
	return op.Get(ctx, "stat", v, func(ctx context.Context) (Info, error) {
		file, e, err := v.version(ctx)
		if err != nil {
			return Info{}, err
		}
		info, err := file.Store.Stat(ctx, file.Key, e.VersionID)
		if err = cmp.Or(err, store.CheckListed(e, e.VersionID, info)); err != nil {
			return Info{}, err
		}
		return file.Store.Public(asListed(info, e)), nil
	})
}

func (v view) Open(ctx context.Context, opts ...ReadOption) (File, error) {
	f, listed, err := v.open(ctx, opt.Collect(opts))
	if err != nil {
		return nil, err
	}
	return pastFile{f, listed}, nil
}

func (v view) open(ctx context.Context, o readOptions) (_ *store.File, listed driver.Entry, _ error) {
	f, err := op.Get(ctx, "open", v, func(ctx context.Context) (*store.File, error) {
		if o.versionID != "" {
			return nil, errViewHasVersion()
		}
		file, e, err := v.version(ctx)
		if err != nil {
			return nil, err
		}
		listed = e
		o.versionID = e.VersionID
		f, err := open(ctx, file, o)
		if err != nil {
			return nil, err
		}
		if err := store.CheckListed(e, e.VersionID, f.Info()); err != nil {
			_ = f.Close() // nothing was read
			return nil, err
		}
		return f, nil
	})
	return f, listed, err
}

// pastFile is an open file of a view.
type pastFile struct {
	File
	listed driver.Entry
}

func (f pastFile) Info() Info { return asListed(f.File.Info(), f.listed) }

// asListed gives a version the time of its listing, which in a history copy is the original one.
func asListed(info Info, listed driver.Entry) Info {
	info.ModTime = listed.ModTime
	return info
}

func (v view) ReadFile(ctx context.Context) ([]byte, error) {
	return store.ReadWhole(func() (*store.File, error) {
		f, _, err := v.open(ctx, readOptions{})
		return f, err
	})
}

func (v view) readOnly(name string) error {
	return v.fail(name, errs.New(errors.ErrUnsupported, "a view of the past is read-only"))
}

func (v view) WriteFile(context.Context, io.Reader, ...WriteOption) error { return v.readOnly("write") }

func (v view) CreateFile(context.Context, io.Reader, ...WriteOption) error {
	return v.readOnly("create")
}

func (v view) Remove(context.Context) error            { return v.readOnly("remove") }
func (v view) RemoveAll(context.Context) error         { return v.readOnly("remove") }
func (v view) RemoveAllVersions(context.Context) error { return v.readOnly("purge") }
