package retention

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/history"
)

// ErrStale means that a group has no complete backup within [Policy.MaxAge]. The
// plan has been carried out all the same, as far as locks allowed.
var ErrStale = errors.New("the backups are too old")

// Newest returns, by group, when the newest complete backup was taken. The time
// is zero if the group has none. Empty backups and links do not count, and one
// that is dated in the future counts from when it was written. A group that has
// expired as idle is left out.
func (p Plan) Newest() map[string]time.Time {
	newest := map[string]time.Time{}
	for group := range groups(p.Decisions) {
		if !group[0].Idle {
			newest[group[0].Group] = history.Later(newest[group[0].Group], lastTaken(group, p.Time))
		}
	}
	return newest
}

// lastTaken is when a group's newest usable backup was taken, or zero.
func lastTaken(group []Decision, now time.Time) (last time.Time) {
	for d := range counting(group) {
		taken := d.Time
		if taken.After(now) || d.misdated() {
			taken = d.Changed
		}
		if d.flaw() < empty {
			last = history.Later(last, taken)
		}
	}
	return last
}

// checkAge adds the verdict of MaxAge to the error of a plan that was carried out.
func (p Policy) checkAge(plan Plan, err error) error {
	if p.MaxAge == 0 {
		return err
	}
	newest := plan.Newest()
	stale := slices.DeleteFunc(slices.Sorted(maps.Keys(newest)), func(group string) bool { return plan.Time.Sub(newest[group]) <= p.MaxAge })
	if len(newest) > 0 && len(stale) == 0 {
		return err
	}
	where, age := errs.Quote(plan.Root), ErrStale
	if len(stale) > 0 && stale[0] != "" {
		where = "the group " + errs.Quote(stale[0]) + " of " + where
	}
	if len(stale) == 0 || newest[stale[0]].IsZero() {
		age = errs.New(age, "there is no complete backup in %s", where)
	} else {
		age = errs.New(age, "the newest complete backup in %s is %s old, and the limit is %s",
			where, timespec.FormatDuration(plan.Time.Sub(newest[stale[0]]).Round(time.Second)), timespec.FormatDuration(p.MaxAge))
	}
	if len(stale) > 1 {
		age = errs.New(nil, "%w; %d of %d groups have no recent one", age, len(stale), len(newest))
	}
	switch {
	case err == nil:
		return age
	case errors.Is(err, vfs.ErrLocked):
		// ErrLocked would say that waiting is all it takes.
		return errs.New(nil, "%w; also, locks kept some backups from going", age)
	}
	// ErrStale would say that the plan was carried out.
	return errs.New(nil, "%w; also, %s", err, age.Error())
}
