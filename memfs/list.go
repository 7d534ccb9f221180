package memfs

import (
	"context"
	"strconv"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// List's cursor is the position of the next entry, so it outlives that entry.
func (b *backend) List(_ context.Context, req driver.ListRequest) (driver.Page, error) {
	from, err := listStart(req)
	if err != nil {
		return driver.Page{}, err
	}
	limit := b.pageSize
	if req.Limit > 0 {
		limit = min(limit, req.Limit)
	}
	b.mu.RLock()
	defer b.mu.RUnlock()
	tree := b.live
	if req.Versions {
		tree = b.all
	}
	page := driver.Page{Seamless: true}
	var last *version
	visit := func(v *version) bool {
		rest, inside := strings.CutPrefix(v.key, req.Prefix)
		if !inside || (req.Exact && rest != "") {
			return false
		}
		if len(page.Entries)+len(page.Folders) == limit {
			page.Next = strconv.FormatUint(v.seq, 10) + " " + v.key
			return false
		}
		if name, _, deeper := strings.Cut(rest, "/"); deeper && req.Shallow {
			page.Folders = append(page.Folders, req.Prefix+name+"/")
			from = before(req.Prefix + name + string(rune('/'+1)))
			return false
		}
		current := true
		switch {
		case !req.Versions:
		case last == nil: // a page may start in the middle of a history
			current = b.newest(v.key) == v
		default:
			current = last.key != v.key
		}
		page.Entries = append(page.Entries, v.entry(current))
		last = v
		return true
	}
	for from != nil {
		start := from
		from = nil
		tree.AscendGreaterOrEqual(start, visit)
	}
	return page, nil
}

func listStart(req driver.ListRequest) (*version, error) {
	switch {
	case req.Cursor != "":
		text, key, _ := strings.Cut(req.Cursor, " ")
		seq, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return nil, errs.Invalid("the cursor %q is not from this store", req.Cursor)
		}
		return &version{key: key, seq: seq}, nil
	case req.StartAfter != "":
		return before(max(req.Prefix, req.StartAfter+"\x00")), nil
	}
	return before(req.Prefix), nil
}
