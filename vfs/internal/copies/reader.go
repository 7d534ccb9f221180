// Package copies reads what history copies record, and gives their entries their
// original times. It is a layer above the lister, which an operation asks for.
// Package origin has the stored format.
package copies

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Reader reads the copies of one store for one operation. It is safe for concurrent use.
type Reader struct {
	Lister *history.Lister

	mu     sync.Mutex
	probed map[string]*probe
	denied denied
}

// NewReader returns a reader, which sends no request until it is asked.
func NewReader(lister *history.Lister) *Reader { return &Reader{Lister: lister} }

// Open returns a reader with a lister of its own, for an operation without options.
func Open(s *store.Store) *Reader { return NewReader(history.New(s.NewClient(), history.Mode{})) }

// Metadata returns a version's, with the reserved names.
func (r *Reader) Metadata(ctx context.Context, key, id string) (map[string]string, error) {
	info, err := r.Lister.Stat(ctx, key, id)
	return info.Metadata, err
}

// Dated lists histories with their original times. It fails in a copy whose times may not be read.
func (r *Reader) Dated() history.Histories { return r.Lister.Through(layer{Reader: r}) }

// Aged is Dated for an operation that spares more where entries seem younger than they
// are. If it may not read the original times, it goes by those of copying. Undated
// then says so.
func (r *Reader) Aged() history.Histories { return r.Lister.Through(layer{Reader: r, agesOnly: true}) }

// Record is what the listing of a copy's record shows.
type Record struct {
	// Format is the file that makes the folder above a copy. Its Key is empty if there is none.
	Format driver.Entry
	// Runs are the files of the runs that have not finished.
	Runs         []driver.Entry
	LastRun      driver.Entry
	HasDeletions bool

	// changed is when a run last wrote or removed one of these files, and listed is
	// the time of the listing. Both are by the store's clock.
	changed, listed time.Time
}

// Covers reports whether a run may have stored something at a time. Every run
// ends by writing LastRun, and leaves a file of its own until then.
func (r Record) Covers(stored time.Time) bool {
	return len(r.Runs) > 0 || r.LastRun.ModTime.IsZero() || !stored.After(r.changed)
}

// Record lists the record of the copy whose root is a folder.
func (r *Reader) Record(ctx context.Context, folder string) (Record, error) {
	return r.record(ctx, folder, false)
}

// VersionedRecord is Record with the times of a listing of versions, which some
// stores give more exactly. It also shows what another tool has removed.
func (r *Reader) VersionedRecord(ctx context.Context, folder string) (Record, error) {
	return r.record(ctx, folder, true)
}

func (r *Reader) record(ctx context.Context, folder string, versions bool) (Record, error) {
	found := Record{listed: time.Now()}
	q := driver.ListRequest{Prefix: folder + origin.Folder, Shallow: true, Versions: versions}
	err := r.Lister.AllPages(ctx, q, func(page driver.Page) (bool, error) {
		if !page.Now.IsZero() {
			found.listed = page.Now
		}
		if slices.Contains(page.Folders, q.Prefix+origin.DeletionsFolder) {
			found.HasDeletions = true
		}
		for _, e := range page.Entries {
			if err := found.add(e, e.Key[len(q.Prefix):]); err != nil {
				return false, errs.New(nil, "%s: %w", errs.Quote(r.Lister.URL(folder)), err)
			}
		}
		return true, nil
	})
	return found, err
}

func (r *Record) add(e driver.Entry, name string) error {
	if !origin.InRecord("", e.Key) {
		return nil
	}
	r.changed = history.Later(r.changed, history.Later(e.ModTime, e.Replaced))
	switch format, isFormat := strings.CutPrefix(name, origin.FormatPrefix); {
	case isFormat && format != origin.Format && e.Live():
		return origin.OtherFormat(format)
	case isFormat && format == origin.Format:
		if !r.Format.Live() {
			r.Format = e
		}
	case !e.Live():
	case name == origin.LastRun:
		r.LastRun = e
	case strings.HasPrefix(name, origin.UnfinishedPrefix):
		r.Runs = append(r.Runs, e)
	}
	return nil
}

// Mark returns what a version says of its origin, or nil if it is no copy.
func (r *Reader) Mark(ctx context.Context, e driver.Entry) (*origin.Mark, error) {
	metadata, err := r.Metadata(ctx, e.Key, e.VersionID)
	if err != nil {
		return nil, err
	}
	return origin.ReadMark(e.Key, metadata)
}

// Deletions returns what the copy at a root has recorded of a file's deletions.
func (r *Reader) Deletions(ctx context.Context, root, key string) (origin.Deletions, error) {
	name := root + origin.DeletionsName(key[len(root):])
	data, err := r.Lister.ReadFile(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, fs.ErrPermission) && r.lacks(ctx, name):
		return nil, nil // that is S3's answer for a missing key, to a role that may list only a prefix
	case err != nil:
		return nil, err
	}
	return origin.DecodeDeletions(data)
}

// lacks reports whether a listing shows that there is no such file.
func (r *Reader) lacks(ctx context.Context, key string) bool {
	var found bool
	err := r.Lister.Pages(ctx, driver.ListRequest{Prefix: key, Exact: true}, func(page driver.Page) (bool, error) {
		found = len(page.Entries) > 0
		return !found, nil
	})
	return err == nil && !found
}

// AllDeletions goes through every copy above a file: a folder of a copy may
// have been brought up to date on its own.
func (r *Reader) AllDeletions(ctx context.Context, roots Roots, key string) (all origin.Deletions, err error) {
	for root, record := range roots.above(key) {
		if !record.HasDeletions {
			continue
		}
		more, err := r.Deletions(ctx, root, key)
		if err != nil {
			return nil, err
		}
		all = all.Merge(more)
	}
	return all, nil
}
