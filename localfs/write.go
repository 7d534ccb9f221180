package localfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func (d *disk) Write(ctx context.Context, req driver.WriteRequest) (none driver.Info, _ error) {
	if d.original != "" && !req.Confined {
		fi, err := os.Stat(d.original)
		if err != nil {
			return none, errs.New(nil, "reading the access that the file may give: %s", err.Error())
		}
		req.Access = limitOf(d.original, fi, filepath.Dir(d.original))
	}
	w, err := d.newWrite(req)
	if err != nil {
		return none, err
	}
	defer w.close()
	if err := w.begin(); err != nil {
		return none, cmp.Or(d.whyNoName(w.name), writeError(err))
	}
	written, err := w.fill(req)
	if err != nil {
		return none, writeError(err)
	}
	unnamed := w.temp.name == ""
	if err := w.publish(ctx, req); err != nil {
		return none, err
	}
	if err := w.flush(w.temp.File, written, func() error { return w.sync(unnamed) }); err != nil {
		return none, errs.New(nil, "the file is written, but may not survive a crash: %w", err)
	}
	// It has no stamp, which changed when it got its name.
	info := driver.Info{Size: written.Size(), ModTime: written.ModTime(), ETag: etag(written)}
	if w.limit != nil {
		info.Access = []driver.Access{{Mode: written.Mode().Perm(), Group: group(written)}}
	}
	return info, nil
}

// newWrite makes the refusals that need no content.
func (d *disk) newWrite(req driver.WriteRequest) (*write, error) {
	name, err := d.filename(req.Key)
	if err = errors.Join(err, checkOptions(req.WriteOptions)); err != nil {
		return nil, err
	}
	w := &write{disk: d, listed: req.Listed}
	if !onWindows && len(req.Access) > 0 {
		w.limit = req.Access
	}
	if req.Confined {
		if w.tree, err = d.filename(req.Tree); err != nil {
			return nil, err
		}
	}
	if w.name, w.old, err = writeTarget(name, req.Confined); err != nil {
		return nil, err
	}
	switch {
	case w.old == nil:
		return w, nil
	case req.IfAbsent:
		return nil, errs.New(fs.ErrExist, "the file exists")
	}
	return w, w.checkSpelling(name)
}

func checkOptions(o driver.WriteOptions) error {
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
	case o.Lock != driver.Lock{}:
		what = "retention or legal hold"
	default:
		return nil
	}
	return errs.New(errors.ErrUnsupported, "a file on disk has no %s", what)
}

func writeError(err error) error {
	if err == nil || errs.IsKind(err, fs.ErrInvalid) {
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
	*disk
	name   string
	tree   string          // if set, no link below it is followed
	listed bool            // a listing has shown the name in this spelling
	old    fs.FileInfo     // what it replaces, or nil
	limit  []driver.Access // nil for none
	made   []string        // the folders that were missing, outermost first
	dir    *folder
	temp   *temp
	done   bool
}

// checkSpelling is for a name that something answers to.
func (w *write) checkSpelling(name string) error {
	if w.listed {
		return nil
	}
	return checkSpellingBelow(cmp.Or(w.tree, filepath.Dir(name)), name)
}

// remakes is how often a write makes its folders. A removal, or another write that
// fails, may take a folder while it is empty.
const remakes = 20

// begin makes the folders and the temporary file.
func (w *write) begin() (err error) {
	for range remakes {
		if err = w.enter(); err == nil {
			w.temp, err = w.createWithinLimit()
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

// fill puts the content on the disk.
func (w *write) fill(req driver.WriteRequest) (fs.FileInfo, error) {
	if w.old != nil {
		if err := w.inherit(); err != nil {
			return nil, err
		}
	}
	body, marks := marking(req.Body, req.Metadata)
	if err := w.temp.readFrom(body); err != nil {
		return nil, err
	}
	// The kernel's stamps are coarse and inodes are reused, so without a precise
	// time a later write could get an earlier one's ETag.
	_ = w.temp.setModTime(w.dir, time.Now())
	fi, err := w.temp.Stat()
	if err != nil {
		return nil, err
	}
	writeMarks(w.temp.File, fi, marks())
	return fi, w.flush(w.temp.File, fi, w.temp.Sync)
}

// publish gives the file its name. Until it has one, it does not keep its folder from being removed.
func (w *write) publish(ctx context.Context, req driver.WriteRequest) error {
	commit := func() error {
		return w.dir.locked(ctx, req.IfUnchanged != nil, func() error { return w.commit(req) })
	}
	err := commit()
	for try := 0; try < remakes && w.temp.name == "" && errs.IsNotExist(err); try++ {
		if err = writeError(w.enter()); err == nil {
			err = commit()
		}
	}
	w.done = err == nil
	return err
}

// commit checks the conditions, and names the file. The folder is locked.
func (w *write) commit(req driver.WriteRequest) error {
	base := filepath.Base(w.name)
	// If the link fails, the file exists or the file system has no hard links.
	tryLink := req.IfAbsent || (w.old == nil && req.IfUnchanged == nil && w.temp.name == "")
	if tryLink && w.temp.link(w.dir, base) == nil {
		return nil
	}
	if w.old == nil || req.IfUnchanged != nil {
		if err := w.checkPresent(req); err != nil {
			return err
		}
	}
	return writeError(w.temp.rename(w.dir, base))
}

// checkPresent fails unless the write may replace what has its name now.
func (w *write) checkPresent(req driver.WriteRequest) error {
	switch now, err := w.dir.look(filepath.Base(w.name)); {
	case err != nil && !missing(err):
		return writeError(err)
	case req.IfAbsent && err == nil:
		return errs.New(fs.ErrExist, "the file exists")
	case req.IfUnchanged != nil && (err != nil || now.etag != req.IfUnchanged.ETag):
		return errs.New(driver.ErrConflict, "it is no longer the file that was read")
	case w.old == nil && err == nil:
		return w.checkSpelling(w.name)
	}
	return nil
}

// sync makes the new names durable.
func (w *write) sync(wasUnnamed bool) error {
	var failures []error
	if wasUnnamed {
		// It was flushed as a file without links. Without a journal, that would stand.
		failures = append(failures, w.temp.Sync())
	}
	failures = append(failures, syncFolder(w.dir.file))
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
	if w.temp != nil {
		w.temp.discard(w.dir)
	}
	if w.dir != nil {
		w.dir.close()
	}
	if !w.done {
		for _, name := range slices.Backward(w.made) {
			_ = syscall.Rmdir(name)
		}
	}
}
