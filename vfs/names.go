package vfs

import (
	"cmp"
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/urls"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
)

// JoinExact returns the path of a name that a listing of p's tree gave, such as a
// folder of [MeasureUsage]. Unlike Join it takes the name exactly, with any "//" or
// "..", so it is not for names from users. A final slash makes it a folder.
//
// The result is invalid if the name is empty. Where p is a user's own type, it is also
// invalid if Join would change the name.
func JoinExact(p Path, name string) Path {
	if v, ok := asView(p); ok {
		return newView(JoinExact(v.now, name), v.at())
	}
	c, own := coreOf(p)
	if clean, _ := urls.CleanKey(name); !own && clean == name {
		return p.Join(name)
	}
	if !own || name == "" {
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
	ref := nameOf(p)
	return ref.Err == nil && store.IsFolderKey(ref.Key)
}

// Key returns p's key in its store, without the bucket and the options that its String
// has. That of a listed folder ends in a slash, and that of the root is empty.
func Key(p Path) string { return nameOf(p).Key }

// nameOf goes by the URL of a path that has none of ours inside. Its Store is then nil.
func nameOf(p Path) store.Ref {
	if ref, ok := named(p); ok {
		return ref
	}
	u, err := parseAnyURL(p.String())
	if _, invalid := u.Options["invalid"]; invalid {
		err = fs.ErrInvalid
	}
	text, _, _ := strings.Cut(p.String(), "?")
	if strings.HasSuffix(text, "/") {
		u.Key = store.Ref{Key: u.Key}.Prefix()
	}
	return store.Ref{Key: u.Key, Err: err}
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
	if ref, ok := named(p); ok {
		return ref.Store.Root() + "/" + ref.Key, store.Fail("rel", p.String(), ref.Err)
	}
	u, err := parseAnyURL(p.String())
	return u.Scheme + "://" + u.Host + "/" + u.Key, err
}

// parseAnyURL takes every option for a known one.
func parseAnyURL(raw string) (driver.URL, error) {
	_, query, _ := strings.Cut(raw, "?")
	options, _ := url.ParseQuery(query) // ParseURL says what is wrong
	return driver.ParseURL(raw, slices.Collect(maps.Keys(options))...)
}
