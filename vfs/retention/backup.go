package retention

import (
	"encoding/binary"
	"encoding/hex"
	"hash/fnv"
	"slices"
	"time"

	"github.com/versofs/versofs/vfs"
)

// State says how much of a backup is there. Only a [Complete] one counts
// towards a policy's rules.
type State string

const (
	// Complete is a backup whose required files can all be read.
	Complete State = "complete"
	// Deleted is a backup that was soft-deleted or hidden. Undeleting its files
	// would make it complete.
	Deleted State = "deleted"
	// Incomplete is a backup without its last-written file: it is being written,
	// or was never finished.
	Incomplete State = "incomplete"
	// Remnant is a backup that has its last-written file but lacks another: the
	// rest of an earlier removal.
	Remnant State = "remnant"
)

// Backup is one backup, as a listing showed it.
type Backup struct {
	// Name is its path below the root, without a final slash.
	Name  string `json:"name"`
	Group string `json:"group,omitempty"`
	// Time is when it was taken.
	Time  time.Time `json:"time,omitzero"`
	State State     `json:"state"`
	// Recoverable marks a [Remnant] whose missing files are only soft-deleted.
	Recoverable bool `json:"recoverable,omitempty"`
	// Empty says that its data, or a required file, has no bytes in its newest version.
	Empty bool `json:"empty,omitempty"`
	// Link says that it is a symbolic link.
	Link bool `json:"link,omitempty"`
	// Size is the bytes in all versions of its files.
	Size int64 `json:"size"`
	// Changed is its latest write or deletion, or zero if the store does not tell.
	Changed time.Time `json:"changed,omitzero"`
	// Seen is an opaque record of its versions. [Apply] deletes no others.
	Seen string `json:"seen,omitempty"`
}

// restorable reports whether b is complete, or an undelete would make it so.
func (b *Backup) restorable() bool {
	return b.State == Complete || b.State == Deleted || b.State == Remnant && b.Recoverable
}

// entry is a version of one of a backup's files.
type entry struct {
	vfs.Version
	role  role
	first bool // of its file
}

func (e *entry) live() bool { return e.Current && !e.DeleteMarker }

// presence is how much there is of a file.
type presence uint8

const (
	absent presence = iota
	inHistory
	readable
)

// describe fills in what a backup's entries tell. files[i] is the path of
// entries[i] within the backup.
func (m *matcher) describe(b *Backup, entries []entry, files []string) {
	var (
		last      presence
		required  = make([]presence, len(m.Required))
		completed time.Time
		unknown   bool
		stored    int
	)
	for i := range entries {
		e := &entries[i]
		b.Size += e.Size
		b.Changed = later(b.Changed, later(e.ModTime, e.Replaced))
		// Without a marker or a replacement time, nothing dates a deletion.
		unknown = unknown || e.ModTime.IsZero() || e.first && !e.Current && e.Replaced.IsZero()
		if e.role == rolePlaceholder {
			continue
		}
		if stored++; e.DeleteMarker {
			continue
		}
		p := inHistory
		if e.Current {
			p = readable
		}
		if e.role == roleLast {
			last = max(last, p)
			if !e.Snapshot {
				completed = later(completed, e.ModTime)
			}
		}
		for r, glob := range m.Required {
			if matches(glob, files[i]) {
				required[r] = max(required[r], p)
			}
		}
	}
	data := readable
	if len(required) > 0 {
		data = slices.Min(required)
	}
	switch {
	case last == readable && data == readable:
		b.State = Complete
	case last == readable:
		b.State, b.Recoverable = Remnant, data == inHistory
	case last == inHistory && data != absent:
		b.State = Deleted
	case last == inHistory && unknown && stored == 1 && slices.Max(required) == absent:
		// Azure deletes a current version in two steps, and a removal can end between
		// them. That leaves one version of the last-written file, which no grace can date.
		b.State = Remnant
	default:
		b.State = Incomplete
	}
	b.Empty, b.Link = m.isEmpty(b.State, entries, files), !m.Folder && entries[0].StorageClass == linkClass
	if m.time < 0 {
		if b.Time = completed; last == absent {
			b.Time = b.Changed
		}
	}
	if unknown {
		b.Changed = time.Time{}
	}
	b.Seen = record(entries, files)
}

// linkClass is how localfs marks a symbolic link.
const linkClass = "symlink"

// isEmpty reports whether a restore would find no bytes where the data should be.
// A link has none of its own. The last-written file is the data only if there
// is no other, as it may be a mere sign.
func (m *matcher) isEmpty(state State, entries []entry, files []string) bool {
	var present, filled [roleForeign]bool
	required := make([]bool, len(m.Required))
	for i, seen := 0, false; i < len(entries); i++ {
		e := &entries[i]
		if seen = seen && !e.first; seen || e.DeleteMarker || state == Complete && !e.Current {
			continue
		}
		seen = true
		hasBytes := e.Size > 0 && e.StorageClass != linkClass
		for r, glob := range m.Required {
			required[r] = required[r] || hasBytes && matches(glob, files[i])
		}
		if !isCompanion(files[i]) {
			present[e.role], filled[e.role] = true, filled[e.role] || hasBytes
		}
	}
	switch {
	case len(required) > 0:
		return slices.Contains(required, false)
	case present[roleData]:
		return !filled[roleData]
	}
	return !filled[roleLast]
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b.UTC()
	}
	return a
}

// markLen is the length of one version's mark in Backup.Seen.
const markLen = 16

// record gives each entry a mark. It covers more than the ID, because a null
// version may be written again under the same one.
func record(entries []entry, files []string) string {
	seen := make([]byte, 0, 8*markLen)
	buf := make([]byte, 0, 256)
	for i := range entries {
		e := &entries[i]
		buf = buf[:0]
		for _, s := range []string{files[i], e.ID, e.ETag} {
			buf = append(append(buf, s...), 0)
		}
		buf = binary.AppendVarint(binary.AppendVarint(buf, e.Size), e.ModTime.UnixNano())
		h := fnv.New64a()
		h.Write(buf)
		seen = hex.AppendEncode(seen, h.Sum(buf[:0]))
	}
	return string(seen)
}

// covers reports whether b, as planned, accounts for all that is there now. What
// has gone meanwhile does not matter, so that a plan can be applied again.
func (b *Backup) covers(now *Backup) bool {
	if now.State == Complete && b.State != Complete {
		return false // undeleted
	}
	if b.Seen == now.Seen {
		return true
	}
	seen := map[string]bool{}
	for s := b.Seen; len(s) >= markLen; s = s[markLen:] {
		seen[s[:markLen]] = true
	}
	for s := now.Seen; s != ""; s = s[markLen:] {
		if !seen[s[:markLen]] {
			return false
		}
	}
	return true
}
