package localfs

import (
	"context"
	"io"
	"io/fs"
	"os"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

func (d *disk) Stat(_ context.Context, req vfs.StatRequest) (vfs.Info, error) {
	name, fi, err := d.find(req.Key)
	if err != nil {
		return vfs.Info{}, err
	}
	described := info(name, fi)
	described.Metadata = readMarks(name, fi)
	return described, nil
}

func (d *disk) find(key string) (string, fs.FileInfo, error) {
	name, err := d.filename(key)
	if err != nil {
		return "", nil, err
	}
	fi, err := checkFile(os.Stat(name))
	return name, fi, err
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

func (d *disk) open(key string) (*os.File, vfs.Info, error) {
	// Stat first, because opening a pipe would block.
	name, _, err := d.find(key)
	if err != nil {
		return nil, vfs.Info{}, err
	}
	f, err := openToRead(name)
	if err != nil {
		return nil, vfs.Info{}, classify(err, toRead)
	}
	fi, err := checkFile(f.Stat())
	if err != nil {
		f.Close()
		return nil, vfs.Info{}, err
	}
	return f, info(name, fi), nil
}

func (d *disk) Read(_ context.Context, req vfs.ReadRequest) (io.ReadCloser, vfs.Info, error) {
	f, info, err := d.open(req.Key)
	if err != nil {
		return nil, info, err
	}
	length := max(info.Size-req.Offset, 0) // the file may grow meanwhile
	if req.Length > 0 {
		length = min(length, req.Length)
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(f, req.Offset, length), f}, info, nil
}

// info describes fi, the file that name leads to.
func info(name string, fi fs.FileInfo) vfs.Info {
	info := vfs.Info{Size: fi.Size(), ModTime: fi.ModTime(), ETag: etag(fi), Stamp: stamp(fi)}
	if own, err := os.Lstat(name); err == nil {
		info.StorageClass = storageClass(own)
		info.Link = isLink(own)
	}
	return info
}

func storageClass(fi fs.FileInfo) string {
	if isLink(fi) {
		return "symlink"
	}
	return ""
}
