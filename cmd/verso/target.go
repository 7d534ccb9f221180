package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
)

// target is the URL that a command works on.
type target struct {
	vfs.Path
	// url is safe to print, and opens the same path.
	url string
	// typed is what was given, without a URL's options. Opening drops spare slashes.
	typed string
	// folder says that it was written as one, or can be nothing else.
	folder bool
}

func (a *app) open(ctx context.Context, url string) (target, error) {
	if strings.TrimSpace(url) == "" {
		return target{}, usagef("the URL is empty, as an unset shell variable would leave it; give one such as s3://bucket/key")
	}
	if url == "-" {
		return target{}, usagef("- is not a URL; verso cat writes to the standard output, and a local file of that name is ./-")
	}
	p, err := a.mux.Open(ctx, url)
	if errors.Is(err, fs.ErrInvalid) || errors.Is(err, errors.ErrUnsupported) {
		return target{}, usagef("%s", sentence(err, ""))
	}
	if err != nil {
		return target{}, err
	}
	if c, ok := p.(io.Closer); ok {
		a.closers = append(a.closers, c)
	}
	return a.targetOf(p, url), nil
}

// targetOf is for the path that url has opened.
func (a *app) targetOf(p vfs.Path, url string) target {
	a.result.URL = safeURL(p.String())
	if strings.Contains(url, "://") {
		url, _, _ = strings.Cut(url, "?")
	}
	t := target{Path: p, url: a.result.URL, typed: url, folder: vfs.IsFolder(p) || endsAsFolder(url)}
	a.opened = append(a.opened, t)
	return t
}

// endsAsFolder looks at the text, because opening it drops a final slash.
func endsAsFolder(url string) bool {
	if strings.Contains(url, "://") {
		return strings.HasSuffix(url, "/")
	}
	url = strings.TrimSuffix(url, ".")
	return url == "" || os.IsPathSeparator(url[len(url)-1])
}

// keyOf returns a path's key, which every backend's path tells.
func keyOf(p vfs.Path) string {
	if keyed, ok := p.(interface{ Key() string }); ok {
		return keyed.Key()
	}
	return p.String()
}

func (t target) isRoot() bool  { return keyOf(t.Path) == "" }
func (t target) isLocal() bool { return strings.HasPrefix(t.url, "file://") }

// checkElements refuses an empty element that opening has dropped: with NAME
// unset, "clusters/$NAME/" would be the tree of all clusters.
func (t target) checkElements() error {
	_, name, isURL := strings.Cut(t.typed, "://")
	if !isURL {
		name = filepath.ToSlash(t.typed[len(filepath.VolumeName(t.typed)):])
	}
	if !strings.Contains(name, "//") || strings.Contains("/"+keyOf(t.Path), "//") {
		return nil
	}
	meant, exact := t.url, ", or add ?escaped=true for a key that has both slashes"
	if t.folder {
		meant = "all of " + t.folderURL()
	}
	if t.isLocal() {
		exact = ""
	}
	return usagef("%s has two slashes in a row, as an unset shell variable would leave it; if you mean %s, write that%s", printable(t.typed), meant, exact)
}

// checkParent refuses to write to a bare path that is probably a bucket's name
// without its scheme: one whose folder is missing, or one as rclone writes them.
func (t target) checkParent() error {
	disk, ok := t.Path.(*localfs.Path)
	if !ok || strings.Contains(t.typed, "://") {
		return nil
	}
	if namesRemote(t.typed) {
		return usagef(readAsLocal+", and a local name with a colon starts with ./", printable(t.typed))
	}
	parent := filepath.Dir(disk.Filename())
	if _, err := os.Stat(parent); errors.Is(err, fs.ErrNotExist) {
		return usagef("there is no folder %s, and "+readAsLocal+"; to have the folder made, write %s", printable(parent), printable(t.typed), t.url)
	}
	return nil
}

// namesRemote reports whether a path starts as remote:bucket does. A colon between
// digits is that of a time.
func namesRemote(path string) bool {
	first, _, _ := strings.Cut(filepath.ToSlash(path), "/")
	before, after, found := strings.Cut(first, ":")
	if !found || before == "" || filepath.VolumeName(path) != "" {
		return false
	}
	inTime := after != "" && isDigit(before[len(before)-1]) && isDigit(after[0])
	return !inTime
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// nameOf returns a listed path's name below t. That of a folder ends in a slash.
func (t target) nameOf(p vfs.Path) string {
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

// needFile refuses a URL that is written as a folder.
func (t target) needFile(advice string) error {
	if t.folder {
		return usagef("%s names a folder, not a file; %s", t.folderURL(), advice)
	}
	return nil
}

func (t target) folderURL() string {
	base, query, _ := strings.Cut(t.url, "?")
	return strings.TrimSuffix(strings.TrimSuffix(base, "/")+"/?"+query, "?")
}

// newest returns the first of a file's history, or of a tree's.
func newest(versions iter.Seq2[vfs.Version, error]) (vfs.Version, error) {
	for v, err := range versions {
		return v, err
	}
	return vfs.Version{}, fs.ErrNotExist
}

func isLive(v vfs.Version) bool { return v.Current && !v.DeleteMarker }

// childURL returns the URL of a listed name below t.
func (t target) childURL(name string) string { return safeURL(vfs.JoinExact(t.Path, name).String()) }
