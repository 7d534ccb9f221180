package localfs

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func errMissing() error { return errs.New(fs.ErrNotExist, "no such file") }

// missing reports whether the system found nothing: below a file there is nothing either.
func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// classify says what an error of the system means. needs is the permission that
// the call takes.
func classify(err error, needs string) error {
	switch {
	case missing(err):
		return driver.Classify(fs.ErrNotExist, err)
	case errors.Is(err, fs.ErrPermission):
		return errs.New(fs.ErrPermission, "%w (it needs permission to %s)", err, needs)
	case errors.Is(err, syscall.ENAMETOOLONG):
		return driver.Classify(fs.ErrInvalid, err)
	}
	return err
}

const (
	toRead   = "read the file and enter its folders"
	toList   = "read and enter the folder"
	toChange = "read, write and enter the folder"
)
