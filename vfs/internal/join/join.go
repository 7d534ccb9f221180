// Package join pairs the files of two trees by name, in bounded memory.
//
// Not every store lists in byte order, and a listing shows that only when it is
// too late. So each side is sorted first: in memory, and past some size in a
// temporary file. That also lets a tree be listed as ranges side by side.
package join

import (
	"context"
	"slices"
	"strings"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
)

// File is what one side has under a name.
type File struct {
	// Name is the key without the tree's prefix.
	Name string
	// Entries are the history, newest first, or the current file where no
	// versions were listed. There are none if the side lacks the name.
	Entries []driver.Entry

	// These are as in a history.Chunk.
	Order                            history.Order
	HeadUnknown, Incomplete, Spanned bool
}

// Doubt returns the reason not to rely on the entries, or nil.
func (f File) Doubt() error {
	c := history.Chunk{Order: f.Order, Incomplete: f.Incomplete || f.HeadUnknown}
	return c.Doubt(history.OrderDisputed)
}

func (f File) isEmptyPlaceholder() bool {
	if IsFolder(f.Name) {
		return !slices.ContainsFunc(f.Entries, func(e driver.Entry) bool { return e.Size > 0 })
	}
	wasAFile := slices.ContainsFunc(f.Entries, func(e driver.Entry) bool { return !e.Placeholder })
	return len(f.Entries) > 0 && !wasAFile
}

// Query says what to list.
type Query struct {
	Lister   history.Histories
	Prefix   string
	Versions bool
	// Placeholders keeps the folder placeholders that hold no data, which are otherwise left out.
	Placeholders bool
	// Listers is how many ranges to list at once.
	Listers int
	// Reduce, if set, returns the entries to keep of a file's. A file with none
	// is left out, unless it is in doubt. It is called concurrently.
	Reduce func([]driver.Entry) []driver.Entry
	// Progress, if set, is called concurrently, after each file.
	Progress func()
}

// List lists a whole tree.
func List(ctx context.Context, q Query) (*Listing, error) {
	l := &Listing{limit: inMemory}
	req := driver.ListRequest{Prefix: q.Prefix, Versions: q.Versions, Strict: true}
	err := q.Lister.Split(ctx, req, q.Listers, 0, func() func(*history.Chunk) error {
		return q.gather(func(f File) error {
			if f.Incomplete || f.HeadUnknown {
				again := q.gather(func(listed File) error { f = listed; return nil })
				if _, err := q.Lister.File(ctx, q.Prefix+f.Name, 0, 0, again); err != nil {
					return err
				}
			}
			if q.Progress != nil {
				q.Progress()
			}
			if !q.Placeholders && f.isEmptyPlaceholder() {
				return nil
			}
			if q.Reduce != nil {
				f.Entries = slices.Clone(q.Reduce(f.Entries))
			}
			if len(f.Entries) == 0 && f.Doubt() == nil {
				return nil
			}
			return l.add(f)
		})
	})
	if err != nil {
		l.Close()
		return nil, err
	}
	l.sort()
	return l, nil
}

// IsFolder reports whether a name is that of a folder placeholder.
func IsFolder(name string) bool { return name == "" || strings.HasSuffix(name, "/") }

// gather returns a function that puts one lister's chunks together.
func (q Query) gather(done func(File) error) func(*history.Chunk) error {
	var entries []driver.Entry
	return func(c *history.Chunk) error {
		if c.First {
			entries = nil
		}
		entries = append(entries, c.Entries...)
		if !c.Last {
			return nil
		}
		return done(File{Name: c.Key[len(q.Prefix):], Entries: entries, Order: c.Order, HeadUnknown: c.HeadUnknown, Incomplete: c.Incomplete, Spanned: c.Spanned})
	}
}

// Join calls visit with each name that either listing has, in byte order. Both
// files have that Name. It can be called any number of times.
func Join(ctx context.Context, a, b *Listing, visit func(a, b File) error) error {
	left := a.Cursor()
	right := b.Cursor()
	for {
		name, ok := left.peek()
		if other, more := right.peek(); more && (!ok || other < name) {
			name = other
			ok = true
		}
		x := left.Find(name)
		y := right.Find(name)
		for _, err := range []error{ctx.Err(), left.Err(), right.Err()} {
			if err != nil {
				return err
			}
		}
		if !ok {
			return nil
		}
		if err := visit(x, y); err != nil {
			return err
		}
	}
}
