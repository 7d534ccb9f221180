package retention

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Run finds the backups below root, plans, and applies the plan, from one
// listing. It deletes nothing unless that listing is whole and the plan passes
// the policy's guards.
//
// Before a group loses a backup, and for Policy.MaxAge, its newest is read and checked, and
// then older ones until one is not damaged: see [vfs.WithVerify]. A damaged one takes no
// other's place, and the error then matches [vfs.ErrDamaged].
//
// A backup that is refused does not hold up the others. The error matches
// [vfs.ErrLocked] only if nothing but locks kept backups from going; running
// again finishes the work. A dry run selects the same backups and reads their
// locks, so it too may end in ErrLocked, or in [ErrStale].
//
// After its work it reads the bucket's lifecycle rules, if it may. It ends in
// [ErrExpiring] if one is certain to take what is to stay.
func Run(ctx context.Context, root vfs.Path, layout Layout, policy Policy, opts ...vfs.SweepOption) (res Result, err error) {
	res.Report, err = start(ctx, op.Retain, root, layout, opts, func(ctx context.Context, j *job) error {
		if err := errors.Join(policy.Validate(), j.checkMayDelete(policy.HideLocked)); err != nil {
			return err
		}
		found, err := j.findForPlan(ctx)
		if err != nil {
			return err
		}
		now, err := j.tree.Present()
		if err != nil {
			return err
		}
		if res.Plan, err = j.checkedPlan(ctx, j.sealingPins(policy), found, now); err != nil {
			return err
		}
		if err := j.spareHiddenByRules(ctx, policy, found.all, now); err != nil {
			return err
		}
		outcome, err := j.carryOut(ctx, found.all, &res)
		if err == nil {
			res.Findings = j.findExpiring(ctx, policy, found.all, now)
			err = ctx.Err()
		}
		var texts arena
		for i := range found.all {
			if !j.tree.DryRun && outcome(i).Status == Removed {
				found.all[i].Seen = "" // no version is left to record
			}
			j.seal(&found.all[i].Backup, &texts)
		}
		return asFinding(policy.verdict(j.matcher, &res, res.finish(outcome, j.tree.Report(), err)))
	})
	return res, err
}

// Apply carries out a plan that was made earlier for the same root and endpoint. It lists
// the backups again first. If a backup that the plan relies on has gone or been
// written again, it deletes nothing and fails with [vfs.ErrConflict]. It spares any
// backup with a version that the plan did not see, and all of an idle group that
// has one. A plan does not hold its policy, so Apply never ends in [ErrStale] or
// [ErrExpiring]. Its other errors are [Run]'s, and after any of them the same plan can
// be applied again.
func Apply(ctx context.Context, root vfs.Path, plan Plan, opts ...vfs.SweepOption) (res Result, err error) {
	if err := plan.Validate(); err != nil {
		return Result{}, err
	}
	res.Report, err = start(ctx, op.Retain, root, plan.Layout, opts, func(ctx context.Context, j *job) error {
		if err := errors.Join(plan.check(root), j.checkMayDelete(plan.HideLocked)); err != nil {
			return err
		}
		found, err := j.find(ctx)
		if err != nil {
			return err
		}
		sortBackups(found.all)
		index := make(map[string]int, len(found.all))
		for i := range found.all {
			index[found.all[i].Name] = i
		}
		if err := errors.Join(plan.checkNames(index), plan.checkKept(j.matcher, found.all, index)); err != nil {
			return asFinding(err)
		}
		for i := range plan.Decisions {
			d := &plan.Decisions[i]
			if at, ok := index[d.Name]; ok {
				now := &found.all[at]
				now.Remove = d.Remove && d.covers(now.State, j.unpack(nil, now.Seen))
				now.Small = d.Small
				now.Idle = d.Idle
			}
		}
		plan.spareWoken(j.matcher, found.all)
		if err := j.checkBeforeApplying(ctx, plan, found.all); err != nil {
			return err
		}
		res.Plan = plan.withVerdicts(found.all, index)
		outcome, err := j.carryOut(ctx, found.all, &res)
		removals := make([]Removal, len(plan.Decisions))
		for i := range plan.Decisions {
			d := &plan.Decisions[i]
			switch at, listed := index[d.Name]; {
			case !d.Remove:
			case !listed:
				removals[i] = j.unlisted(d.Name)
			case found.all[at].Remove:
				removals[i] = outcome(at)
			default:
				removals[i].Status = Changed
			}
		}
		return asFinding(res.finish(func(i int) Removal { return removals[i] }, j.tree.Report(), err))
	})
	return res, err
}

// checkBeforeApplying spares what the backups' present state makes a plan need after all.
func (j *job) checkBeforeApplying(ctx context.Context, plan Plan, all []Decision) error {
	now, err := j.tree.Present()
	if err != nil {
		return err
	}
	changed, err := j.checkRelied(ctx, all, now, false)
	if err != nil {
		return err
	}
	for i := range all {
		if changed && all[i].Idle {
			all[i].Remove = false // it may have been outlived only by what is damaged
		}
	}
	_, err = j.checkBeforeLocking(ctx, plan, all, now)
	return err
}

// carryOut locks before it removes, so that a series is never left without its locks.
func (j *job) carryOut(ctx context.Context, all []Decision, res *Result) (outcome func(i int) Removal, err error) {
	var unlocked error
	if res.Locks, unlocked, err = j.lock(ctx, res.Plan.Locking); err != nil {
		return func(int) Removal { return Removal{Status: NotReached} }, store.Fail(op.Retain.Name, j.root, err)
	}
	outcome, err = j.remove(ctx, all, res.Plan.HideLocked)
	return outcome, cmp.Or(err, store.Fail(op.Retain.Name, j.root, unlocked))
}

// checkMayDelete refuses, before any request, what could not be carried out.
func (j *job) checkMayDelete(hide bool) error {
	if err := j.tree.CheckDelete(); err != nil {
		return err
	}
	if hide && !j.tree.Store.Versioned {
		return errs.New(errors.ErrUnsupported, "backups cannot be hidden in a plain store, where a delete may destroy them")
	}
	return nil
}

// check refuses a plan for another place, and one edited past the guards.
func (p Plan) check(root vfs.Path) error {
	if p.Root != root.String() {
		return errs.Invalid("the plan is for %q, not for %q", p.Root, root)
	}
	if err := p.CheckEndpoint(root); err != nil {
		return err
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
		if k := kept[d.Group]; d.Remove && !d.Idle && (!k.whole || d.State == Complete && !k.complete) {
			return errs.Invalid("the plan removes %q and keeps no complete backup of its group", d.Name)
		}
	}
	return p.checkIdle()
}

// checkNames fails if JSON has changed a name, whose backup would pass for gone.
func (p Plan) checkNames(index map[string]int) error {
	spoilt := map[string]string{}
	for name := range index {
		if !utf8.ValidString(name) {
			spoilt[string([]rune(name))] = name
		}
	}
	for i := range p.Decisions {
		if name, ok := spoilt[p.Decisions[i].Name]; ok {
			if _, exists := index[p.Decisions[i].Name]; !exists {
				return errs.Invalid("the name %q is not UTF-8, so a stored plan cannot hold it: plan and apply in one process", name)
			}
		}
	}
	return nil
}

// checkKept fails unless the backups that the plan relies on are as it saw them.
func (p Plan) checkKept(m *matcher, found []Decision, index map[string]int) error {
	// Small, empty and soft-deleted backups are relied on only where there is nothing better.
	hasSound := map[string]bool{}
	for i := range p.Decisions {
		if d := &p.Decisions[i]; d.sound() && !d.Remove {
			hasSound[d.Group] = true
		}
	}
	for i := range p.Decisions {
		d := &p.Decisions[i]
		best := d.sound() || d.Reason == KeepOnlyCopy || d.Reason == KeepLastLarge
		relied := best || d.restorable() && !hasSound[d.Group]
		if d.Remove || !relied {
			continue
		}
		at, exists := index[d.Name]
		if !exists || !d.holdsAsMuch(&found[at].Backup, m.unpack(nil, found[at].Seen)) {
			return fmt.Errorf("%w: the plan keeps %q, which has been deleted or changed since; make a new plan", vfs.ErrConflict, d.Name)
		}
	}
	return nil
}

// withVerdicts returns the plan with what the checks have shown now. It copies the
// decisions only if that is something new.
func (p Plan) withVerdicts(all []Decision, index map[string]int) Plan {
	copied := false
	for i := range p.Decisions {
		at, listed := index[p.Decisions[i].Name]
		if was := p.Decisions[i].Verdict; !listed || all[at].Verdict == nil || (was != nil && *was == *all[at].Verdict) {
			continue
		}
		if !copied {
			p.Decisions = slices.Clone(p.Decisions)
			copied = true
		}
		p.Decisions[i].Verdict = all[at].Verdict
	}
	return p
}
