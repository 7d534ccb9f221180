package main

import (
	"maps"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs/retention"
)

// This file has what a plan says beside its table.

// roughly gives an age in its largest unit that makes at least two.
func roughly(age time.Duration) string {
	switch {
	case age >= 2*timespec.Day:
		return number(int64(age/timespec.Day)) + " days"
	case age >= 2*time.Hour:
		return counted(int64(age/time.Hour), "hour")
	}
	return counted(int64(max(age, 0)/time.Minute), "minute")
}

func inGroup(group string) string {
	if group == "" {
		return ""
	}
	return " of the group " + printable(group)
}

// noteAges says how old the newest backup is, and points out groups that seem to
// have stopped: for over a week, and for twice as long as between their last two.
func (a *app) noteAges(plan retention.Plan, policy retention.Policy) {
	newest, before := plan.Newest(), map[string]time.Time{}
	for i := range plan.Decisions {
		if d := &plan.Decisions[i]; d.State == retention.Complete && d.Time.Before(newest[d.Group]) {
			before[d.Group] = d.Time
		}
	}
	var latest time.Time
	var stopped []string
	for _, group := range slices.Sorted(maps.Keys(newest)) {
		taken := newest[group]
		if taken.After(latest) {
			latest = taken
		}
		if age := plan.Time.Sub(taken); !taken.IsZero() && age > 7*timespec.Day && (before[group].IsZero() || age/2 > taken.Sub(before[group])) {
			stopped = append(stopped, group)
		}
	}
	if !latest.IsZero() {
		a.printf("The newest complete backup is from %s, %s ago.", a.stampMinute(latest), roughly(plan.Time.Sub(latest)))
	}
	if len(stopped) == 0 || policy.MaxAge > 0 {
		return
	}
	group, others := stopped[0], ""
	if len(stopped) > 1 {
		others = ", and " + counted(len(stopped)-1, "more group") + " may have stopped"
	}
	a.warnf("the newest complete backup%s is %s old%s; check the job that takes them. With --max-age this is a failure.",
		inGroup(group), roughly(plan.Time.Sub(newest[group])), others)
}

// noteIgnored names the files that are no part of a backup: all with list, or else one.
func (a *app) noteIgnored(plan retention.Plan, list bool) {
	ignored := plan.Ignored
	a.result.Ignored = ignored.Examples
	switch {
	case len(ignored.Examples) == 0:
	case list:
		a.printf("Not part of any backup, and left alone: %s", counted(ignored.Files, "file"))
		for _, name := range ignored.Examples {
			a.printf("  %s", printable(name))
		}
		if more := ignored.Files - int64(len(ignored.Examples)); more > 0 {
			a.printf("  and %s more", number(more))
		}
	default:
		a.printf("Not part of any backup, and left alone: %s, such as %s", counted(ignored.Files, "file"), printable(ignored.Examples[0]))
	}
	if ignored.BadTime != "" {
		a.warnf("%s matches the pattern, but its time does not have the format %s, so it is left alone.", printable(ignored.BadTime), printable(plan.Layout.TimeFormat))
	}
}
