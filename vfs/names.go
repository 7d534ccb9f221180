package vfs

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
)

// JoinExact returns the path of a name that a listing of p's tree gave, such as a
// folder of [MeasureUsage]. Unlike Join it takes the name exactly, with any "//" or
// "..", so it is not for names from users. A final slash makes it a folder.
//
// The result is invalid if the name is empty, or if p is a user's own type.
func JoinExact(p Path, name string) Path {
	if v, ok := asView(p); ok {
		return newView(JoinExact(v.now, name), v.at())
	}
	c, ok := coreOf(p)
	if !ok || name == "" {
		return p.Join("")
	}
	ref := c.ref()
	ref.Key = ref.Prefix() + name
	return store.Beside(c.door, ref)
}

// IsFolder reports whether p can only be a folder: a store's root, or a folder
// or placeholder that a listing gave. File operations on it fail with
// fs.ErrInvalid. Any other path names both a file and a tree.
func IsFolder(p Path) bool {
	d, ok := store.EmbeddedDoor(p)
	ref := store.Behind(d)
	return ok && ref.Err == nil && store.IsFolderKey(ref.Key)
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
		ref := c.ref()
		return ref.Store.Root() + "/" + ref.Key, store.Fail("rel", c.String(), ref.Err)
	}
	_, query, _ := strings.Cut(p.String(), "?")
	options, _ := url.ParseQuery(query) // ParseURL says what is wrong
	u, err := driver.ParseURL(p.String(), slices.Collect(maps.Keys(options))...)
	return u.Scheme + "://" + u.Host + "/" + u.Key, err
}
