package vfs

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
)

// maxUsageFolders bounds the folders that a Usage names.
const maxUsageFolders = 10_000

// Usage says what a tree stores.
type Usage struct {
	// Versioned is false on a plain store, which shows only what is live. Its
	// provider may hold more.
	Versioned bool      `json:"versioned"`
	Total     Footprint `json:"total"`
	// Folders has the first-level folders, sorted by name: at most the first 10,000.
	Folders []FolderUsage `json:"folders"`
	// Rest sums up the folders beyond those.
	Rest Footprint `json:"rest,omitzero"`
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
// error, the result covers what was listed until then.
func MeasureUsage(ctx context.Context, p Path, opts ...SweepOption) (Usage, error) {
	ctx, c, book, err := begin(ctx, p, opts, 0)
	if err != nil {
		return Usage{}, opError("measure", p.String(), err)
	}
	book.opts.Events = nil
	m := &meter{ledger: book, prefix: c.prefix(), folders: map[string]Footprint{}}
	req := ListRequest{Prefix: m.prefix, Versions: true}
	err = book.calls.scanSplit(ctx, req, book.listers(), func(ctx context.Context) *scanner {
		return &scanner{ctx: ctx, calls: book.calls, emit: book.withProgress(m.counter()), window: defaultWindow}
	})
	book.progress()
	m.trim()
	u := Usage{Versioned: !book.calls.noVersions.Load(), Total: m.rest, Rest: m.rest, Folders: []FolderUsage{}}
	for _, name := range slices.Sorted(maps.Keys(m.folders)) {
		u.Folders = append(u.Folders, FolderUsage{Name: name, Footprint: m.folders[name]})
		u.Total = u.Total.plus(m.folders[name])
	}
	return u, c.fail("measure", err)
}

// meter sums up the files of all listers.
type meter struct {
	*ledger
	prefix string

	mu      sync.Mutex
	folders map[string]Footprint
	rest    Footprint
	// cutoff, once set, is the first name that belongs to rest.
	cutoff string
}

// counter returns a function that counts one lister's chunks.
func (m *meter) counter() func(chunk) error {
	var sum Footprint
	var file fileTally
	var selected, live bool
	return func(ch chunk) error {
		if ch.first {
			head := ch.entries[0]
			sum, file, selected = Footprint{}, fileTally{key: ch.key}, m.selects(ch.key)
			live = !head.DeleteMarker && (head.Current || m.calls.traits.Markers)
		}
		if !selected {
			return nil
		}
		if ch.gaps {
			return m.calls.errLostPlace(ch.key)
		}
		for i, e := range ch.entries {
			t := &sum.Deleted
			if live && ch.first && i == 0 {
				t = &sum.Live
			} else if live {
				t = &sum.Old
			}
			if !isFolderKey(ch.key) {
				t.Files = 1
			}
			t.count(e)
			m.record(&file, e, Kept, nil)
		}
		if ch.last {
			m.closeFile(&file)
			m.add(ch.key, sum)
		}
		return nil
	}
}

func (m *meter) add(key string, file Footprint) {
	rel := key[len(m.prefix):]
	name := rel[:strings.IndexByte(rel, '/')+1]
	m.mu.Lock()
	defer m.mu.Unlock()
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
