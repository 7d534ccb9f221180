package localfs

import (
	"context"
	"io"
	"io/fs"
	"os"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func (d *disk) Stat(_ context.Context, req driver.StatRequest) (driver.Info, error) {
	file, err := d.find(req.Key)
	if err != nil {
		return driver.Info{}, err
	}
	info := file.info()
	info.Metadata = readMarks(file.name, file.stat)
	return info, nil
}

// found is the regular file that a name leads to.
type found struct {
	name string
	stat fs.FileInfo
	link bool
}

func (f found) info() driver.Info {
	return driver.Info{Size: f.stat.Size(), ModTime: f.stat.ModTime(), ETag: etag(f.stat), Stamp: stamp(f.stat), Link: f.link}
}

func (d *disk) find(key string) (found, error) {
	name, err := d.filename(key)
	if err != nil {
		return found{}, err
	}
	fi, err := os.Lstat(name)
	link := err == nil && isLink(fi)
	if link {
		fi, err = os.Stat(name)
	}
	fi, err = checkFile(fi, err)
	return found{name: name, stat: fi, link: link}, err
}

// checkFile passes on the result of a Stat only if it is a regular file's.
func checkFile(fi fs.FileInfo, err error) (fs.FileInfo, error) {
	switch {
	case err != nil:
		return nil, classify(err, toRead)
	case fi.IsDir():
		return nil, errMissing()
	case isSpecial(fi):
		return nil, errSpecial()
	}
	return fi, nil
}

func isSpecial(fi fs.FileInfo) bool {
	return fi.Mode()&(fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0
}

func errSpecial() error {
	return errs.Invalid("it is a device, a pipe or a socket, not a regular file")
}

func (d *disk) open(key string) (*os.File, found, error) {
	// Stat first, because opening a pipe would block.
	file, err := d.find(key)
	if err != nil {
		return nil, file, err
	}
	f, err := openToRead(file.name)
	if err != nil {
		return nil, file, classify(err, toRead)
	}
	if file.stat, err = checkFile(f.Stat()); err != nil {
		f.Close()
		return nil, file, err
	}
	return f, file, nil
}

func (d *disk) Read(ctx context.Context, req driver.ReadRequest) (io.ReadCloser, driver.Info, error) {
	if req.ForCopy {
		return d.readForCopy(ctx, req)
	}
	f, file, err := d.open(req.Key)
	if err != nil {
		return nil, driver.Info{}, err
	}
	info := file.info()
	length := max(info.Size-req.Offset, 0) // the file may grow meanwhile
	if req.Length > 0 {
		length = min(length, req.Length)
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(f, req.Offset, length), f}, info, nil
}
