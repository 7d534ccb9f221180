package history

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/retry"
)

// dates gives the entries of history copies their original times.
type dates struct {
	listed covered
	exact  bool
	// roots are the copies that the listing has met.
	roots map[string]Record

	// What has been read ahead for the files that are not yet handed on.
	mu    sync.Mutex
	ahead map[string]*recorded
}

// recorded is what a copy says of one file.
type recorded struct {
	// marks are by version ID. A nil one is a version of the copy's own.
	marks         map[string]*origin.Mark
	deletions     origin.Deletions
	deletionsRead bool
}

// isCopied reports whether a file is in a history copy.
func (d *dates) isCopied(key string) bool {
	return len(d.roots) > 0 && !strings.HasSuffix(key, "/") && len(rootsAbove(d.roots, key)) > 0
}

func rootsAbove(all map[string]Record, key string) (roots []string) {
	for end := range len(key) {
		if end == 0 || key[end-1] == '/' {
			if _, ok := all[key[:end]]; ok {
				roots = append(roots, key[:end])
			}
		}
	}
	return roots
}

// findCopies learns which of a page's files are in a copy, and reads their records side by side.
func (s *scanner) findCopies(page Page) error {
	if len(page.Entries) == 0 || !s.versions || !s.HasVersions() || s.StoredTimes {
		return nil
	}
	oldest := sync.OnceValues(func() (*origin.Mark, error) { return s.oldestMark(page) })
	// Copied versions are a file's oldest. That spares one file's listing a probe of every folder above it.
	if s.dates.exact && !s.file.open && page.Next == "" {
		if mark, err := oldest(); mark == nil && err == nil {
			return nil
		}
	}
	s.dates.listed.upTo = page.Entries[len(page.Entries)-1].Key
	roots, err := s.rootsOf(s.ctx, page.Entries, s.dates.listed)
	for root, record := range roots {
		if s.dates.roots == nil {
			s.dates.roots, s.dates.ahead = map[string]Record{}, map[string]*recorded{}
		}
		s.dates.roots[root] = record
	}
	switch {
	case err != nil:
		return err
	case len(s.dates.roots) == 0:
		return s.checkHidden(oldest)
	}
	return s.readRecords(page.Entries)
}

// oldestMark returns the mark of a page's oldest version, if it has one.
func (s *scanner) oldestMark(page Page) (*origin.Mark, error) {
	versions := slices.DeleteFunc(slices.Clone(page.Entries), func(e Entry) bool { return !e.IsData() })
	if s.dates.exact && slices.ContainsFunc(versions, isNull) {
		return nil, nil
	}
	if versions = slices.DeleteFunc(versions, isNull); len(versions) == 0 {
		return nil, nil
	}
	if !s.OldestFirst {
		slices.Reverse(versions) // of equal times, the first is taken
	}
	return s.Mark(s.ctx, slices.MaxFunc(versions, newestFirst))
}

// isNull is for a version that no history copy can have written.
func isNull(e Entry) bool { return e.VersionID == Null }

// Mark returns what a version says of its origin, or nil if it is no copy.
func (l *Lister) Mark(ctx context.Context, e Entry) (*origin.Mark, error) {
	metadata, err := l.Metadata(ctx, e.Key, e.VersionID)
	if err != nil {
		return nil, err
	}
	return origin.ReadMark(metadata)
}

// Deletions returns what the copy at a root has recorded of a file's deletions.
func (l *Lister) Deletions(ctx context.Context, root, key string) (origin.Deletions, error) {
	name := root + origin.DeletionsName(key[len(root):])
	data, err := l.Read(ctx, name)
	if errors.Is(err, fs.ErrPermission) {
		// That is S3's answer for a missing key, to a role that may list only a prefix.
		if page, listErr := l.page(ctx, Query{Prefix: name, Exact: true}); listErr == nil && len(page.Entries) == 0 {
			return nil, nil
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return origin.DecodeDeletions(data)
}

// readRecords reads what has not been read of the entries' marks and deletions.
func (s *scanner) readRecords(entries []Entry) error {
	d := &s.dates
	group, ctx := errgroup.WithContext(s.ctx)
	group.SetLimit(retry.DefaultConcurrency)
	read := func(key string, do func() error) {
		group.Go(func() error {
			if s.Undated().IsCopy {
				return nil
			}
			switch err := do(); {
			case s.AgesOnly && errors.Is(err, fs.ErrPermission):
				s.noteUndated(Undated{Denial: err, IsCopy: true})
			case err != nil:
				return errs.New(nil, "%s is in a history copy, and its original times cannot be read: %w", errs.Quote(s.URL(key)), err)
			}
			return nil
		})
	}
	for _, e := range entries {
		if !d.isCopied(e.Key) || e.Snapshot {
			continue
		}
		file := d.ahead[e.Key]
		if file == nil {
			file = &recorded{marks: map[string]*origin.Mark{}}
			d.ahead[e.Key] = file
		}
		d.mu.Lock()
		_, known := file.marks[e.VersionID]
		d.mu.Unlock()
		if !known && !e.DeleteMarker {
			read(e.Key, func() error {
				mark, err := s.Mark(ctx, e)
				if errs.IsNotExist(err) {
					return nil // it has gone since the listing
				}
				d.mu.Lock()
				defer d.mu.Unlock()
				file.marks[e.VersionID] = mark
				return err
			})
		}
		if !file.deletionsRead && (e.DeleteMarker || !s.Markers && !e.Current) {
			file.deletionsRead = true
			read(e.Key, func() (err error) {
				file.deletions, err = s.AllDeletions(ctx, d.roots, e.Key)
				return err
			})
		}
	}
	return group.Wait()
}

// AllDeletions goes through every copy above a file: a folder of a copy may
// have been brought up to date on its own.
func (l *Lister) AllDeletions(ctx context.Context, roots map[string]Record, key string) (all origin.Deletions, err error) {
	for _, root := range rootsAbove(roots, key) {
		if !roots[root].HasDeletions {
			continue
		}
		more, err := l.Deletions(ctx, root, key)
		if err != nil {
			return nil, err
		}
		known := all
		all = append(known, slices.DeleteFunc(more, func(d origin.Deletion) bool {
			return slices.ContainsFunc(known, func(k origin.Deletion) bool { return k.After.Is(d.After) && k.Time.Equal(d.Time) })
		})...)
	}
	slices.SortStableFunc(all, func(a, b origin.Deletion) int { return a.Time.Compare(b.Time) })
	return all, nil
}

// backdate puts the original times into the buffer, which holds a whole history.
func (s *scanner) backdate() error {
	if err := s.readRecords(s.buf); err != nil {
		return err
	}
	if file := s.dates.ahead[s.file.Key]; file != nil && !s.Undated().IsCopy {
		file.apply(s.buf)
	}
	delete(s.dates.ahead, s.file.Key)
	return nil
}

// apply dates a history, from its oldest entry up to the first version that is
// the copy's own. The entries from there on keep their stored times.
func (r *recorded) apply(history []Entry) {
	var older origin.Mark
	var version *Entry
	var markers []*Entry
	settle := func(newer origin.Version) {
		deletions := r.deletions.Between(older.Version, newer)
		for i, marker := range markers {
			if i < len(deletions) {
				marker.ModTime = deletions[i].Time
			} else if newer.ID != "" {
				marker.ModTime = newer.Time
			}
		}
		switch {
		case version == nil || version.Current:
		case len(deletions) > 0:
			version.Replaced = deletions[0].Time
		case version.NextLost && version.Replaced.Before(newer.Time):
			// The store knows the original time of the lost version that replaced it.
		case newer.ID != "":
			version.Replaced = newer.Time
		}
	}
	for i := len(history) - 1; i >= 0; i-- {
		e := &history[i]
		mark, exists := r.marks[e.VersionID]
		if e.DeleteMarker {
			markers = append(markers, e)
		}
		if !exists {
			continue
		}
		if mark == nil || version != nil && !mark.Follows(older) {
			break
		}
		settle(mark.Version)
		older, version, markers, e.ModTime = *mark, e, nil, mark.Time
	}
	settle(origin.Version{})
}
