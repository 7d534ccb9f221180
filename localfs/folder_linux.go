package localfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// folder is an open folder. It stays the same one whatever happens to its name.
//
// Its methods take one element of a name, and follow no link. An os.Root would take ten
// system calls for each folder on the way to a file.
type folder struct {
	file *os.File
}

// Name is the whole name.
func (f *folder) Name() string { return f.file.Name() }

func (f *folder) fd() int { return int(f.file.Fd()) }

func (f *folder) close() { f.file.Close() }

// call makes a system call again if a signal interrupts it, as happens on FUSE and CIFS.
func call(op, name string, systemCall func() error) error {
	for {
		switch err := systemCall(); {
		case err == nil:
			return nil
		case !errors.Is(err, unix.EINTR):
			return &fs.PathError{Op: op, Path: name, Err: err}
		}
	}
}

// openAt returns a file that is called whole.
func openAt(parent int, name, whole string, flags int, mode fs.FileMode) (*os.File, error) {
	var fd int
	err := call("open", whole, func() (err error) {
		fd, err = unix.Openat(parent, name, flags|unix.O_CLOEXEC|unix.O_LARGEFILE, uint32(mode.Perm()))
		return err
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), whole), nil
}

// openFolder follows links.
func openFolder(name string) (*folder, error) {
	file, err := openAt(unix.AT_FDCWD, name, name, unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	return &folder{file: file}, nil
}

// openRealFolder opens a folder only if name is not a link to one.
func openRealFolder(name string) (*folder, error) { return openRealAt(unix.AT_FDCWD, name, name) }

// child opens a folder within f, unless that is a link.
func (f *folder) child(element string) (*folder, error) {
	return openRealAt(f.fd(), element, filepath.Join(f.Name(), element))
}

func openRealAt(parent int, name, whole string) (*folder, error) {
	file, err := openAt(parent, name, whole, unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err == nil {
		return &folder{file: file}, nil
	}
	if errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		// The kernel refuses a link as it refuses a file.
		if now, err := lookAt(parent, name); err == nil && (now.link || now.folder) {
			return nil, errLink
		}
	}
	return nil, err
}

func (f *folder) look(name string) (occupant, error) { return lookAt(f.fd(), name) }

func lookAt(parent int, name string) (occupant, error) {
	var st unix.Stat_t
	if err := call("lstat", name, func() error { return unix.Fstatat(parent, name, &st, unix.AT_SYMLINK_NOFOLLOW) }); err != nil {
		return occupant{}, err
	}
	return occupant{
		folder: st.Mode&unix.S_IFMT == unix.S_IFDIR,
		link:   st.Mode&unix.S_IFMT == unix.S_IFLNK,
		etag:   formatETag(st.Ino, time.Unix(st.Mtim.Unix()), st.Size),
	}, nil
}

// create makes a file that does not exist, and opens it for writing.
func (f *folder) create(name string, mode fs.FileMode) (*os.File, error) {
	return openAt(f.fd(), name, filepath.Join(f.Name(), name), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, mode)
}

func (f *folder) mkdir(name string, mode fs.FileMode) error {
	return call("mkdir", filepath.Join(f.Name(), name), func() error { return unix.Mkdirat(f.fd(), name, uint32(mode.Perm())) })
}

func (f *folder) link(from, to string) error {
	return call("link", to, func() error { return unix.Linkat(f.fd(), from, f.fd(), to, 0) })
}
