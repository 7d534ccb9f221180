package backup

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/verify"
)

// stage is a private folder on the destination's disk, from which one rename makes a backup appear.
type stage struct {
	dst string
	// intoFolder says that dst is a folder, or is to be one.
	intoFolder bool
	dir        string
	// protected is a folder in which no file is replaced.
	protected string
}

func newStage(dst string) (*stage, error) {
	if dst == "" {
		return nil, errs.Invalid("the destination is empty")
	}
	s := &stage{dst: filepath.Clean(dst), intoFolder: os.IsPathSeparator(dst[len(dst)-1])}
	if resolved, err := filepath.EvalSymlinks(s.dst); err == nil {
		s.dst = resolved
	}
	near := filepath.Dir(s.dst)
	switch info, err := os.Stat(s.dst); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, local(err)
	case info.IsDir():
		s.intoFolder = true
		near = s.dst // it may be a volume of its own
	case s.intoFolder || !info.Mode().IsRegular():
		return nil, errs.Invalid("%s is no plain file or folder", errs.Quote(dst))
	}
	var err error
	s.dir, err = os.MkdirTemp(near, ".verso-fetch-")
	return s, local(err)
}

// local keeps a failure on this machine from passing for the store's, or for a missing backup.
func local(err error) error {
	if err == nil {
		return nil
	}
	return errors.New("writing the destination: " + err.Error())
}

func (s *stage) protect(folder string) {
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		s.protected = resolved + string(filepath.Separator)
	}
}

func (s *stage) checkReplaceable() error {
	dst, err := filepath.Abs(s.dst)
	if _, absent := os.Lstat(dst); absent == nil && s.protected != "" && strings.HasPrefix(dst, s.protected) {
		return errs.Invalid("%s is among the backups, and is not overwritten", errs.Quote(s.dst))
	}
	return local(err)
}

func (s *stage) remove() { _ = os.RemoveAll(s.dir) } // the outcome does not hang on it

// content is the folder of the backup's files.
func (s *stage) content() string { return filepath.Join(s.dir, "backup") }

func (s *stage) clear() error { return local(os.RemoveAll(s.content())) }

func (s *stage) create(name string) (*os.File, error) {
	inFolder, err := filepath.Localize(name)
	if err != nil {
		return nil, errs.Invalid("%s cannot be a file's name here", errs.Quote(name))
	}
	full := filepath.Join(s.content(), inFolder)
	if err := os.MkdirAll(filepath.Dir(full), 0o700); err != nil {
		return nil, local(err)
	}
	// Without O_EXCL, two names that the disk does not tell apart would end as one file.
	file, err := os.OpenFile(full, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	return file, local(err)
}

// restarter returns an empty file.
type restarter = func() (io.Writer, error)

// fill leaves a file only if read has found no damage.
func (s *stage) fill(name string, read func(restarter) (vfs.Verdict, error)) (vfs.Verdict, error) {
	file, err := s.create(name)
	if err != nil {
		return vfs.Verdict{}, err
	}
	verdict, err := read(func() (io.Writer, error) { return io.NewOffsetWriter(file, 0), file.Truncate(0) })
	if err != nil || verdict.Health == vfs.Damaged {
		return verdict, cmp.Or(local(errors.Join(file.Close(), os.Remove(file.Name()))), err)
	}
	return verdict, local(errors.Join(file.Sync(), file.Close()))
}

var packedEndings = []string{".gz", ".zst", ".zstd", ".zip"}

// unpack replaces a file with its content, and returns the name of that.
func (s *stage) unpack(ctx context.Context, name string, verdict vfs.Verdict) (string, error) {
	layers, err := verify.Wrappings(verdict)
	if err != nil {
		return "", err
	}
	for _, layer := range layers {
		packed := filepath.Join(s.dir, "packed")
		if err := os.Rename(filepath.Join(s.content(), filepath.FromSlash(name)), packed); err != nil {
			return "", local(err)
		}
		switch ending := path.Ext(name); {
		case ending == ".tgz":
			name = strings.TrimSuffix(name, ending) + ".tar"
		case slices.Contains(packedEndings, ending) && path.Base(name) != ending:
			name = strings.TrimSuffix(name, ending)
		}
		content, err := s.create(name)
		if err != nil {
			return "", err
		}
		err = verify.Unwrap(ctx, content, packed, layer)
		if err := cmp.Or(err, local(errors.Join(content.Sync(), content.Close()))); err != nil {
			return "", err
		}
	}
	return name, nil
}

// publish leaves in dst the name of what has appeared.
func (s *stage) publish(names []string) error {
	from := s.content()
	if len(names) == 1 {
		from = filepath.Join(from, filepath.FromSlash(names[0]))
		if s.intoFolder {
			if err := os.MkdirAll(s.dst, 0o700); err != nil {
				return local(err)
			}
			s.dst = filepath.Join(s.dst, path.Base(names[0]))
		}
	} else if filepath.Dir(s.dir) == s.dst {
		return s.publishInPlace()
	}
	if err := s.checkReplaceable(); err != nil {
		return err
	}
	if err := os.Rename(from, s.dst); err != nil {
		return local(err)
	}
	syncFolder(filepath.Dir(s.dst))
	return nil
}

// publishInPlace fills a folder that is there. It may be a volume, which no rename could replace.
func (s *stage) publishInPlace() error {
	present, err := os.ReadDir(s.dst)
	if err != nil {
		return local(err)
	}
	for _, e := range present {
		if e.Name() != filepath.Base(s.dir) && e.Name() != "lost+found" {
			return errs.Invalid("the backup has several files, and %s is not empty", errs.Quote(s.dst))
		}
	}
	files, err := os.ReadDir(s.content())
	for i := 0; err == nil && i < len(files); i++ {
		err = os.Rename(filepath.Join(s.content(), files[i].Name()), filepath.Join(s.dst, files[i].Name()))
	}
	if err != nil {
		for _, e := range files {
			_ = os.RemoveAll(filepath.Join(s.dst, e.Name())) // the first failure is the news
		}
	}
	syncFolder(s.dst)
	return local(err)
}

// syncFolder makes a rename last, on the systems that can.
func syncFolder(name string) {
	if dir, err := os.Open(name); err == nil {
		_ = errors.Join(dir.Sync(), dir.Close())
	}
}
