package retention

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"unicode/utf8"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

// A wave's data is deleted before its last-written files, so a crash leaves at
// most one wave partly deleted. A thousand fill a batch on S3.
const (
	folderWave = 1000
	fileWave   = 32 * 1000 // a single file cannot be left in part
)

// Run finds the backups below root, plans, and applies the plan, from one
// listing. It deletes nothing unless that listing is whole and the plan passes
// the policy's guards.
//
// A backup that is refused does not hold up the others. The error matches
// [vfs.ErrLocked] only if nothing but locks kept backups from going; running
// again finishes the work. A dry run selects the same backups and reads their
// locks, so it too may end in ErrLocked.
func Run(ctx context.Context, root vfs.Path, layout Layout, policy Policy, opts ...vfs.SweepOption) (Result, error) {
	j, err := newJob(root, opts)
	if err != nil {
		return Result{}, err
	}
	if err := errors.Join(policy.Validate(), j.checkMayDelete(policy.HideLocked)); err != nil {
		return Result{Report: j.report}, err
	}
	found, err := j.find(ctx, layout, true)
	if err = cmp.Or(err, found.unclear); err != nil {
		return Result{Report: j.report}, err
	}
	plan, err := policy.Plan(found.Inventory, j.now())
	if err != nil {
		return Result{Report: j.report}, err
	}
	return j.execute(ctx, plan, found)
}

// Apply carries out a plan that was made earlier for the same root. It lists
// the backups again first. If a complete backup that the plan keeps is no longer
// complete, it deletes nothing and fails with [vfs.ErrConflict]. It spares any
// backup with a version that the plan did not see. Its other errors are [Run]'s,
// and after any of them the same plan can be applied again.
func Apply(ctx context.Context, root vfs.Path, plan Plan, opts ...vfs.SweepOption) (Result, error) {
	j, err := newJob(root, opts)
	if err != nil {
		return Result{}, err
	}
	if err := errors.Join(plan.check(root), j.checkMayDelete(plan.HideLocked)); err != nil {
		return Result{Report: j.report}, err
	}
	found, err := j.find(ctx, plan.Layout, true)
	if err == nil {
		err = errors.Join(plan.checkNames(found), plan.checkKept(found))
	}
	if err != nil {
		return Result{Report: j.report}, err
	}
	return j.execute(ctx, plan, found)
}

// check refuses a plan for another place, and one edited past the guards.
func (p Plan) check(root vfs.Path) error {
	if p.Root != root.String() {
		return errs.Invalid("the plan is for %q, not for %q", p.Root, root)
	}
	type need struct{ complete, whole bool }
	kept := map[string]need{}
	names := make(map[string]bool, len(p.Decisions))
	for i := range p.Decisions {
		d := &p.Decisions[i]
		if names[d.Name] {
			return errs.Invalid("the plan decides twice about %q", d.Name)
		}
		names[d.Name] = true
		if k := kept[d.Group]; !d.Remove {
			kept[d.Group] = need{k.complete || d.State == Complete, k.whole || d.restorable()}
		}
	}
	for i := range p.Decisions {
		d := &p.Decisions[i]
		if k := kept[d.Group]; d.Remove && (!k.whole || d.State == Complete && !k.complete) {
			return errs.Invalid("the plan removes %q and keeps no complete backup of its group", d.Name)
		}
	}
	return nil
}

// checkNames fails if JSON has changed a name, whose backup would pass for gone.
func (p Plan) checkNames(found listing) error {
	spoilt := map[string]string{}
	for i := range found.Backups {
		if name := found.Backups[i].Name; !utf8.ValidString(name) {
			spoilt[string([]rune(name))] = name
		}
	}
	for i := range p.Decisions {
		if name, ok := spoilt[p.Decisions[i].Name]; ok {
			if _, exists := found.index[p.Decisions[i].Name]; !exists {
				return errs.Invalid("the name %q is not UTF-8, so a stored plan cannot hold it: plan and apply in one process", name)
			}
		}
	}
	return nil
}

// checkKept fails unless the backups that the plan relies on are still there.
func (p Plan) checkKept(found listing) error {
	// A soft-deleted backup is relied on only where there is no complete one.
	hasComplete := map[string]bool{}
	for i := range p.Decisions {
		if d := &p.Decisions[i]; d.State == Complete && !d.Remove {
			hasComplete[d.Group] = true
		}
	}
	for i := range p.Decisions {
		d := &p.Decisions[i]
		relied := d.State == Complete || d.Reason == KeepOnlyCopy || d.restorable() && !hasComplete[d.Group]
		if d.Remove || !relied || slices.Contains(flawReasons[companion:], d.Reason) {
			continue
		}
		if at, ok := found.index[d.Name]; ok {
			now := &found.Backups[at]
			emptied := now.flaw() > d.flaw()
			if !emptied && (now.State == Complete || d.State != Complete && now.restorable()) {
				continue
			}
		}
		return fmt.Errorf("%w: the plan keeps %q, which has been deleted or damaged since; make a new plan", vfs.ErrConflict, d.Name)
	}
	return nil
}

func (j *job) execute(ctx context.Context, plan Plan, found listing) (Result, error) {
	res := Result{Plan: plan}
	due := countRemoved(plan.Decisions)
	res.Removals = make([]Removal, 0, due)
	targets := make([]target, 0, due)
	for i := range plan.Decisions {
		d := &plan.Decisions[i]
		if !d.Remove {
			continue
		}
		res.Removals = append(res.Removals, Removal{Name: d.Name, Status: NotReached})
		removal := &res.Removals[len(res.Removals)-1]
		switch at, ok := found.index[d.Name]; {
		case !ok:
			removal.Status = Removed
		case !d.covers(&found.Backups[at]):
			removal.Status = Changed
		default:
			now := &found.Backups[at]
			targets = append(targets, target{Removal: removal, entries: found.entries[at], damaged: now.State == Remnant && !now.Recoverable})
			found.entries[at] = nil
		}
	}
	for _, entries := range found.entries {
		j.spare(entries)
	}

	size := fileWave
	if plan.Layout.Folder {
		size = folderWave
	}
	var err error
	for wave := range slices.Chunk(targets, size) {
		if err = j.removeWave(ctx, wave, plan.HideLocked); err != nil {
			break
		}
		clear(wave)
	}
	j.progress()
	res.Report = j.report
	if err != nil {
		return res, err
	}
	return res, res.err()
}

// removeWave fails only if the work cannot go on.
func (j *job) removeWave(ctx context.Context, wave []target, hide bool) error {
	for i := range wave {
		wave[i].fates = make([]fate, len(wave[i].entries))
	}
	err := j.checkLocks(ctx, wave)
	for r := roleData; r < roleForeign && err == nil; r++ {
		err = j.removeRole(ctx, wave, r)
	}
	if hide && err == nil {
		err = j.each(ctx, wave, j.hide)
	}
	for i := range wave {
		j.settle(&wave[i])
	}
	j.progress()
	return err
}

// removeRole deletes, in shared batches, the files with one role of each backup
// that has come so far.
func (j *job) removeRole(ctx context.Context, wave []target, r role) error {
	type id struct{ path, version string }
	type place struct {
		*target
		entry int
	}
	var versions []vfs.Version
	pending := map[id]place{}
	for i := range wave {
		t := &wave[i]
		if !t.clearFor(r) {
			continue
		}
		for k := range t.entries {
			if e := &t.entries[k]; e.role == r {
				versions = append(versions, e.Version)
				pending[id{e.Path.String(), e.ID}] = place{t, k}
			}
		}
	}
	if len(versions) == 0 {
		return nil
	}
	onEvent := vfs.WithEvents(func(e vfs.Event) {
		key := id{e.Version.Path.String(), e.Version.ID}
		p, ok := pending[key]
		if !ok {
			return // written since our listing, and spared
		}
		delete(pending, key)
		if p.fates[p.entry] = (fate{e.Outcome, e.Err}); e.Outcome == vfs.Removed {
			j.count(e)
		}
	})
	return j.inner(ctx, func(opts []vfs.SweepOption) (vfs.Report, error) {
		report, err := vfs.PurgeVersions(ctx, j.root, slices.Values(versions), append(opts, onEvent)...)
		if len(pending) == 0 {
			return report, nil // every outcome is known, and refusals are in the fates
		}
		for _, p := range pending {
			if err == nil {
				p.fates[p.entry].outcome = vfs.Kept // it was not seen to go
			} else if !j.opts.DryRun && report.Requests > 0 && !errors.Is(err, fs.ErrPermission) {
				p.damaged = true // a request may have taken effect without a reply
			}
		}
		return report, err
	})
}
