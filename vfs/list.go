package vfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/internal/history"
)

// maxListed is the most paths that ReadDir and ReadTree hold in memory.
const maxListed = 10_000_000

func errTooManyListed() error {
	return errs.HintOption(fmt.Errorf("it has more than %d entries", maxListed), "Walk", "stream them with Walk")
}

// ReadDir implements [Path].
func (c Core) ReadDir(ctx context.Context) ([]Path, error) {
	return get(ctx, "list", c, func(ctx context.Context) ([]Path, error) { return c.readPaths(ctx, true) })
}

// ReadTree implements [Path].
func (c Core) ReadTree(ctx context.Context) ([]Path, error) {
	return get(ctx, "list", c, func(ctx context.Context) ([]Path, error) { return c.readPaths(ctx, false) })
}

func (c Core) readPaths(ctx context.Context, shallow bool) ([]Path, error) {
	if c.err != nil {
		return nil, c.err
	}
	req := history.Query{Prefix: c.prefix(), Shallow: shallow}
	var keys []string
	err := c.store.client().lister.Pages(ctx, req, func(page history.Page) (bool, error) {
		keys = append(keys, page.Folders...)
		for _, e := range page.Entries {
			if req.Shallow || !isFolderKey(e.Key) {
				keys = append(keys, e.Key)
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
			paths = append(paths, c.store.path(key))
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
	var err error
	if c, ok := coreOf(p); ok {
		err = c.walk(ctx, fn)
	} else if v, ok := asView(p); ok {
		err = v.walk(ctx, fn)
	} else {
		err = walkByStat(ctx, p, fn)
	}
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return err
}

func (c Core) walk(ctx context.Context, fn func(Path, Info) error) error {
	if c.err != nil {
		return c.fail("list", c.err)
	}
	var stopped error
	ctx, end := retry.Observe(ctx, "list", c.String())
	err := c.store.client().lister.Pages(ctx, history.Query{Prefix: c.prefix()}, func(page history.Page) (bool, error) {
		for _, e := range page.Entries {
			if err := ctx.Err(); err != nil {
				return false, err
			}
			if isFolderKey(e.Key) {
				continue
			}
			// A listing of current files does not give their version IDs.
			if c.store.traits.Versioned {
				e.VersionID = ""
			}
			if stopped = fn(c.store.path(e.Key), infoOf(e)); stopped != nil {
				return false, nil
			}
		}
		return true, nil
	})
	if end(err); stopped != nil {
		return stopped
	}
	return c.fail("list", err)
}

func walkByStat(ctx context.Context, p Path, fn func(Path, Info) error) error {
	files, err := p.ReadTree(ctx)
	if err != nil {
		return err
	}
	for _, file := range files {
		info, err := file.Stat(ctx)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = fn(file, info)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
