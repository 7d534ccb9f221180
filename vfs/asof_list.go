package vfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/internal/history"
)

// scan calls visit with each file and placeholder that existed at the view's
// time, and returns the folders of a shallow listing. A file of which the store
// cannot tell comes with the reason.
func (v view) scan(ctx context.Context, calls *client, req history.Query, visit func(e entry, doubt error) error) (folders []string, err error) {
	want := writtenBy(v.at)
	emit := calls.timelines(want, func(t timeline) (err error) {
		if t.doubt != nil {
			if t, err = calls.timeline(ctx, calls.copies.Dated(), t.key, want); errs.IsNotExist(err) {
				return nil
			} else if err != nil {
				return err
			}
		}
		existed, doubt := t.existedAt(v.at, calls.traits.Markers)
		switch {
		case doubt != nil && !isFolderKey(t.key) && !t.head.Placeholder:
			return visit(t.found, fmt.Errorf("%s: %w", errs.Quote(calls.url(t.key)), doubt))
		case existed:
			return visit(t.found, nil)
		}
		return nil
	})
	req.Versions = true
	if folders, err = calls.copies.Dated().Scan(ctx, req, history.Window, emit); err == nil && len(folders) > maxListed {
		err = errTooManyListed()
	}
	if !calls.lister.HasVersions() {
		err = errNoVersionListing()
	}
	return folders, err
}

// undecided gathers the files of which a listing cannot tell whether they existed.
type undecided struct {
	count int
	first error
}

func (u *undecided) add(doubt error) {
	u.count++
	u.first = cmp.Or(u.first, doubt)
}

func (u *undecided) err() error {
	if u.count > 1 {
		return fmt.Errorf("%d files or folders cannot be shown, such as: %w", u.count, u.first)
	}
	return u.first
}

func (v view) walk(ctx context.Context, visit func(Path, Info) error) error {
	c, err := v.history()
	if err != nil {
		return err
	}
	var left undecided
	_, err = v.scan(ctx, c.store.client(), history.Query{Prefix: c.prefix()}, func(e entry, doubt error) error {
		switch {
		case doubt != nil:
			left.add(doubt)
		case !e.IsFolder():
			return visit(view{now: c.store.path(e.Key), at: v.at, listed: &e}, infoOf(e))
		}
		return nil
	})
	return cmp.Or(err, left.err())
}

func (v view) ReadDir(ctx context.Context) ([]Path, error) {
	return get(ctx, "list", v, func(ctx context.Context) ([]Path, error) { return v.readPaths(ctx, true) })
}

func (v view) ReadTree(ctx context.Context) ([]Path, error) {
	return get(ctx, "list", v, func(ctx context.Context) ([]Path, error) { return v.readPaths(ctx, false) })
}

// readPaths returns the other paths beside the error for undecided ones.
func (v view) readPaths(ctx context.Context, shallow bool) ([]Path, error) {
	c, err := v.history()
	if err != nil {
		return nil, err
	}
	calls := c.store.client()
	var entries []entry
	var left undecided
	folders, err := v.scan(ctx, calls, history.Query{Prefix: c.prefix(), Shallow: shallow}, func(e entry, doubt error) error {
		if doubt != nil {
			left.add(doubt)
		} else if !e.IsFolder() || shallow && e.Key != c.prefix() {
			e.Key = e.ShownKey()
			entries = append(entries, e)
		}
		if len(entries) > maxListed {
			return errTooManyListed()
		}
		return nil
	})
	if err == nil {
		folders, err = v.nonEmpty(ctx, calls, folders, &left)
	}
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		entries = append(entries, entry{Key: folder})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.Key, b.Key) })
	entries = slices.CompactFunc(entries, func(a, b entry) bool { return a.Key == b.Key })
	paths := make([]Path, len(entries))
	for i := range entries {
		paths[i] = view{now: c.store.path(entries[i].Key), at: v.at, listed: &entries[i]}
	}
	return paths, left.err()
}

// nonEmpty returns the folders that held something at the view's time. Each is
// listed as far as its first such file.
func (v view) nonEmpty(ctx context.Context, calls *client, folders []string, left *undecided) ([]string, error) {
	doubts := make([]error, len(folders))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(retry.DefaultConcurrency)
	for i, folder := range folders {
		group.Go(func() error {
			var first error
			_, err := v.scan(ctx, calls, history.Query{Prefix: folder, Limit: history.ShortPage}, func(_ entry, doubt error) error {
				if doubt == nil {
					return history.ErrStop
				}
				first = cmp.Or(first, doubt)
				return nil
			})
			if errors.Is(err, history.ErrStop) {
				return nil
			}
			folders[i] = ""
			doubts[i] = first
			return err
		})
	}
	err := group.Wait()
	for _, doubt := range doubts {
		if doubt != nil {
			left.add(doubt)
		}
	}
	return slices.DeleteFunc(folders, func(folder string) bool { return folder == "" }), err
}
