package retention

import (
	"slices"
	"time"

	"github.com/versofs/versofs/vfs/internal/history"
)

// Newest returns, by group, when the newest complete backup was taken. The time
// is zero if the group has none. Empty backups and links do not count, and one
// that is dated in the future counts from when it was written. A group that the
// plan removes altogether is left out.
func (p Plan) Newest() map[string]time.Time {
	newest := map[string]time.Time{}
	for group := range groups(p.Decisions) {
		if slices.ContainsFunc(group, func(d Decision) bool { return !d.Remove }) {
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
