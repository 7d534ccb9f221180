package retention

import (
	"cmp"
	"time"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/history"
)

// Locking is how a plan protects the backups that it is certain to keep.
type Locking struct {
	Mode vfs.LockMode `json:"mode"`
	// For is Policy.LockFor.
	For time.Duration `json:"for"`
	// Until has, by name, the time up to which each of them may be locked now.
	Until map[string]time.Time `json:"until"`
}

// planLocks needs the decisions.
func (p Policy) planLocks(m *matcher, all []Decision, now time.Time) *Locking {
	if p.LockMode == "" {
		return nil
	}
	locking := &Locking{Mode: p.LockMode, For: p.LockFor, Until: map[string]time.Time{}}
	zone := cmp.Or(p.Location, time.UTC)
	for group := range groups(all) {
		first, end := dated(group, now)
		s := series{all: group[first:end], joinTies: !m.OneSeries}
		weights := p.weigh(group, measures(group)[0], now)[first:end]
		newest := newestSound(group, now)
		for _, r := range p.rules() {
			if r.Within == 0 {
				continue // a rule by count keeps a backup only until enough others have come
			}
			s.apply(r, weights, now, zone, func(d *Decision) {
				// A further backup may yet take the newest one's period.
				open := r.ByCalendar() && !r.Oldest && d == newest && r.SamePeriod(d.Time.In(zone), now.In(zone))
				if open || d.Remove || !d.sound() {
					return
				}
				// Stores keep whole seconds, and rounding up would outlast the rule.
				until := earlier(now.Add(p.LockFor), d.Time.Add(r.Within)).Truncate(time.Second).UTC()
				locking.Until[d.Name] = history.Later(locking.Until[d.Name], until)
			})
		}
	}
	return locking
}

// shortestLock leaves time to check and to set it. Stores refuse one that has ended.
const shortestLock = time.Minute

// isDue reports whether a backup whose lock is has should get one that ends at until. A
// running lock is renewed once under half of the period is left.
func (l *Locking) isDue(has vfs.Lock, until, now time.Time) bool {
	running := has.RetainUntil.After(now)
	switch {
	case until.Sub(now) < shortestLock, until.Before(has.RetainUntil):
		return false
	case !running:
		return true
	case has.Mode != l.Mode:
		// A compliance period can be renewed only as one, which nobody has asked for.
		return l.Mode == vfs.Compliance
	}
	return until.After(has.RetainUntil) && has.RetainUntil.Sub(now) < l.For/2
}
