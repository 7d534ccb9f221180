package localfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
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
	child, err := openRealFolder(element, f.Lstat, f.OpenRoot)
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

var errLink = errors.New("it is a symbolic link, or has just been replaced")

// openRealFolder opens a folder only if name is not a link to one. It checks
// after opening too, so that swapping the folder for a link gains nothing.
func openRealFolder(name string, lstat func(string) (fs.FileInfo, error), open func(string) (*os.Root, error)) (*folder, error) {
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

// openBelow goes from an open folder, which it takes over, towards one below it. It
// follows no link, also not one that appears meanwhile. It returns the last folder
// that it reached, also with an error, and the name of the last that it tried. If
// create is not nil, it is called for a folder that is missing.
func openBelow(dir *folder, name string, create func(parent *folder, name string) error) (*folder, string, error) {
	reached := dir.Name()
	for element := range strings.FieldsFuncSeq(name[len(reached):], func(r rune) bool { return r == filepath.Separator }) {
		reached = filepath.Join(reached, element)
		next, err := dir.child(element)
		if errors.Is(err, fs.ErrNotExist) && create != nil {
			if err = create(dir, reached); err == nil {
				next, err = dir.child(element)
			}
		}
		if err != nil {
			return dir, reached, err
		}
		dir.close()
		dir = next
	}
	return dir, reached, nil
}

// openNearest opens a folder at or below top, or else the nearest above it. It
// follows no link below top.
func openNearest(top, name string) (dir *folder, found bool, err error) {
	dir, err = openFolder(top)
	if parent := filepath.Dir(top); missing(err) && parent != top {
		dir, _, err = openNearest(parent, parent)
		return dir, false, err
	}
	if err != nil {
		return nil, false, err
	}
	dir, _, err = openBelow(dir, name, nil)
	if err != nil && !missing(err) && !errors.Is(err, errLink) {
		dir.close()
		return nil, false, err
	}
	return dir, err == nil, nil
}

func (f *folder) close() {
	f.file.Close()
	f.Close()
}

// lockTimeout outlasts a frozen writer, and ends before vfs sees a stall.
const lockTimeout = 45 * time.Second

// locked runs change while no other user of this package changes the folder's
// files. Where the file system has no locks, a change that needs none goes ahead.
func (f *folder) locked(ctx context.Context, needsLock bool, change func() error) error {
	start := time.Now()
	for try := 0; ; try++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		unlock, err := f.tryLock(try)
		switch {
		case err != nil && needsLock:
			return errs.New(errors.ErrUnsupported, "a condition needs a lock on the folder, which failed: %w", err)
		case err != nil:
			return change()
		case unlock != nil:
			defer unlock()
			return change()
		case time.Since(start) > lockTimeout:
			return errs.New(nil, "another program has held a lock on the folder for %v", lockTimeout)
		}
		// Waiting in the system call could not be cancelled.
		_ = retry.Sleep(ctx, 100*time.Microsecond<<min(try, 7))
	}
}
