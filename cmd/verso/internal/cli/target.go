package cli

import (
	"strconv"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Target is a URL that a command works on.
type Target struct {
	vfs.Path
	// URL is safe to print, and opens the same path.
	URL string
	// Typed is what was given, without a URL's options. Opening drops spare slashes.
	Typed string
	// Folder says that it was written as one, or can be nothing else.
	Folder bool

	// given is Typed with the options.
	given string
}

// Found returns the target for a path that nobody has typed.
func Found(p vfs.Path) Target {
	url := ui.SafeURL(p.String())
	return Target{Path: p, URL: url, Typed: url, Folder: vfs.IsFolder(p)}
}

// KeyOf returns a path's key, which every backend's path tells.
func KeyOf(p vfs.Path) string {
	if keyed, ok := p.(interface{ Key() string }); ok {
		return keyed.Key()
	}
	return p.String()
}

// IsRoot reports whether t is a whole bucket, or the whole disk.
func (t Target) IsRoot() bool { return KeyOf(t.Path) == "" }

// IsLocal reports whether t is on the local disk.
func (t Target) IsLocal() bool { return schemeOf(t.URL) == "file" }

// IsExact reports whether the URL was given with escaped=true, so that nothing in it is a slip.
func (t Target) IsExact() bool {
	exact, _ := strconv.ParseBool(optionsOf(t.given).Get("escaped"))
	return exact && strings.Contains(t.given, "://")
}

// HasStar reports whether the URL was typed with what other tools take for a wildcard.
func (t Target) HasStar() bool { return strings.Contains(t.Typed, "*") }

// FolderURL returns the URL with a final slash.
func (t Target) FolderURL() string {
	base, query, _ := strings.Cut(t.URL, "?")
	return strings.TrimSuffix(strings.TrimSuffix(base, "/")+"/?"+query, "?")
}

// ChildURL returns the URL of a listed name below t.
func (t Target) ChildURL(name string) string { return ui.SafeURL(vfs.JoinExact(t.Path, name).String()) }

// NameOf returns a listed path's name below t. That of a folder ends in a slash.
func (t Target) NameOf(p vfs.Path) string {
	name, err := vfs.Rel(t.Path, p)
	switch {
	case err != nil:
		return p.String()
	case vfs.IsFolder(p):
		return name + "/"
	case name == ".":
		return p.Base()
	}
	return name
}

// Entry describes a file or a folder that was listed below t.
func (t Target) Entry(p vfs.Path) result.Entry {
	e := result.Entry{URL: ui.SafeURL(p.String()), Name: t.NameOf(p), Type: "file"}
	if vfs.IsFolder(p) {
		e.Type = "folder"
	}
	return e
}

// VersionEntry describes a version that was listed below t.
func (t Target) VersionEntry(v vfs.Version) result.Entry {
	e := t.Entry(v.Path)
	e.SetSize(v.Size, v.SizeUnknown)
	e.ModTime = v.ModTime.UTC()
	e.VersionID = v.ID
	e.Current = &v.Current
	switch {
	case v.DeleteMarker:
		e.Type = "marker"
	case v.Snapshot:
		e.Type = "snapshot"
	case v.Upload:
		e.Type = "upload"
	default:
		e.Type = "version"
	}
	return e
}
