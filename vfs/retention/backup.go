package retention

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"hash/fnv"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/history"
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
	// or was never finished. So is a companion without its backup, and a backup
	// without a required companion.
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
	// MaybeRestored says that Time is that of a write which may have brought back an
	// older version. Such a backup takes no other's place.
	MaybeRestored bool `json:"maybeRestored,omitempty"`
	// Size is the bytes in all versions of its files.
	Size int64 `json:"size"`
	// OldSize is the part of Size that a restore would not read.
	OldSize int64 `json:"oldSize,omitempty"`
	// Parts has the size of each required file, where a larger file could hide its failure.
	Parts []int64 `json:"parts,omitempty"`
	// Changed is its latest write or deletion, or zero if the store does not tell.
	Changed time.Time `json:"changed,omitzero"`
	// Verdict is nil unless the backup was read. A plan goes by it.
	Verdict *vfs.Verdict `json:"verdict,omitempty"`
	// Seen is an opaque record of its versions. [Apply] deletes no others.
	Seen string `json:"seen,omitempty"`
}

// restorable reports whether b is complete, or an undelete would make it so.
func (b *Backup) restorable() bool {
	return b.State == Complete || b.State == Deleted || (b.State == Remnant && b.Recoverable)
}

// presence is how much there is of a file.
type presence uint8

const (
	absent presence = iota
	inHistory
	readable
)

// describe fills in what a backup's entries tell.
func (m *matcher) describe(b *Backup, entries []entry) {
	var (
		last     presence
		required = make([]presence, len(m.Required))
		unknown  bool
		stored   int
	)
	for i := range entries {
		e := &entries[i]
		b.Size += e.Size
		b.Changed = history.Later(b.Changed, history.Later(e.ModTime, e.Replaced))
		// Without a marker or a replacement time, nothing dates a deletion.
		undated := e.Replaced.IsZero() && (e.ModTime.IsZero() || (e.first && !e.Current))
		unknown = unknown || undated || e.misdated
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
		}
		for r, glob := range m.Required {
			if matches(glob, e.file) {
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
		b.State = Remnant
		b.Recoverable = data == inHistory
	case last == inHistory && data != absent:
		b.State = Deleted
	case last == inHistory && unknown && stored == 1 && slices.Max(required) == absent:
		// Azure deletes a current version in two steps, and a removal can end between
		// them. That leaves one version of the last-written file, which no grace can date.
		b.State = Remnant
	default:
		b.State = Incomplete
	}
	b.Empty = m.isEmpty(b.State, entries)
	b.Link = !m.Folder && entries[0].Link
	if len(m.Companions) > 0 {
		m.describeParts(b, entries)
	}
	b.Parts = m.parts(b.State, entries)
	b.OldSize = b.Size
	for e := range restored(b.State, entries) {
		b.OldSize -= e.Size
	}
	if m.time < 0 {
		b.Time = cmp.Or(completed(entries), b.Changed)
	}
	if unknown {
		b.Changed = time.Time{}
	}
}

// files yields the entries of each of a backup's files, newest first.
func files(entries []entry) iter.Seq[[]entry] {
	return func(yield func([]entry) bool) {
		start := 0
		for end := 1; end <= len(entries); end++ {
			if end < len(entries) && !entries[end].first {
				continue
			}
			if !yield(entries[start:end]) {
				return
			}
			start = end
		}
	}
}

// restored yields the versions that a restore would read, after an undelete if the backup needs one.
func restored(state State, entries []entry) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for file := range files(entries) {
			i := slices.IndexFunc(file, func(e entry) bool { return !e.DeleteMarker && (e.Current || state != Complete) })
			if i >= 0 && !yield(&file[i]) {
				return
			}
		}
	}
}

// parts returns the sizes of the required files. It is nil where the backup has no other data.
func (m *matcher) parts(state State, entries []entry) []int64 {
	if !m.hasParts() {
		return nil
	}
	var isPart []func(e *entry) bool
	for _, glob := range m.Required {
		isPart = append(isPart, func(e *entry) bool { return matches(glob, e.file) })
	}
	for i, c := range m.Companions {
		if c.Required {
			isPart = append(isPart, func(e *entry) bool { return e.file == strconv.Itoa(i) })
		}
	}
	if !m.Folder {
		isPart = append(isPart, func(e *entry) bool { return e.file == "" })
	}
	sizes := make([]int64, len(isPart))
	for e := range restored(state, entries) {
		for i, is := range isPart {
			if is(e) {
				sizes[i] += e.Size
			}
		}
	}
	return sizes
}

// hasParts reports whether a required file can be a small part of its backup.
func (l Layout) hasParts() bool {
	if !l.Folder {
		return slices.ContainsFunc(l.Companions, func(c Companion) bool { return c.Required })
	}
	other := func(glob string) bool { return glob != l.LastFile && !slices.Contains(l.Required, glob) }
	onlyRequired := len(l.Only) > 0 && !slices.ContainsFunc(l.Only, other)
	return len(l.Required) > 1 || (len(l.Required) == 1 && !onlyRequired)
}

// isEmpty reports whether a restore would find no bytes where the data should be.
// A link has none of its own. The last-written file is the data only if there
// is no other, as it may be a mere sign.
func (m *matcher) isEmpty(state State, entries []entry) bool {
	var present, filled [roleForeign]bool
	required := make([]bool, len(m.Required))
	for e := range restored(state, entries) {
		hasBytes := e.Size > 0 && !e.Link
		for r, glob := range m.Required {
			required[r] = required[r] || (hasBytes && matches(glob, e.file))
		}
		present[e.role] = true
		filled[e.role] = filled[e.role] || hasBytes
	}
	switch {
	case len(required) > 0:
		return slices.Contains(required, false)
	case present[roleData]:
		return !filled[roleData]
	}
	return !filled[roleLast]
}

// mark stands for one version in Backup.Seen. It covers more than the ID, because
// a null version may be written again under the same one. Stored plans hold it in hex.
func (e *entry) mark() [8]byte {
	buf := make([]byte, 0, 256)
	for _, s := range []string{e.file, e.VersionID, e.ETag} {
		buf = append(append(buf, s...), 0)
	}
	h := fnv.New64a()
	h.Write(binary.AppendVarint(binary.AppendVarint(buf, e.Size), e.ModTime.UnixNano()))
	return [8]byte(h.Sum(buf[:0]))
}

// seal makes a listed backup fit for the caller, and lets go of the listing's memory.
func (m *matcher) seal(b *Backup, into *arena) {
	seen := make([]byte, 0, 64)
	for _, e := range m.unpack(make([]entry, 0, 4), b.Seen) {
		mark := e.mark()
		seen = hex.AppendEncode(seen, mark[:])
	}
	b.Name = into.copy(b.Name)
	b.Seen = into.copy(string(seen))
}

// covers reports whether b, as planned, accounts for all that is there now. What
// has gone meanwhile does not matter, so that a plan can be applied again.
func (b *Backup) covers(now State, entries []entry) bool {
	if now == Complete && b.State != Complete {
		return false // undeleted
	}
	return b.saw(entries)
}

// saw reports whether all the entries were there when b was listed.
func (b *Backup) saw(entries []entry) bool {
	marks, _ := hex.DecodeString(b.Seen) // what does not decode covers nothing
	seen := map[[8]byte]bool{}
	for ; len(marks) >= 8; marks = marks[8:] {
		seen[[8]byte(marks)] = true
	}
	return !slices.ContainsFunc(entries, func(e entry) bool { return !seen[e.mark()] })
}

// holdsAsMuch reports whether a backup is as fit for a restore as b was when it was planned.
func (b *Backup) holdsAsMuch(now *Backup, entries []entry) bool {
	if now.State != Complete && (b.State == Complete || !now.restorable()) {
		return false
	}
	sameVersions := len(entries) == len(b.Seen)/hex.EncodedLen(8) && b.saw(entries)
	if sameVersions {
		return true
	}
	// Old versions may have been pruned, and a soft-deleted backup may have been undeleted.
	live := slices.DeleteFunc(entries, func(e entry) bool { return !e.Live() })
	return now.data() >= b.data() && (b.State != Complete || b.saw(live))
}
