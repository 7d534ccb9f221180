package retention

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/verify"
)

// maxPeriodChecks is more periods than a daily run thins in one group. It keeps a first
// run from downloading all that stays.
const maxPeriodChecks = 32

// checkPeriods checks the backup that stands for an hour, a day and so on, before that
// period loses another. It reports whether it has found one that does not count after all.
func (j *job) checkPeriods(ctx context.Context, p Policy, all []Decision, now time.Time) (changed bool, _ error) {
	if j.tree.Verify != vfs.VerifyNewest {
		return false, nil
	}
	var standing []*Decision
	for group := range groups(all) {
		// Where the newest could not be proven, reading others would show no more.
		canProve := slices.ContainsFunc(group, func(d Decision) bool { return d.proven() })
		if canProve && !group[0].Idle && countRemoved(group) > 0 {
			standing = append(standing, p.standIns(j.matcher, group, now)...)
		}
	}
	before := j.hollows.Load()
	err := j.tree.EachUpTo(ctx, verify.AtOnce, len(standing), func(ctx context.Context, i int) error {
		return j.check(ctx, &standing[i].Backup)
	})
	return j.hollows.Load() > before, err
}

// standIns returns the backups that a rule keeps for a period in which a sound one is to
// go. Those of the longest periods come first, and of them the oldest.
func (p Policy) standIns(m *matcher, group []Decision, now time.Time) (found []*Decision) {
	first, end := dated(group, now)
	s := series{all: group[first:end], joinTies: !m.OneSeries}
	weights := p.weigh(group, measures(group)[0], now)[first:end]
	zone := cmp.Or(p.Location, time.UTC)
	for _, r := range slices.Backward(p.rules()) {
		if !r.ByCalendar() {
			continue
		}
		kept := map[*Decision]bool{}
		s.apply(r, weights, now, zone, func(d *Decision) { kept[d] = d.sound() })
		for period := range runs(s.all, func(a, b *Decision) bool { return r.SamePeriod(a.Time.In(zone), b.Time.In(zone)) }) {
			if !slices.ContainsFunc(period, func(d Decision) bool { return d.Remove && d.sound() }) {
				continue
			}
			for i := range period {
				if d := &period[i]; kept[d] && len(found) < maxPeriodChecks && !slices.Contains(found, d) {
					found = append(found, d)
				}
			}
		}
	}
	return found
}
