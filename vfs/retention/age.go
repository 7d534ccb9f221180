package retention

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/history"
)

// ErrStale means that a group has no complete backup within [Policy.MaxAge], or
// has stopped and is no node that [Policy.ExpireIdle] could remove. The plan has
// been carried out all the same, as far as locks allowed.
var ErrStale = errors.New("the backups are too old")

// Newest returns, by group, when the newest complete backup was taken. The time
// is zero if the group has none. Small and empty backups and links do not count, and
// one that is dated in the future counts from when it was written. A group that has
// expired as idle is left out. So are those taken on demand, unless there is no
// other: they then count as one, without a name.
func (p Plan) Newest() map[string]time.Time {
	scheduled, onDemand := map[string]time.Time{}, map[string]time.Time{}
	for group := range groups(p.Decisions) {
		switch name := group[0].Group; {
		case group[0].Idle:
		case group[0].OnDemand:
			onDemand[""] = history.Later(onDemand[""], p.lastTaken(group))
		default:
			scheduled[name] = history.Later(scheduled[name], p.lastTaken(group))
		}
	}
	if len(scheduled) == 0 {
		return onDemand
	}
	return scheduled
}

// lastTaken is when a group's newest sound backup was taken, or zero.
func (p Plan) lastTaken(group []Decision) (last time.Time) {
	onlyDates := p.Layout.onlyDates()
	for i := range group {
		d := &group[i]
		switch {
		case !d.sound():
		case onlyDates && !d.Changed.Before(d.Time) && d.Changed.Sub(d.Time) < timespec.Day:
			last = history.Later(last, d.Changed) // the name gives only the start of that day
		case !d.Time.After(p.Time) && !d.misdated():
			last = history.Later(last, d.Time)
		case d.OldSize == 0 && !d.MaybeRestored: // otherwise its latest write may be an undelete or a copy
			last = history.Later(last, d.Changed)
		}
	}
	return last
}

// verdict adds, to the error of a plan that was carried out, what the policy
// asks for and no plan can give.
func (p Policy) verdict(m *matcher, res *Result, err error) error {
	plan := res.Plan
	return withUnmet(err, cmp.Or(p.checkAge(plan), res.checkExpiring(), p.checkOutlived(m, plan), checkGrace(plan)))
}

// withUnmet joins the work's error with what is wrong although the work is done.
func withUnmet(err, unmet error) error {
	switch {
	case unmet == nil:
		return err
	case err == nil:
		return unmet
	case errors.Is(err, vfs.ErrLocked):
		// ErrLocked would say that waiting is all it takes.
		return errs.New(nil, "%w; also, locks kept some backups from going", unmet)
	}
	// ErrStale would say that the plan was carried out.
	return errs.New(nil, "%w; also, %s", err, unmet.Error())
}

func (p Plan) where(group string) string {
	if group == "" {
		return errs.Quote(p.Root)
	}
	return "the group " + errs.Quote(group) + " of " + errs.Quote(p.Root)
}

func (p Policy) checkAge(plan Plan) error {
	if p.MaxAge == 0 {
		return nil
	}
	newest := plan.Newest()
	if len(newest) == 0 {
		newest[""] = time.Time{}
	}
	recent := func(group string) bool { return plan.Time.Sub(newest[group]) <= p.MaxAge }
	stale := slices.DeleteFunc(slices.Sorted(maps.Keys(newest)), recent)
	if len(stale) == 0 {
		return nil
	}
	group := stale[0]
	text := "there is no complete backup in " + plan.where(group)
	if taken := newest[group]; !taken.IsZero() {
		text = fmt.Sprintf("the newest complete backup in %s is %s old, and the limit is %s",
			plan.where(group), timespec.FormatDuration(plan.Time.Sub(taken).Round(time.Second)), timespec.FormatDuration(p.MaxAge))
	}
	failed := func(d Decision) bool {
		return d.Group == group && d.State == Complete && !d.sound() && d.Time.After(newest[group])
	}
	if slices.ContainsFunc(plan.Decisions, failed) {
		text += " (those that are damaged, empty or far smaller do not count)"
	}
	if len(stale) > 1 {
		text += fmt.Sprintf("; %d of %d groups have no recent one", len(stale), len(newest))
	}
	return errs.New(ErrStale, "%s", text)
}

// checkOutlived fails for a group that ExpireIdle would remove if it were a node.
func (p Policy) checkOutlived(m *matcher, plan Plan) error {
	if p.ExpireIdle == 0 || m.node >= 0 {
		return nil
	}
	var staying [][]Decision
	for group := range groups(plan.Decisions) {
		if !group[0].OnDemand && group[0].Group != "" {
			staying = append(staying, group)
		}
	}
	for group := range p.outlived(staying, plan.Time) {
		return errs.Hint(errs.New(ErrStale, "%s has stopped, and does not expire: nothing says that the others are backups of the same thing", plan.where(group[0].Group)),
			"check the job that takes them, or purge them; if the groups are nodes of one cluster, name that part of the pattern (?P<node>...)")
	}
	return nil
}

// checkGrace fails for a backup whose grace period can never end.
func checkGrace(plan Plan) error {
	for i := range plan.Decisions {
		if d := &plan.Decisions[i]; d.Reason == KeepUnknownAge && d.State != Complete && !d.Time.IsZero() {
			return errs.Hint(errs.New(errors.ErrUnsupported, "the grace period of %q in %s cannot end: the store does not tell when it was deleted", d.Name, errs.Quote(plan.Root)),
				"purge it yourself once it is not needed, or leave the grace period out")
		}
	}
	return nil
}
