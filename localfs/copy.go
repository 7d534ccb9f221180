package localfs

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// maxName is Linux's limit on one element, in bytes. Other systems count characters.
const maxName = 255

var (
	_ driver.Disk       = (*disk)(nil)
	_ driver.CopyTarget = (*disk)(nil)
	_ driver.Locator    = (*disk)(nil)
)

// Locate names a key from each thing above it that exists. Their identity does
// not depend on links, mounts or letter case.
func (d *disk) Locate(key string) (places []driver.Place) {
	name, err := d.filename(key)
	if err != nil {
		return nil
	}
	end := "" // a tree's final slash
	if key == "" || strings.HasSuffix(key, "/") {
		end = "/"
	}
	for rest := ""; ; name = filepath.Dir(name) {
		if resolved, err := filepath.EvalSymlinks(name); err == nil {
			name = resolved
		}
		if fi, err := os.Stat(name); err == nil {
			places = append(places, driver.Place{Protocol: "file", Folder: fi, Key: rest + end})
		}
		if filepath.Dir(name) == name {
			return places
		}
		rest = "/" + filepath.Base(name) + rest
	}
}

func (d *disk) CheckKey(key string) error {
	if strings.HasSuffix(key, "/") {
		return errs.Invalid("a file on disk cannot have a name that ends in a slash")
	}
	for name := range strings.SplitSeq(key, "/") {
		if len(name) > maxName && runtime.GOOS == "linux" {
			return errs.Invalid("a name on disk can have %d bytes between slashes, not %d", maxName, len(name))
		}
	}
	_, err := d.filename(key)
	return err
}

func (d *disk) Fit(*driver.WriteOptions) {}

func (d *disk) CheckLock(context.Context, driver.Lock) error { return errors.ErrUnsupported }

// Encrypts is false, since no disk tells.
func (d *disk) Encrypts(context.Context) (bool, error) { return false, nil }

// readForCopy fails at the end of a file that a program has changed in place
// meanwhile. A disk has no checksum that would show it.
func (d *disk) readForCopy(ctx context.Context, req driver.ReadRequest) (io.ReadCloser, driver.Info, error) {
	f, file, err := d.open(req.Key)
	if err != nil {
		return nil, driver.Info{}, err
	}
	top := filepath.Dir(file.name)
	if req.Tree != "" {
		if top, err = d.filename(req.Tree); err == nil {
			err = checkWithin(top, file.name, file.stat, file.link)
		}
	}
	if err == nil {
		err = copying.OutwaitTick(ctx, changeTime(file.stat))
	}
	if err != nil {
		f.Close()
		return nil, driver.Info{}, err
	}
	info := file.info()
	info.Access = limitOf(file.name, file.stat, top)
	return steady{io.LimitReader(f, info.Size), f, info.ETag}, info, nil
}

type steady struct {
	rest io.Reader
	file *os.File
	etag string
}

func (s steady) Close() error { return s.file.Close() }

func (s steady) Read(p []byte) (int, error) {
	n, err := s.rest.Read(p)
	if err == io.EOF {
		if fi, err := s.file.Stat(); err != nil || etag(fi) != s.etag {
			return n, errs.New(driver.ErrChanged, "the file was written to while it was read")
		}
		if more, _ := s.file.Read(make([]byte, 1)); more > 0 {
			return n, errs.Invalid("the file holds more than its size says, as those in /proc do")
		}
	}
	return n, err
}
