package vfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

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
	return op.Get(ctx, "list", c, func(ctx context.Context) ([]Path, error) { return c.readPaths(ctx, "", true, nil) })
}

// ReadTree implements [Path].
func (c Core) ReadTree(ctx context.Context) ([]Path, error) {
	return op.Get(ctx, "list", c, func(ctx context.Context) ([]Path, error) { return c.readPaths(ctx, "", false, nil) })
}

// readPaths returns the names that begin with start. It also fills infos, by key, unless that is nil.
func (c Core) readPaths(ctx context.Context, start string, shallow bool, infos map[string]Info) ([]Path, error) {
	tree := c.ref()
	if tree.Err != nil {
		return nil, tree.Err
	}
	req := driver.ListRequest{Prefix: tree.Prefix() + start, Shallow: shallow}
	var keys []string
	err := lister(tree.Store).PagesAhead(ctx, req, op.Listers(ctx), func(page driver.Page) (bool, error) {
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
		if !isListedFolder(key, req) {
			paths = append(paths, pathAt(c.door, key))
		}
	}
	return paths, nil
}

// isListedFolder reports whether a key is the placeholder of the folder that is listed.
func isListedFolder(key string, req driver.ListRequest) bool {
	return key == req.Prefix && store.IsFolderKey(key)
}

// Walk calls fn for every file below p, in the store's order and in bounded
// memory. An error from fn ends the walk and is returned, except for
// [fs.SkipAll], which ends it with nil.
//
// Past its first two pages, a tree is listed ahead of fn, as key ranges side by side.
// A concurrency of 1 in [ShareBudget] turns that off.
//
// For a Path that is neither a backend's own nor a view, it uses ReadTree and Stat.
func Walk(ctx context.Context, p Path, fn func(Path, Info) error) error { return walk(ctx, p, "", fn) }

func walk(ctx context.Context, p Path, start string, fn func(Path, Info) error) error {
	c, own := coreOf(p)
	list := c.walk
	v, past := asView(p)
	if past {
		list = v.walk
	}
	if (!own && !past) || endsInDots(start) {
		return walkPaths(ctx, readBeginning(p, start, Path.ReadTree), nil, fn)
	}
	var stopped error // fn's error is returned as it is
	err := op.Do(ctx, "list", p, func(ctx context.Context) error {
		err := list(ctx, start, func(p Path, info Info) error {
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

func (c Core) walk(ctx context.Context, start string, visit func(Path, Info) error) error {
	tree := c.ref()
	if tree.Err != nil {
		return tree.Err
	}
	req := driver.ListRequest{Prefix: tree.Prefix() + start}
	return lister(tree.Store).PagesAhead(ctx, req, op.Listers(ctx), func(page driver.Page) (bool, error) {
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
	return walkLevel(ctx, p, "", fn)
}

func walkLevel(ctx context.Context, p Path, start string, fn func(Path, Info) error) error {
	c, own := coreOf(p)
	v, past := asView(p)
	if (!own && !past) || endsInDots(start) {
		return walkPaths(ctx, readBeginning(p, start, Path.ReadDir), nil, fn)
	}
	infos := map[string]Info{}
	read := func(ctx context.Context) ([]Path, error) {
		return op.Get(ctx, "list", p, func(ctx context.Context) ([]Path, error) {
			if past {
				return v.readPaths(ctx, start, true)
			}
			return c.readPaths(ctx, start, true, infos)
		})
	}
	return walkPaths(ctx, read, infos, fn)
}

// endsInDots reports whether a disk or MinIO would take the start of a name for a folder.
func endsInDots(start string) bool {
	_, rest := path.Split(start)
	return rest == "." || rest == ".."
}

// readBeginning lists through the methods of a user's own type. It reads the whole folder
// in which start ends, and keeps the names that begin with it.
func readBeginning(p Path, start string, read func(Path, context.Context) ([]Path, error)) func(context.Context) ([]Path, error) {
	folder, rest := path.Split(start)
	if folder != "" {
		p = JoinExact(p, strings.TrimSuffix(folder, "/"))
	}
	return func(ctx context.Context) ([]Path, error) {
		paths, err := read(p, ctx)
		if rest == "" {
			return paths, err
		}
		prefix := nameOf(p).Prefix() + rest
		return slices.DeleteFunc(paths, func(found Path) bool { return !strings.HasPrefix(Key(found), prefix) }), err
	}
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
