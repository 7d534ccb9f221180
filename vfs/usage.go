package vfs

import (
	"context"
	"time"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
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
	return Footprint{Live: f.Live.Plus(g.Live), Old: f.Old.Plus(g.Old), Deleted: f.Deleted.Plus(g.Deleted)}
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
	return measure(ctx, p, opts, func(ctx context.Context, t *op.Tree, m *meter) error {
		m.prefix = t.Prefix
		t.PassUnreadable()
		q := driver.ListRequest{Prefix: m.prefix, Versions: true, Leftovers: true}
		return t.Lister.Split(ctx, q, t.Listers(), history.Window, func() func(*history.Chunk) error {
			return t.Reading(history.OrderUnknown, m.counter())
		})
	})
}

// MeasureFile is [MeasureUsage] for one file and its history. If nothing is
// stored it fails with [io/fs.ErrNotExist].
func MeasureFile(ctx context.Context, p Path, opts ...SweepOption) (Usage, error) {
	return measure(ctx, p, opts, func(ctx context.Context, t *op.Tree, m *meter) error {
		if err := t.CheckFile(); err != nil {
			return err
		}
		m.prefix = t.Key
		found, err := t.Lister.File(ctx, t.Key, 0, history.Window, t.Reading(history.OrderUnknown, m.counter()))
		if err == nil && !found {
			return store.ErrNothingStored
		}
		return err
	})
}

func measure(ctx context.Context, p Path, opts []SweepOption, list func(context.Context, *op.Tree, *meter) error) (Usage, error) {
	m := &meter{folders: map[string]Footprint{}}
	u := m.usage(false)
	_, err := op.Run(ctx, op.Measure, HistoryOf(p), opts, func(ctx context.Context, t *op.Tree) error {
		err := list(ctx, t, m)
		u = m.usage(false)
		hasHidden := u.Total.Old.Entries()+u.Total.Deleted.Entries() > 0
		u.Versioned = hasHidden || (err == nil && t.Store.HasVersions() && t.Store.IsKnownToKeepHistory(ctx))
		return err
	})
	return u, err
}

// Add adds the usage of another key range of the same tree to u. A folder that
// both hold is summed up, and those past the first 10,000 go to Rest.
func (u *Usage) Add(other Usage) {
	m := &meter{folders: map[string]Footprint{}, rest: u.Rest.plus(other.Rest)}
	for _, folders := range [][]FolderUsage{u.Folders, other.Folders} {
		for _, f := range folders {
			m.folders[f.Name] = m.folders[f.Name].plus(f.Footprint)
		}
	}
	for _, t := range []time.Time{u.FirstHidden, u.LastHidden, other.FirstHidden, other.LastHidden} {
		m.hidden.add(t)
	}
	*u = m.usage(u.Versioned || other.Versioned)
}
