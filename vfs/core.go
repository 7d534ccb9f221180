package vfs

import (
	"cmp"
	"errors"
	"reflect"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/internal/engine"
)

// Core implements [Path] over a [Backend]. A backend's own path type embeds it
// and adds accessors. Users do not need it.
type Core struct {
	*handle
	store *store
	key   string // ends in a slash, or is empty, if the path is only a folder
	err   error  // why the path is invalid
}

// store is what all the paths of one backend value share.
type store struct {
	backend Backend
	traits  Traits
	wrap    func(Core) Path
	typ     reflect.Type
	link    retry.Link
	handle  *handle
	// borrowed is set if the store is versioned although its URL opens a plain one.
	borrowed bool
}

// NewPath returns the path of a key in a store, or its root if key is empty.
// The key is taken exactly. wrap puts a Core into the backend's own path type,
// and is called for every path that is derived from this one.
func NewPath[P Path](b Backend, key string, wrap func(Core) P) P {
	s := &store{backend: b, traits: b.Traits(), wrap: func(c Core) Path { return wrap(c) }}
	s.traits.MaxBatch, s.handle = max(s.traits.MaxBatch, 1), engine.NewHandle(openTree, operateOnPair)
	p := wrap(Core{handle: s.handle, store: s, key: key})
	s.typ = reflect.TypeOf(p)
	return p
}

func (s *store) path(key string) Path  { return s.wrap(Core{handle: s.handle, store: s, key: key}) }
func (s *store) url(key string) string { return formatURL(s.traits.URL, key) }

func (c Core) core() Core { return c }

// coreOf returns the Core of a backend's own path. A user's type that embeds
// such a path is not one: going round its methods could defeat their purpose.
func coreOf(p Path) (Core, bool) {
	holder, ok := p.(interface{ core() Core })
	if !ok {
		return Core{}, false
	}
	c := holder.core()
	return c, c.store != nil && reflect.TypeOf(p) == c.store.typ
}

// storePath is coreOf for the operations that need the backend.
func storePath(p Path) (Core, error) {
	c, ok := coreOf(p)
	if _, past := asView(p); past {
		return c, errs.New(errors.ErrUnsupported, "a view of the past is read-only, and has no versions")
	}
	if !ok {
		return c, errs.New(errors.ErrUnsupported, "a %T gives no access to its store's versions", p)
	}
	return c, c.err
}

// Key returns the key in the store. That of a listed folder ends in a slash.
func (c Core) Key() string { return c.key }

// String implements [Path].
func (c Core) String() string {
	if c.err != nil {
		// No opener knows this option, so the text cannot be reopened as a parent.
		base, _, _ := strings.Cut(c.store.traits.URL, "?")
		return base + "/" + c.key + "?invalid=true"
	}
	return c.store.url(c.key)
}

// Base implements [Path].
func (c Core) Base() string {
	name := strings.TrimSuffix(c.key, "/")
	return name[strings.LastIndexByte(name, '/')+1:]
}

// Join implements [Path].
func (c Core) Join(elem ...string) Path {
	next := c
	if len(elem) == 0 {
		elem = []string{""}
	}
	for _, e := range elem {
		clean, err := cleanKey(e)
		if clean == "" && err == nil {
			err = errs.Invalid("a path cannot have an empty element")
		}
		if err != nil {
			clean = e
		}
		next.key = next.prefix() + clean
		next.err = cmp.Or(next.err, err)
	}
	return c.store.wrap(next)
}

// JoinExact returns the path of a name that a listing of p's tree gave, such as a
// folder of [MeasureUsage]. Unlike Join it takes the name exactly, with any "//" or
// "..", so it is not for names from users. A final slash makes it a folder.
//
// The result is invalid if the name is empty, or if p is a user's own type.
func JoinExact(p Path, name string) Path {
	if v, ok := asView(p); ok {
		return view{now: JoinExact(v.now, name), at: v.at}
	}
	c, ok := coreOf(p)
	if !ok || name == "" {
		return p.Join("")
	}
	c.key = c.prefix() + name
	return c.store.wrap(c)
}

func isFolderKey(key string) bool { return key == "" || key[len(key)-1] == '/' }

// prefix is what the keys of the path's tree start with.
func (c Core) prefix() string {
	if isFolderKey(c.key) {
		return c.key
	}
	return c.key + "/"
}

// checkFile fails unless the path can name a file.
func (c Core) checkFile() error {
	if c.err == nil && isFolderKey(c.key) {
		return errs.Invalid("it is a folder, not a file")
	}
	return c.err
}

func (c Core) fail(op string, err error) error { return opError(op, c.String(), err) }

// IsFolder reports whether p can only be a folder: a store's root, or a folder
// or placeholder that a listing gave. File operations on it fail with
// fs.ErrInvalid. Any other path names both a file and a tree.
func IsFolder(p Path) bool {
	holder, ok := p.(interface{ core() Core })
	return ok && holder.core().err == nil && isFolderKey(holder.core().key)
}

// IsVersioned reports whether p is in a versioned store. In a plain one, each
// file shows as the single version [NullVersion] and RemoveAllVersions is a
// Remove, so the provider may keep history that p cannot see.
func IsVersioned(p Path) bool {
	c, ok := coreOf(p)
	return ok && c.store.traits.Versioned
}

// Rel returns target's key relative to base, uncleaned and without a folder's
// final slash, or "." if they are the same. It fails if target is not below base.
func Rel(base, target Path) (string, error) {
	from, baseErr := location(base)
	to, targetErr := location(target)
	if err := cmp.Or(baseErr, targetErr); err != nil {
		return "", err
	}
	if !strings.HasSuffix(from, "/") {
		from += "/"
	}
	if to == from || to+"/" == from {
		return ".", nil
	}
	rel, ok := strings.CutPrefix(to, from)
	if !ok {
		return "", errs.Invalid("%s is not below %s", errs.Quote(target.String()), errs.Quote(base.String()))
	}
	return strings.TrimSuffix(rel, "/"), nil
}

// location is a path's URL without options or escapes.
func location(p Path) (string, error) {
	if v, ok := asView(p); ok {
		p = v.now
	}
	if c, ok := coreOf(p); ok {
		base, _, _ := strings.Cut(c.store.traits.URL, "?")
		return base + "/" + c.key, c.fail("rel", c.err)
	}
	u, err := splitURL(p.String())
	return u.Scheme + "://" + u.Host + "/" + u.Key, err
}
