package vfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/pool"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/copies"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/timeline"
)

// scan calls visit with each file and placeholder that existed at the view's
// time, and returns the folders of a shallow listing. A file of which the store
// cannot tell comes with the reason.
func (v view) scan(ctx context.Context, reader *copies.Reader, req driver.ListRequest, visit func(e driver.Entry, doubt error) error) (folders []string, err error) {
	client := reader.Lister.Client
	want := timeline.WrittenBy(v.at())
	emit := timeline.Fold(client, want, func(t timeline.Timeline) (err error) {
		if t.Doubt != nil {
			if t, err = timeline.Of(ctx, client, reader.Dated(), t.Key, want); errs.IsNotExist(err) {
				return nil
			} else if err != nil {
				return err
			}
		}
		existed, doubt := t.ExistedAt(v.at(), client.Markers)
		switch {
		case doubt != nil && !store.IsFolderKey(t.Key) && !t.Head.Placeholder:
			return visit(t.Found, fmt.Errorf("%s: %w", errs.Quote(client.URL(t.Key)), doubt))
		case existed:
			return visit(t.Found, nil)
		}
		return nil
	})
	req.Versions = true
	if folders, err = reader.Dated().ScanAhead(ctx, req, op.Listers(ctx), history.Window, emit); err == nil && len(folders) > maxListed {
		err = errTooManyListed()
	}
	if !client.HasVersions() {
		err = store.ErrNoVersions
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

func (v view) walk(ctx context.Context, start string, visit func(Path, Info) error) error {
	tree, err := v.ref()
	if err != nil {
		return err
	}
	var left undecided
	_, err = v.scan(ctx, copies.Open(tree.Store), driver.ListRequest{Prefix: tree.Prefix() + start}, func(e driver.Entry, doubt error) error {
		switch {
		case doubt != nil:
			left.add(doubt)
		case !e.IsFolder():
			return visit(v.below(&e), store.InfoOf(e))
		}
		return nil
	})
	return cmp.Or(err, left.err())
}

func (v view) ReadDir(ctx context.Context) ([]Path, error) {
	return op.Get(ctx, "list", v, func(ctx context.Context) ([]Path, error) { return v.readPaths(ctx, "", true) })
}

func (v view) ReadTree(ctx context.Context) ([]Path, error) {
	return op.Get(ctx, "list", v, func(ctx context.Context) ([]Path, error) { return v.readPaths(ctx, "", false) })
}

// readPaths returns the other paths beside the error for undecided ones.
func (v view) readPaths(ctx context.Context, start string, shallow bool) ([]Path, error) {
	tree, err := v.ref()
	if err != nil {
		return nil, err
	}
	reader := copies.Open(tree.Store)
	var entries []driver.Entry
	var left undecided
	req := driver.ListRequest{Prefix: tree.Prefix() + start, Shallow: shallow}
	folders, err := v.scan(ctx, reader, req, func(e driver.Entry, doubt error) error {
		if doubt != nil {
			left.add(doubt)
		} else if !e.IsFolder() || (shallow && !isListedFolder(e.Key, req)) {
			e.Key = e.ShownKey()
			entries = append(entries, e)
		}
		if len(entries) > maxListed {
			return errTooManyListed()
		}
		return nil
	})
	if err == nil {
		folders, err = v.nonEmpty(ctx, reader, folders, &left)
	}
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		entries = append(entries, driver.Entry{Key: folder})
	}
	slices.SortFunc(entries, func(a, b driver.Entry) int { return strings.Compare(a.Key, b.Key) })
	entries = slices.CompactFunc(entries, func(a, b driver.Entry) bool { return a.Key == b.Key })
	paths := make([]Path, len(entries))
	for i := range entries {
		paths[i] = v.below(&entries[i])
	}
	return paths, left.err()
}

// nonEmpty returns the folders that held something at the view's time. Each is
// listed as far as its first such file.
func (v view) nonEmpty(ctx context.Context, reader *copies.Reader, folders []string, left *undecided) ([]string, error) {
	doubts := make([]error, len(folders))
	err := pool.Each(ctx, retry.Concurrency(ctx), len(folders), func(ctx context.Context, i int) error {
		var first error
		_, err := v.scan(ctx, reader, driver.ListRequest{Prefix: folders[i], Limit: history.ShortPage}, func(_ driver.Entry, doubt error) error {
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
	for _, doubt := range doubts {
		if doubt != nil {
			left.add(doubt)
		}
	}
	return slices.DeleteFunc(folders, func(folder string) bool { return folder == "" }), err
}
