package retention

import (
	"context"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/verify"
)

// This file reads the backups that a plan relies on. Deciding by the verdicts needs no I/O.

// damaged reports whether a check has found b so.
func (b *Backup) damaged() bool { return verify.IsDamaged(b.Verdict) }

// hollow reports whether a check has found nothing to restore in b.
func (b *Backup) hollow() bool { return verify.IsHollow(b.Verdict) }

// keepAllIfNoneGood spares a group in which damage was found, and nothing better.
func keepAllIfNoneGood(group []Decision) {
	hasDamage := slices.ContainsFunc(group, func(d Decision) bool { return d.damaged() })
	if hasDamage && !slices.ContainsFunc(group, func(d Decision) bool { return d.sound() }) {
		for i := range group {
			group[i].spare(KeepNoneGood)
		}
	}
}

func (b *Backup) proven() bool { return verify.IsProven(b.Verdict) }

// keepLastGood lets no unchecked backup take the place of the last one that is proven.
func keepLastGood(group []Decision) {
	if group[0].Idle {
		return
	}
	for i := range slices.Backward(group) {
		if group[i].proven() {
			group[i].spare(KeepLastGood)
			return
		}
	}
}

// checkedPlan plans again for as long as a check changes what counts as a backup.
func (j *job) checkedPlan(ctx context.Context, policy Policy, found listing, now time.Time) (Plan, error) {
	// The caller is asked about pins, and the caps apply, once the verdicts are in.
	draft := policy
	draft.Pinned = nil
	draft.MaxRemove = 0
	draft.MaxShare = 0
	for {
		plan, err := draft.plan(j.matcher, found.Inventory, found.all, now)
		if err != nil {
			return Plan{}, asFinding(err)
		}
		changed, err := j.checkRelied(ctx, found.all, now, reach{everyGroup: policy.MaxAge > 0})
		if err == nil && !changed {
			changed, err = j.checkPeriods(ctx, draft, found.all, now)
		}
		if err == nil && !changed {
			changed, err = j.checkBeforeLocking(ctx, plan, found.all, now)
		}
		switch {
		case err != nil:
			return Plan{}, err
		case !changed && policy.Pinned == nil:
			if err := policy.checkCap(found.all); err != nil {
				return Plan{}, asFinding(err)
			}
			return plan, nil
		}
		for i := range found.all {
			found.all[i] = Decision{Backup: found.all[i].Backup}
		}
		if !changed {
			plan, err = policy.plan(j.matcher, found.Inventory, found.all, now)
			return plan, asFinding(err)
		}
	}
}

// reach says how far the checks go.
type reach struct {
	// everyGroup also checks the groups that lose no backup.
	everyGroup bool
	// sample says that the backups are only a [sample], so that a group's checks end at
	// the first hollow one.
	sample bool
}

// checkRelied checks the groups that lose a backup. It reports whether it has found one
// that does not count after all.
func (j *job) checkRelied(ctx context.Context, all []Decision, now time.Time, r reach) (changed bool, _ error) {
	if j.tree.Verify == vfs.VerifyNone {
		return false, nil
	}
	// An idle group relies on those that go on.
	everyGroup := r.everyGroup || slices.ContainsFunc(all, func(d Decision) bool { return d.Idle && d.Remove })
	var relied [][]Decision
	for group := range groups(all) {
		if !group[0].Idle && (everyGroup || countRemoved(group) > 0) {
			relied = append(relied, group)
		}
	}
	before := j.hollows.Load()
	err := j.tree.EachUpTo(ctx, verify.AtOnce, len(relied), func(ctx context.Context, i int) error {
		return j.checkNewest(ctx, relied[i], now, r)
	})
	if err == nil && j.tree.Verify == vfs.VerifyAll {
		err = j.tree.EachUpTo(ctx, verify.AtOnce, len(all), func(ctx context.Context, i int) error {
			if all[i].Remove {
				return nil
			}
			return j.check(ctx, &all[i].Backup)
		})
	}
	return j.hollows.Load() > before, err
}

// checkNewest goes back through a group until a backup is fit to rely on. One that is
// dated in the future fills no place, but is a sign of life.
func (j *job) checkNewest(ctx context.Context, group []Decision, now time.Time, r reach) error {
	var futureIsSound, passedOver bool
	for i := range slices.Backward(group) {
		d := &group[i]
		future := d.Time.After(now)
		if (future && futureIsSound) || (d.Remove && !passedOver) {
			continue
		}
		if err := j.check(ctx, &d.Backup); err != nil {
			return err
		}
		if d.hollow() && r.sample {
			return nil
		}
		futureIsSound = d.sound()
		passedOver = passedOver || d.hollow()
		if d.sound() && !future && !d.MaybeRestored {
			d.spare(KeepNewest)
			if d.proven() {
				return nil
			}
			return j.checkGoing(ctx, group)
		}
	}
	keepAllIfNoneGood(group)
	return nil
}

// checkGoing spares the newest good backup of a group whose newest is unchecked.
func (j *job) checkGoing(ctx context.Context, group []Decision) error {
	newestFirst := make([]int, len(group))
	for i := range group {
		newestFirst[i] = len(group) - 1 - i
	}
	backups := seriesOf(group)
	backups.Read = func(i int) error { return j.check(ctx, &group[i].Backup) }
	err := backups.SeekGood(ctx, newestFirst, verify.AtOnce)
	keepLastGood(group)
	return err
}

// seriesOf works on the group's own decisions, and reads nothing.
func seriesOf(group []Decision) verify.Series {
	return verify.Series{
		Sound:   func(i int) bool { return group[i].sound() },
		Goes:    func(i int) bool { return group[i].Remove },
		Verdict: func(i int) *vfs.Verdict { return group[i].Verdict },
	}
}

// check gives a complete backup its verdict, unless it has one.
func (j *job) check(ctx context.Context, b *Backup) error {
	if b.Verdict != nil || b.State != Complete {
		return nil
	}
	var files []verify.File
	for _, f := range j.dataFiles(b) {
		if f.History[0].Live() {
			files = append(files, verify.Version(verify.Stored(f), 0))
		}
	}
	checker := verify.Checker{Store: j.tree.Store, Own: j.tree.Check, Thrifty: true}
	verdict, err := checker.All(ctx, files)
	if err != nil {
		return errs.New(nil, "checking the backup %s: %w", errs.Quote(b.Name), err)
	}
	counted := b.data() > 0
	b.Verdict = &verdict
	if b.damaged() {
		j.tree.Damage(driver.Entry{Key: j.tree.Prefix + b.Name}, verdict.Reason)
	}
	if b.damaged() || (counted && b.hollow()) {
		j.hollows.Add(1)
	}
	return nil
}
