package vfs

import "time"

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
