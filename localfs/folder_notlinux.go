//go:build !linux

package localfs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// folder is an open folder. It stays the same one whatever happens to its name.
type folder struct {
	*os.Root
	file *os.File // the folder itself, to lock and to sync
	name string
}

// Name is the whole name. A Root within another may know only its last element.
func (f *folder) Name() string { return cmp.Or(f.name, f.Root.Name()) }

// child opens a folder within f, unless that is a link.
func (f *folder) child(element string) (*folder, error) {
	child, err := openChecked(element, f.Lstat, f.OpenRoot)
	if err == nil {
		child.name = filepath.Join(f.Name(), element)
	}
	return child, err
}

func newFolder(root *os.Root, err error) (*folder, error) {
	if err != nil {
		return nil, err
	}
	file, err := root.Open(".")
	if err != nil {
		root.Close()
		return nil, err
	}
	return &folder{Root: root, file: file}, nil
}

// openFolder follows links.
func openFolder(name string) (*folder, error) {
	if fi, err := os.Stat(name); err == nil && !fi.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: name, Err: syscall.ENOTDIR}
	}
	return newFolder(os.OpenRoot(name))
}

// openRealFolder opens a folder only if name is not a link to one.
func openRealFolder(name string) (*folder, error) { return openChecked(name, os.Lstat, os.OpenRoot) }

// openChecked checks after opening too, so that swapping the folder for a link gains nothing.
func openChecked(name string, lstat func(string) (fs.FileInfo, error), open func(string) (*os.Root, error)) (*folder, error) {
	seen, err := lstat(name)
	switch {
	case err != nil:
		return nil, err
	case isLink(seen):
		return nil, errLink
	case !seen.IsDir():
		return nil, syscall.ENOTDIR
	}
	// On Windows a file's identity is looked up when it is first compared.
	os.SameFile(seen, seen)
	f, err := newFolder(open(name))
	if err != nil {
		if now, statErr := lstat(name); statErr == nil && !os.SameFile(seen, now) {
			return nil, errLink
		}
		return nil, err
	}
	if opened, err := f.file.Stat(); err != nil || !os.SameFile(seen, opened) {
		f.close()
		return nil, errors.Join(errLink, err)
	}
	return f, nil
}

func (f *folder) close() {
	f.file.Close()
	f.Close()
}

func (f *folder) look(name string) (occupant, error) {
	fi, err := f.Lstat(name)
	if err != nil {
		return occupant{}, err
	}
	return occupant{folder: fi.IsDir(), link: isLink(fi), etag: etag(fi)}, nil
}

// create makes a file that does not exist, and opens it for writing.
func (f *folder) create(name string, mode fs.FileMode) (*os.File, error) {
	return f.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

func (f *folder) mkdir(name string, mode fs.FileMode) error { return f.Mkdir(name, mode) }

func (f *folder) link(from, to string) error { return f.Link(from, to) }
