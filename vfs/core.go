package vfs

import (
	"cmp"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/urls"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Core implements [Path] over a [driver.Backend]. A backend's own path type embeds it
// and adds accessors. Users do not need it.
type Core struct{ door }

// door leads from a path to its store and its key.
type door = store.Door[Path]

// NewPath returns the path of a key in a store, or its root if key is empty.
// The key is taken exactly. wrap puts a Core into the backend's own path type,
// and is called for every path that is derived from this one.
func NewPath[P Path](b driver.Backend, key string, wrap func(Core) P) P {
	return store.NewPath(store.Ref{Store: store.New(b), Key: key}, func(d door) Path { return wrap(Core{d}) }).(P)
}

func (c Core) ref() store.Ref { return store.Behind(c.door) }

// path returns the backend's own path that c is in.
func (c Core) path() Path { return store.Beside(c.door, c.ref()) }

// pathAt returns the backend's own path of another key in the store of a door.
func pathAt(d door, key string) Path {
	return store.Beside(d, store.Ref{Store: store.Behind(d).Store, Key: key})
}

// coreOf returns the Core of a backend's own path.
func coreOf(p Path) (Core, bool) {
	d, own := store.DoorOf(p)
	return Core{d}, own && !store.Behind(d).Past
}

// Key returns the key in the store. That of a listed folder ends in a slash.
func (c Core) Key() string { return c.ref().Key }

// String implements [Path].
func (c Core) String() string {
	ref := c.ref()
	if ref.Err != nil {
		// No opener knows this option, so the text cannot be reopened as a parent.
		return ref.Store.Root() + "/" + ref.Key + "?invalid=true"
	}
	return ref.Store.URL(ref.Key)
}

// MarshalText returns the path's URL, so that JSON and logs show that.
func (c Core) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// Base implements [Path].
func (c Core) Base() string {
	name := strings.TrimSuffix(c.Key(), "/")
	return name[strings.LastIndexByte(name, '/')+1:]
}

// Join implements [Path].
func (c Core) Join(elem ...string) Path {
	next := c.ref()
	if len(elem) == 0 {
		elem = []string{""}
	}
	for _, e := range elem {
		clean, err := urls.CleanKey(e)
		if clean == "" && err == nil {
			err = errs.Invalid("a path cannot have an empty element")
		}
		if err != nil {
			clean = e
		}
		next.Key = next.Prefix() + clean
		next.Err = cmp.Or(next.Err, err)
	}
	return store.Beside(c.door, next)
}

// IsVersioned reports whether p is in a versioned store. In a plain one, each
// file shows as the single version [NullVersion] and RemoveAllVersions is a
// Remove, so the provider may keep history that p cannot see. A view has no versions.
func IsVersioned(p Path) bool {
	ref, ok := named(p)
	return ok && !ref.Past && ref.Store.Versioned
}
