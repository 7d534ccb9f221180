package localfs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/versofs/versofs/internal/errs"
)

func errLinkInTarget(name string) error {
	return errs.Invalid("%q is a symbolic link, and a copy is not written through one", name)
}

// enter opens the file's folder, which it makes if need be.
func (w *write) enter() error {
	name := filepath.Dir(w.name)
	top := cmp.Or(w.tree, name)
	dir, err := openFolder(top)
	if errors.Is(err, fs.ErrNotExist) {
		if err = w.makeFolders(top); err == nil {
			dir, err = openFolder(top)
		}
	}
	if err != nil {
		return err
	}
	dir, tried, err := openBelow(dir, name, func(parent *folder, name string) error {
		return w.makeFolder(name, func(mode fs.FileMode) error { return parent.mkdir(filepath.Base(name), mode) })
	})
	if w.dir != nil {
		w.dir.close()
	}
	w.dir = dir
	if errors.Is(err, errLink) {
		return errLinkInTarget(tried)
	}
	return err
}

// makeFolders makes a folder and those above it. It follows links.
func (w *write) makeFolders(name string) error {
	_, err := os.Stat(name)
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(name) == name {
		return err
	}
	if err := w.makeFolders(filepath.Dir(name)); err != nil {
		return err
	}
	return w.makeFolder(name, func(mode fs.FileMode) error { return os.Mkdir(name, mode) })
}

// makeFolder is content if another write has just made the folder.
func (w *write) makeFolder(name string, mkdir func(fs.FileMode) error) error {
	if err := w.mkdirWithinLimit(name, mkdir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	w.made = append(w.made, name)
	return nil
}
