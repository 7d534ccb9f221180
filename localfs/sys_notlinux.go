//go:build !linux

package localfs

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

// unnamedFiles stands for what only Linux has.
type unnamedFiles struct{}

func (*unnamedFiles) createUnnamed(*folder, fs.FileMode) (*os.File, error) {
	return nil, errors.ErrUnsupported
}

func linkUnnamed(*os.File, *folder, string) error { return errors.ErrUnsupported }

func (t *temp) setModTime(dir *folder, at time.Time) error {
	return dir.Chtimes(t.name, time.Time{}, at)
}

// flushes has each write flush by itself.
type flushes struct{}

func (*flushes) flush(_ *os.File, _ fs.FileInfo, alone func() error) error { return alone() }
