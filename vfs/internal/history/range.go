package history

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// Range is the names below a tree that sort after After, up to and including UpTo,
// byte by byte. An empty bound is no bound.
type Range struct{ After, UpTo string }

// Check fails if the range can hold no name.
func (r Range) Check() error {
	if r.UpTo != "" && r.After >= r.UpTo {
		return errs.Invalid("the key range is empty: no name comes after %q and up to %q", r.After, r.UpTo)
	}
	return nil
}

func keysOf(prefix string, names Range) (keys keyRange) {
	if names.After != "" {
		keys.after = prefix + names.After
		keys.seek = prefix + beforeDots(plainStart(names.After, maxBoundary-len(prefix)))
	}
	if names.UpTo != "" {
		keys.upTo = prefix + names.UpTo
		keys.stop = prefix + plainStart(names.UpTo, maxBoundary-len(prefix))
	}
	return keys
}

// Keys returns the range as whole keys.
func (l *Lister) Keys() Range { return Range{After: l.keys.after, UpTo: l.keys.upTo} }

// Lacks reports whether a key lies outside the range.
func (l *Lister) Lacks(key string) bool { return l.keys.lacks(key) }

// keyRange is a Range of whole keys.
type keyRange struct {
	after, upTo string
	// seek and stop are as much of each as can be put to a store.
	seek, stop string
}

func (r keyRange) lacks(key string) bool {
	return (r.after != "" && key <= r.after) || (r.upTo != "" && key > r.upTo)
}

func (r keyRange) lacksFolder(prefix string) bool {
	return r.lacks(prefix) && !strings.HasPrefix(r.after, prefix)
}

// passed reports whether a listing in key order has left the range for good.
func (r keyRange) passed(key string) bool {
	return r.upTo != "" && key > r.upTo && (r.stop == r.upTo || !strings.HasPrefix(key, r.stop))
}

// isHigh is true of the characters that Azure, which sorts by UTF-16, does not
// put in byte order. Invalid UTF-8 reads as one of them.
func isHigh(r rune) bool { return r >= 0xD800 }

// plainStart returns as much of a name as every store takes and sorts alike.
func plainStart(name string, most int) string {
	for i, r := range name {
		if isHigh(r) || r < ' ' || i+utf8.RuneLen(r) > most {
			return name[:i]
		}
	}
	return name
}

var dotsElement = regexp.MustCompile(`(?:^|[/\\])[\s\pZ]*\.?(\.)[\s\pZ]*(?:$|[/\\])`)

// beforeDots returns a name just before one with the element "." or "..", at
// which MinIO refuses to start. The bound before the folder a/.git is such a name.
func beforeDots(name string) string {
	if at := dotsElement.FindStringSubmatchIndex(name); at != nil {
		return name[:at[2]] + "-"
	}
	return name
}

// InKeyOrder reports whether a page shows no other order than that of bytes or of UTF-16.
func InKeyOrder(entries []driver.Entry) bool {
	for i := 1; i < len(entries); i++ {
		a := entries[i-1].Key
		b := entries[i].Key
		if a > b {
			if r, _ := utf8.DecodeRuneInString(b[SharedPrefix(a, b):]); !isHigh(r) || strings.HasPrefix(a, b) {
				return false
			}
		}
	}
	return true
}

var errOutOfOrder = errs.Hint(errs.New(errors.ErrUnsupported, "the store does not list keys in order, so part of the key range may have been missed"),
	"work on the whole tree")

// pagesInRange is Pages within the lister's range. A store that cannot start at
// a key, or has an order of its own, is listed from end to end.
func (l *Lister) pagesInRange(ctx context.Context, q driver.ListRequest, visit func(driver.Page) (bool, error)) error {
	ordered := l.Seeks && !q.Shallow
	if ordered && l.keys.seek > max(q.StartAfter, q.Prefix) && strings.HasPrefix(l.keys.seek, q.Prefix) {
		from := q
		from.StartAfter = l.keys.seek
		var begun bool
		err := l.clipped(ctx, from, true, func(page driver.Page) (bool, error) {
			begun = true
			return visit(page)
		})
		if begun || !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		ordered = false
	}
	return l.clipped(ctx, q, ordered, visit)
}

// clipped takes the keys outside the range out of a listing. If that is ordered,
// it ends with the range.
func (l *Lister) clipped(ctx context.Context, q driver.ListRequest, ordered bool, visit func(driver.Page) (bool, error)) error {
	first := true
	sought := q.StartAfter != ""
	return l.AllPages(ctx, q, func(page driver.Page) (bool, error) {
		n := len(page.Entries)
		if ordered && !InKeyOrder(page.Entries) {
			ordered = false
			if sought {
				return false, errOutOfOrder
			}
		}
		var err error
		switch {
		case first && n == 0 && page.Next == "" && sought && q.StartAfter == l.keys.seek:
			// A store that hides a whole tree says so only to a listing from its start.
			_, err = l.peek(ctx, q, "")
		case ordered && n > 0 && page.Next != "" && l.keys.passed(page.Entries[n-1].Key):
			if !sought {
				// A store with an order of its own says so only when it is asked to seek.
				if _, err = l.peek(ctx, q, max(beforeDots(l.keys.stop), q.Prefix)); errors.Is(err, errors.ErrUnsupported) {
					ordered = false
					err = nil
					break
				}
			}
			page.Next = ""
		}
		first = false
		if err != nil {
			return false, err
		}
		page.Entries = slices.DeleteFunc(page.Entries, func(e driver.Entry) bool { return l.keys.lacks(e.Key) })
		page.Folders = slices.DeleteFunc(page.Folders, l.keys.lacksFolder)
		more, err := visit(page)
		return more && page.Next != "", err
	})
}

// peek asks for the first entry after a key.
func (l *Lister) peek(ctx context.Context, q driver.ListRequest, after string) (driver.Page, error) {
	q.StartAfter = after
	q.Limit = 1
	return l.page(ctx, q)
}
