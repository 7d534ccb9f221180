package vfs

import (
	"context"
	"errors"
	"reflect"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Wrapper is embedded in a type that adds to a path's methods. [Wrap] makes one.
type Wrapper struct {
	// Path is the path inside.
	Path
	door
	wrap func(Wrapper) Path
}

// Wrap returns p inside a type of the caller's, which embeds [Wrapper] and overrides the
// methods that it cares about. wrap makes that type. It is called for every path that is
// joined to the result or listed from it, and must always return the same type.
//
// The functions of this package, such as [PurgeTree] and [Copy], take the result as they
// take p. They go to the store, and do not call its methods; [Observe] sees their requests.
//
// So a type that must not be gone round, because it encrypts or forbids, embeds a [Path]
// instead. Those functions then fail with [errors.ErrUnsupported]. [Walk], [List] and [FS]
// use its methods. [Key], [IsFolder], [IsVersioned], [PlaceOf], [AbilitiesOf] and [As]
// look at the path inside.
func Wrap(p Path, wrap func(Wrapper) Path) Path {
	inside, own := store.DoorOf(p)
	ref := store.Behind(inside)
	if !own {
		return wrap(Wrapper{Path: p, wrap: wrap})
	}
	if ref.Past {
		return wrap(Wrapper{Path: p, door: inside, wrap: wrap})
	}
	return store.NewPath(ref, func(d door) Path {
		return wrap(Wrapper{Path: store.Inside(inside, d), door: d, wrap: wrap})
	})
}

// Join implements [Path].
func (w Wrapper) Join(elem ...string) Path { return Wrap(w.Path.Join(elem...), w.wrap) }

// ReadDir implements [Path].
func (w Wrapper) ReadDir(ctx context.Context) ([]Path, error) { return w.wrapAll(w.Path.ReadDir(ctx)) }

// ReadTree implements [Path].
func (w Wrapper) ReadTree(ctx context.Context) ([]Path, error) {
	return w.wrapAll(w.Path.ReadTree(ctx))
}

// MarshalText returns the path's URL.
func (w Wrapper) MarshalText() ([]byte, error) { return []byte(w.String()), nil }

func (w Wrapper) wrapAll(paths []Path, err error) ([]Path, error) {
	for i, p := range paths {
		paths[i] = Wrap(p, w.wrap)
	}
	return paths, err
}

func (w Wrapper) asView() (view, bool) { return asView(w.Path) }

// As returns the first path of type P among p and those inside it. It looks into a
// [Wrapper], a type that embeds a path, and a view, inside which is the present.
//
// That is the way to what only one backend has, such as its SDK's client:
//
//	if bucket, ok := vfs.As[*s3fs.Path](p); ok {
//		client := bucket.Client()
//	}
func As[P Path](p Path) (found P, ok bool) {
	for ; p != nil; p = pathInside(p) {
		if found, ok = p.(P); ok {
			break
		}
	}
	return found, ok
}

// pathInside returns nil if there is none.
func pathInside(p Path) Path {
	if v, ok := p.(view); ok {
		return v.now
	}
	if v, ok := p.(openedView); ok {
		return v.now
	}
	// An embedded interface passes on only its own methods, and Path gains none.
	outer := reflect.Indirect(reflect.ValueOf(p))
	if outer.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range reflect.VisibleFields(outer.Type()) {
		if !field.Anonymous || !field.IsExported() {
			continue
		}
		value, err := outer.FieldByIndexErr(field.Index)
		if err != nil || value.IsZero() {
			continue
		}
		if inside, ok := value.Interface().(Path); ok {
			return inside
		}
	}
	return nil
}

// named returns what a path names, for a question that changes and reads nothing. It is
// false for a path with none of ours inside.
func named(p Path) (store.Ref, bool) {
	for ; p != nil; p = pathInside(p) {
		if v, ok := asView(p); ok {
			ref, ours := named(v.now)
			ref.Past = true
			return ref, ours
		}
		if d, ok := store.EmbeddedDoor(p); ok {
			return store.Behind(d), true
		}
	}
	return store.Ref{}, false
}

func errNoStore(p Path) error {
	return errs.New(errors.ErrUnsupported, "a %T does not tell which store it is in", p)
}
