package vaultfs

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// firstFolders is how many folders a page lists side by side at first. That doubles for
// as long as the page is not full, so few listings are in vain where folders are large.
const firstFolders = 8

// walk collects the names of a page, and one more, in byte order.
type walk struct {
	*backend
	req   driver.ListRequest
	after string
	limit int

	names []string
	now   time.Time
}

// found is a name for the page, or a folder that is still to be listed.
type found struct {
	name     string
	unlisted bool
	// err is the failure of the folder's listing. It counts only if the page reaches so far.
	err error
}

func (w *walk) collect(ctx context.Context, dir string) error {
	// Nothing is lost yet if vfs starts the page again.
	names, date, err := w.namesIn(ctx, dir)
	if err != nil {
		return err
	}
	w.now = date
	ahead := w.wanted(dir, names)
	width := min(firstFolders, retry.Concurrency(ctx))
	for len(ahead) > 0 && len(w.names) <= w.limit {
		switch next := ahead[0]; {
		case next.err != nil:
			return next.err
		case next.unlisted:
			ahead = w.expand(ctx, ahead, width)
			width = min(2*width, retry.Concurrency(ctx))
		default:
			w.names = append(w.names, next.name)
			ahead = ahead[1:]
		}
	}
	return nil
}

// wanted picks from a folder's names those that the request asks for.
func (w *walk) wanted(dir string, names []string) (picked []found) {
	for _, name := range names {
		name = dir + name
		descend := strings.HasSuffix(name, "/") && !w.req.Shallow
		holdsStart := descend && strings.HasPrefix(w.after, name)
		if name != dir && strings.HasPrefix(name, w.req.Prefix) && (name > w.after || holdsStart) {
			picked = append(picked, found{name: name, unlisted: descend})
		}
	}
	return picked
}

// expand lists the first folders side by side, and puts what each holds in its place.
func (w *walk) expand(ctx context.Context, ahead []found, folders int) []found {
	// No folder is empty, so the page cannot reach further than this.
	near := ahead[:min(len(ahead), w.limit+1-len(w.names))]
	parts := make([][]found, len(near))
	var listings sync.WaitGroup
	for i, f := range near {
		parts[i] = near[i : i+1]
		if f.unlisted && folders > 0 {
			folders--
			listings.Go(func() { parts[i] = w.contentOf(ctx, f.name) })
		}
	}
	listings.Wait()
	return append(slices.Concat(parts...), ahead[len(near):]...)
}

func (w *walk) contentOf(ctx context.Context, dir string) []found {
	var names []string
	err := w.insist(ctx, func(ctx context.Context) (err error) {
		names, _, err = w.namesIn(ctx, dir)
		return err
	})
	if err != nil {
		return []found{{name: dir, err: err}}
	}
	return w.wanted(dir, names)
}

// namesIn returns a folder's names in byte order, and the server's time.
func (b *backend) namesIn(ctx context.Context, dir string) (names []string, date time.Time, err error) {
	err = untilFresh(ctx, func() (bool, error) {
		written := b.changes.namesIn(dir)
		var listed struct{ Keys []string }
		got, err := b.call(ctx, dir, request{endpoint: listKeys, query: "list=true", into: &listed})
		if err == nil && !got.missing && listed.Keys == nil {
			err = errGarbled
		}
		names = listed.Keys
		date = got.date
		slices.Sort(names)
		return slices.ContainsFunc(written, func(name string) bool {
			_, found := slices.BinarySearch(names, name)
			return !found
		}), err
	})
	return names, date, err
}
