package retention

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/versofs/versofs/vfs"
)

var (
	// ErrNoBackups means that the layout matched none of the files that are
	// stored. That is a wrong path or pattern, unless no backup was taken yet.
	ErrNoBackups = errors.New("no backups found")
	// ErrTooMany means that a plan would remove more than the policy's cap allows.
	ErrTooMany = errors.New("too many backups would be removed")
)

func invalid(format string, args ...any) error {
	return vfs.Classify(fs.ErrInvalid, fmt.Errorf(format, args...))
}

// unclassified wraps an error so that it cannot pass for a missing file.
func unclassified(format string, args ...any) error {
	return vfs.Classify(nil, fmt.Errorf(format, args...))
}
