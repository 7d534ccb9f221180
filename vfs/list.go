package vfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
)

// maxListed is the most paths that ReadDir and ReadTree hold in memory.
const maxListed = 10_000_000

func errTooManyListed() error {
	return errs.HintOption(fmt.Errorf("it has more than %d entries", maxListed), "Walk", "stream them with Walk")
}

// ReadDir implements [Path].
func (c Core) ReadDir(ctx context.Context) ([]Path, error) {
	return op.Get(ctx, "list", c, func(ctx context.Context) ([]Path, error) { return c.readPaths(ctx, true, nil) })
}

// ReadTree implements [Path].
func (c Core) ReadTree(ctx context.Context) ([]Path, error) {
	return op.Get(ctx, "list", c, func(ctx context.Context) ([]Path, error) { return c.readPaths(ctx, false, nil) })
}

// readPaths also fills infos, by key, unless that is nil.
func (c Core) readPaths(ctx context.Context, shallow bool, infos map[string]Info) ([]Path, error) {
	tree := c.ref()
	if tree.Err != nil {
		return nil, tree.Err
	}
	req := driver.ListRequest{Prefix: tree.Prefix(), Shallow: shallow}
	var keys []string
	err := lister(tree.Store).Pages(ctx, req, func(page driver.Page) (bool, error) {
		keys = append(keys, page.Folders...)
		for _, e := range page.Entries {
			if req.Shallow || !e.IsFolder() {
				keys = append(keys, e.ShownKey())
			}
			if infos != nil {
				infos[e.Key] = listedInfo(tree.Store, e)
			}
		}
		if len(keys) > maxListed {
			return false, errTooManyListed()
		}
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(keys)
	paths := make([]Path, 0, len(keys))
	for _, key := range slices.Compact(keys) {
		if key != req.Prefix {
			paths = append(paths, pathAt(c.door, key))
		}
	}
	return paths, nil
}

// Walk calls fn for every file below p, in the store's order and in bounded
// memory. An error from fn ends the walk and is returned, except for
// [fs.SkipAll], which ends it with nil.
//
// For a Path that is neither a backend's own nor a view, it uses ReadTree and Stat.
func Walk(ctx context.Context, p Path, fn func(Path, Info) error) error {
	c, own := coreOf(p)
	walk := c.walk
	if v, ok := asView(p); ok {
		walk = v.walk
	} else if !own {
		return walkPaths(ctx, p.ReadTree, nil, fn)
	}
	var stopped error // fn's error is returned as it is
	err := op.Do(ctx, "list", p, func(ctx context.Context) error {
		err := walk(ctx, func(p Path, info Info) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			stopped = fn(p, info)
			return stopped
		})
		if stopped != nil {
			return nil
		}
		return err
	})
	if errors.Is(stopped, fs.SkipAll) {
		return nil
	}
	return cmp.Or(stopped, err)
}

func (c Core) walk(ctx context.Context, visit func(Path, Info) error) error {
	tree := c.ref()
	if tree.Err != nil {
		return tree.Err
	}
	return lister(tree.Store).Pages(ctx, driver.ListRequest{Prefix: tree.Prefix()}, func(page driver.Page) (bool, error) {
		for _, e := range page.Entries {
			if e.IsFolder() {
				continue
			}
			if err := visit(pathAt(c.door, e.Key), listedInfo(tree.Store, e)); err != nil {
				return false, err
			}
		}
		return true, nil
	})
}

// listedInfo is for a listing of current files, which does not give their version IDs.
func listedInfo(s *store.Store, e driver.Entry) Info {
	if s.Versioned {
		e.VersionID = ""
	}
	return store.InfoOf(e)
}

// WalkLevel is [Walk] for what [Path.ReadDir] returns: the files and folders one
// level below p, sorted by key. A file's Info comes from the listing, and a
// folder's is zero. The level is held in memory.
func WalkLevel(ctx context.Context, p Path, fn func(Path, Info) error) error {
	read, infos := p.ReadDir, map[string]Info{}
	if c, ok := coreOf(p); ok {
		read = func(ctx context.Context) ([]Path, error) {
			return op.Get(ctx, "list", c, func(ctx context.Context) ([]Path, error) { return c.readPaths(ctx, true, infos) })
		}
	}
	return walkPaths(ctx, read, infos, fn)
}

// walkPaths calls Stat only for a file whose listing has left no Info.
func walkPaths(ctx context.Context, read func(context.Context) ([]Path, error), infos map[string]Info, fn func(Path, Info) error) error {
	// A view gives the files that it can show beside the error for the others.
	paths, readErr := read(ctx)
	var err error
	for i := 0; err == nil && i < len(paths); i++ {
		p := paths[i]
		c, _ := coreOf(p)
		info, listed := infos[c.Key()]
		switch v, _ := asView(p); {
		case IsFolder(p):
			info = Info{}
		case v.listed != nil:
			info = store.InfoOf(*v.listed)
		case !listed:
			info, err = p.Stat(ctx)
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		} else if err == nil {
			err = fn(p, info)
		}
	}
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return cmp.Or(err, readErr)
}

// lister is for an operation without options.
func lister(s *store.Store) *history.Lister { return history.New(s.NewClient(), history.Mode{}) }
