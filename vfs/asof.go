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
	"github.com/versofs/versofs/internal/options"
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
		if p = outer.now; outer.at.Before(t) {
			t = outer.at
		}
	}
	return view{now: p, at: t.UTC()}
}

// view is a path at a time.
type view struct {
	now Path
	at  time.Time
	// listed is the file's version, if a listing of the view has found it.
	listed *entry
}

// openedView is a view that owns the client which a Mux made for it.
type openedView struct {
	view
	io.Closer
}

func asView(p Path) (view, bool) {
	if opened, ok := p.(openedView); ok {
		return opened.view, true
	}
	v, ok := p.(view)
	return v, ok
}

// core serves IsFolder. coreOf still refuses a view, which is not the backend's own type.
func (v view) core() Core {
	if holder, ok := v.now.(interface{ core() Core }); ok {
		return holder.core()
	}
	return Core{err: errors.ErrUnsupported}
}

func (v view) String() string {
	text, separator := v.now.String(), "?"
	if strings.Contains(text, "?") {
		separator = "&"
	}
	return text + separator + "at=" + v.at.Format(time.RFC3339Nano)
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
		return "", time.Time{}, badURL(raw, "the option at must be an RFC 3339 time, such as 2026-03-04T05:06:07Z")
	}
	if options = slices.Delete(options, i, i+1); slices.ContainsFunc(options, isTime) {
		return "", time.Time{}, badURL(raw, "the option %q is given twice", "at")
	}
	if len(options) > 0 {
		base += "?" + strings.Join(options, "&")
	}
	return base, at, nil
}

func (v view) Key() string              { return v.core().key }
func (v view) Base() string             { return v.now.Base() }
func (v view) Join(elem ...string) Path { return view{now: v.now.Join(elem...), at: v.at} }

func (v view) fail(op string, err error) error { return opError(op, v.String(), err) }

func (v view) history() (Core, error) {
	c, err := storePath(v.now)
	switch {
	case err != nil:
	case !c.store.traits.Versioned:
		err = errPlainStore()
	case v.at.IsZero():
		err = errs.Invalid("the view's time is not set")
	}
	return c, err
}

// version finds what a reader saw.
func (v view) version(ctx context.Context) (Core, entry, error) {
	c, err := v.history()
	if err = cmp.Or(err, c.checkFile()); err != nil {
		return c, entry{}, err
	}
	if v.listed != nil {
		return c, *v.listed, nil
	}
	calls := c.store.client()
	t, err := calls.timeline(ctx, calls.copies.Dated(), c.key, writtenBy(v.at))
	if err != nil {
		return c, entry{}, err
	}
	existed, err := t.existedAt(v.at, c.store.traits.Markers)
	if err == nil && !existed {
		err = errNothingStored()
	}
	return c, t.found, err
}

func errViewHasVersion() error {
	return errs.New(errors.ErrUnsupported, "a view of the past chooses the version itself")
}

// checkNull fails if a later write has taken over a listed version's ID.
func checkNull(listed entry, got Info) error {
	if listed.VersionID == NullVersion && got.ETag != listed.ETag {
		return errs.New(ErrChanged, "the null version has been written again since it was listed")
	}
	return nil
}

func (v view) Stat(ctx context.Context) (Info, error) {
	return get(ctx, "stat", v, func(ctx context.Context) (Info, error) {
		c, e, err := v.version(ctx)
		if err != nil {
			return Info{}, err
		}
		info, err := c.store.stat(ctx, c.key, e.VersionID)
		if err = cmp.Or(err, checkNull(e, info)); err != nil {
			return Info{}, err
		}
		return c.store.publicInfo(asListed(info, e)), nil
	})
}

func (v view) Open(ctx context.Context, opts ...ReadOption) (File, error) {
	if options.Collect(opts).VersionID != "" {
		return nil, v.fail("open", errViewHasVersion())
	}
	c, e, err := v.version(ctx)
	if err != nil {
		return nil, v.fail("open", err)
	}
	f, err := c.Open(ctx, append(slices.Clip(opts), WithVersion(e.VersionID))...)
	if err != nil {
		return nil, err
	}
	if err := checkNull(e, f.Info()); err != nil {
		_ = f.Close() // nothing was read
		return nil, v.fail("open", err)
	}
	return pastFile{f, e}, nil
}

// pastFile is an open file of a view.
type pastFile struct {
	File
	listed entry
}

func (f pastFile) Info() Info { return asListed(f.File.Info(), f.listed) }

// asListed gives a version the time of its listing, which in a history copy is the original one.
func asListed(info Info, listed entry) Info {
	info.ModTime = listed.ModTime
	return info
}

func (v view) ReadFile(ctx context.Context) ([]byte, error) { return readWhole(ctx, v) }

func (v view) readOnly(op string) error {
	return v.fail(op, errs.New(errors.ErrUnsupported, "a view of the past is read-only"))
}

func (v view) WriteFile(context.Context, io.Reader, ...WriteOption) error { return v.readOnly("write") }

func (v view) CreateFile(context.Context, io.Reader, ...WriteOption) error {
	return v.readOnly("create")
}

func (v view) Remove(context.Context) error            { return v.readOnly("remove") }
func (v view) RemoveAll(context.Context) error         { return v.readOnly("remove") }
func (v view) RemoveAllVersions(context.Context) error { return v.readOnly("purge") }
