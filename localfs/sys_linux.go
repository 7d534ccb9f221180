package localfs

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func ctime(st *syscall.Stat_t) *syscall.Timespec { return &st.Ctim }

// openFiles is the only way by which any user may give an open file a name.
const openFiles = "/proc/self/fd/"

// unnamedFiles makes files that have no name yet.
type unnamedFiles struct {
	once    sync.Once
	canLink bool
}

func (u *unnamedFiles) createUnnamed(dir *folder, mode fs.FileMode) (*os.File, error) {
	u.once.Do(func() { u.canLink = unix.Access(openFiles, unix.X_OK) == nil })
	if !u.canLink {
		return nil, errors.ErrUnsupported
	}
	fd, err := unix.Openat(int(dir.file.Fd()), ".", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, uint32(mode))
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "a new file in "+dir.Name()), nil
}

func linkUnnamed(f *os.File, dir *folder, name string) error {
	err := unix.Linkat(unix.AT_FDCWD, openFiles+strconv.Itoa(int(f.Fd())), int(dir.file.Fd()), name, unix.AT_SYMLINK_FOLLOW)
	if err != nil {
		return &fs.PathError{Op: "link", Path: name, Err: err}
	}
	return nil
}

// setModTime also works for a file without a name.
func (t *temp) setModTime(dir *folder, at time.Time) error {
	if t.name != "" {
		return dir.Chtimes(t.name, time.Time{}, at)
	}
	return os.Chtimes(openFiles+strconv.Itoa(int(t.Fd())), time.Time{}, at)
}
