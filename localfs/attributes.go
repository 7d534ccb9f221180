//go:build linux || darwin || freebsd || netbsd

package localfs

import (
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func setAttribute(f *os.File, attribute string, value []byte) error {
	return unix.Fsetxattr(int(f.Fd()), attribute, value, 0)
}

func getAttribute(name, attribute string, into []byte) (int, error) {
	return unix.Getxattr(name, attribute, into)
}

// changeTime is when the file or its properties last changed, or zero.
func changeTime(fi fs.FileInfo) time.Time {
	st, ok := fi.Sys().(*syscall.Stat_t)
	if !ok {
		return time.Time{}
	}
	return time.Unix(ctime(st).Unix())
}
