package retention

import (
	"iter"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/versofs/versofs/internal/errs"
)

// Companion is a file that belongs to a single-file backup, and has a name of its
// own. It is removed with its backup, and only once that is gone. Without its
// backup it counts as an [Incomplete] one.
type Companion struct {
	// File is its path from the backup's folder. It has one *, which stands for
	// what the * in Of stands for, as in "*.sha256" or ".metadata/*".
	File string `json:"file"`
	// Of is the last element of the backup's name, with one *. Empty means "*".
	Of string `json:"of,omitempty"`
	// Required says that a backup is not complete without it.
	Required bool `json:"required,omitempty"`
}

const maxCompanions = 100

func (l Layout) checkCompanions() error {
	if n := len(l.Companions); n > maxCompanions {
		return errs.Invalid("the layout has %d companions, and the most is %d", n, maxCompanions)
	}
	for i, c := range l.Companions {
		switch {
		case l.Folder:
			return errs.Invalid("companions are for backups that are single files, and this layout's are folders")
		case strings.Count(c.File, "*") != 1 || (c.Of != "" && strings.Count(c.Of, "*") != 1):
			return errs.Invalid("the companion %q and the name that it belongs to must have one * each, as in *.sha256", c.File)
		case path.Clean("/"+c.File) != "/"+c.File || strings.Contains(c.Of, "/"):
			return errs.Invalid("the companion %q must be in its backup's folder or below, and that backup's name must be one element", c.File)
		case c.File == "*" || c.File == c.Of:
			return errs.Invalid("the companion %q cannot be told from its backup", c.File)
		case slices.ContainsFunc(l.Companions[:i], func(o Companion) bool { return o.File == c.File && o.of() == c.of() }):
			return errs.Invalid("the layout has the companion %q twice", c.File)
		}
	}
	return nil
}

func (c Companion) of() string {
	if c.Of == "" {
		return "*"
	}
	return c.Of
}

// PathFor returns the companion's path below the root, if the backup of that name has one.
func (c Companion) PathFor(backup string) (path string, ok bool) {
	return rename(backup, c.of(), c.File)
}

// rename turns a path whose end has the form from into one whose end has the form to.
func rename(rel, from, to string) (string, bool) {
	start := len(rel)
	for range strings.Count(from, "/") + 1 {
		if start < 0 {
			return "", false
		}
		start = strings.LastIndexByte(rel[:start], '/')
	}
	before, after, _ := strings.Cut(from, "*")
	stem, starts := strings.CutPrefix(rel[start+1:], before)
	stem, ends := strings.CutSuffix(stem, after)
	if !starts || !ends || stem == "" {
		return "", false
	}
	return rel[:start+1] + strings.Replace(to, "*", stem, 1), true
}

// owners returns the backups that a path could be a companion of, and the file of
// its entries: the companion's index. A backup's own entries have none.
func (m *matcher) owners(rel string) (names []string, file string) {
	for i, c := range m.Companions {
		name, ok := rename(rel, c.File, c.of())
		if !ok || strings.Count(name, "/") != m.depth-1 {
			continue
		}
		if _, _, ok := m.parse(name); ok {
			names = append(names, name)
			file = strconv.Itoa(i)
		}
	}
	return names, file
}

// checksum matches the name of a checksum or a signature.
var checksum = regexp.MustCompile(`(?i)\.(md5|sha\d*|b[23]|crc|sig|minisig)(sum)?$`)

// mayBeBackup reports whether the pattern takes a companion's path for a backup too.
func (m *matcher) mayBeBackup(rel string) bool {
	_, _, single := m.split(rel)
	_, _, matched := m.parse(rel)
	return single && matched && !checksum.MatchString(rel)
}

// companionPath is the reverse of owners.
func (m *matcher) companionPath(name, file string) string {
	i, _ := strconv.Atoi(file)
	rel, _ := rename(name, m.Companions[i].of(), m.Companions[i].File)
	return rel
}

// stray is the packed entries of a companion, which is listed apart from its backup.
type stray struct{ rel, owner, packed string }

// withCompanions adds each companion's entries after those of its backup. An
// orphan becomes a backup of its own, to be purged after the grace period. So one
// that the pattern matches too leaves the listing unclear: it may be a whole backup.
func (f *finder) withCompanions(found *listing, backups iter.Seq2[string, string], strays []stray) iter.Seq2[string, string] {
	return func(yield func(name, packed string) bool) {
		byOwner := map[string]string{}
		for _, s := range strays {
			byOwner[s.owner] += s.packed
		}
		for name, packed := range backups {
			if !yield(name, packed+byOwner[name]) {
				return
			}
			delete(byOwner, name)
		}
		for _, s := range strays {
			packed, isOrphan := byOwner[s.owner]
			if !isOrphan {
				continue
			}
			if found.unclear == nil && f.mayBeBackup(s.rel) {
				found.unclear = refusal(f.root, "", "narrow the name pattern or the companion, so that no file matches both",
					"%q could be a backup, or a companion of %q", s.rel, s.owner)
			}
			if !yield(s.owner, packed) {
				return
			}
			delete(byOwner, s.owner)
		}
	}
}

// describeParts settles the state of a backup that may have companions. Its parts
// come in any order and its own file goes first, so a half is never a [Remnant].
func (m *matcher) describeParts(b *Backup, entries []entry) {
	least := readable
	b.Empty = false
	need := func(file string) {
		i := slices.IndexFunc(entries, func(e entry) bool { return e.file == file && e.Live() })
		if i < 0 {
			i = slices.IndexFunc(entries, func(e entry) bool { return e.file == file && !e.DeleteMarker })
			least = min(least, inHistory)
		}
		if i < 0 {
			least = absent
		}
		b.Empty = b.Empty || i < 0 || entries[i].Size == 0 || entries[i].Link
	}
	need("")
	for i, c := range m.Companions {
		if c.Required {
			need(strconv.Itoa(i))
		}
	}
	b.State = [...]State{absent: Incomplete, inHistory: Deleted, readable: Complete}[least]
}

// keepOrphans keeps the halves that may belong to a backup that stays, although
// the layout names another owner: they have its time, or its name without an ending.
func (m *matcher) keepOrphans(group []Decision) {
	if len(m.Companions) == 0 {
		return
	}
	byName := map[string]*Decision{}
	for tie := range runs(group, func(a, b *Decision) bool { return a.Time.Equal(b.Time) }) {
		stays := slices.ContainsFunc(tie, func(d Decision) bool { return !d.Remove && d.restorable() })
		for i := range tie {
			if d := &tie[i]; d.Remove && d.State == Incomplete {
				byName[d.Name] = d
				if stays {
					d.spare(KeepSameTime)
				}
			}
		}
	}
	for i := 0; i < len(group) && len(byName) > 0; i++ {
		for stem := group[i].Name; !group[i].Remove && group[i].restorable() && path.Ext(stem) != ""; {
			stem = strings.TrimSuffix(stem, path.Ext(stem))
			if byName[stem] != nil {
				byName[stem].spare(KeepCompanion)
			}
		}
	}
}
