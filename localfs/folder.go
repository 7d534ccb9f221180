package localfs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

// folder is an open folder. It stays the same one whatever happens to its name.
type folder struct {
	*os.Root
	file *os.File // the folder itself, to lock and to sync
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

// isLink also counts a junction on Windows, which Lstat calls irregular.
func isLink(fi fs.FileInfo) bool {
	return fi.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 && !fi.IsDir()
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
