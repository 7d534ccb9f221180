package retention

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

const (
	maxBackups  = 2_000_000
	maxVersions = 10_000_000
	maxExamples = 10
)

// Inventory is what one listing found.
type Inventory struct {
	// Root is the URL that was listed.
	Root   string `json:"root"`
	Layout Layout `json:"layout"`
	// Backups are in no particular order.
	Backups []Backup `json:"backups"`
	Ignored Ignored  `json:"ignored"`
	// ControlFiles counts the ignored files that are in the layout's ControlFolder.
	ControlFiles int64 `json:"controlFiles,omitempty"`
}

// Ignored counts the files that are no part of a backup. They are never touched.
type Ignored struct {
	Files int64 `json:"files"`
	// Examples are the first ten, as paths below the root.
	Examples []string `json:"examples,omitempty"`
}

func (g *Ignored) add(rel string) {
	if g.Files++; len(g.Examples) < maxExamples {
		g.Examples = append(g.Examples, rel)
	}
}

// Find lists the backups below root, including the soft-deleted and the
// unfinished. If the listing fails part way, it returns none of it.
func Find(ctx context.Context, root vfs.Path, layout Layout, opts ...vfs.SweepOption) (Inventory, error) {
	j, err := newJob(root, opts)
	if err != nil {
		return Inventory{}, err
	}
	found, err := j.find(ctx, layout, false)
	if err = cmp.Or(err, found.unclear); err != nil {
		return Inventory{}, err
	}
	return found.Inventory, nil
}

// listing is an inventory with the versions behind it.
type listing struct {
	Inventory
	entries [][]entry // of each backup, if they were asked for
	index   map[string]int32
	// unclear says why no plan can be made from it. An earlier plan can be applied.
	unclear error
}

func (j *job) find(ctx context.Context, layout Layout, keepEntries bool) (listing, error) {
	m, err := layout.compile()
	if err != nil {
		return listing{}, err
	}
	f := finder{matcher: m, keepEntries: keepEntries, maxBackups: maxBackups, maxVersions: maxVersions}
	f.found = listing{Inventory: Inventory{Root: j.root.String(), Layout: layout}, index: map[string]int32{}}
	err = j.inner(ctx, func(opts []vfs.SweepOption) (vfs.Report, error) {
		for v, err := range vfs.TreeVersions(ctx, j.root, opts...) {
			if err != nil {
				return vfs.Report{}, err
			}
			rel, err := vfs.Rel(j.root, v.Path)
			if err == nil {
				err = f.add(rel, vfs.IsFolder(v.Path), v)
			}
			if err != nil {
				return vfs.Report{}, err
			}
		}
		return vfs.Report{}, f.flush()
	})
	if err != nil {
		return listing{}, err
	}
	return f.found, nil
}

// finder sorts a listing into backups, holding the entries of one at a time.
type finder struct {
	*matcher
	keepEntries             bool
	maxBackups, maxVersions int

	found    listing
	versions int

	// The previous entry's file.
	rel         string
	placeholder bool

	// The name being read, and what has come for it.
	backup     Backup
	matched    bool
	hasForeign bool
	entries    []entry
	files      []string
}

func (f *finder) add(rel string, placeholder bool, v vfs.Version) error {
	first := rel != f.rel || placeholder != f.placeholder
	f.rel, f.placeholder = rel, placeholder
	role := roleForeign
	name, file, ok := f.split(rel, placeholder)
	if ok && name != f.backup.Name {
		if err := f.flush(); err != nil {
			return err
		}
		f.backup = Backup{Name: strings.Clone(name)}
		f.backup.Time, f.backup.Group, f.matched = f.parse(f.backup.Name)
		var zone string
		if f.backup.Time, zone = f.inUTC(f.backup.Time); f.matched && zone != "" && f.found.unclear == nil {
			f.found.unclear = refusal(f.found.Root, "Location", "set Location to the zone in which the backups were taken",
				"the time zone %s in %q is unknown or has several meanings", zone, name)
		}
	}
	if ok && f.matched {
		role = f.role(file, placeholder)
		f.hasForeign = f.hasForeign || role == roleForeign
	}
	if role == roleForeign {
		if first && !placeholder {
			f.found.Ignored.add(rel)
			if f.ControlFolder != "" && strings.HasPrefix(rel, f.ControlFolder+"/") {
				f.found.ControlFiles++
			}
		}
		return nil
	}
	if f.versions++; f.versions > f.maxVersions {
		return f.tooLarge(f.maxVersions, "versions of backups")
	}
	f.entries = append(f.entries, entry{Version: v, role: role, first: first})
	f.files = append(f.files, file)
	return nil
}

// flush ends the backup that was being read.
func (f *finder) flush() error {
	entries, files := f.entries, f.files
	// A folder stays while it holds somebody else's file.
	for i := len(entries) - 1; i >= 0 && f.hasForeign; i-- {
		if entries[i].role == rolePlaceholder {
			entries, files = slices.Delete(entries, i, i+1), slices.Delete(files, i, i+1)
		}
	}
	f.entries, f.files, f.hasForeign = f.entries[:0], f.files[:0], false
	if len(entries) == 0 {
		return nil
	}
	found := &f.found
	f.describe(&f.backup, entries, files)
	if !f.recognise(entries, files) {
		for i, e := range entries {
			if e.first && e.role != rolePlaceholder {
				found.Ignored.add(f.backup.Name + "/" + files[i])
			}
		}
		return nil
	}
	if len(found.Backups) == f.maxBackups {
		return f.tooLarge(f.maxBackups, "backups")
	}
	if _, twice := found.index[f.backup.Name]; twice {
		return fmt.Errorf("the store did not list the files of %q together, so its listing cannot be trusted", f.backup.Name)
	}
	found.index[f.backup.Name] = int32(len(found.Backups))
	found.Backups = append(found.Backups, f.backup)
	if f.keepEntries {
		found.entries = append(found.entries, slices.Clone(entries))
	}
	return nil
}

// recognise reports whether a folder shows any sign of being a backup: a time in
// its name, or a file that the layout names. A wide pattern would otherwise make
// an unfinished backup of every neighbour. Where there is no last-written file
// the required ones are marked to go last, so that the sign outlasts the rest.
func (f *finder) recognise(entries []entry, files []string) bool {
	if f.time >= 0 || len(f.Required) == 0 || slices.ContainsFunc(entries, func(e entry) bool { return e.role == roleLast }) {
		return true
	}
	known := false
	for i := range entries {
		if entries[i].role == roleData && slices.ContainsFunc(f.Required, func(glob string) bool { return matches(glob, files[i]) }) {
			entries[i].role, known = roleLast, true
		}
	}
	return known
}

func (f *finder) tooLarge(limit int, what string) error {
	return errs.Invalid("%q holds more than %d %s, the most for one plan: narrow the path or the name pattern", f.found.Root, limit, what)
}
