package localfs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func (d *disk) Delete(ctx context.Context, req driver.DeleteRequest) ([]driver.DeleteResult, error) {
	r := &remover{ctx: ctx, disk: d, req: req}
	results := make([]driver.DeleteResult, len(req.Entries))
	for i, e := range req.Entries {
		results[i].Err = r.remove(e)
		if r.fatal != nil {
			break
		}
	}
	r.closeFrom(0)
	return results, r.fatal
}

func (d *disk) CheckTree(prefix string) error {
	name, err := d.filename(prefix)
	if err != nil {
		return err
	}
	link, linkErr := os.Lstat(name)
	target, targetErr := os.Stat(name)
	if linkErr == nil && targetErr == nil && isLink(link) && target.IsDir() {
		return errLinkedTree()
	}
	return nil // the listing tells what else is wrong
}

func errLinkedTree() error {
	return errs.Hint(errs.Invalid("the tree is a symbolic link, and nothing is deleted through one"),
		"name the folder that it points to, or remove the link as a file")
}

// remover deletes one batch. It enters each folder from its open parent, never
// through a link, and removes those that it empties as it leaves them.
type remover struct {
	ctx   context.Context
	disk  *disk
	req   driver.DeleteRequest
	open  []*level // from the tree's own folder down
	fatal error
}

type level struct {
	*folder
	prefix  string
	changed bool
}

func (r *remover) remove(e driver.Entry) error {
	full, err := r.disk.listedName(e.Key)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(e.Key, r.req.Tree) {
		return errs.Invalid("it is outside the tree that is being deleted")
	}
	prefix, name := path.Split(e.Key)
	dir, err := r.enter(prefix)
	switch {
	case errors.Is(err, errLink):
		return errs.New(driver.ErrChanged, "one of its folders has been replaced")
	case err != nil:
		return classify(err, toChange)
	case name == "":
		return r.removePlaceholder(dir)
	}
	return dir.locked(r.ctx, false, func() error {
		now, err := dir.look(name)
		switch {
		case err != nil:
			return classify(err, toChange)
		case now.folder:
			return errMissing()
		}
		if err := r.checkListed(e, full, now); err != nil {
			return err
		}
		err = dir.unlink(name)
		dir.changed = dir.changed || err == nil
		return classify(err, toChange)
	})
}

// checkListed fails unless now, which has the entry's name, is the file that is to go.
func (r *remover) checkListed(e driver.Entry, name string, now occupant) error {
	same := now.etag == e.ETag
	if e.Link {
		same = now.link // it holds no data, and was listed with the ETag of another file
	}
	switch {
	case isTempName(filepath.Base(name)) && (e.ETag == "" || !isLeftover(name)):
		return errs.New(driver.ErrChanged, "it is the temporary file of a write")
	case r.req.IfUnchanged && !same:
		return errs.New(driver.ErrChanged, "the file has been written again")
	case !same:
		return checkSpelling(name)
	}
	return nil
}

// enter returns the open folder of a prefix.
func (r *remover) enter(prefix string) (*level, error) {
	keep := len(r.open)
	for keep > 0 && !strings.HasPrefix(prefix, r.open[keep-1].prefix) {
		keep--
	}
	if keep > 0 && r.req.Tree == "" && r.open[keep-1].prefix != prefix {
		keep = 0
	}
	r.closeFrom(keep)
	if keep == 0 {
		if err := r.enterFirst(prefix); err != nil {
			return nil, err
		}
	}
	for {
		top := r.open[len(r.open)-1]
		name, _, deeper := strings.Cut(prefix[len(top.prefix):], "/")
		if !deeper {
			return top, nil
		}
		f, err := top.child(name)
		if err != nil {
			return nil, err
		}
		r.open = append(r.open, &level{folder: f, prefix: top.prefix + name + "/"})
	}
}

// enterFirst opens the tree or, for one file, its folder. Links above that are
// part of the name that the caller gave.
func (r *remover) enterFirst(prefix string) error {
	open := openFolder
	if r.req.Tree != "" {
		prefix = r.req.Tree
		open = openRealFolder
	}
	name, err := r.disk.filename(prefix)
	if err != nil {
		return err
	}
	f, err := open(name)
	if errors.Is(err, errLink) {
		r.fatal = errLinkedTree()
	}
	if err == nil {
		r.open = append(r.open, &level{folder: f, prefix: prefix})
	}
	return err
}

// closeFrom closes all but the outermost keep folders.
func (r *remover) closeFrom(keep int) {
	for len(r.open) > keep {
		_ = r.pop() // an emptied folder that stays is listed by the next pass
	}
}

// pop closes the innermost folder, and makes its changes durable. It tries to remove
// a changed folder that may go, and returns why that failed.
func (r *remover) pop() (err error) {
	dir := r.open[len(r.open)-1]
	r.open = r.open[:len(r.open)-1]
	defer dir.close()
	if !dir.changed {
		return nil
	}
	if r.req.Tree != "" || r.disk.isBelowOpened(dir.prefix) {
		if err = r.removeFolder(dir); err == nil {
			return nil
		}
	}
	r.noteSync(syncFolder(dir.file))
	return err
}

// isBelowOpened is false on a whole disk, whose folders are not one program's own.
func (d *disk) isBelowOpened(prefix string) bool {
	below, ok := strings.CutPrefix(prefix, d.opened+"/")
	return ok && below != ""
}

func (r *remover) noteSync(err error) {
	if err != nil && r.fatal == nil {
		r.fatal = errs.New(nil, "deleted files may come back after a crash: %w", err)
	}
}

// removeFolder removes a folder that has just been popped, if it is empty.
func (r *remover) removeFolder(dir *level) error {
	if onWindows {
		dir.close() // an open folder cannot be removed
	}
	if len(r.open) > 0 {
		parent := r.open[len(r.open)-1]
		err := parent.rmdir(path.Base(dir.prefix))
		parent.changed = parent.changed || err == nil
		return err
	}
	name := dir.Name()
	if err := removeEmpty(name); err != nil {
		return err
	}
	above := path.Dir(strings.TrimSuffix(dir.prefix, "/"))
	for r.disk.isBelowOpened(above+"/") && removeEmpty(filepath.Dir(name)) == nil {
		name = filepath.Dir(name)
		above = path.Dir(above)
	}
	r.noteSync(syncParent(name))
	return nil
}

// removeEmpty removes an empty folder. Windows would also remove a link to a full one.
func removeEmpty(name string) error {
	if onWindows {
		if fi, err := os.Lstat(name); err == nil && isLink(fi) {
			return errLink
		}
	}
	return syscall.Rmdir(name)
}

// removePlaceholder removes the innermost open folder, which was listed as empty.
func (r *remover) removePlaceholder(dir *level) error {
	names, _ := dir.file.Readdirnames(pageSize) // if this fails, so will the removal
	for _, name := range names {
		if full, err := r.disk.listedName(dir.prefix + name); err == nil && isTempName(name) && isLeftover(full) {
			_ = dir.unlink(name)
		}
	}
	if r.req.Tree == "" {
		return errs.New(driver.ErrChanged, "a folder goes only with a tree")
	}
	dir.changed = true
	err := r.pop()
	switch {
	case errors.Is(err, fs.ErrExist), errors.Is(err, syscall.ENOTEMPTY):
		return errs.New(driver.ErrChanged, "the folder is in use again")
	case errors.Is(err, syscall.EBUSY), err != nil && !missing(err) && dir.prefix == r.req.Tree:
		// A mount point, or a tree in somebody else's folder: all within it is gone.
		return errs.New(driver.ErrChanged, "the empty folder has to stay: %w", err)
	}
	return classify(err, toChange)
}
