package copies

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"strings"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/pool"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// Roots has the records of copies, by the folders that are their roots.
type Roots map[string]Record

// above yields the copies that a key is in, outermost first.
func (roots Roots) above(key string) iter.Seq2[string, Record] {
	return func(yield func(string, Record) bool) {
		for folder := range foldersAbove(key) {
			if record, ok := roots[folder]; ok && !yield(folder, record) {
				return
			}
		}
	}
}

// foldersAbove yields the store's root, and each prefix of a key that ends in a slash.
func foldersAbove(key string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := range len(key) + 1 {
			if (end == 0 || key[end-1] == '/') && !yield(key[:end]) {
				return
			}
		}
	}
}

// shown is the keys that one listing has shown: those with a prefix, after one
// key and up to another.
type shown struct{ prefix, after, upTo string }

// has reports whether the listing would have shown a folder's record. One of
// its keys is in that folder.
func (s shown) has(folder string) bool {
	after, startsInside := strings.CutPrefix(s.after, folder)
	upTo, endsInside := strings.CutPrefix(s.upTo, folder)
	startsBefore := !startsInside || after < origin.Folder
	endsBeyond := !endsInside || (upTo > origin.Folder && !strings.HasPrefix(upTo, origin.Folder))
	return len(folder) >= len(s.prefix) && startsBefore && endsBeyond
}

// Above returns the copies that a key is in.
func (r *Reader) Above(ctx context.Context, key string) (Roots, error) {
	roots, _, err := r.rootsOf(ctx, []driver.Entry{{Key: key}}, shown{prefix: key + "/"})
	return roots, err
}

// rootsOf returns the copies that a page's files are in. It asks the store only about
// the folders of which the listing does not tell. fresh has those that it asked about just now.
func (r *Reader) rootsOf(ctx context.Context, entries []driver.Entry, listed shown) (_ Roots, fresh map[string]bool, _ error) {
	var doubtful []string
	for i, e := range entries {
		for folder := range foldersAbove(e.Key) {
			isNew := i == 0 || !strings.HasPrefix(entries[i-1].Key, folder)
			if isNew && (!listed.has(folder) || r.Lister.Sighted(folder)) {
				doubtful = append(doubtful, folder)
			}
		}
	}
	probes := make([]*probe, len(doubtful))
	asked := make([]bool, len(doubtful))
	// A probe is remembered, so another's failure must not end its context.
	err := pool.Each(ctx, retry.Concurrency(ctx), len(doubtful), func(_ context.Context, i int) error {
		probes[i], asked[i] = r.probe(ctx, doubtful[i])
		return probes[i].err
	})
	if err != nil {
		return nil, nil, err
	}
	roots := Roots{}
	fresh = map[string]bool{}
	for i, p := range probes {
		if p.Format.Key != "" {
			roots[doubtful[i]] = p.Record
			fresh[doubtful[i]] = asked[i]
		}
	}
	return roots, fresh, nil
}

// probe is one look for a folder's record.
type probe struct {
	done chan struct{}
	Record
	err error
}

// probe looks for a folder's record, once. first says that this call has sent the request.
func (r *Reader) probe(ctx context.Context, folder string) (_ *probe, first bool) {
	r.mu.Lock()
	p, known := r.probed[folder]
	if !known {
		if r.probed == nil {
			r.probed = map[string]*probe{}
		}
		p = &probe{done: make(chan struct{})}
		r.probed[folder] = p
	}
	r.mu.Unlock()
	if known {
		<-p.done
		return p, false
	}
	defer close(p.done)
	// A listing of versions needs no further right.
	p.Record, p.err = r.VersionedRecord(ctx, folder)
	if p.err != nil && !r.Lister.Sighted(folder) && meansNoRecord(ctx, p.err) {
		if errors.Is(p.err, fs.ErrPermission) {
			r.noteDenial(p.err)
		}
		p.err = nil
	}
	return p, true
}

// meansNoRecord is for a failed look for a record that no listing has shown. A
// caller may have no right to list above its own tree, and a store may refuse the
// name. Neither can be told from a folder without a record.
func meansNoRecord(ctx context.Context, err error) bool {
	return ctx.Err() == nil && !retry.Retryable(err) && !errors.Is(err, origin.ErrFormat)
}

// Met returns the copies that dated listings have come upon. None may be under way.
func (r *Reader) Met() Roots {
	roots := Roots{}
	for folder, p := range r.probed {
		if p.Format.Key != "" {
			roots[folder] = p.Record
		}
	}
	return roots
}

// MayHold reports whether a history copy may have stored an entry.
func (roots Roots) MayHold(e driver.Entry) bool {
	for _, record := range roots.above(e.Key) {
		if record.Covers(e.ModTime) {
			return true
		}
	}
	return false
}
