package retention

import (
	"cmp"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/keep"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/audit"
	"github.com/versofs/versofs/vfs/internal/history"
)

// This file says how long a policy will keep each backup, so that lifecycle rules can be held against that.

// longestPromise keeps a count times a pace from overflowing.
const longestPromise = 100 * timespec.Year

// promised needs the decisions, before they are sealed.
func (j *job) promised(p Policy, all []Decision, now time.Time) audit.Backups {
	backups := audit.Backups{ControlFolder: j.ControlFolder, NamedOnce: j.time >= 0 && !j.onlyDates()}
	if j.LastFile == EtcdManagerLayout().LastFile {
		backups.ControlFiles = audit.EtcdControlFiles
	}
	for group := range groups(all) {
		promises := p.promises(j.matcher, group, now)
		var kept []audit.Backup
		for i := range group {
			d := &group[i]
			if d.Remove {
				continue
			}
			b := j.audited(d, func(head *entry) bool { return head.Live() })
			b.Promise = promises[d]
			if d.sound() {
				kept = append(kept, b)
			} else if len(b.Files) > 0 {
				backups.Flawed = append(backups.Flawed, b)
			}
		}
		if len(kept) > 0 {
			backups.Kept = append(backups.Kept, kept)
		}
		for _, d := range p.wantedBack(j.matcher, group, now) {
			backups.Deleted = append(backups.Deleted, j.audited(d, func(*entry) bool { return true }))
		}
	}
	return backups
}

// audited has those of a backup's files whose newest entry counts.
func (j *job) audited(d *Decision, counts func(head *entry) bool) audit.Backup {
	b := audit.Backup{Name: d.Name, Group: d.Group}
	for file := range files(j.entries(&d.Backup)) {
		if !counts(&file[0]) || file[0].role == rolePlaceholder {
			continue
		}
		versions := make([]driver.Entry, len(file))
		for i := range file {
			versions[i] = file[i].Entry
		}
		b.Files = append(b.Files, versions)
	}
	return b
}

// promises has what the pins and the rules say. A guard keeps a backup only for the present.
func (p Policy) promises(m *matcher, group []Decision, now time.Time) map[*Decision]audit.Promise {
	promises := map[*Decision]audit.Promise{}
	first, end := dated(group, now)
	s := series{all: group[first:end], joinTies: !m.OneSeries}
	weights := p.weigh(group, measures(group)[0], now)[first:end]
	zone := cmp.Or(p.Location, time.UTC)
	// A node that pauses may expire, so its pause lengthens no promise.
	asOf := now
	if _, node := m.nodeOf(group); p.ExpireIdle > 0 && node != "" && !group[0].OnDemand && end > first {
		asOf = group[end-1].Time
	}
	for _, r := range p.rules() {
		var held []*Decision
		s.apply(r, weights, now, zone, func(d *Decision) {
			if d.sound() && !d.Remove && !d.Idle {
				held = append(held, d)
			}
		})
		slices.SortStableFunc(held, func(a, b *Decision) int { return b.Time.Compare(a.Time) })
		pace := cmp.Or(paceOf(held), s.pace())
		for rank, d := range held {
			// A writer's clock may be ahead, and a lifecycle rule goes by the store's.
			until := heldUntil(r, held, rank, pace, asOf.In(zone)).Add(d.surelyTakenBy().Sub(d.Time))
			old := promises[d]
			if until.After(old.Until) {
				old.ByPace = r.Count > 0 && !r.ByCalendar()
			}
			old.Until = history.Later(old.Until, until)
			old.Likely = history.Later(old.Likely, history.Later(until, likelyUntil(r, d, pace)))
			old.NoPace = old.NoPace || (r.Count > 0 && pace == 0)
			if r.Within > 0 && p.LockMode != "" {
				old.Renewed = history.Later(old.Renewed, until)
			}
			promises[d] = old
		}
	}
	for i := range group {
		if d := &group[i]; d.Reason == KeepPinned {
			promises[d] = audit.Forever
		}
	}
	return promises
}

// heldUntil is the earliest that a rule can let a backup go, however soon further ones come, or for the
// last so many, at twice their pace. The newest of a period may yet be replaced, and then its successor is held for as long.
func heldUntil(r keep.Rule, held []*Decision, rank int, pace time.Duration, now time.Time) time.Time {
	d := held[rank]
	if r.Within > 0 {
		return d.Time.Add(r.Within)
	}
	// It takes that many further backups, or periods with one. The present one may be the first.
	periods := max(r.Count-rank, 1)
	if !r.ByCalendar() {
		return outnumberedAt(held, periods, pace, now)
	}
	newest := held[0].Time.In(now.Location())
	until := history.Later(r.Ahead(newest, periods), r.Ahead(now, periods-1))
	if end := r.Ahead(newest, 1); rank == 0 && !r.Oldest && end.After(now) {
		return until.Add(newest.Sub(end))
	}
	return until
}

// outnumberedAt is when so many further backups would be there, if they came twice as
// often as they do. It is zero until three backups show a pace.
func outnumberedAt(held []*Decision, further int, pace time.Duration, now time.Time) time.Time {
	if len(held) < 3 {
		return time.Time{}
	}
	// The schedule may just have changed.
	step := min(pace, held[0].Time.Sub(held[1].Time)) / 2
	if step == 0 {
		return time.Time{}
	}
	next := history.Later(held[0].Time.Add(step), now)
	return next.Add(min(time.Duration(further-1), longestPromise/step) * step)
}

// paceOf is the usual time between the backups that a rule holds, newest first.
func paceOf(held []*Decision) time.Duration {
	var gaps []time.Duration
	for i := 1; i < len(held); i++ {
		gaps = append(gaps, held[i-1].Time.Sub(held[i].Time))
	}
	if len(gaps) == 0 {
		return 0
	}
	slices.Sort(gaps)
	return gaps[(len(gaps)-1)/2]
}

// pace is for a rule that holds too few backups to show one.
func (s series) pace() time.Duration {
	var sound []*Decision
	for i := range slices.Backward(s.all) {
		d := &s.all[i]
		isTied := len(sound) > 0 && sound[len(sound)-1].Time.Equal(d.Time)
		if d.sound() && !isTied {
			sound = append(sound, d)
		}
	}
	return paceOf(sound)
}

// likelyUntil is when a rule by count would have all its backups without d.
func likelyUntil(r keep.Rule, d *Decision, pace time.Duration) time.Time {
	if r.Count == 0 || pace == 0 {
		return time.Time{}
	}
	further := time.Duration(r.Count)
	// With a backup in every period, the first of a period is enough to push d out.
	if r.ByCalendar() && pace < r.Ahead(d.Time, 2).Sub(r.Ahead(d.Time, 1))*3/2 {
		further--
	}
	return d.surelyTakenBy().Add(min(further, longestPromise/pace) * pace)
}
