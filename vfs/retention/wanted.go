package retention

import (
	"context"
	"slices"
	"time"

	"github.com/versofs/versofs/vfs/internal/audit"
)

// This file is about the soft-deleted backups that a policy would keep.

func (d *Decision) isHidden() bool { return d.State != Complete && d.restorable() }

// wantedBack returns those that the policy would keep, if all of a group were undeleted.
func (p Policy) wantedBack(m *matcher, group []Decision, now time.Time) (wanted []*Decision) {
	if group[0].Idle || !slices.ContainsFunc(group, func(d Decision) bool { return d.isHidden() }) {
		return nil
	}
	undeleted := make([]Decision, len(group))
	for i := range group {
		undeleted[i].Backup = group[i].Backup
		if group[i].isHidden() {
			undeleted[i].State = Complete
			undeleted[i].Changed = group[i].Time // its deletion is no write
		}
	}
	p.thin(m, undeleted, now)
	for i := range group {
		isKept := !undeleted[i].Remove && undeleted[i].sound()
		if d := &group[i]; d.isHidden() && (isKept || d.Reason == KeepPinned) {
			wanted = append(wanted, d)
		}
	}
	return wanted
}

// spareHiddenByRules keeps a grace period from finishing what a lifecycle rule has begun.
func (j *job) spareHiddenByRules(ctx context.Context, p Policy, all []Decision, now time.Time) error {
	var going []*Decision
	for group := range groups(all) {
		if slices.ContainsFunc(group, func(d Decision) bool { return d.Reason == RemoveGraceEnded }) {
			going = append(going, slices.DeleteFunc(p.wantedBack(j.matcher, group, now), func(d *Decision) bool { return !d.Remove })...)
		}
	}
	if len(going) == 0 {
		return nil
	}
	hidden, err := audit.HiddenByRules(ctx, j.tree, j.promised(p, all, now))
	for _, d := range going {
		if hidden[d.Name] {
			d.spare(KeepHiddenByRule)
		}
	}
	return err
}
