package vfs

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/pool"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
)

const (
	maxMatches    = 100_000
	matchesAtOnce = 32
)

// MatchFolders returns the folders that p stands for when each element "*" of its
// key is read as any one folder. They are in key order. A folder counts if anything
// is stored below it, even if that is only the history of deleted files.
// On a disk, a "*" does not match lost+found, which each volume has and only root may read.
//
// If some folders cannot be listed, it returns the other matches with the first
// error. More than 100,000 folders on one level are an error.
func MatchFolders(ctx context.Context, p Path) ([]Path, error) {
	return op.Ask(ctx, "list", p, func(ctx context.Context, tree store.Ref) ([]Path, error) {
		lister := lister(tree.Store)
		onDisk := tree.Store.IsDisk()
		var (
			prefixes = []string{""}
			failed   error
			listed   bool
		)
		for _, element := range strings.SplitAfter(tree.Prefix(), "/") {
			if element != "*/" {
				for i := range prefixes {
					prefixes[i] += element
				}
				listed = listed && element == ""
				continue
			}
			var err error
			prefixes, err = expandEach(ctx, prefixes, func(prefix string) ([]string, error) { return subfolders(ctx, lister, prefix, onDisk) })
			failed = cmp.Or(failed, err)
			listed = true
		}
		if !listed {
			var err error
			prefixes, err = expandEach(ctx, prefixes, func(prefix string) ([]string, error) { return ifUsed(ctx, lister, prefix), ctx.Err() })
			failed = cmp.Or(failed, err)
		}
		c, _ := coreOf(p)
		paths := make([]Path, len(prefixes))
		for i, prefix := range prefixes {
			paths[i] = pathAt(c.door, prefix)
		}
		return paths, failed
	})
}

// expandEach replaces each prefix with what find gives for it. One failure does not stop the others.
func expandEach(ctx context.Context, prefixes []string, find func(prefix string) ([]string, error)) ([]string, error) {
	var total atomic.Int64
	found := make([][]string, len(prefixes))
	failures := make([]error, len(prefixes))
	err := pool.Each(ctx, matchesAtOnce, len(prefixes), func(_ context.Context, i int) error {
		found[i], failures[i] = find(prefixes[i])
		if total.Add(int64(len(found[i]))) > maxMatches {
			return errs.Invalid("more than %d folders match", maxMatches)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.Concat(found...), cmp.Or(failures...)
}

func subfolders(ctx context.Context, lister *history.Lister, prefix string, onDisk bool) (folders []string, err error) {
	err = lister.Pages(ctx, driver.ListRequest{Prefix: prefix, Versions: true, Shallow: true}, func(page driver.Page) (bool, error) {
		folders = append(folders, page.Folders...)
		slices.Sort(folders)
		folders = slices.Compact(folders)
		return len(folders) <= maxMatches, nil
	})
	return slices.DeleteFunc(folders, func(folder string) bool { return folder == prefix || (onDisk && folder == prefix+"lost+found/") }), err
}

// ifUsed drops a prefix that is known to be empty. One that cannot be listed stays,
// so that the caller meets the error under that folder's name.
func ifUsed(ctx context.Context, lister *history.Lister, prefix string) []string {
	used := false
	err := lister.Pages(ctx, driver.ListRequest{Prefix: prefix, Versions: true, Strict: true, Limit: 1}, func(page driver.Page) (bool, error) {
		used = len(page.Entries) > 0
		return !used, nil
	})
	if err == nil && !used {
		return nil
	}
	return []string{prefix}
}
