package localfs

import (
	"context"
	"path"
	"path/filepath"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

type core = vfs.Core

// Path is a [vfs.Path] on the local disk. Its key is its absolute path, with
// forward slashes, and without the leading one or a Windows volume.
type Path struct {
	core
	disk *disk
}

var _ vfs.Path = (*Path)(nil)

// Filename returns the absolute name for package os, or "" if the path is invalid.
func (p *Path) Filename() string {
	name, err := p.disk.filename(p.Key())
	if _, invalid := vfs.Rel(p, p); err != nil || invalid != nil {
		return ""
	}
	return name
}

// Remove unlinks the file. The folders that this empties go too, if they are below
// the path that was opened. If the name is a folder's, nothing is deleted.
func (p *Path) Remove(ctx context.Context) error { return p.core.Remove(ctx) }

// RemoveAllVersions is Remove, since a disk keeps no versions, but fails with
// [fs.ErrNotExist] if there is no such file.
func (p *Path) RemoveAllVersions(ctx context.Context) error { return p.core.RemoveAllVersions(ctx) }

// disk is the backend for the root folder or, on Windows, for one volume. So a
// drive's root is a store's root, which a tree operation refuses.
type disk struct {
	config
	unnamedFiles
	flushes
	volume string // "", "C:" or "//server/share"
	// opened is the key that was given to Open. It stands for a bucket: below it, a
	// folder goes with its last file.
	opened string
}

func (d *disk) Traits() driver.Traits {
	url := "file://"
	if share, ok := strings.CutPrefix(d.volume, "//"); ok {
		url += share
	} else if d.volume != "" {
		url += "/" + d.volume
	}
	// Seeks is off: each lister would have to read a folder from its start.
	return driver.Traits{URL: url, Marks: true, MaxBatch: pageSize}
}

// filename returns the name of a key or a folder's prefix, without a final separator.
func (d *disk) filename(key string) (string, error) {
	if key != "" {
		key = strings.TrimSuffix(key, "/")
		for name := range strings.SplitSeq(key, "/") {
			if err := checkName(name, onWindows); err != nil {
				return "", err
			}
		}
	}
	return filepath.FromSlash(d.volume + "/" + key), nil
}

// filenames returns the names of a tree, and of something in it.
func (d *disk) filenames(tree, name string) (top, full string, err error) {
	if top, err = d.filename(tree); err != nil {
		return "", "", err
	}
	full, err = d.filename(tree + name)
	return top, full, err
}

// listedName is filename for a key that may be a leftover's.
func (d *disk) listedName(key string) (string, error) {
	prefix, name := path.Split(key)
	if !isTempName(name) {
		return d.filename(key)
	}
	dir, err := d.filename(prefix)
	return filepath.Join(dir, name), err
}

// checkName refuses an element that the system would take for another name.
func checkName(name string, windows bool) error {
	switch {
	case name == "" || name == "." || name == ".." || strings.Contains(name, "\x00"):
		return errs.Invalid("a file on disk cannot be named %q", name)
	case isTempName(name) || name == lockName:
		return errs.Invalid("the name %q is reserved for temporary files", name)
	case !windows:
		return nil
	case strings.ContainsFunc(name, isOdd):
		return errs.Invalid(`on Windows a name cannot hold a control character or any of \:*?"<>|, as %q does`, name)
	case strings.TrimRight(name, ". ") != name:
		return errs.Invalid("Windows would drop the dot or space at the end of %q", name)
	case !filepath.IsLocal(name):
		return errs.Invalid("on Windows %q names a device", name)
	}
	return nil
}
