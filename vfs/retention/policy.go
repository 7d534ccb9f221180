package retention

import (
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/keep"
	"github.com/versofs/versofs/vfs"
)

// Policy says which backups to keep. Its rules add up: a backup stays if any of
// them keeps it. They apply to each group separately, and count only the
// complete backups that are not dated in the future. A policy needs at least
// one rule besides pins.
//
// No backup takes the place of one that is over ten times its size, until there are
// three of the smaller size, the newest two weeks after the last large one.
type Policy struct {
	// Last keeps this many of the newest backups. Those with the same time count
	// as one. With Layout.OneSeries, the one whose name sorts later is the newer.
	Last int
	// Within keeps every backup that is younger than this.
	Within time.Duration
	// Hourly and the others keep one backup for each period of the calendar.
	// Weeks start on Monday.
	Hourly, Daily, Weekly, Monthly, Yearly Periods
	// Location is the calendar's zone. Nil means UTC.
	Location *time.Location

	// Pins are names of backups that stay, in any state. One that names no backup
	// is an error, as the backup that was meant would be removed.
	Pins []string
	// Pinned is asked about each backup that would otherwise be removed, on the
	// caller's goroutine. If it fails there is no plan.
	Pinned func(Backup) (bool, error)

	// Grace is how long after their latest write or deletion incomplete and
	// soft-deleted backups are purged. Make it longer than any upload takes. Zero
	// means that they stay.
	Grace time.Duration
	// ExpireIdle removes all but the pinned backups of a node that has had no
	// backup, write or delete for this long. Only a layout's node part makes a group
	// a node. The time is counted back from the newest backup of another node of the
	// same thing. A longer Grace or age rule takes its place. Zero means that each
	// node keeps its backups. [KeepLastLarge] still applies.
	//
	// Any other group that has been outlived for this long stays, and [Run] ends in [ErrStale].
	ExpireIdle time.Duration
	// MaxAge makes [Run] end in [ErrStale] if a group's newest complete backup is
	// older than this, or there is none. Small, empty and damaged backups do not count. It
	// changes no decision.
	MaxAge time.Duration
	// HideLocked soft-deletes a backup that is due to go but locked, instead of
	// leaving it. A later run purges it once the lock and Grace, which must be
	// set, have both ended. It needs a versioned store.
	HideLocked bool

	// LockMode and LockFor lock each backup that a rule by age is certain to keep: for that
	// long, but never past the end of the rule. A lock is renewed once under half of LockFor is
	// left, so run more often than that. It is never shortened, and a damaged backup gets none.
	LockMode vfs.LockMode
	LockFor  time.Duration

	// MaxRemove refuses a plan that removes more backups than this, and MaxShare
	// one that removes more than this part of them, from 0 to 1. Zero is no cap.
	MaxRemove int
	MaxShare  float64
	// AllowShrink says that a fall in size is meant. All backups that are not empty then count alike.
	AllowShrink bool
}

// Periods keeps one backup for each hour, day, week, month or year. Count and
// Within add up.
type Periods struct {
	// Count keeps one for each of the last Count periods that have a backup.
	Count int `json:"count,omitempty"`
	// Within keeps one for each period, from the backups younger than this.
	Within time.Duration `json:"within,omitempty"`
	// Oldest keeps a period's oldest backup instead of its newest.
	Oldest bool `json:"oldest,omitempty"`
}

// Validate reports what is wrong with the policy. The error matches fs.ErrInvalid.
func (p Policy) Validate() error {
	rules := p.rules()
	for _, r := range rules {
		if r.Negative() {
			return errs.Invalid("the policy's %q rule is negative", r.Name)
		}
	}
	switch {
	case len(rules) == 0:
		return errs.Invalid("the policy is empty: it needs a rule that keeps backups by number, age or period")
	case p.Grace < 0:
		return errs.Invalid("the grace period, %v, is negative", p.Grace)
	case p.ExpireIdle < 0 || p.MaxAge < 0:
		return errs.Invalid("the time after which a group is idle, or too old, is negative")
	case p.HideLocked && p.Grace == 0:
		return errs.Invalid("hiding locked backups needs a grace period, or they would never be purged")
	case p.MaxRemove < 0:
		return errs.Invalid("the cap on removals, %d, is negative", p.MaxRemove)
	case !(p.MaxShare >= 0 && p.MaxShare <= 1): // also NaN
		return errs.Invalid("the cap on the share removed, %v, is not between 0 and 1", p.MaxShare)
	}
	return p.checkLocks(rules)
}

func (p Policy) checkLocks(rules []keep.Rule) error {
	switch {
	case p.LockMode == "" && p.LockFor == 0:
		return nil
	case p.LockMode != vfs.Governance && p.LockMode != vfs.Compliance:
		return errs.Invalid("the lock mode must be %q or %q, not %q", vfs.Governance, vfs.Compliance, p.LockMode)
	case p.LockFor < 2*shortestLock:
		return errs.Invalid("a lock needs a period of at least %v", 2*shortestLock)
	case !slices.ContainsFunc(rules, func(r keep.Rule) bool { return r.Within > 0 }):
		return errs.Invalid("nothing would be locked: only a rule by age is certain to keep a backup, and the policy has rules by count")
	}
	return nil
}

func (p Policy) rules() []keep.Rule {
	return keep.Policy{
		Last: p.Last, Within: p.Within, Hourly: keep.Periods(p.Hourly), Daily: keep.Periods(p.Daily),
		Weekly: keep.Periods(p.Weekly), Monthly: keep.Periods(p.Monthly), Yearly: keep.Periods(p.Yearly),
	}.Rules()
}
