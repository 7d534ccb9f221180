package localfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/windows"
)

// openToRead lets others replace and remove the file meanwhile, which os.Open does not.
func openToRead(name string) (*os.File, error) {
	return createFile(name, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE,
		windows.OPEN_EXISTING, windows.FILE_ATTRIBUTE_NORMAL)
}

func openToList(name string) (*os.File, error) {
	if fi, err := os.Stat(name); err == nil && !fi.IsDir() {
		return nil, syscall.ENOTDIR
	}
	return os.Open(name)
}

func createFile(name string, share, mode, flags uint32) (*os.File, error) {
	wide, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return nil, err
	}
	h, err := windows.CreateFile(wide, windows.GENERIC_READ, share, nil, mode, flags, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(h), name), nil
}

func inode(fs.FileInfo) uint64 { return 0 }

func group(fs.FileInfo) int { return 0 }

// isLink also counts a junction. Lstat calls that irregular and no folder, although
// it has a folder's attribute. A tiered or a cloud file is irregular too, and is no link.
func isLink(fi fs.FileInfo) bool {
	data, ok := fi.Sys().(*syscall.Win32FileAttributeData)
	junction := ok && !fi.IsDir() && data.FileAttributes&syscall.FILE_ATTRIBUTE_DIRECTORY != 0
	return junction || fi.Mode()&fs.ModeSymlink != 0
}

// hold does nothing: Windows tells by itself that a file is open.
func hold(*os.File) {}

func isHeld(name string) (bool, error) {
	f, err := createFile(name, windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE, windows.OPEN_EXISTING, windows.FILE_ATTRIBUTE_NORMAL)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	return false, f.Close()
}

func keepOwner(*os.File, fs.FileInfo) {}

// tryLock returns neither an unlock nor an error if the lock is taken. A folder
// cannot be locked, so the lock is an unshared file that goes when it is closed.
func (f *folder) tryLock(try int) (unlock func(), err error) {
	lock, err := createFile(filepath.Join(f.Name(), lockName), 0, windows.OPEN_ALWAYS, windows.FILE_FLAG_DELETE_ON_CLOSE)
	switch {
	case err == nil:
		return func() { lock.Close() }, nil
	case errors.Is(err, windows.ERROR_SHARING_VIOLATION):
		return nil, nil
	case errors.Is(err, windows.ERROR_ACCESS_DENIED) && try < 20:
		return nil, nil // also the answer while the last holder's file is being deleted
	}
	return nil, err
}

// syncFolder does nothing: Windows cannot flush a folder that is open for reading.
func syncFolder(*os.File) error { return nil }

// unlink is called for what has just been seen not to be a folder.
func (f *folder) unlink(name string) error { return f.Remove(name) }

func (f *folder) rmdir(name string) error {
	if fi, err := f.Lstat(name); err != nil || !fi.IsDir() {
		return errors.Join(syscall.ENOTDIR, err)
	}
	return f.Remove(name)
}

func (f *folder) rename(from, to string) error { return f.Rename(from, to) }
