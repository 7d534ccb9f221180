package vfs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/keep"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// PrunePolicy says which of a file's non-current versions stay. Only data
// versions count. The rules add up: a version goes only if all allow it. The
// zero value is refused.
type PrunePolicy struct {
	// Keep is how many of the newest non-current versions stay.
	Keep int
	// KeepFor is how long a version stays after it was replaced or deleted. If
	// the store does not tell when that was, it stays.
	KeepFor time.Duration
	// KeepNone says that every non-current version goes. It stands alone.
	KeepNone bool

	// The other rules are those of retention.Policy. They take each version for a
	// backup of the time when it was written, and count the current one too. With
	// any of them a file's newest version stays, even if the file is deleted. They
	// share its rule for sizes: a version does not take the place of one that is far
	// larger, and one stays that is over twice as large as all newer ones that do.

	// Last keeps this many of the newest versions.
	Last int
	// Within keeps every version that was written less than this long ago.
	Within time.Duration
	// Hourly and the others keep one version for each period of the calendar.
	// Weeks start on Monday.
	Hourly, Daily, Weekly, Monthly, Yearly Periods
	// Location is the calendar's zone. Nil means UTC.
	Location *time.Location
	// AllowShrink says that a fall in size is meant. All versions that are not empty then count alike.
	AllowShrink bool
}

// Periods keeps one version for each hour, day, week, month or year. Count and
// Within add up.
type Periods struct {
	// Count keeps one for each of the last Count periods that have a version.
	Count int
	// Within keeps one for each period, from the versions younger than this.
	Within time.Duration
	// Oldest keeps a period's oldest version instead of its newest.
	Oldest bool
}

func (p PrunePolicy) check() error {
	backups := p.backupRules()
	switch hasRule := p.Keep > 0 || p.KeepFor > 0 || len(backups) > 0; {
	case p.Keep < 0 || p.KeepFor < 0 || slices.ContainsFunc(backups, keep.Rule.Negative):
		return errs.Invalid("the policy has a negative count or age")
	case !hasRule && !p.KeepNone:
		return errs.Invalid("the policy is empty; set a rule such as Keep or KeepFor, or say KeepNone")
	case hasRule && p.KeepNone:
		return errs.Invalid("the policy says KeepNone, and also what to keep")
	}
	return nil
}

func (p PrunePolicy) backupRules() []keep.Rule {
	return keep.Policy{
		Last: p.Last, Within: p.Within, Hourly: keep.Periods(p.Hourly), Daily: keep.Periods(p.Daily),
		Weekly: keep.Periods(p.Weekly), Monthly: keep.Periods(p.Monthly), Yearly: keep.Periods(p.Yearly),
	}.Rules()
}

// thinning adds the rules for backups, if there are any, to the others.
func (p PrunePolicy) thinning(others sweep.Prune) sweep.Policy {
	if rules := p.backupRules(); len(rules) > 0 {
		return sweep.Thin{Prune: others, Rules: rules, Zone: cmp.Or(p.Location, time.UTC), AllowShrink: p.AllowShrink}
	}
	return others
}

func (p PrunePolicy) rules() sweep.Prune { return sweep.Prune{Keep: p.Keep, KeepFor: p.KeepFor} }

// Prune deletes the non-current versions of one file that the policy does not
// keep, and the delete markers that then hide nothing. Current
// data and snapshots never go. If nothing is stored it fails with [fs.ErrNotExist].
// It also fails if the path hides the old versions: see [CheckHistory].
func Prune(ctx context.Context, p Path, policy PrunePolicy, opts ...SweepOption) (Report, error) {
	return op.Run(ctx, op.Prune, p, opts, func(ctx context.Context, t *op.Tree) error {
		if err := errors.Join(policy.check(), t.CheckFile()); err != nil {
			return err
		}
		if err := checkHistory(ctx, t.Ref(), t.Settings); err != nil {
			return err
		}
		return sweep.OfFile(t).ApplyToFile(ctx, policy.thinning(policy.rules()))
	})
}

// PruneTree is [Prune] for every file below p. A tree with nothing in it is no error.
func PruneTree(ctx context.Context, p Path, policy PrunePolicy, opts ...SweepOption) (Report, error) {
	return op.Run(ctx, op.Prune, p, opts, func(ctx context.Context, t *op.Tree) error {
		if err := cmp.Or(policy.check(), t.CheckRoot()); err != nil {
			return err
		}
		if err := checkHistory(ctx, t.Ref(), t.Settings); err != nil {
			return err
		}
		return sweep.ForGood(t).ApplyToTree(ctx, policy.thinning(policy.rules()))
	})
}
