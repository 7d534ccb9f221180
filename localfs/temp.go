package localfs

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	// reserved starts the names of this package's own files.
	reserved = ".versofs-"
	// lockName stands for the lock on a folder, on Windows.
	lockName = reserved + "lock"

	// The random part of a temporary name is what rand.Text gives.
	randomLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	randomLength  = 26
)

func tempName() string { return reserved + rand.Text() }

func isTempName(name string) bool {
	rest, ok := strings.CutPrefix(name, reserved)
	return ok && len(rest) >= randomLength && strings.Trim(rest[:randomLength], randomLetters) == ""
}

// temp is a file that is being written.
type temp struct {
	*os.File
	// name is empty while it has none, so that it goes with its process.
	name string
}

// createTemp makes a file in the open folder.
func (w *write) createTemp(mode fs.FileMode) (*temp, error) {
	if f, err := w.createUnnamed(w.dir, mode); err == nil {
		return &temp{File: f}, nil
	}
	// A disk that refuses a character of the file's name says so now, before the content is read.
	name := tempName() + oddCharacters(filepath.Base(w.name))
	f, err := w.dir.create(name, mode)
	if err != nil {
		return nil, err
	}
	hold(f)
	return &temp{File: f, name: name}, nil
}

// copyBuffers saves most of what the write of a small file would allocate.
var copyBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func (t *temp) readFrom(body io.Reader) error {
	buffer := copyBuffers.Get().(*[32 << 10]byte)
	defer copyBuffers.Put(buffer)
	// As a bare writer, because a file's own ReadFrom allocates another.
	_, err := io.CopyBuffer(struct{ io.Writer }{t.File}, body, buffer[:])
	return err
}

// link gives the file a name that nothing has. Unlike a rename, it also loses to a
// program that does not take the folder's lock.
func (t *temp) link(dir *folder, name string) error {
	if t.name == "" {
		return linkUnnamed(t.File, dir, name)
	}
	return dir.link(t.name, name)
}

// rename gives the file a name, in the place of whatever has it.
func (t *temp) rename(dir *folder, name string) error {
	if t.name == "" {
		first := tempName()
		if err := t.link(dir, first); err != nil {
			return err
		}
		t.name = first
	}
	if onWindows {
		t.Close() // some of its file systems do not rename an open file
	}
	if err := dir.rename(t.name, name); err != nil {
		return err
	}
	t.name = ""
	return nil
}

// discard closes the file, and takes away its temporary name.
func (t *temp) discard(dir *folder) {
	t.Close()
	if t.name != "" {
		_ = dir.unlink(t.name)
	}
}

// abandoned is how long a temporary file must be unchanged to count as left over,
// where no lock can tell. If its writer is still alive, the write fails.
const abandoned = time.Hour

// isLeftover reports whether a temporary file has lost its writer.
func isLeftover(name string) bool {
	fi, err := os.Lstat(name)
	if err != nil || !fi.Mode().IsRegular() {
		return false
	}
	held, err := isHeld(name)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist) && time.Since(fi.ModTime()) > abandoned
	}
	return !held
}
