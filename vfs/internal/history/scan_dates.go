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
	if len(d.roots) == 0 || strings.HasSuffix(key, "/") {
		return false
	}
	return len(d.rootsAbove(key)) > 0
}

func (d *dates) rootsAbove(key string) (roots []string) {
	for end := range len(key) {
		if end == 0 || key[end-1] == '/' {
			if _, ok := d.roots[key[:end]]; ok {
				roots = append(roots, key[:end])
			}
		}
	}
	return roots
}

// findCopies learns which of a page's files are in a copy, and reads their records side by side.
func (s *scanner) findCopies(page Page) error {
	if len(page.Entries) == 0 || !s.versions || !s.HasVersions() || s.StoredTimes || s.isOwn(page) {
		return nil
	}
	s.dates.listed.upTo = page.Entries[len(page.Entries)-1].Key
	roots, err := s.rootsOf(s.ctx, page.Entries, s.dates.listed)
	for root, record := range roots {
		if s.dates.roots == nil {
			s.dates.roots, s.dates.ahead = map[string]Record{}, map[string]*recorded{}
		}
		s.dates.roots[root] = record
	}
	if err != nil || len(s.dates.roots) == 0 {
		return err
	}
	return s.readRecords(page.Entries)
}

// isOwn spares one file's listing a probe of every folder above it. Copied
// versions are a file's oldest, so it is enough that the oldest is none.
func (s *scanner) isOwn(page Page) bool {
	if !s.dates.exact || s.file.open || page.Next != "" {
		return false
	}
	versions := slices.DeleteFunc(slices.Clone(page.Entries), func(e Entry) bool { return !e.IsData() })
	if len(versions) == 0 || slices.ContainsFunc(versions, func(e Entry) bool { return e.VersionID == Null }) {
		return true
	}
	if !s.OldestFirst {
		slices.Reverse(versions) // of equal times, the first is taken
	}
	mark, err := s.Mark(s.ctx, slices.MaxFunc(versions, newestFirst))
	return err == nil && mark == nil
}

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
			if err := do(); err != nil {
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
			read(e.Key, func() error { return s.readDeletions(ctx, e.Key, file) })
		}
	}
	return group.Wait()
}

// readDeletions goes through every root above a file: a folder of a copy may
// have been brought up to date on its own.
func (s *scanner) readDeletions(ctx context.Context, key string, file *recorded) error {
	for _, root := range s.dates.rootsAbove(key) {
		if !s.dates.roots[root].HasDeletions {
			continue
		}
		more, err := s.Deletions(ctx, root, key)
		if err != nil {
			return err
		}
		known := file.deletions
		file.deletions = append(known, slices.DeleteFunc(more, func(d origin.Deletion) bool {
			return slices.ContainsFunc(known, func(k origin.Deletion) bool { return k.After.Is(d.After) && k.Time.Equal(d.Time) })
		})...)
	}
	slices.SortStableFunc(file.deletions, func(a, b origin.Deletion) int { return a.Time.Compare(b.Time) })
	return nil
}

// backdate puts the original times into the buffer, which holds a whole history.
func (s *scanner) backdate() error {
	if err := s.readRecords(s.buf); err != nil {
		return err
	}
	if file := s.dates.ahead[s.file.Key]; file != nil {
		file.apply(s.buf)
	}
	delete(s.dates.ahead, s.file.Key)
	return nil
}

// apply dates a history, from its oldest entry up to the first version that is
// the copy's own. The entries from there on keep their stored times.
func (r *recorded) apply(history []Entry) {
	var older origin.Version
	var version *Entry
	var markers []*Entry
	settle := func(newer origin.Version) {
		deletions := r.deletions.Between(older, newer)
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
		case newer.ID != "":
			version.Replaced = newer.Time
		}
	}
	seen := map[origin.Version]bool{}
	for i := len(history) - 1; i >= 0; i-- {
		e := &history[i]
		mark, exists := r.marks[e.VersionID]
		if e.DeleteMarker {
			markers = append(markers, e)
		}
		if !exists {
			continue
		}
		// Another tool's copy of a version has the same mark.
		if mark == nil || seen[mark.Version] {
			break
		}
		settle(mark.Version)
		older, version, markers, seen[mark.Version], e.ModTime = mark.Version, e, nil, true, mark.Time
	}
	settle(origin.Version{})
}
