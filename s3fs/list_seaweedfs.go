package s3fs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/versofs/versofs/vfs/driver"
)

// SeaweedFS fills a page of versions in the order of its file system, and then
// sorts and resumes by key. In that file system the folder "a" comes before
// "a.txt", and the history of "db", a folder named "db.versions", after "db.1".
// So a page that ends on "a/1" may lack "a" and "a.txt", and one that ends on
// "db.1" may lack any part of "db". Narrower listings fetch those.

const historyFolder = ".versions"

// fillGaps adds to a page what SeaweedFS left out of it. It may end the page earlier.
func (b *backend) fillGaps(ctx context.Context, req driver.ListRequest, at cursor, l *listing) error {
	if !l.truncated || l.size() == 0 {
		return nil
	}
	g := gaps{b: b, req: req, at: at, page: l, upTo: l.end.key}
	end := l.end
	if req.Exact {
		g.upTo = req.Prefix
	} else if n := len(l.entries); n >= roundPage {
		// Most of the suspects lie just before the end. The next page covers them at no cost.
		g.upTo = l.entries[n*9/10].Key
		l.dropFrom(g.upTo + "\x00")
	}
	for i := len(req.Prefix); i <= len(end.key); i++ {
		name := end.key[:i]
		rest := end.key[i:]
		var err error
		if (rest == "" && end.id == driver.NullVersion) || (rest != "" && rest[0] <= '/') {
			err = g.addHistory(ctx, name)
		}
		if err == nil && strings.HasPrefix(rest, "/") {
			err = g.addNeighbours(ctx, name)
		}
		if err != nil {
			return err
		}
	}
	l.end = l.greatest()
	return nil
}

// gaps completes one page, from its cursor up to a key.
type gaps struct {
	b    *backend
	req  driver.ListRequest
	at   cursor
	page *listing
	upTo string
}

// addHistory adds the versions of one key, other than null, which is never left out.
func (g *gaps) addHistory(ctx context.Context, key string) error {
	if key == "" || strings.HasSuffix(key, "/") || key < g.at.key || key > g.upTo {
		return nil
	}
	var at cursor
	if key == g.at.key {
		at = g.at
	}
	l, err := g.fetch(ctx, driver.ListRequest{Prefix: key + historyFolder, Limit: g.req.Limit}, at)
	if err != nil {
		return err
	}
	l.truncated = l.truncated && l.end.key == key
	l.dropFrom(key + "\x00")
	g.merge(l)
	return nil
}

// addNeighbours adds the keys that lie between the file name and the folder name+"/".
func (g *gaps) addNeighbours(ctx context.Context, name string) error {
	for after := name; g.at.key < name+"/" && after < g.upTo; {
		// The next key tells which character to list. A cursor among the neighbours does too.
		next := g.at.key
		if next <= after {
			l, err := g.fetch(ctx, driver.ListRequest{Prefix: name, Shallow: true, Limit: 1}, cursor{key: after})
			if err != nil || l.size() == 0 {
				return err
			}
			next = l.end.key
		}
		prefix := next[:min(len(name)+1, len(next))]
		if prefix <= after {
			return errors.New("the store's listing does not advance")
		}
		if prefix >= name+"/" || prefix > g.upTo {
			break
		}
		req := driver.ListRequest{Prefix: prefix, Shallow: g.req.Shallow, Limit: g.req.Limit}
		at := cursor{}
		if strings.HasPrefix(g.at.key, prefix) {
			at = g.at
		}
		l, err := g.fetch(ctx, req, at)
		if err == nil {
			err = g.b.fillGaps(ctx, req, at, l)
		}
		if err != nil {
			return err
		}
		g.merge(l)
		after = prefix + string(unicode.MaxRune)
	}
	return nil
}

func (g *gaps) fetch(ctx context.Context, req driver.ListRequest, at cursor) (*listing, error) {
	req.Versions = true
	l, err := g.b.fetch(ctx, req, at)
	if err == nil && l.truncated && l.size() == 0 {
		err = errors.New("the store sent an empty page, so the listing cannot be checked for gaps")
	}
	return l, err
}

// merge adds a narrower listing to the page. If that listing goes on, the page ends with it.
func (g *gaps) merge(part *listing) {
	l := g.page
	if part.truncated {
		g.upTo = ""
		l.dropFrom(part.end.key)
	}
	known := make(map[mark]bool, len(part.entries))
	for _, e := range part.entries {
		known[markOf(e)] = true
	}
	l.entries = append(part.entries, slices.DeleteFunc(l.entries, func(e driver.Entry) bool { return known[markOf(e)] })...)
	slices.SortStableFunc(l.entries, byKey)
	l.folders = slices.Compact(slices.Sorted(slices.Values(append(l.folders, part.folders...))))
}

// dropFrom drops a key and all that follow it.
func (l *listing) dropFrom(key string) {
	l.entries = slices.DeleteFunc(l.entries, func(e driver.Entry) bool { return e.Key >= key })
	l.folders = slices.DeleteFunc(l.folders, func(folder string) bool { return folder >= key })
}
