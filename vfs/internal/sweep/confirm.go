package sweep

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
)

// claim is a reply's word that an entry is gone, which a listing has to confirm.
// The reply was vague, or it was a 404: a server also gives that for an ID or a
// name that it misreads.
type claim struct {
	entry *entry
	// index is the entry's place in its batch.
	index int
	// missing is the 404, if it was one.
	missing error

	// result is set once settled is.
	settled bool
	result  error
}

// refutedBy reports whether a listed entry is the one that should be gone.
func (c *claim) refutedBy(listed driver.Entry) bool {
	// Vault gives a purged key's numbers out again.
	isAnother := c.missing != nil && listed.ETag != c.entry.ETag
	return listed.Same(c.entry.Entry) && !isAnother
}

// unproven returns, by key, the claims that need a listing of their own file. A
// sweep that trails another gets a 404 for every entry, so neighbours share a page.
func (l live) unproven(ctx context.Context, claims []*claim) map[string][]*claim {
	byKey := map[string][]*claim{}
	for _, c := range claims {
		byKey[c.entry.Key] = append(byKey[c.entry.Key], c)
	}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(byKey)), func(key string) bool {
		vague := slices.ContainsFunc(byKey[key], func(c *claim) bool { return c.missing == nil })
		return vague || !sortsAlike(key)
	})
	for l.Lister.Seeks && len(keys) > 1 {
		page, err := l.pageAfter(ctx, keys[0], keys[len(keys)-1])
		if err != nil {
			break // the listings of single files tell whether it lasts
		}
		refuted := map[string]bool{}
		for _, e := range page.Entries {
			if slices.ContainsFunc(byKey[e.Key], func(c *claim) bool { return c.refutedBy(e) }) {
				refuted[e.Key] = true
			}
		}
		for keys = keys[1:]; len(keys) > 0 && passes(page, keys[0]); keys = keys[1:] {
			if !refuted[keys[0]] {
				delete(byKey, keys[0])
			}
		}
	}
	return byKey
}

// sortsAlike reports whether a key has the same place in the order of bytes and in that of UTF-16.
func sortsAlike(key string) bool {
	return !strings.ContainsFunc(key, func(r rune) bool { return r >= 0xD800 })
}

// passes reports whether a page has gone beyond all of a key's entries.
func passes(page driver.Page, key string) bool {
	n := len(page.Entries)
	return page.Next == "" || (n > 0 && page.Entries[n-1].Key > key)
}

// pageAfter lists one page after a key, in the folder that it shares with a later key.
func (l live) pageAfter(ctx context.Context, key, later string) (page driver.Page, err error) {
	folder := ""
	for i := 0; i < min(len(key), len(later)) && key[i] == later[i]; i++ {
		if key[i] == '/' {
			folder = key[:i+1]
		}
	}
	q := driver.ListRequest{Prefix: folder, StartAfter: key, Versions: !l.Soft}
	err = l.Lister.Pages(ctx, q, func(first driver.Page) (bool, error) {
		page = first
		return false, nil
	})
	return page, err
}

// claimQueue lets the batches of one long history share its listings.
type claimQueue struct {
	mu      sync.Mutex
	waiting []*claim
	// turn is held during a listing. Waiting on a mutex would stop testing/synctest's clock.
	turn chan struct{}
}

func (q *claimQueue) join(claims []*claim) (turn chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.turn == nil {
		q.turn = make(chan struct{}, 1)
	}
	q.waiting = append(q.waiting, claims...)
	return q.turn
}

// open returns the claims that are not settled. It is for the holder of the turn.
func (q *claimQueue) open() []*claim {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = slices.DeleteFunc(q.waiting, func(c *claim) bool { return c.settled })
	return slices.Clone(q.waiting)
}

// confirm puts the results of one file's claims among their batch's refusals.
func (l live) confirm(ctx context.Context, claims []*claim, refusals []error) (err error) {
	f := claims[0].entry.file
	turn := f.claims.join(claims)
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !claims[0].settled {
		err = l.settleClaims(ctx, f, f.claims.open())
	}
	for _, c := range claims {
		if c.settled {
			refusals[c.index] = c.result
		}
	}
	return err
}

// settleClaims lists one file to learn what became of its entries.
func (l live) settleClaims(ctx context.Context, f *file, claims []*claim) error {
	byID := make(map[string]*claim, len(claims))
	for _, c := range claims {
		byID[c.entry.VersionID] = c
	}
	refuted := map[*claim]bool{}
	var newMarker, isLive bool
	var doubt error
	q := driver.ListRequest{Prefix: f.key, Exact: true, Versions: !l.Soft, Limit: history.ShortPage}
	_, err := l.Lister.Scan(ctx, q, history.Window, func(chunk *history.Chunk) error {
		newMarker = chunk.Head.DeleteMarker && chunk.Head.VersionID != f.first.VersionID
		isLive = chunk.Live()
		doubt = chunk.Doubt(history.OrderUnknown)
		for _, e := range chunk.Entries {
			if c := byID[e.VersionID]; c != nil && c.refutedBy(e) {
				refuted[c] = true
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, c := range claims {
		c.settled = true
		switch {
		case refuted[c] && c.missing != nil:
			// This kind has an entry of a batch sent again alone. Azurite finds snapshots only then.
			c.result = errs.New(errors.ErrUnsupported, "the store answered the delete with \"not found\", and still lists it")
		case refuted[c]:
			c.result = errors.New("the store answered the delete, and still lists it")
		case doubt != nil:
			c.result = doubt
		case isLive:
			// A store that ignores IDs would have found that version, so the sweep need not stay wary.
			c.result = nil
		default:
			c.result = c.missing
		}
	}
	if len(refuted) > 0 && newMarker {
		// Going on would hide live files.
		return fmt.Errorf("the store ignores version IDs: asked to delete a version of %s, it added a delete marker", errs.Quote(l.Lister.URL(f.key)))
	}
	return nil
}
