//go:build unix

package localfs

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func openToRead(name string) (*os.File, error) {
	return os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func openToList(name string) (*os.File, error) {
	return os.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
}

func inode(fi fs.FileInfo) uint64 {
	if st, ok := fi.Sys().(*syscall.Stat_t); ok {
		return st.Ino
	}
	return 0
}

func group(fi fs.FileInfo) int {
	if st, ok := fi.Sys().(*syscall.Stat_t); ok {
		return int(st.Gid)
	}
	return 0
}

func isLink(fi fs.FileInfo) bool { return fi.Mode()&fs.ModeSymlink != 0 }

// hold shows that a file has a writer, until it is closed or its process dies. It
// waits for isHeld at most.
func hold(f *os.File) { _ = unix.Flock(int(f.Fd()), unix.LOCK_EX) }

func isHeld(name string) (bool, error) {
	f, err := openToRead(name)
	if err != nil {
		return false, err
	}
	defer f.Close()
	err = unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return true, nil
	}
	return false, err
}

// keepOwner gives f the owner and the group of old, as far as the caller may.
func keepOwner(f *os.File, old fs.FileInfo) {
	if st, ok := old.Sys().(*syscall.Stat_t); ok && f.Chown(int(st.Uid), int(st.Gid)) != nil {
		_ = f.Chown(-1, int(st.Gid))
	}
}

// tryLock returns neither an unlock nor an error if the lock is taken. The
// system releases the lock of a process that dies.
func (f *folder) tryLock(int) (unlock func(), err error) {
	fd := int(f.file.Fd())
	switch err := unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB); {
	case err == nil:
		return func() { _ = unix.Flock(fd, unix.LOCK_UN) }, nil
	case errors.Is(err, unix.EWOULDBLOCK), errors.Is(err, unix.EINTR):
		return nil, nil
	default:
		return nil, err
	}
}

// syncFolder makes a folder's changes durable, where the file system can.
func syncFolder(dir *os.File) error {
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// unlink never removes a folder, and rmdir nothing but an empty one.
func (f *folder) unlink(name string) error { return unix.Unlinkat(int(f.file.Fd()), name, 0) }

func (f *folder) rmdir(name string) error {
	return unix.Unlinkat(int(f.file.Fd()), name, unix.AT_REMOVEDIR)
}

// rename leaves it to the disk whether the new name is a folder's. Package os would
// look first, and FUSE can answer that from memory.
func (f *folder) rename(from, to string) error {
	fd := int(f.file.Fd())
	if err := unix.Renameat(fd, from, fd, to); err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}
