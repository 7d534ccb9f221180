package sweep

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
)

// maxLeftovers bounds what one recheck collects. Another follows.
const maxLeftovers = 5000

// question asks for the entries of a file that are older than its head.
type question struct {
	key string
	// head is the newest entry that the first listing had.
	head driver.Entry
	// held are the IDs that wait for the answer, and are no part of it.
	held map[string]bool
	// ignore is how many entries to pass over.
	ignore int

	rules
	sent int
}

// found is the answer.
type found struct {
	older       []entry
	headChanged bool
	// doubt says why there may be more.
	doubt error
}

func (f *file) question() question {
	q := question{key: f.key, held: map[string]bool{}, rules: f.rules, sent: f.sent}
	for _, e := range slices.Concat(f.markers, f.heads) {
		q.held[e.VersionID] = true
	}
	q.head = f.first.Entry
	if len(f.heads) > 0 {
		q.head = f.heads[len(f.heads)-1].Entry
	}
	return q
}

// recheck spares the entries newer than the head: they were written after the first listing.
func (l live) recheck(ctx context.Context, q question) (r found, err error) {
	passed := false
	count := 0
	_, err = l.histories.File(ctx, q.key, history.ShortPage, history.Window, func(c *history.Chunk) error {
		for _, e := range c.Entries {
			isHead := e.VersionID == q.head.VersionID
			switch {
			case isHead && !e.Same(q.head):
				r.headChanged = true
			case isHead && q.held[e.VersionID]:
				// Position decides. Times serve only until a held entry has come.
				passed = true
				r.older = nil
				count = 0
			case q.held[e.VersionID]:
				passed = passed || e.VersionID != driver.NullVersion
			case e.Current && e.ModTime.After(q.head.ModTime):
			case passed, isHead, e.Snapshot, e.ModTime.Before(q.head.ModTime):
				count++
				if count > q.ignore {
					r.older = append(r.older, entry{Entry: e, position: math.MaxInt - 1, goes: true, head: e.Current && l.Lister.Markers})
				}
			}
		}
		r.doubt = c.Doubt(history.OrderUnknown)
		if len(r.older) >= maxLeftovers {
			return history.ErrStop
		}
		return nil
	})
	if errors.Is(err, history.ErrStop) {
		err = nil
	}
	return r, err
}

// checkNull lists a null entry again, and returns its result unless it is still
// as it was listed. Without versioning enabled, the next write takes over its ID.
// The listing ends with the page that has it, so that the delete follows at once.
func (l live) checkNull(ctx context.Context, listed driver.Entry) ([]driver.DeleteResult, error) {
	var now driver.Entry
	var otherCurrent bool
	q := driver.ListRequest{Prefix: listed.Key, Exact: true, Versions: true, Limit: history.ShortPage}
	err := l.Lister.Pages(ctx, q, func(page driver.Page) (bool, error) {
		for _, e := range page.Entries {
			if e.VersionID == driver.NullVersion {
				now = e
			} else if e.Current {
				otherCurrent = true
			}
		}
		return now.Key == "", nil
	})
	if err == nil && now.Current && otherCurrent && !listed.Current {
		// SeaweedFS calls a null version current beside the true one.
		current, statErr := l.Store.Current(ctx, listed.Key)
		now.Current = !errs.IsNotExist(statErr) && (statErr != nil || current.VersionID == driver.NullVersion)
	}
	switch {
	case err != nil:
		return nil, err
	case now.Key == "":
		return []driver.DeleteResult{{Unconfirmed: true}}, nil
	case !now.Same(listed) || (now.Current && !listed.Current):
		return []driver.DeleteResult{{Err: errs.ErrChanged}}, nil
	}
	return nil, nil
}
