package retention

import (
	"cmp"
	"context"
	"errors"
	"slices"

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
// then older ones until one is not damaged: see [vfs.WithVerify]. So is the backup that stays
// for a period which loses another. A damaged one takes no other's place,
// and the error then matches [vfs.ErrDamaged]. An unchecked one pushes out no last good one.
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
		outcome, err := j.carryOut(ctx, decided(found.all), &res)
		if err == nil {
			res.Findings = j.findExpiring(ctx, policy, now, func() []Decision { return found.all })
			err = ctx.Err()
		}
		var texts arena
		for i := range found.all {
			if !j.tree.DryRun && outcome(i).Status == Removed {
				found.all[i].Seen = "" // no version is left to record
			}
			j.seal(&found.all[i].Backup, &texts)
		}
		res.list(outcome)
		return asFinding(policy.verdict(j.matcher, &res, res.failure(j.tree.Report(), err)))
	})
	return res, err
}

// Apply carries out a plan that was made earlier for the same root and endpoint. It lists
// the backups again first. If a backup that the plan relies on has gone or been
// written again, it deletes nothing and fails with [vfs.ErrConflict]. It spares any
// backup with a version that the plan did not see, and all of an idle group that
// has one. It checks backups as [Run] does, and spares a good one that a bad one would
// outlive. Apply never ends in [ErrStale]. Its other errors are [Run]'s, and after any
// of them the same plan can be applied again.
func Apply(ctx context.Context, root vfs.Path, plan Plan, opts ...vfs.SweepOption) (res Result, err error) {
	if err := plan.Validate(); err != nil {
		return Result{}, err
	}
	res.Report, err = start(ctx, op.Retain, root, plan.Layout, opts, func(ctx context.Context, j *job) error {
		if err := errors.Join(plan.check(root), j.checkMayDelete(plan.HideLocked)); err != nil {
			return err
		}
		found, err := j.relist(ctx, plan)
		if err != nil {
			return err
		}
		if err := errors.Join(found.checkNames(), found.checkKept()); err != nil {
			return asFinding(err)
		}
		checked, err := j.checkBeforeApplying(ctx, found)
		if err != nil {
			return err
		}
		res.Plan = plan
		outcome, err := j.carryOut(ctx, found, &res)
		if err == nil {
			res.Findings = j.findExpiring(ctx, plan.policy(), found.now, func() []Decision { return found.kept(checked) })
			err = ctx.Err()
		}
		res.list(func(i int) Removal {
			switch found.standings[i] {
			case unlisted:
				return j.unlisted(plan.Decisions[i].Name)
			case going:
				return outcome(i)
			}
			return Removal{Status: Changed}
		})
		res.Plan = plan.withVerdicts(checked)
		return asFinding(withUnmet(res.failure(j.tree.Report(), err), res.checkExpiring()))
	})
	return res, err
}

// checkBeforeApplying spares what the backups' present state makes a plan need after all.
// It returns the verdicts, by the backups' index in found.
func (j *job) checkBeforeApplying(ctx context.Context, found *relisting) (map[int]*vfs.Verdict, error) {
	all := found.decisions(found.sample.indices(), nil)
	changed, err := j.checkRelied(ctx, all, found.now, reach{sample: true})
	if err == nil && slices.ContainsFunc(all, func(d Decision) bool { return d.hollow() || d.Reason == KeepLastGood }) {
		// Any backup may now be the one to rely on.
		all = found.decisions(found.indices(), found.verdicts(all))
		var changedAgain bool
		changedAgain, err = j.checkRelied(ctx, all, found.now, reach{})
		changed = changed || changedAgain
	}
	if err != nil {
		return nil, err
	}
	for i := range all {
		mayBeOutlivedByDamage := changed && all[i].Idle
		if !all[i].Remove || mayBeOutlivedByDamage {
			found.standings[found.index(all[i].Name)] = staying
		}
	}
	if _, err := j.checkBeforeLocking(ctx, found.plan, all, found.now); err != nil {
		return nil, err
	}
	verdicts := found.verdicts(all)
	return verdicts, j.checkPlannedPeriods(ctx, found, verdicts)
}

// carryOut locks before it removes, so that a series is never left without its locks.
func (j *job) carryOut(ctx context.Context, all backups, res *Result) (outcome func(i int) Removal, err error) {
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
	if name, twice := indexNames(p.Decisions).repeated(); twice {
		return errs.Invalid("the plan decides twice about %q", name)
	}
	type need struct{ complete, whole bool }
	kept := map[string]need{}
	for i := range p.Decisions {
		d := &p.Decisions[i]
		if k := kept[d.Group]; !d.Remove {
			kept[d.Group] = need{k.complete || d.State == Complete, k.whole || d.restorable()}
		}
	}
	for i := range p.Decisions {
		d := &p.Decisions[i]
		k := kept[d.Group]
		keepsAsGood := k.whole && (k.complete || d.State != Complete)
		if d.Remove && !d.Idle && !keepsAsGood {
			return errs.Invalid("the plan removes %q and keeps no complete backup of its group", d.Name)
		}
	}
	return p.checkIdle()
}

// withVerdicts returns the plan with what the checks have shown now. It copies the
// decisions only if that is something new.
func (p Plan) withVerdicts(verdicts map[int]*vfs.Verdict) Plan {
	copied := false
	for i := range p.Decisions {
		was := p.Decisions[i].Verdict
		now := verdicts[i]
		if now == nil || (was != nil && *was == *now) {
			continue
		}
		if !copied {
			p.Decisions = slices.Clone(p.Decisions)
			copied = true
		}
		p.Decisions[i].Verdict = now
	}
	return p
}
