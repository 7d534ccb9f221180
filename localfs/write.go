package localfs

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

func (d *disk) Write(ctx context.Context, req vfs.WriteRequest) error {
	return d.Import(ctx, req, &copying.Job{})
}

func (d *disk) Import(ctx context.Context, req vfs.WriteRequest, job *copying.Job) error {
	name, err := d.filename(req.Key)
	if err = errors.Join(err, checkOptions(req.WriteOptions)); err != nil {
		return err
	}
	name, old, err := writeTarget(name, job.Confined)
	if err != nil {
		return err
	}
	if old != nil && req.IfAbsent {
		return errs.New(fs.ErrExist, "the file exists")
	}
	w := &write{config: d.config, name: name}
	defer w.close()
	if job.Confined {
		if w.tree, err = d.filename(job.Tree); err != nil {
			return err
		}
	}
	if err = w.begin(old); err == nil {
		err = w.fill(req, old)
	}
	if err != nil {
		return writeError(err)
	}
	if err := w.dir.locked(ctx, req.IfUnchanged != nil, func() error { return w.commit(req) }); err != nil {
		return err
	}
	if err := w.sync(); err != nil {
		return errs.New(nil, "the file is written, but may not survive a crash: %w", err)
	}
	job.ETag = w.etag
	return nil
}

func checkOptions(o vfs.WriteOptions) error {
	var what string
	switch {
	case o.ContentType != "":
		what = "content type"
	case o.ACL != "":
		what = "canned ACL"
	case o.Encrypt || o.KMSKey != "":
		what = "server-side encryption"
	case o.StorageClass != "":
		what = "storage class"
	case o.Lock != vfs.Lock{}:
		what = "retention or legal hold"
	default:
		return nil
	}
	return errs.New(errors.ErrUnsupported, "a file on disk has no %s", what)
}

func writeError(err error) error {
	if errs.IsKind(err, fs.ErrInvalid) {
		return err
	}
	if errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, fs.ErrNotExist) {
		return errs.Invalid("a file stands where one of its folders should be: %w", err)
	}
	return classify(err, toChange)
}

// writeTarget returns the name to replace, which for a link is the file that it
// points to, and what is there now, if anything.
func writeTarget(name string, confined bool) (string, fs.FileInfo, error) {
	fi, err := os.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return name, nil, nil
	}
	if err == nil && isLink(fi) {
		if confined {
			return "", nil, errLinkInTarget(name)
		}
		if name, err = filepath.EvalSymlinks(name); err != nil {
			return "", nil, errs.Invalid("it is a symbolic link that leads nowhere: %w", err)
		}
		fi, err = os.Lstat(name)
	}
	switch {
	case err != nil:
		return "", nil, writeError(err)
	case fi.IsDir():
		return "", nil, errs.Invalid("a folder has that name, and a disk cannot hold a file beside it")
	case isSpecial(fi):
		return "", nil, errSpecial()
	}
	return name, fi, nil
}

// write is one write under way.
type write struct {
	config
	name     string
	tree     string // if set, no link below it is followed
	etag     string
	made     []string // the folders that were missing, outermost first
	dir      *folder
	temp     *os.File
	tempName string
	done     bool
}

// begin makes the folders and the temporary file.
func (w *write) begin(old fs.FileInfo) (err error) {
	perm := w.filePerm
	if old != nil {
		perm = old.Mode().Perm() & 0o700 // until the group is the old file's too
	}
	w.tempName = reserved + rand.Text()
	// A purge, or another write that fails, may take a folder while it is empty.
	for range 20 {
		if w.tree != "" {
			w.dir, err = w.openBelow()
		} else if err = w.makeFolder(filepath.Dir(w.name)); err == nil {
			w.dir, err = openFolder(filepath.Dir(w.name))
		}
		if err == nil {
			if w.temp, err = w.dir.OpenFile(w.tempName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm); err != nil {
				w.dir.close()
				w.dir = nil
			}
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

func (w *write) makeFolder(name string) error {
	_, err := os.Stat(name)
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(name) == name {
		return err
	}
	if err := w.makeFolder(filepath.Dir(name)); err != nil {
		return err
	}
	if err := os.Mkdir(name, w.folderPerm); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	w.made = append(w.made, name)
	return nil
}

// fill puts the content on the disk.
func (w *write) fill(req vfs.WriteRequest, old fs.FileInfo) error {
	if old != nil {
		keepOwner(w.temp, old)
		// Some file systems have one mode for all files, and refuse to change it.
		_ = w.temp.Chmod(old.Mode().Perm())
	}
	if _, err := io.Copy(w.temp, req.Body); err != nil {
		return err
	}
	// The kernel's stamps are coarse and inodes are reused, so without a precise
	// time a later write could get an earlier one's ETag.
	_ = w.dir.Chtimes(w.tempName, time.Time{}, time.Now())
	if fi, err := w.temp.Stat(); err == nil {
		w.etag = etag(fi)
		writeMarks(w.temp, fi, req.Metadata)
	}
	return errors.Join(w.temp.Sync(), w.temp.Close())
}

// commit gives the temporary file its name. The folder is locked.
func (w *write) commit(req vfs.WriteRequest) error {
	base := filepath.Base(w.name)
	// Unlike a rename, a link also loses to a program that does not take the lock.
	// If it fails, the file exists or the file system has no hard links.
	if req.IfAbsent && w.dir.Link(w.tempName, base) == nil {
		w.done = true
		_ = w.dir.unlink(w.tempName)
		return nil
	}
	if req.IfAbsent || req.IfUnchanged != nil {
		switch now, err := w.dir.Lstat(base); {
		case err != nil && !missing(err):
			return writeError(err)
		case req.IfAbsent && err == nil:
			return errs.New(fs.ErrExist, "the file exists")
		case req.IfUnchanged != nil && (err != nil || etag(now) != req.IfUnchanged.ETag):
			return errs.New(vfs.ErrConflict, "it is no longer the file that was read")
		}
	}
	err := w.dir.Rename(w.tempName, base)
	w.done = err == nil
	return writeError(err)
}

// sync makes the new names durable.
func (w *write) sync() error {
	failures := []error{syncFolder(w.dir.file)}
	for _, name := range w.made {
		failures = append(failures, syncParent(name))
	}
	return errors.Join(failures...)
}

// syncParent syncs the folder that holds name, unless that is gone or unreadable.
func syncParent(name string) error {
	parent, err := os.Open(filepath.Dir(name))
	if missing(err) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil {
		return err
	}
	defer parent.Close()
	return syncFolder(parent)
}

// close leaves nothing of a write that failed.
func (w *write) close() {
	if w.dir != nil {
		w.temp.Close()
		if !w.done {
			_ = w.dir.unlink(w.tempName)
		}
		w.dir.close()
	}
	if !w.done {
		for _, name := range slices.Backward(w.made) {
			_ = syscall.Rmdir(name)
		}
	}
}
