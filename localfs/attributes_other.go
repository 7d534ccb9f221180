//go:build !(linux || darwin || freebsd || netbsd)

package localfs

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

func setAttribute(*os.File, string, []byte) error { return errors.ErrUnsupported }

func getAttribute(string, string, []byte) (int, error) { return 0, errors.ErrUnsupported }

func changeTime(fs.FileInfo) time.Time { return time.Time{} }
