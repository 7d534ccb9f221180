package vfs

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/versofs/versofs/internal/options"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// maxUsageFolders bounds the folders that a Usage names.
const maxUsageFolders = 10_000

// Usage says what a tree stores.
type Usage struct {
	// Versioned says that the store is known to have a history: something hidden
	// was found, or [VersioningEnabled] says yes.
	Versioned bool      `json:"versioned"`
	Total     Footprint `json:"total"`
	// Folders has the first-level folders, sorted by name: at most the first 10,000.
	Folders []FolderUsage `json:"folders"`
	// Rest sums up the folders beyond those.
	Rest Footprint `json:"rest,omitzero"`
	// FirstHidden and LastHidden are the earliest and the latest time at which one
	// of the old versions was replaced or deleted, as far as the store tells.
	FirstHidden time.Time `json:"firstHidden,omitzero"`
	LastHidden  time.Time `json:"lastHidden,omitzero"`
}

// FolderUsage is what one first-level folder stores, at any depth.
type FolderUsage struct {
	// Name ends in a slash. It is empty for the files directly in the tree.
	Name string `json:"name"`
	Footprint
}

// Footprint divides what is stored by who can see it. Folder placeholders count
// as versions, but not as files.
type Footprint struct {
	// Live is the current version of each file that exists.
	Live Tally `json:"live"`
	// Old is all else that those files have: versions, markers and snapshots. Its
	// Files counts those that have any. [PruneTree] frees the versions.
	Old Tally `json:"old"`
	// Deleted is all that deleted files have left behind. [PurgeTree] with
	// [WithOnlyDeleted] frees it.
	Deleted Tally `json:"deleted"`
}

// HiddenBytes returns the bytes that are paid for, and that no ordinary listing shows.
func (f Footprint) HiddenBytes() int64 { return f.Old.Bytes + f.Deleted.Bytes }

func (f Footprint) plus(g Footprint) Footprint {
	return Footprint{Live: f.Live.plus(g.Live), Old: f.Old.plus(g.Old), Deleted: f.Deleted.plus(g.Deleted)}
}

// MeasureUsage adds up what is stored below p, which may be a store's root. It
// lists key ranges side by side, in bounded memory. Of the options it uses
// [WithFilter], [WithConcurrency], [WithRequestRate], [WithLogger] and
// [WithProgress], whose report counts what has been listed as kept. With an
// error, the result covers what was listed until then. A folder on disk
// that may not be read is an error after all else has been counted.
//
// It measures [HistoryOf] p, so on GCS and Azure it needs no versions=true.
func MeasureUsage(ctx context.Context, p Path, opts ...SweepOption) (Usage, error) {
	return measure(ctx, p, opts, func(ctx context.Context, c Core, r *recorder, m *meter) error {
		m.prefix = c.prefix()
		r.calls.lister.ShowsRecords = true
		r.passUnreadable()
		q := history.Query{Prefix: m.prefix, Versions: true, Leftovers: true}
		return r.calls.lister.Split(ctx, q, sweep.Listers(r.budget), history.Window, func() func(*history.Chunk) error {
			return r.reading(history.OrderUnknown, m.counter())
		})
	})
}

// MeasureFile is [MeasureUsage] for one file and its history. If nothing is
// stored it fails with [io/fs.ErrNotExist].
func MeasureFile(ctx context.Context, p Path, opts ...SweepOption) (Usage, error) {
	return measure(ctx, p, opts, func(ctx context.Context, c Core, r *recorder, m *meter) error {
		if err := r.checkFile(c); err != nil {
			return err
		}
		m.prefix = c.key
		found, err := r.calls.lister.File(ctx, c.key, 0, history.Window, r.reading(history.OrderUnknown, m.counter()))
		if err == nil && !found {
			return errNothingStored()
		}
		return err
	})
}

func measure(ctx context.Context, p Path, opts []SweepOption, list func(context.Context, Core, *recorder, *meter) error) (Usage, error) {
	m := &meter{folders: map[string]Footprint{}}
	u := m.usage(false)
	_, err := operate(ctx, options.Measure, HistoryOf(p), opts, func(ctx context.Context, c Core, r *recorder) error {
		err := list(ctx, c, r, m)
		u = m.usage(false)
		hasHidden := u.Total.Old.entries()+u.Total.Deleted.entries() > 0
		u.Versioned = hasHidden || err == nil && r.calls.lister.HasVersions() && r.calls.versioningEnabled(ctx)
		return err
	})
	return u, err
}

func (m *meter) usage(versioned bool) Usage {
	m.trim()
	u := Usage{Versioned: versioned, Total: m.rest, Rest: m.rest, Folders: []FolderUsage{}, FirstHidden: m.hidden.first, LastHidden: m.hidden.last}
	for _, name := range slices.Sorted(maps.Keys(m.folders)) {
		u.Folders = append(u.Folders, FolderUsage{Name: name, Footprint: m.folders[name]})
		u.Total = u.Total.plus(m.folders[name])
	}
	return u
}

// meter sums up the files of all listers.
type meter struct {
	prefix string

	mu      sync.Mutex
	folders map[string]Footprint
	rest    Footprint
	hidden  period
	// cutoff, once set, is the first name that belongs to rest.
	cutoff string
}

// period spans the times that are not zero.
type period struct{ first, last time.Time }

func (p *period) add(t time.Time) {
	if !t.IsZero() && (p.first.IsZero() || t.Before(p.first)) {
		p.first = t
	}
	p.last = history.Later(p.last, t)
}

// counter returns a function that counts one lister's chunks.
func (m *meter) counter() func(*history.Chunk) error {
	var sum Footprint
	var hidden period
	return func(c *history.Chunk) error {
		if c.First {
			sum, hidden = Footprint{}, period{}
		}
		for i, e := range c.Entries {
			t := &sum.Deleted
			if c.Live() && c.First && i == 0 {
				t = &sum.Live
			} else if c.Live() {
				t = &sum.Old
			}
			if !e.IsFolder() {
				t.Files = 1
			}
			if t.count(e); e.IsData() {
				hidden.add(e.Replaced)
			}
		}
		if c.Last {
			m.add(c.Key, sum, hidden)
		}
		return nil
	}
}

func (m *meter) add(key string, file Footprint, hidden period) {
	rel := key[len(m.prefix):]
	name := rel[:strings.IndexByte(rel, '/')+1]
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hidden.add(hidden.first)
	m.hidden.add(hidden.last)
	if m.cutoff != "" && name >= m.cutoff {
		m.rest = m.rest.plus(file)
		return
	}
	if m.folders[name] = m.folders[name].plus(file); len(m.folders) >= 2*maxUsageFolders {
		m.trim()
	}
}

// trim goes by name, so that the result does not depend on the order of the listers.
func (m *meter) trim() {
	if len(m.folders) <= maxUsageFolders {
		return
	}
	beyond := slices.Sorted(maps.Keys(m.folders))[maxUsageFolders:]
	m.cutoff = beyond[0]
	for _, name := range beyond {
		m.rest = m.rest.plus(m.folders[name])
		delete(m.folders, name)
	}
}
