package localfs

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

// occupant is what has a name in a folder.
type occupant struct {
	folder, link bool
	etag         string
}

var errLink = errors.New("it is a symbolic link, or has just been replaced")

// openBelow goes from an open folder, which it takes over, towards one below it. It
// follows no link, also not one that appears meanwhile. It returns the last folder
// that it reached, also with an error, and the name of the last that it tried. If
// create is not nil, it is called for a folder that is missing.
func openBelow(dir *folder, name string, create func(parent *folder, name string) error) (*folder, string, error) {
	reached := dir.Name()
	for element := range strings.FieldsFuncSeq(name[len(reached):], func(r rune) bool { return r == filepath.Separator }) {
		reached = filepath.Join(reached, element)
		next, err := dir.child(element)
		if errors.Is(err, fs.ErrNotExist) && create != nil {
			if err = create(dir, reached); err == nil {
				next, err = dir.child(element)
			}
		}
		if err != nil {
			return dir, reached, err
		}
		dir.close()
		dir = next
	}
	return dir, reached, nil
}

// openNearest opens a folder at or below top, or else the nearest above it. It
// follows no link below top.
func openNearest(top, name string) (dir *folder, found bool, err error) {
	dir, err = openFolder(top)
	if parent := filepath.Dir(top); missing(err) && parent != top {
		dir, _, err = openNearest(parent, parent)
		return dir, false, err
	}
	if err != nil {
		return nil, false, err
	}
	dir, _, err = openBelow(dir, name, nil)
	if err != nil && !missing(err) && !errors.Is(err, errLink) {
		dir.close()
		return nil, false, err
	}
	return dir, err == nil, nil
}

// lockTimeout outlasts a frozen writer, and ends before vfs sees a stall.
const lockTimeout = 45 * time.Second

// locked runs change while no other user of this package changes the folder's
// files. Where the file system has no locks, a change that needs none goes ahead.
func (f *folder) locked(ctx context.Context, needsLock bool, change func() error) error {
	start := time.Now()
	for try := 0; ; try++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		unlock, err := f.tryLock(try)
		switch {
		case err != nil && needsLock:
			return errs.New(errors.ErrUnsupported, "a condition needs a lock on the folder, which failed: %w", err)
		case err != nil:
			return change()
		case unlock != nil:
			defer unlock()
			return change()
		case time.Since(start) > lockTimeout:
			return errs.New(nil, "another program has held a lock on the folder for %v", lockTimeout)
		}
		// Waiting in the system call could not be cancelled.
		_ = retry.Sleep(ctx, 100*time.Microsecond<<min(try, 7))
	}
}
