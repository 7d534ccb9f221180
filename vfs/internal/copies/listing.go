package copies

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/pool"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
)

// layer is the history.Layer of original times.
type layer struct {
	*Reader
	agesOnly bool
}

func (l layer) Begin(q driver.ListRequest) history.Dating {
	return &listing{layer: l, shown: shown{prefix: q.Prefix, after: q.StartAfter}, oneFile: q.Exact}
}

// listing dates the entries of one unbroken listing.
type listing struct {
	layer
	shown   shown
	oneFile bool
	// roots are the copies that the listing has met, and fresh those whose record
	// was read after the latest page.
	roots Roots
	fresh map[string]bool

	// ahead is what has been read for the files that are not yet handed on.
	mu    sync.Mutex
	ahead map[string]*recorded
}

// See learns which of a page's files are in a copy, and reads their records side by side.
func (l *listing) See(ctx context.Context, page driver.Page) error {
	oldest := sync.OnceValues(func() (*origin.Mark, error) { return l.oldestMark(ctx, page) })
	// Copied versions are a file's oldest. That spares one file's listing a probe of every folder above it.
	if isWholeFile := l.oneFile && l.shown.upTo == "" && page.Next == ""; isWholeFile {
		if mark, err := oldest(); mark == nil && err == nil {
			return nil
		}
	}
	l.shown.upTo = page.Entries[len(page.Entries)-1].Key
	roots, fresh, err := l.rootsOf(ctx, page.Entries, l.shown)
	if err != nil {
		return err
	}
	if l.roots == nil {
		l.roots = Roots{}
		l.ahead = map[string]*recorded{}
	}
	maps.Copy(l.roots, roots)
	l.fresh = fresh
	if len(l.roots) == 0 {
		return l.checkHidden(oldest)
	}
	return l.readAhead(ctx, page.Entries)
}

// oldestMark returns the mark of a page's oldest version, if it has one.
func (l *listing) oldestMark(ctx context.Context, page driver.Page) (*origin.Mark, error) {
	versions := slices.DeleteFunc(slices.Clone(page.Entries), func(e driver.Entry) bool { return !e.IsData() })
	if l.oneFile && slices.ContainsFunc(versions, isNull) {
		return nil, nil
	}
	versions = slices.DeleteFunc(versions, isNull)
	if len(versions) == 0 {
		return nil, nil
	}
	if !l.Lister.OldestFirst {
		slices.Reverse(versions) // of equal times, the first is taken
	}
	return l.Mark(ctx, slices.MinFunc(versions, func(a, b driver.Entry) int { return a.ModTime.Compare(b.ModTime) }))
}

// isNull is for a version that no history copy can have written.
func isNull(e driver.Entry) bool { return e.VersionID == driver.NullVersion }

// Concerns is false of what was stored after the last run, which so costs no request.
func (l *listing) Concerns(e driver.Entry) bool {
	if len(l.roots) == 0 || e.Snapshot || strings.HasSuffix(e.Key, "/") {
		return false
	}
	for root, record := range l.roots.above(e.Key) {
		runMayHaveBegun := !l.fresh[root] && !e.ModTime.Before(record.listed)
		if runMayHaveBegun || record.Covers(e.ModTime) {
			return true
		}
	}
	return false
}

// Redate puts the original times into a history.
func (l *listing) Redate(ctx context.Context, entries []driver.Entry) error {
	if err := l.readAhead(ctx, entries); err != nil {
		return err
	}
	key := entries[0].Key
	if file := l.ahead[key]; file != nil && !l.Undated().IsCopy {
		file.apply(entries, l.Lister.Markers, l.Concerns)
	}
	delete(l.ahead, key)
	return nil
}

// readAhead reads what has not been read of the entries' marks and deletions. It
// begins with each file's oldest version: above one that is no copy, none counts.
func (l *listing) readAhead(ctx context.Context, entries []driver.Entry) error {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e driver.Entry) bool { return !l.Concerns(e) })
	slices.Reverse(entries)
	slices.SortStableFunc(entries, func(a, b driver.Entry) int { return a.ModTime.Compare(b.ModTime) })
	oldest := map[string]string{}
	var first []driver.Entry
	for _, e := range entries {
		if l.ahead[e.Key] == nil {
			l.ahead[e.Key] = &recorded{marks: map[string]*origin.Mark{}}
		}
		if oldest[e.Key] == "" && !e.DeleteMarker {
			oldest[e.Key] = e.VersionID
			first = append(first, e)
		}
	}
	if err := l.readEach(ctx, first, l.readMark); err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e driver.Entry) bool {
		mark, exists := l.ahead[e.Key].marks[oldest[e.Key]]
		return exists && mark == nil
	})
	return l.readEach(ctx, entries, l.readMark, l.readDeletions)
}

// readEach makes the look-ups for all entries side by side.
func (l *listing) readEach(ctx context.Context, entries []driver.Entry, lookUps ...func(context.Context, driver.Entry) error) error {
	return pool.Each(ctx, retry.Concurrency(ctx), len(entries), func(ctx context.Context, i int) error {
		e := entries[i]
		for _, lookUp := range lookUps {
			if l.Undated().IsCopy {
				return nil
			}
			switch err := lookUp(ctx, e); {
			case l.agesOnly && errors.Is(err, fs.ErrPermission):
				l.noteUndated(Undated{Denial: err, IsCopy: true})
			case err != nil:
				return errs.New(nil, "%s is in a history copy, and its original times cannot be read: %w", errs.Quote(l.Lister.URL(e.Key)), err)
			}
		}
		return nil
	})
}

func (l *listing) readMark(ctx context.Context, e driver.Entry) error {
	file := l.ahead[e.Key]
	l.mu.Lock()
	_, known := file.marks[e.VersionID]
	l.mu.Unlock()
	if known || e.DeleteMarker {
		return nil
	}
	mark, err := l.Mark(ctx, e)
	if errs.IsNotExist(err) {
		return nil // it has gone since the listing
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	file.marks[e.VersionID] = mark
	return err
}

func (l *listing) readDeletions(ctx context.Context, e driver.Entry) (err error) {
	file := l.ahead[e.Key]
	mayBeDeleted := e.DeleteMarker || (!l.Lister.Markers && !e.Current)
	if mayBeDeleted && !file.deletionsRead.Swap(true) {
		file.deletions, err = l.AllDeletions(ctx, l.roots, e.Key)
	}
	return err
}
