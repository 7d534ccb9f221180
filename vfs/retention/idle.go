package retention

import (
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/history"
)

// idleBefore returns the time by which a group must have ended to be idle, or
// zero if none can be. It counts back from the newest backup of all, not from
// now. So nothing expires because the clock is ahead, or all writers have stopped.
// heir is the largest of the newest backups of the groups that go on.
func (p Policy) idleBefore(all []Decision, rules []rule, now time.Time) (before time.Time, heir *Decision) {
	if p.ExpireIdle == 0 {
		return before, nil
	}
	var (
		latest time.Time
		heirs  []*Decision
		// A group of nothing but logs outlives no real backup.
		least = min(leastFlaw(all), companion)
	)
	for group := range groups(all) {
		// The one that the plan is sure to keep, and that Apply then looks for.
		var newest *Decision
		for d := range counting(group) {
			if d.flaw() == least && !d.Time.After(now) {
				newest = d
			}
		}
		if newest == nil {
			continue
		}
		taken := newest.Time
		if !newest.Changed.IsZero() && newest.Changed.Before(taken) {
			taken = newest.Changed // its writer's clock was ahead
		}
		latest, heirs = history.Later(latest, taken), append(heirs, newest)
	}
	if latest.IsZero() {
		return latest, nil
	}
	wait := max(p.ExpireIdle, p.Grace)
	for _, r := range rules {
		wait = max(wait, r.Within)
	}
	before = latest.Add(-wait)
	for _, d := range heirs {
		if d.Time.After(before) && (heir == nil || d.Size > heir.Size) {
			heir = d
		}
	}
	return before, heir
}

// isIdle goes by write times too: a writer whose clock is behind has not stopped.
// The group without a name is the main series, of which the others are variants.
func isIdle(group []Decision, before time.Time) bool {
	for i := range group {
		if d := &group[i]; history.Later(d.Time, d.Changed).After(before) {
			return false
		}
	}
	return !before.IsZero() && group[0].Group != ""
}

// expire decides about a group that is idle.
func (p Policy) expire(m *matcher, group []Decision, heir *Decision) error {
	for i := range group {
		d := &group[i]
		if d.Idle = true; d.Time.IsZero() || d.Changed.IsZero() {
			d.keep(KeepUnknownAge)
		}
		d.Remove = d.Reason == ""
		d.keep(RemoveIdle)
	}
	err := p.askPinned(m, group)
	if !p.AllowShrink {
		m.keepLastLarge(group, heir)
	}
	m.keepTogether(group)
	m.keepOrphans(group)
	return err
}

// checkIdle refuses a plan that empties a group without keeping a newer complete
// backup in a group that goes on. checkKept sees to it that this is still there.
func (p Plan) checkIdle() error {
	var latest time.Time
	idle := map[string]bool{}
	for i := range p.Decisions {
		if d := &p.Decisions[i]; d.Idle {
			idle[d.Group] = true
		}
	}
	for i := range p.Decisions {
		if d := &p.Decisions[i]; !idle[d.Group] && !d.Remove && d.State == Complete && !d.doesNotCount() && d.flaw() < empty && !d.Time.After(p.Time) {
			latest = history.Later(latest, d.Time)
		}
	}
	for i := range p.Decisions {
		if d := &p.Decisions[i]; d.Idle && d.Remove && !latest.After(d.Time) {
			return errs.Invalid("the plan removes %q as idle, and keeps no newer complete backup in another group", d.Name)
		}
	}
	return nil
}

// spareWoken keeps all of an idle group that has been written to since the plan was made.
func (p Plan) spareWoken(m *matcher, found []Decision) {
	idle, planned := map[string]bool{}, map[string]*Decision{}
	for i := range p.Decisions {
		if d := &p.Decisions[i]; d.Idle {
			idle[d.Group], planned[d.Name] = true, d
		}
	}
	for group := range groups(found) {
		woken := false
		for i := 0; i < len(group) && !woken; i++ {
			now := &group[i]
			if d := planned[now.Name]; d != nil {
				woken = !d.covers(now.State, m.unpack(nil, now.Seen))
			} else if woken = idle[now.Group]; !woken {
				break
			}
		}
		for i := 0; i < len(group) && woken; i++ {
			group[i].Remove = false
		}
	}
}
