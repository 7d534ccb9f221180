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
	return openAt(dir.fd(), ".", "a new file in "+dir.Name(), unix.O_TMPFILE|unix.O_WRONLY, mode)
}

func procName(f *os.File) string { return openFiles + strconv.Itoa(int(f.Fd())) }

func linkUnnamed(f *os.File, dir *folder, name string) error {
	return call("link", name, func() error {
		// This way is faster, but takes a privilege before Linux 6.10.
		if unix.Linkat(int(f.Fd()), "", dir.fd(), name, unix.AT_EMPTY_PATH) == nil {
			return nil
		}
		return unix.Linkat(unix.AT_FDCWD, procName(f), dir.fd(), name, unix.AT_SYMLINK_FOLLOW)
	})
}

// setModTime also works for a file without a name.
func (t *temp) setModTime(dir *folder, at time.Time) error {
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(at.UnixNano())}
	return call("chtimes", t.Name(), func() error {
		if t.name != "" {
			return unix.UtimesNanoAt(dir.fd(), t.name, times, unix.AT_SYMLINK_NOFOLLOW)
		}
		// This way is faster, but unknown before Linux 5.8.
		if unix.UtimesNanoAt(int(t.Fd()), "", times, unix.AT_EMPTY_PATH) == nil {
			return nil
		}
		return unix.UtimesNanoAt(unix.AT_FDCWD, procName(t.File), times, 0)
	})
}
