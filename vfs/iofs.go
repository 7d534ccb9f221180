package vfs

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
)

// FS returns the tree below p as a read-only [fs.FS], for any Path. ctx governs
// all that is done through it. It implements [fs.StatFS] and [fs.ReadDirFS], and
// its files [io.Seeker] and [io.ReaderAt] by ranged reads, so net/http can serve it.
// ReadAt reads ahead, and holds at most 16 MiB until the file is closed. A file
// that is replaced while it is open never mixes contents: a read that would fails
// with [ErrChanged]. A file's Sys method returns its [Info].
//
// Keys that io/fs cannot name are left out: those with an empty, "." or ".."
// element, or that are not UTF-8. Where a file and a folder share a name the file
// is shown; what the folder holds can still be opened by name.
func FS(ctx context.Context, p Path) fs.FS { return treeFS{ctx: ctx, root: p} }

type treeFS struct {
	ctx  context.Context
	root Path
}

func (t treeFS) path(name string) Path {
	if name == "." {
		return t.root
	}
	return t.root.Join(name)
}

func (t treeFS) Open(name string) (fs.File, error) {
	info, err := t.stat(name)
	switch {
	case err != nil:
		return nil, fsError("open", name, err)
	case info.dir:
		return &fsDir{tree: t, name: name, info: info}, nil
	}
	return &fsFile{ctx: t.ctx, path: t.path(name), name: name, info: info}, nil
}

func (t treeFS) Stat(name string) (fs.FileInfo, error) {
	info, err := t.stat(name)
	if err != nil {
		return nil, fsError("stat", name, err)
	}
	return info, nil
}

// ReadDir asks what a name is only if nothing is listed below it.
func (t treeFS) ReadDir(name string) ([]fs.DirEntry, error) {
	if !fs.ValidPath(name) {
		return nil, fsError("readdir", name, fs.ErrInvalid)
	}
	entries, err := t.entries(name)
	if err == nil && len(entries) == 0 {
		var info fsInfo
		if info, err = t.stat(name); err == nil && !info.dir {
			err = errs.Invalid("it is a file, not a folder")
		}
	}
	if err != nil {
		return nil, fsError("readdir", name, err)
	}
	return entries, nil
}

func (t treeFS) stat(name string) (fsInfo, error) {
	dir := fsInfo{name: path.Base(name), dir: true}
	switch {
	case !fs.ValidPath(name):
		return fsInfo{}, fs.ErrInvalid
	case name == ".":
		return dir, nil
	}
	info, err := t.path(name).Stat(t.ctx)
	if !errors.Is(err, fs.ErrNotExist) {
		return fsInfo{name: dir.name, info: info}, err
	}
	found, err := t.hasFolder(name)
	if err == nil && !found {
		err = fs.ErrNotExist
	}
	return dir, err
}

// hasFolder reports whether the parent's listing would show a folder. One that
// holds only a placeholder, or on MinIO only deleted files, lists as empty itself.
func (t treeFS) hasFolder(name string) (found bool, err error) {
	p := t.path(name)
	if c, ok := coreOf(p); ok {
		folder := c.ref()
		q := driver.ListRequest{Prefix: folder.Key, Shallow: true}
		if folder.Store.IsDisk() {
			// That would read all of the parent. A disk lists an empty folder as a placeholder.
			q = driver.ListRequest{Prefix: folder.Prefix(), Limit: 1}
		}
		err := lister(folder.Store).Pages(t.ctx, q, func(page driver.Page) (bool, error) {
			found = slices.Contains(page.Folders, folder.Prefix()) ||
				slices.ContainsFunc(page.Entries, func(e driver.Entry) bool { return strings.HasPrefix(e.Key, folder.Prefix()) })
			return !found, nil
		})
		return found, store.Fail("list", c.String(), err)
	}
	if children, err := p.ReadDir(t.ctx); err != nil || len(children) > 0 {
		return true, err
	}
	siblings, err := t.path(path.Dir(name)).ReadDir(t.ctx)
	return slices.ContainsFunc(siblings, func(s Path) bool { return s.Base() == p.Base() && IsFolder(s) }), err
}

// entries lists a folder, sorted by name.
func (t treeFS) entries(name string) ([]fs.DirEntry, error) {
	children, err := t.path(name).ReadDir(t.ctx)
	if err != nil {
		return nil, err
	}
	entries := make([]fs.DirEntry, 0, len(children))
	for _, child := range children {
		base := child.Base()
		if base == "." || !fs.ValidPath(base) {
			continue
		}
		dir := IsFolder(child)
		if _, tells := named(child); !tells {
			// A user's own type shows that it is a folder only by not being a file.
			_, err := child.Stat(t.ctx)
			dir = errors.Is(err, fs.ErrInvalid) || errors.Is(err, fs.ErrNotExist)
			if err != nil && !dir {
				return nil, err
			}
		}
		entries = append(entries, fsEntry{ctx: t.ctx, path: child, dir: dir})
	}
	// ReadDir gives a file before the folder of its name, so the file stays.
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(entries, func(a, b fs.DirEntry) bool { return a.Name() == b.Name() }), nil
}

// fsError names the file as io/fs does, and keeps not-exist bare for os.IsNotExist.
func fsError(op, name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		err = fs.ErrNotExist
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}
