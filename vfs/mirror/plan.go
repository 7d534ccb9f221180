package mirror

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/join"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// file is what the two trees have under one name: whole histories in a history
// copy, and otherwise the one entry that a reader gets.
type file struct {
	name     string
	src, dst []driver.Entry
	selected bool
	// doubt says why the listings cannot be acted on.
	doubt error
}

func (f file) inSource() bool { return len(f.src) > 0 }
func (f file) inTarget() bool { return len(f.dst) > 0 }
func (f file) copies() bool   { return f.selected && f.inSource() && f.doubt == nil }

// goes reports whether the file is to be removed.
func (r *run) goes(f file) bool {
	onlyInTarget := !f.inSource() && f.inTarget() && f.dst[0].Live()
	return r.opts.Delete && f.selected && f.doubt == nil && onlyInTarget && !join.IsFolder(f.name) && !f.foreign()
}

// each visits every name of either tree, in byte order.
func (r *run) each(ctx context.Context, visit func(file) error) error {
	return join.Join(ctx, r.src, r.dst, func(src, dst join.File) error {
		f := file{name: src.Name, src: src.Entries, dst: dst.Entries, selected: r.Selects(src.Name), doubt: src.Doubt()}
		if f.inSource() && !r.opts.History {
			_, undated := r.Src.Seen(f.src)
			f.doubt = cmp.Or(f.doubt, undated)
		}
		if f.inSource() || r.opts.Delete {
			f.doubt = cmp.Or(f.doubt, r.Blame(r.Dst, dst.Doubt()))
		}
		return visit(f)
	})
}

// plan is what must be known of all files before the first is changed.
type plan struct {
	// removals counts the files that are to go, of those in the target that are selected.
	removals, selected int
	// clashes says that the target cannot have "a" beside "a/b". Then folders has the
	// source's files that the target has as folders, and ways the names that a file
	// or a folder which is to go must leave free first.
	clashes bool
	folders map[string]bool
	ways    map[string]file
	// blocked says why a way is not cleared after all.
	blocked map[string]error
	// aside ends the name under which a file waits while it changes places with a folder.
	aside string
	// frees says that a removal frees a name. A delete marker would keep it taken.
	frees bool
}

func (r *run) makePlan(ctx context.Context) error {
	p := &r.plan
	p.clashes = r.Dst.Store.NamesClash()
	p.folders = map[string]bool{}
	p.ways = map[string]file{}
	p.blocked = map[string]error{}
	if p.clashes && r.opts.Delete {
		keeps, err := r.Dst.Store.KeepsHistory(ctx)
		p.frees = !keeps && err == nil
	}
	var above ancestors
	var found bool
	err := r.each(ctx, func(f file) error {
		found = found || (f.inSource() && !join.IsFolder(f.name))
		if f.selected && f.inTarget() && !join.IsFolder(f.name) {
			p.selected++
		}
		r.countForeign(f)
		if r.goes(f) {
			p.removals++
		}
		if !p.clashes {
			return nil
		}
		for _, a := range above.of(f.name) {
			if (r.makesWay(a) && f.copies()) || (r.makesWay(f) && a.copies()) {
				p.ways[a.name] = a
			}
			if f.inTarget() && !r.makesWay(f) && !a.inTarget() {
				p.folders[a.name] = true
			}
		}
		above.push(f)
		return nil
	})
	if err == nil && !found {
		err = r.checkSource(ctx)
	}
	if err != nil {
		return err
	}
	return r.checkRemovals(ctx)
}

// checkRemovals refuses more removals than the caller allows. Without a cap, most of a
// target going for good is how swapped trees, or a wrong source, look.
func (r *run) checkRemovals(ctx context.Context) error {
	p := &r.plan
	switch limit := r.opts.MaxRemove; {
	case limit > 0 && p.removals > limit:
		return errs.Hint(fmt.Errorf("%w: %d, and the cap is %d", ErrTooMany, p.removals, limit), "raise the cap if that is right")
	case limit > 0, 2*p.removals <= p.selected, r.opts.History:
		return nil
	}
	keeps, unknown := r.Dst.Store.KeepsHistory(ctx)
	if keeps && unknown == nil {
		return nil
	}
	return store.Refuse(report.GuardRemovals, fmt.Errorf("%w: %d of the target's %d, and no history is known to keep them", ErrTooMany, p.removals, p.selected),
		"check both trees; if that is right, set MaxRemove to at least that many")
}

// isInTheWay reports whether a file, or a folder that it is in, has a name that a copy needs.
func (p *plan) isInTheWay(name string) bool {
	_, found := atOrAbove(p.ways, name)
	return found
}

// atOrAbove looks up a name, and the folders that it is in.
func atOrAbove[T any](byName map[string]T, name string) (value T, found bool) {
	for end := len(name); end > 0 && len(byName) > 0 && !found; end = strings.LastIndexByte(name[:end], '/') {
		value, found = byName[name[:end]]
	}
	return value, found
}

// checkSource is for a source in which no file was found. It looks beyond a key
// range, so that all ranges decide alike.
func (r *run) checkSource(ctx context.Context) error {
	hasFiles, exists, err := r.Src.Survey(ctx)
	switch {
	case err != nil || hasFiles:
		return err
	case !exists || !r.Src.At.IsZero():
		return errs.Classify(fs.ErrNotExist, fs.ErrNotExist)
	case r.opts.Delete:
		return errs.Invalid("the source has no files, so every file of the target would be removed")
	}
	return nil
}

// makesWay reports whether a file of the target will leave its name free.
func (r *run) makesWay(f file) bool { return r.plan.frees && r.goes(f) }

// obstacle returns why the target cannot hold a file of the source, or nil.
func (r *run) obstacle(f file, above []file) error {
	blocked, _ := atOrAbove(r.plan.blocked, f.name)
	switch {
	case !f.copies():
		return nil
	case blocked != nil:
		return blocked
	case join.IsFolder(f.name):
		return errs.Invalid("its key ends in a slash, so it cannot be copied as a file")
	case f.inTarget():
		return nil
	case r.plan.folders[f.name]:
		return errs.New(errs.ErrConflict, "the target has a folder of that name, and cannot hold a file beside it")
	case r.plan.clashes && len(above) > 0:
		return errs.New(errs.ErrConflict, "the target cannot hold both the file %s and a folder of that name", errs.Quote(above[0].name))
	}
	return cmp.Or(r.to.CanHold(r.Dst.Prefix+f.name), r.naming.refusal(f.name))
}

// ancestors finds, for names in byte order, the earlier files that are named as
// their folders are. It holds only the files whose names start the latest.
type ancestors []file

func (a *ancestors) push(f file) { *a = append(*a, f) }

func (a *ancestors) of(name string) (found []file) {
	for len(*a) > 0 && !strings.HasPrefix(name, (*a)[len(*a)-1].name) {
		*a = (*a)[:len(*a)-1]
	}
	for _, f := range *a {
		if strings.HasPrefix(name[len(f.name):], "/") {
			found = append(found, f)
		}
	}
	return found
}
