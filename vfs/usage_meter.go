package vfs

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/versofs/versofs/vfs/internal/history"
)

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

func (m *meter) usage(versioned bool) Usage {
	m.trim()
	u := Usage{Versioned: versioned, Total: m.rest, Rest: m.rest, Folders: []FolderUsage{}, FirstHidden: m.hidden.first, LastHidden: m.hidden.last}
	for _, name := range slices.Sorted(maps.Keys(m.folders)) {
		u.Folders = append(u.Folders, FolderUsage{Name: name, Footprint: m.folders[name]})
		u.Total = u.Total.plus(m.folders[name])
	}
	return u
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
			sum = Footprint{}
			hidden = period{}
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
			t.Count(e)
			if e.IsData() {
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
	m.folders[name] = m.folders[name].plus(file)
	if len(m.folders) >= 2*maxUsageFolders {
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
