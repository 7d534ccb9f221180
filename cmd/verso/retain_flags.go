package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a job's container often has no zone files

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs/retention"
)

// retainFlags is the flags that make a layout and a policy.
type retainFlags struct {
	preset, layoutName string
	layout             retention.Layout
	policy             retention.Policy
	oldest, allowEmpty bool
	snapshotNames      []string
}

type periodRule struct {
	name, unit string
	*retention.Periods
}

func periodRules(p *retention.Policy) []periodRule {
	return []periodRule{
		{"hourly", "hour", &p.Hourly}, {"daily", "day", &p.Daily}, {"weekly", "week", &p.Weekly},
		{"monthly", "month", &p.Monthly}, {"yearly", "year", &p.Yearly},
	}
}

func (f *retainFlags) addFlags(cmd *cobra.Command) {
	flags, p, l := cmd.Flags(), &f.policy, &f.layout
	choiceFlag(cmd, &f.preset, "preset", "the layout and the rules of `NAME`: etcd-manager", etcdManager)

	flags.Var(countValue(&p.Last, 0, math.MaxInt), "keep-last", "keep the newest `N` backups")
	for _, rule := range periodRules(p) {
		flags.Var(countValue(&rule.Count, 0, math.MaxInt), "keep-"+rule.name, "keep one for each of the last `N` "+rule.unit+"s that have one")
	}
	flags.Var(durationValue(&p.Within), "keep-within", "keep all that are younger than `D`, such as 36h, 30d or 1y")
	for _, rule := range periodRules(p) {
		flags.Var(durationValue(&rule.Within), "keep-within-"+rule.name, "keep one for each "+rule.unit+", for `D`")
	}
	flags.BoolVar(&f.oldest, "oldest", false, "keep each period's oldest backup, not its newest")
	flags.Var(parsed("zone", &p.Location, parseZone), "timezone", "the `ZONE` of periods, and of times in names (default UTC)")
	flags.Var(listValue(&p.Pins), "pin", "keep the backup with this `NAME` (may be repeated)")
	flags.Var(periodValue(&p.Grace, "would not spare a backup that is being written; give more time than an upload takes, such as 1d"),
		"grace", "purge unfinished and soft-deleted backups after `D`")
	flags.Var(periodValue(&p.ExpireIdle, "would take every node but one for retired; give more time than ever passes between two backups, such as 30d"),
		"expire-idle", "remove all backups of a node that others of its cluster have outlived by `D`")
	flags.Var(periodValue(&p.MaxAge, "can be met by no backup; give more time than passes between two backups, such as 26h"),
		"max-age", "after thinning, fail if a group's newest complete backup is older than `D`")
	flags.BoolVar(&p.HideLocked, "hide-locked", false, "soft-delete locked backups now, and purge them later; needs --grace")
	flags.BoolVar(&p.AllowShrink, "allow-shrink", false, "let smaller backups push out larger ones")
	flags.BoolVar(&f.allowEmpty, "allow-empty", false, "succeed where nothing is stored yet")
	flags.Var(capValue(p), "max-remove", "refuse a plan that removes more than `N`, or N%")

	choiceFlag(cmd, &f.layoutName, "layout", "the layout of `NAME`, without its rules: "+strings.Join(layoutNames(), ", "), layoutNames()...)
	flags.Var(listValue(&f.snapshotNames), "snapshot-name", "for k3s, rke2 and vault: the `NAME` that snapshots start with, if not the default (may be repeated)")
	flags.Var(textValue(&l.Pattern), "pattern", "a backup's whole name matches `REGEXP`")
	flags.Var(textValue(&l.TimeFormat), "time-format", "the `FORMAT` of the time part: unix, unixmilli, unixnano, or as in 2006-01-02T15:04:05")
	flags.Var(countValue(&l.Depth, 1, 100), "depth", "a name has `N` path elements (default 1)")
	flags.BoolVar(&l.OneSeries, "one-series", false, "each name is a whole backup of the same thing, however the names differ")
	flags.BoolVar(&l.ByWriteTime, "by-write-time", false, "go by write times, even where they are in doubt")
	flags.Var(textValue(&l.LastFile), "last-file", "a backup is a folder, and `FILE` is written last in it")
	flags.Var(listValue(&l.Required), "required-file", "a complete backup's folder also has `FILE` (may be repeated)")
	flags.Var(companionValue(l, false), "companion", "`FILE` goes with its backup, whose name the * stands for, as in '*.sha256' (may be repeated)")
	flags.Var(companionValue(l, true), "required-companion", "a complete backup also has `FILE`, as in '*.key' or 'keys-*.tar=db-*.sql' (may be repeated)")
	flags.BoolVar(&l.AllowManaged, "allow-managed", false, "thin even the files of gardener, WAL-G, barman, kopia, restic or Velero")
}

// off is the value that leaves a setting out, and so undoes a config's default.
const off = "off"

// periodValue is a duration above zero, or off. whyNotZero completes a sentence that starts with "0".
func periodValue(dst *time.Duration, whyNotZero string) *value {
	return parsed("duration", dst, func(text string) (time.Duration, error) {
		if strings.EqualFold(strings.TrimSpace(text), off) {
			return 0, nil
		}
		d, err := timespec.ParseDuration(text)
		if err == nil && d == 0 {
			return 0, fmt.Errorf("0 %s, or %s", whyNotZero, off)
		}
		return d, err
	})
}

// presetPolicy reads the preset's variables. They may have been set for this one
// command, so the command that a dry run offers repeats them.
func (a *app) presetPolicy() (retention.Policy, error) {
	p, err := retention.EtcdManagerPolicy(func(name string) string {
		text := strings.TrimSpace(a.getenv(name))
		if text != "" {
			a.settings += name + "=" + shellJoin(text) + " "
		}
		return text
	})
	if err != nil {
		return p, usagef("%v", err)
	}
	return p, nil
}

func parseZone(text string) (*time.Location, error) {
	if zone, err := time.LoadLocation(strings.TrimSpace(text)); err == nil {
		return zone, nil
	}
	return nil, fmt.Errorf("%q is no time zone; give one such as Europe/Paris, UTC or Local", text)
}

// capValue refuses zero, which the library would take for no cap.
func capValue(p *retention.Policy) *value {
	return &value{kind: "count|share", parse: func(text string) error {
		digits, isShare := strings.CutSuffix(strings.TrimSpace(text), "%")
		if percent, err := strconv.ParseFloat(digits, 64); isShare && err == nil && percent/100 > 0 && percent <= 100 {
			p.MaxShare = percent / 100
		} else if n, err := strconv.Atoi(digits); !isShare && err == nil && n > 0 {
			p.MaxRemove = n
		} else {
			return fmt.Errorf("%q is no cap; give a number of backups above zero, or a share such as 25%%", text)
		}
		return nil
	}}
}

func (a *app) retainPolicy(f *retainFlags) (retention.Policy, error) {
	p := f.policy
	var preset retention.Policy
	if f.preset != "" {
		var err error
		if preset, err = a.presetPolicy(); err != nil {
			return p, err
		}
	}
	// The flags add to a preset's rules, and never take from them.
	p.Within = max(p.Within, preset.Within)
	hasRule := p.Last > 0 || p.Within > 0
	for i, rule := range periodRules(&p) {
		base := periodRules(&preset)[i]
		rule.Within, rule.Oldest = max(rule.Within, base.Within), f.oldest || base.Oldest
		hasRule = hasRule || rule.Count > 0 || rule.Within > 0
	}
	switch {
	case !hasRule:
		return p, usagef("retain needs to know what stays; give a rule above zero, such as --keep-last 7 or --keep-daily 30")
	case p.HideLocked && p.Grace == 0:
		return p, usagef("hidden backups are purged only after a grace period; add --grace to --hide-locked")
	}
	return p, nil
}

// explainReason says why a backup stays or goes.
func explainReason(reason retention.Reason, p retention.Policy) string {
	// A saved plan has no policy.
	isPeriod := slices.ContainsFunc(periodRules(&p), func(rule periodRule) bool { return rule.name == string(reason) })
	if (isPeriod || reason == retention.KeepLast || reason == retention.KeepWithin) && p.Validate() != nil {
		return "the rule " + strconv.Quote(string(reason))
	}
	for _, rule := range periodRules(&p) {
		if rule.name == string(reason) && rule.Oldest {
			return "oldest of its " + rule.unit
		} else if rule.name == string(reason) {
			return "newest of its " + rule.unit
		}
	}
	return cmp.Or(map[retention.Reason]string{
		retention.KeepLast:         "among the last " + number(p.Last),
		retention.KeepWithin:       "younger than " + timespec.FormatDuration(p.Within),
		retention.KeepNewest:       "the newest complete one",
		retention.KeepSameTime:     "same time as one that stays",
		retention.KeepLastLarge:    "the newer ones are under half its size",
		retention.KeepShrink:       "it shows whether the shrink lasts",
		retention.KeepSmall:        "far smaller, so it does not count",
		retention.KeepEmpty:        "empty, so it does not count",
		retention.KeepLink:         "a link, so it does not count",
		retention.KeepCompanion:    "it may belong to one that stays",
		retention.KeepFuture:       "dated in the future",
		retention.KeepOnlyCopy:     "soft-deleted, and the only copy",
		retention.KeepNoneComplete: "none in its group is complete",
		retention.KeepNoGrace:      "unfinished or deleted; no --grace",
		retention.KeepInGrace:      "unfinished or deleted; within --grace",
		retention.KeepUnknownAge:   "its age is unknown",
		retention.RemoveExpired:    "no rule keeps it",
		retention.RemoveRemnant:    "the rest of an earlier removal",
		retention.RemoveGraceEnded: "unfinished or deleted; past --grace",
		retention.RemoveIdle:       "its group is idle; past --expire-idle",
	}[reason], string(reason))
}
