package rules

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// Off is the value that leaves a setting out, and so undoes a config's default.
const Off = "off"

type period struct {
	name, unit string
	*retention.Periods
}

func periodsOf(p *retention.Policy) []period {
	return []period{
		{"hourly", "hour", &p.Hourly},
		{"daily", "day", &p.Daily},
		{"weekly", "week", &p.Weekly},
		{"monthly", "month", &p.Monthly},
		{"yearly", "year", &p.Yearly},
	}
}

// addPeriods declares the rules for hours, days and so on.
func addPeriods(flags *cli.Flags, p *retention.Policy) {
	for _, rule := range periodsOf(p) {
		flags.Var(cli.Count(&rule.Count, 0, math.MaxInt), "keep-"+rule.name, "keep one for each of the last `N` "+rule.unit+"s that have one")
	}
	for _, rule := range periodsOf(p) {
		flags.Var(cli.Duration(&rule.Within), "keep-within-"+rule.name, "keep one for each "+rule.unit+", for `D`")
	}
}

func hasPeriods(p *retention.Policy) bool {
	return slices.ContainsFunc(periodsOf(p), func(rule period) bool { return rule.Count > 0 || rule.Within > 0 })
}

func hasRule(p *retention.Policy) bool { return p.Last > 0 || p.Within > 0 || hasPeriods(p) }

func hasRuleByAge(p *retention.Policy) bool {
	return p.Within > 0 || slices.ContainsFunc(periodsOf(p), func(rule period) bool { return rule.Within > 0 })
}

func (r *Rules) addPolicy(flags *cli.Flags) {
	p := &r.Policy
	flags.Var(cli.Count(&p.Last, 0, math.MaxInt), "keep-last", "keep the newest `N` backups")
	flags.Var(cli.Duration(&p.Within), "keep-within", "keep all that are younger than `D`, such as 36h, 30d or 1y")
	addPeriods(flags, p)
	flags.Bool(&r.oldest, "oldest", "keep each period's oldest backup, not its newest")
	flags.Var(cli.List(&p.Pins), "pin", "keep the backup with this `NAME` (may be repeated)")
	flags.Var(aboveZero(&p.Grace, "would not spare a backup that is being written; give more time than an upload takes, such as 1d"),
		"grace", "purge unfinished and soft-deleted backups after `D`")
	flags.Var(aboveZero(&p.ExpireIdle, "would take every node but one for retired; give more time than ever passes between two backups, such as 30d"),
		"expire-idle", "remove all backups of a node that others of its cluster have outlived by `D`")
	flags.Var(aboveZero(&p.MaxAge, "can be met by no backup; give more time than passes between two backups, such as 26h"),
		"max-age", "after thinning, fail if a group's newest complete backup is older than `D`")
	flags.Var(cli.Choice(&p.LockMode, string(vfs.Governance), string(vfs.Compliance)), "lock-mode",
		"lock what a rule by age is certain to keep, in the `MODE` governance or compliance")
	flags.Var(cli.Duration(&p.LockFor), "lock-for", "lock it for `D` at a time, but not past its rule's end")
	flags.Bool(&p.HideLocked, "hide-locked", "soft-delete locked backups now, and purge them later; needs --grace")
	flags.Bool(&p.AllowShrink, "allow-shrink", "let smaller backups push out larger ones")
	flags.Var(capValue(p), "max-remove", "refuse a plan that removes more than `N`, or N%")
	flags.Bool(&r.Layout.AllowManaged, "allow-managed", "thin even the files of gardener, WAL-G, barman, kopia, restic or Velero")
}

// aboveZero is a duration, or off. whyNotZero completes a sentence that starts with "0".
func aboveZero(dst *time.Duration, whyNotZero string) *cli.Value {
	return cli.Parsed("duration", dst, func(text string) (time.Duration, error) {
		if strings.EqualFold(strings.TrimSpace(text), Off) {
			return 0, nil
		}
		d, err := timespec.ParseDuration(text)
		if err == nil && d == 0 {
			return 0, fmt.Errorf("0 %s, or %s", whyNotZero, Off)
		}
		return d, err
	})
}

// capValue refuses zero, which the library would take for no cap.
func capValue(p *retention.Policy) *cli.Value {
	return &cli.Value{Kind: "count|share", Parse: func(text string) error {
		digits, isShare := strings.CutSuffix(strings.TrimSpace(text), "%")
		percent, notNumber := strconv.ParseFloat(digits, 64)
		count, notWhole := strconv.Atoi(digits)
		share := percent / 100
		switch {
		case isShare && notNumber == nil && share > 0 && share <= 1:
			p.MaxShare = share
		case !isShare && notWhole == nil && count > 0:
			p.MaxRemove = count
		default:
			return fmt.Errorf("%q is no cap; give a number of backups above zero, or a share such as 25%%", text)
		}
		return nil
	}}
}

func (r *Rules) checkPolicy(e *cli.Env) error {
	var preset retention.Policy
	if r.Preset != "" {
		var err error
		if preset, err = retention.EtcdManagerPolicy(e.Rule); err != nil {
			return result.Usagef("%v", err)
		}
	}
	// The flags add to a preset's rules, and never take from them.
	p := &r.Policy
	p.Within = max(p.Within, preset.Within)
	for i, rule := range periodsOf(p) {
		base := periodsOf(&preset)[i]
		rule.Within = max(rule.Within, base.Within)
		rule.Oldest = r.oldest || base.Oldest
	}
	switch {
	case !hasRule(p):
		return result.Usagef("%s needs to know what stays; give a rule above zero, such as --keep-last 7 or --keep-daily 30", e.Result.Command)
	case p.HideLocked && p.Grace == 0:
		return result.Usagef("hidden backups are purged only after a grace period; add --grace to --hide-locked")
	case (p.LockMode == "") != (p.LockFor == 0):
		return result.Usagef("--lock-mode and --lock-for go together, as in --lock-mode governance --lock-for 14d")
	case p.LockMode != "" && !hasRuleByAge(p):
		return result.Usagef("a rule by count keeps a backup only until others come, so nothing would be locked; add one by age, such as --keep-within-daily 30d")
	}
	if err := p.Validate(); err != nil {
		return result.Usagef("%v", err)
	}
	return nil
}
