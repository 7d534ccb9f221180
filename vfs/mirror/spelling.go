package mirror

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// A disk may take "Docs" and "docs" for one name. Copying the one and removing the
// other would then lose the file. So a sync that removes renames instead, and any
// other name that the disk cannot give a place of its own is refused.

// naming is what a target on disk says to the source's new names. Its keys are the
// names of files and of folders, without a final slash.
type naming struct {
	refused map[string]error
	// renames has a folder before what is in it.
	renames []rename
}

// rename is a change of spelling. Its folder has the new spelling already.
type rename struct{ folder, from, to string }

// refusal returns why the target cannot have a name or one of its folders, or nil.
func (n *naming) refusal(name string) error { return n.refused[outermost(n.refused, name)] }

// outermost returns the shortest of a name and its folders that is a key of m, or "".
func outermost[V any](m map[string]V, name string) string {
	for end := 1; end <= len(name) && len(m) > 0; end++ {
		if end < len(name) && name[end] != '/' {
			continue
		}
		if _, found := m[name[:end]]; found {
			return name[:end]
		}
	}
	return ""
}

// planNames changes nothing on the disk, and leaves the target's listing as the
// renames will make it. Each round goes one level deeper into renamed folders.
func (r *run) planNames(ctx context.Context, renaming bool) error {
	r.naming = naming{}
	if r.Dst.Store.Disk() == nil {
		return nil
	}
	// taken has both spellings of each rename, and true for the new one.
	taken := map[string]bool{}
	for {
		scan := &nameScan{run: r, taken: taken, renaming: renaming, refused: map[string]error{}, renames: map[string]rename{}}
		if err := scan.all(ctx); err != nil {
			return err
		}
		if err := scan.spareLeftOut(ctx); err != nil {
			return err
		}
		r.naming.refused = scan.refused
		if len(scan.renames) == 0 {
			return nil
		}
		for _, old := range slices.Sorted(maps.Keys(scan.renames)) {
			change := scan.renames[old]
			r.naming.renames = append(r.naming.renames, change)
			taken[old] = false
			taken[change.folder+change.to] = true
		}
		if err := r.dst.Rename(scan.newName); err != nil {
			return err
		}
	}
}

// respell makes the planned renames, and plans the rest by a new listing.
func (r *run) respell(ctx context.Context) error {
	if r.DryRun || len(r.naming.renames) == 0 {
		r.report.Renamed = int64(len(r.naming.renames))
		return nil
	}
	for _, change := range r.naming.renames {
		if err := r.Dst.Store.Disk().Respell(ctx, r.Dst.Prefix, change.folder, change.from, change.to); err != nil {
			return r.Blame(r.Dst, errs.New(nil, "renaming %s to %s: %w", errs.Quote(change.folder+change.from), errs.Quote(change.to), err))
		}
		r.report.Renamed++
	}
	listing, err := r.List(ctx, r.Dst, false, nil)
	if err != nil {
		return r.Blame(r.Dst, err)
	}
	r.dst.Replace(listing)
	if err := r.planNames(ctx, false); err != nil {
		return err
	}
	r.plan = plan{}
	return r.makePlan(ctx)
}

// nameScan is one round of planNames. It holds the names of one folder, and of those above it.
type nameScan struct {
	*run
	taken    map[string]bool
	renaming bool
	open     []level

	refused map[string]error
	// renames are by the old name.
	renames map[string]rename
}

// level is a folder whose files are coming by.
type level struct {
	prefix string
	uses   map[string]use
}

// use says who has an element of a folder, as a file or as a folder.
type use struct{ inSource, inTarget, copied bool }

func (s *nameScan) all(ctx context.Context) error {
	s.open = []level{{uses: map[string]use{}}}
	err := s.each(ctx, func(f file) error {
		for !strings.HasPrefix(f.name, s.open[len(s.open)-1].prefix) {
			if err := s.closeLevel(); err != nil {
				return err
			}
		}
		s.add(f)
		return nil
	})
	for err == nil && len(s.open) > 0 {
		err = s.closeLevel()
	}
	// What was found within a folder that has no place yet was asked of another.
	maps.DeleteFunc(s.renames, func(_ string, change rename) bool { return outermost(s.refused, change.folder) != "" })
	return err
}

func (s *nameScan) add(f file) {
	copied := f.copies() && (f.inTarget() || s.to.CanHold(s.Dst.Prefix+f.name) == nil)
	start := 0
	for depth, element := range strings.Split(f.name, "/") {
		if depth == len(s.open) {
			s.open = append(s.open, level{prefix: f.name[:start], uses: map[string]use{}})
		}
		uses := s.open[depth].uses
		was := uses[element]
		uses[element] = use{inSource: was.inSource || f.inSource(), inTarget: was.inTarget || f.inTarget(), copied: was.copied || copied}
		start += len(element) + 1
	}
}

// closeLevel asks the disk about the innermost folder's new names. Of two that are
// one, the target's keeps its place, and else the first in byte order.
func (s *nameScan) closeLevel() error {
	l := s.open[len(s.open)-1]
	s.open = s.open[:len(s.open)-1]
	var names []string
	for name, u := range l.uses {
		if u.copied && !u.inTarget && !s.taken[l.prefix+name] {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	refusals, err := s.Dst.Store.Disk().CheckNames(s.Dst.Prefix, l.prefix, names)
	for _, name := range names {
		if refusals[name] != nil {
			s.refused[l.prefix+name] = s.resolve(l, name, refusals[name])
		}
	}
	return s.Blame(s.Dst, err)
}

// resolve plans a rename, if that gives a name its place. It returns the refusal
// that stands without one.
func (s *nameScan) resolve(l level, name string, refusal error) error {
	clash, ok := errs.As[*driver.SpellingError](refusal)
	if !ok || clash.Other == "" {
		return refusal
	}
	old := l.prefix + clash.Other
	other := l.uses[clash.Other]
	_, renamedBefore := s.taken[old]
	_, renamedNow := s.renames[old]
	switch {
	case other.inSource || renamedBefore || renamedNow:
		return errs.Hint(refusal, "rename one of the two in the source, or leave one out")
	case !s.renaming:
		return errs.Hint(refusal, "rename it in the target")
	case other.inTarget && !s.opts.Delete:
		return errs.Hint(refusal, "rename it in the target, as a sync that deletes would")
	}
	// A name that neither listing has is an empty folder's.
	s.renames[old] = rename{folder: l.prefix, from: clash.Other, to: name}
	return refusal
}

// newName returns what this round's renames make of one of the target's names.
func (s *nameScan) newName(name string) string {
	old := outermost(s.renames, name)
	if old == "" {
		return name
	}
	change := s.renames[old]
	return change.folder + change.to + name[len(old):]
}

// spareLeftOut gives up the renames by which a file that the filter spares would be selected.
func (s *nameScan) spareLeftOut(ctx context.Context) error {
	if len(s.renames) == 0 {
		return nil
	}
	return s.each(ctx, func(f file) error {
		if f.inTarget() && !f.selected && s.Selects(s.newName(f.name)) {
			delete(s.renames, outermost(s.renames, f.name))
		}
		return nil
	})
}

// spellsOtherwise reports whether a source on disk answers to a key only because it
// has the name in another spelling.
func (r *run) spellsOtherwise(key string) bool {
	if r.Src.Store.Disk() == nil {
		return false
	}
	_, other := errs.As[*driver.SpellingError](r.Src.Store.Disk().CheckSpelling(r.Src.Prefix, key[len(r.Src.Prefix):]))
	return other
}
