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

// promised needs the decisions, before they are sealed.
func (j *job) promised(p Policy, all []Decision, now time.Time) audit.Backups {
	backups := audit.Backups{ControlFolder: j.ControlFolder, NamedOnce: j.time >= 0 && !j.onlyDates(), Renews: p.LockMode != ""}
	if j.LastFile == EtcdManagerLayout().LastFile {
		backups.ControlFiles = audit.EtcdControlFiles
	}
	for group := range groups(all) {
		promises := p.promises(j.matcher, group, now)
		for i := range group {
			if d := &group[i]; d.sound() && !d.Remove {
				backups.Kept = append(backups.Kept, audit.Backup{Name: d.Name, Group: d.Group, Promise: promises[d], Files: j.liveFiles(&d.Backup)})
			}
		}
	}
	return backups
}

func (j *job) liveFiles(b *Backup) (all [][]driver.Entry) {
	for file := range files(j.entries(b)) {
		if !file[0].Live() || file[0].role == rolePlaceholder {
			continue
		}
		versions := make([]driver.Entry, len(file))
		for i := range file {
			versions[i] = file[i].Entry
		}
		all = append(all, versions)
	}
	return all
}

// promises has what the pins and the rules say. A guard keeps a backup only for the present.
func (p Policy) promises(m *matcher, group []Decision, now time.Time) map[*Decision]audit.Promise {
	promises := map[*Decision]audit.Promise{}
	first, end := dated(group, now)
	s := series{all: group[first:end], joinTies: !m.OneSeries}
	weights := p.weigh(group, measures(group)[0], now)[first:end]
	zone := cmp.Or(p.Location, time.UTC)
	for _, r := range p.rules() {
		var held []*Decision
		s.apply(r, weights, now, zone, func(d *Decision) {
			if d.sound() && !d.Remove {
				held = append(held, d)
			}
		})
		slices.SortStableFunc(held, func(a, b *Decision) int { return b.Time.Compare(a.Time) })
		pace := paceOf(held)
		for rank, d := range held {
			// A writer's clock may be ahead, and a lifecycle rule goes by the store's.
			until := heldUntil(r, held, rank, now.In(zone)).Add(d.surelyTakenBy().Sub(d.Time))
			old := promises[d]
			old.Until = history.Later(old.Until, until)
			old.Likely = history.Later(old.Likely, history.Later(until, likelyUntil(r, d, pace)))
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

// heldUntil is the earliest that a rule can let a backup go, however soon further ones come. The
// newest of a period may yet be replaced, and then its successor is held for as long.
func heldUntil(r keep.Rule, held []*Decision, rank int, now time.Time) time.Time {
	d := held[rank]
	if r.Within > 0 {
		return d.Time.Add(r.Within)
	}
	if !r.ByCalendar() {
		return time.Time{}
	}
	// It takes that many further periods with a backup. The present one may be the first.
	periods := max(r.Count-rank, 1)
	newest := held[0].Time.In(now.Location())
	until := history.Later(r.Ahead(newest, periods), r.Ahead(now, periods-1))
	if end := r.Ahead(newest, 1); rank == 0 && !r.Oldest && end.After(now) {
		return until.Add(newest.Sub(end))
	}
	return until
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

// likelyUntil is when a rule by count would have all its backups, with d as the oldest.
func likelyUntil(r keep.Rule, d *Decision, pace time.Duration) time.Time {
	const longest = 100 * timespec.Year
	if r.Count == 0 || pace == 0 {
		return time.Time{}
	}
	return d.surelyTakenBy().Add(min(time.Duration(r.Count-1), longest/pace) * pace)
}
