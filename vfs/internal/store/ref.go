package store

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// Ref is what a path names: a file, and the tree below that name.
type Ref struct {
	Store *Store
	// Key ends in a slash, or is empty, if the path is only a folder.
	Key string
	// Past marks a view of the time At.
	Past bool
	At   time.Time
	// Defaults are for every write. Its maps are never changed.
	Defaults driver.WriteOptions
	// Err is why the path is invalid.
	Err error
}

// IsFolderKey reports whether a key can name only a folder.
func IsFolderKey(key string) bool { return key == "" || key[len(key)-1] == '/' }

// Prefix is what the keys of the tree start with.
func (r Ref) Prefix() string {
	if IsFolderKey(r.Key) {
		return r.Key
	}
	return r.Key + "/"
}

// CheckFile fails unless the path can name a file.
func (r Ref) CheckFile() error {
	if r.Err == nil && IsFolderKey(r.Key) {
		return errs.Invalid("it is a folder, not a file")
	}
	return r.Err
}

// Door is embedded in a path, and is the way from it to its Ref. It has nothing
// exported, so it adds nothing to the API. P is vfs.Path, which is declared above.
type Door[P fmt.Stringer] struct {
	to   Ref
	kind *pathKind[P]
}

// pathKind is a backend's own type of path.
type pathKind[P fmt.Stringer] struct {
	wrap func(Door[P]) P
	typ  reflect.Type
}

//nolint:unused // called through a generic interface, which the linter cannot follow
func (d Door[P]) door() Door[P] { return d }

// leads returns the Ref, and the type of the backend's own paths.
func (d Door[P]) leads() (Ref, reflect.Type) {
	if d.kind == nil {
		return d.to, nil
	}
	return d.to, d.kind.typ
}

// refOf is false unless p is a backend's own path, or a view. A user's type that embeds
// such a path is neither: going round its methods could defeat their purpose.
func refOf(p fmt.Stringer) (_ Ref, own bool) {
	holder, ok := p.(interface{ leads() (Ref, reflect.Type) })
	if !ok {
		return Ref{}, false
	}
	ref, typ := holder.leads()
	return ref, ref.Past || reflect.TypeOf(p) == typ
}

// NewPath returns the path that wrap makes of a door to ref.
func NewPath[P fmt.Stringer](ref Ref, wrap func(Door[P]) P) P {
	kind := &pathKind[P]{wrap: wrap}
	p := wrap(Door[P]{ref, kind})
	kind.typ = reflect.TypeOf(p)
	return p
}

// Behind returns what a door leads to.
func Behind[P fmt.Stringer](d Door[P]) Ref { return d.to }

// Beside returns the backend's own path for another Ref, with the door's defaults.
func Beside[P fmt.Stringer](d Door[P], ref Ref) P {
	ref.Defaults = d.to.Defaults
	return d.kind.wrap(Door[P]{ref, d.kind})
}

// WithDefaults returns the path of a door, with other defaults.
func WithDefaults[P fmt.Stringer](d Door[P], defaults driver.WriteOptions) P {
	d.to.Defaults = defaults
	return d.kind.wrap(d)
}

// Inside returns the path of a door for what another leads to, with that one's defaults.
func Inside[P fmt.Stringer](d, outer Door[P]) P { return d.kind.wrap(Door[P]{outer.to, d.kind}) }

// DoorOf returns the door of a backend's own path, or of a view.
func DoorOf[P fmt.Stringer](p P) (Door[P], bool) {
	d, _ := EmbeddedDoor(p)
	_, own := refOf(p)
	return d, own
}

// EmbeddedDoor is DoorOf for a question about the name, which goes round no method.
func EmbeddedDoor[P fmt.Stringer](p P) (Door[P], bool) {
	holder, ok := fmt.Stringer(p).(interface{ door() Door[P] })
	if !ok {
		return Door[P]{}, false
	}
	d := holder.door()
	return d, d.kind != nil
}

// DoorToPast returns the door of a view of p.
func DoorToPast[P fmt.Stringer](p P, at time.Time) Door[P] {
	d, own := DoorOf(p)
	if !own {
		d.to.Err = errForeign(p)
	}
	d.to.Past = true
	d.to.At = at
	return d
}

// Of returns what a backend's own path names. It fails for any other, and for an invalid one.
func Of(p fmt.Stringer) (Ref, error) {
	switch ref, own := refOf(p); {
	case ref.Past:
		return Ref{}, errs.New(errors.ErrUnsupported, "a view of the past is read-only, and has no versions")
	case !own:
		return Ref{}, errForeign(p)
	default:
		return ref, ref.Err
	}
}

// OfAnyTime is Of for an operation that also takes a view.
func OfAnyTime(p fmt.Stringer) (Ref, error) {
	switch ref, _ := refOf(p); {
	case !ref.Past:
		return Of(p)
	case ref.Err != nil:
		return ref, ref.Err
	case !ref.Store.Versioned:
		return ref, ErrPlain
	case ref.At.IsZero():
		return ref, errs.Invalid("the view's time is not set")
	default:
		return ref, nil
	}
}

func errForeign(p fmt.Stringer) error {
	err := errs.New(errors.ErrUnsupported, "a %T gives no access to its store's versions", p)
	return errs.Hint(err, "make it with vfs.Wrap, if its methods may be gone round")
}
