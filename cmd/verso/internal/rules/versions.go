package rules

import (
	"math"
	"slices"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// Versions is the rules of a policy, for a file whose versions are backups.
type Versions struct {
	policy retention.Policy
	oldest bool
}

// Add declares the flags.
func (v *Versions) Add(flags *cli.Flags) {
	p := &v.policy
	flags.Var(cli.Count(&p.Last, 0, math.MaxInt), "keep-last", "keep the newest `N` versions, the current one among them")
	flags.Var(cli.Duration(&p.Within), "keep-within", "keep all that were written less than `D` ago")
	addPeriods(flags, p)
	flags.Bool(&v.oldest, "oldest", "keep each period's oldest version, not its newest")
	flags.Bool(&p.AllowShrink, "allow-shrink", "let smaller versions push out larger ones")
	flags.Var(zoneValue(&p.Location), "timezone", "the `ZONE` of periods (default UTC)")
}

// IsSet reports whether there is a rule.
func (v *Versions) IsSet() bool { return hasRule(&v.policy) }

// Check puts the rules into a prune's policy.
func (v *Versions) Check(e *cli.Env, dst *vfs.PrunePolicy) error {
	p := &v.policy
	given := slices.ContainsFunc(e.Flags.Settings(), func(s cli.Setting) bool { return strings.HasPrefix(s.Name, "keep-") })
	aboutPeriods := v.oldest || p.Location != nil
	switch {
	case given && !hasRule(p):
		return result.Usagef("a rule of zero keeps no backup; give one above zero, such as --keep-daily 30")
	case aboutPeriods && !hasPeriods(p):
		return result.Usagef("--oldest and --timezone are about periods; add a rule such as --keep-daily 30")
	}
	for _, rule := range periodsOf(p) {
		rule.Oldest = v.oldest
	}
	dst.Last = p.Last
	dst.Within = p.Within
	dst.Hourly = vfs.Periods(p.Hourly)
	dst.Daily = vfs.Periods(p.Daily)
	dst.Weekly = vfs.Periods(p.Weekly)
	dst.Monthly = vfs.Periods(p.Monthly)
	dst.Yearly = vfs.Periods(p.Yearly)
	dst.Location = p.Location
	dst.AllowShrink = p.AllowShrink
	return checkZone(e, p.Location)
}
