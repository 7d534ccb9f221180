package localfs

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/vfs/driver"
)

// accessOf describes fi, the file or folder that name leads to.
func accessOf(name string, fi fs.FileInfo) driver.Access {
	a := driver.Access{Mode: fi.Mode().Perm(), Group: group(fi)}
	// With an access list, the group's bits are only the most that the list gives to anybody.
	if a.Mode != inAnyGroup(a.Mode) && hasAccessList(name) {
		a.Group = copying.NoGroup
	}
	return a
}

func hasAccessList(name string) bool {
	n, err := getAttribute(name, "system.posix_acl_access", nil)
	return err == nil && n > 0
}

// inAnyGroup leaves to the group and to the others only what both may do.
func inAnyGroup(mode fs.FileMode) fs.FileMode {
	shared := mode & (mode >> 3) & 0o007
	return mode&0o700 | shared<<3 | shared
}

// allowed is the widest mode with which made gives nobody more than a does.
func allowed(a driver.Access, made fs.FileInfo) fs.FileMode {
	if group(made) == a.Group {
		return a.Mode
	}
	return inAnyGroup(a.Mode)
}

// limitOf is the most access for a copy of a file, and for its folders up to top.
func limitOf(name string, fi fs.FileInfo, top string) []driver.Access {
	if onWindows {
		return nil // its modes do not say who has access
	}
	limit := []driver.Access{accessOf(name, fi)}
	for dir := filepath.Dir(name); ; dir = filepath.Dir(dir) {
		if fi, err := os.Stat(dir); err == nil {
			limit = append(limit, accessOf(dir, fi))
		} else {
			limit = append(limit, copying.Private()[1])
		}
		if len(dir) <= len(top) || dir == filepath.Dir(dir) {
			return limit
		}
	}
}

// newMode is the mode, before the umask, with which the temporary file is made.
func (w *write) newMode() fs.FileMode {
	mode := w.filePerm
	switch {
	case w.old != nil:
		mode = w.old.Mode().Perm() & 0o700 // until the group is the old file's too
	case w.limit != nil:
		mode |= mode & 0o444 >> 2 // who may read a program may run it
	}
	if w.limit != nil {
		mode &= w.limit[0].Mode
	}
	return mode
}

// createWithinLimit makes the temporary file. Only then is its group known.
func (w *write) createWithinLimit() (*temp, error) {
	mode := w.newMode()
	t, err := w.createTemp(mode)
	if err != nil || w.limit == nil || mode == inAnyGroup(mode) {
		return t, err
	}
	if fi, err := t.Stat(); err == nil && mode&^allowed(w.limit[0], fi) == 0 {
		return t, nil
	}
	// A chmod would not shut out a reader who has opened it already.
	t.discard(w.dir)
	return w.createTemp(mode & inAnyGroup(w.limit[0].Mode))
}

// inherit gives the temporary file the owner and the mode of the one that it
// replaces, as far as that lets in nobody new.
func (w *write) inherit() error {
	keepOwner(w.temp.File, w.old)
	fi, err := w.temp.Stat()
	if err != nil {
		return err
	}
	mode := allowed(accessOf(w.name, w.old), fi)
	if w.limit != nil {
		mode &= allowed(w.limit[0], fi)
	}
	// Some file systems have one mode for all files, and refuse to change it.
	_ = w.temp.Chmod(mode)
	return nil
}

// mkdirWithinLimit makes one of the file's folders. Its owner may always write to it.
func (w *write) mkdirWithinLimit(name string, mkdir func(fs.FileMode) error) error {
	if w.limit == nil {
		return mkdir(w.folderPerm)
	}
	up := 0
	for dir := filepath.Dir(w.name); len(dir) > len(name); dir = filepath.Dir(dir) {
		up++
	}
	limit := w.limit[min(1+up, len(w.limit)-1)]
	limit.Mode |= 0o700
	if err := mkdir(w.folderPerm & limit.Mode); err != nil || limit.Mode == inAnyGroup(limit.Mode) {
		return err
	}
	dir, err := openRealFolder(name)
	if err != nil {
		return err
	}
	defer dir.close()
	fi, err := dir.file.Stat()
	if err != nil {
		return err
	}
	if excess := fi.Mode().Perm() &^ allowed(limit, fi); excess != 0 {
		_ = dir.file.Chmod(fi.Mode() &^ excess) // as in inherit
	}
	return nil
}
