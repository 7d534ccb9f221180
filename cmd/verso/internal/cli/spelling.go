package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/localfs"
)

// This file judges a URL by how it was typed, and asks no store.

// ReadAsLocal explains a path that may have been meant as a bucket's URL.
func (t Target) ReadAsLocal() string {
	return ui.Printable(t.Typed) + " was read as a path on the local disk; a bucket's URL starts with a scheme such as s3://"
}

// NeedFile refuses a URL that is written as a folder.
func (t Target) NeedFile(advice string) error {
	if t.Folder {
		return result.Usagef("%s names a folder, not a file; %s", t.FolderURL(), advice)
	}
	return nil
}

// CheckElements refuses an empty element that opening has dropped: with NAME
// unset, "clusters/$NAME/" would be the tree of all clusters.
func (t Target) CheckElements() error {
	_, name, isURL := strings.Cut(t.Typed, "://")
	if !isURL {
		name = filepath.ToSlash(t.Typed[len(filepath.VolumeName(t.Typed)):])
	}
	if !strings.Contains(name, "//") || strings.Contains("/"+KeyOf(t.Path), "//") {
		return nil
	}
	meant := t.URL
	if t.Folder {
		meant = "all of " + t.FolderURL()
	}
	exact := ", or add ?escaped=true for a key that has both slashes"
	if t.IsLocal() {
		exact = ""
	}
	return result.Usagef("%s has two slashes in a row, as an unset shell variable would leave it; if you mean %s, write that%s",
		ui.Printable(t.Typed), meant, exact)
}

// CheckParent refuses to write to a bare path that is probably a bucket's name
// without its scheme: one whose folder is missing, or one as rclone writes them.
func (t Target) CheckParent() error {
	disk, ok := t.Path.(*localfs.Path)
	if !ok || strings.Contains(t.Typed, "://") {
		return nil
	}
	if namesRemote(t.Typed) {
		return result.Usagef("%s, and a local name with a colon starts with ./", t.ReadAsLocal())
	}
	parent := filepath.Dir(disk.Filename())
	if _, err := os.Stat(parent); errors.Is(err, fs.ErrNotExist) {
		return result.Usagef("there is no folder %s, and %s; to have the folder made, write %s", ui.Printable(parent), t.ReadAsLocal(), t.URL)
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

// RefuseWildcard is for a tree that turned out to be empty. Other tools expand a
// *, so "nothing to do" would pass for a job done.
func (t Target) RefuseWildcard() error {
	if t.HasStar() {
		return result.NotFoundf("nothing is stored below %s, and * in a URL is no wildcard; name the folder itself", t.URL)
	}
	return nil
}

// NoteSpelling points out what may have been meant otherwise, in the URL of a tree that is empty.
func (e *Env) NoteSpelling(t Target) {
	anchored := strings.HasPrefix(t.Typed, "/") || strings.HasPrefix(t.Typed, ".") || filepath.IsAbs(t.Typed)
	switch {
	case t.HasStar():
		e.Note("no-wildcard", "* in a URL is no wildcard; name the folder.")
	case strings.TrimSpace(t.Typed) != t.Typed:
		e.Note("space-in-name", "the space in %s is part of the name.", ui.Printable(t.Typed))
	case !anchored && !strings.Contains(t.Typed, "://"):
		e.Note("read-as-local", "%s.", t.ReadAsLocal())
	}
}

// NoteIfLocal is for a path that may be what an unset variable left of a bucket's URL.
func (e *Env) NoteIfLocal(t Target) {
	if strings.HasPrefix(t.Typed, "/") {
		e.Note("read-as-local", "%s, and file:// says that the disk is meant.", t.ReadAsLocal())
	}
}
