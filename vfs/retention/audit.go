package retention

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/audit"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/report"
)

// ErrExpiring means that a lifecycle rule of the bucket is certain to take a backup
// before the policy lets it go, or a control file, or a history copy's record. The plan has been
// carried out all the same, and [Result.Findings] has the details.
var ErrExpiring = errors.New("a lifecycle rule takes what is to stay")

// Audit is [vfs.Audit] for a folder of backups. It changes nothing, and reads no backup's
// content. It also asks:
//
//   - Will a lifecycle rule take a backup before the policy lets it go? Without the right
//     to read the rules, it asks S3 about each kept file.
//   - Are backups soft-deleted that the policy would keep?
//   - Are the layout's control files there?
//   - Have backups stopped? That is so past Policy.MaxAge. Without that, it is so after a day
//     and twice the longest recent pause, or else after a week and twice the last one.
//   - Has a name with a time of day been written again, with other content?
//   - In a bucket with locks, does each group have a locked backup?
//
// It fails as [Policy.Plan] does, but takes no account of the caps on removals.
func Audit(ctx context.Context, root vfs.Path, layout Layout, policy Policy, opts ...vfs.SweepOption) (found report.Audit, err error) {
	policy.MaxRemove = 0
	policy.MaxShare = 0
	_, err = start(ctx, op.Audit, vfs.HistoryOf(root), layout, opts, func(ctx context.Context, j *job) error {
		if err := policy.Validate(); err != nil {
			return err
		}
		listed, err := j.findForPlan(ctx)
		if err != nil {
			return err
		}
		now, err := j.tree.Present()
		if err != nil {
			return err
		}
		plan, err := j.sealingPins(policy).plan(j.matcher, listed.Inventory, listed.all, now)
		if err != nil {
			return asFinding(err)
		}
		backups := j.promised(policy, listed.all, now)
		backups.Findings = []report.Finding{policy.auditAge(plan)}
		found, err = audit.Tree(ctx, j.tree, &backups)
		return err
	})
	return found, err
}

// sealingPins lets the caller's function see backups as Find returns them.
func (j *job) sealingPins(p Policy) Policy {
	if pinned := p.Pinned; pinned != nil {
		var texts arena
		p.Pinned = func(b Backup) (bool, error) {
			j.seal(&b, &texts)
			return pinned(b)
		}
	}
	return p
}

// findExpiring follows the work, which stands whatever becomes of this look-up. It asks
// for the decisions only if a rule may take any backup.
func (j *job) findExpiring(ctx context.Context, p Policy, now time.Time, all func() []Decision) []report.Finding {
	found, err := audit.Expiring(ctx, j.tree, func() audit.Backups { return j.promised(p, all(), now) })
	if err != nil {
		found = append(found, report.Finding{
			Code: report.CodeLifecycle, Level: report.LevelUnchecked, Evidence: "The lifecycle rules were not checked: " + errs.Describe(err) + ".",
		})
	}
	return found
}

func (r *Result) checkExpiring() error {
	var taken []string
	for _, f := range r.Findings {
		if f.Certain {
			taken = append(taken, fmt.Sprintf("%s (rule %q)", errs.Quote(f.Example), f.Rule))
		}
	}
	if len(taken) == 0 {
		return nil
	}
	return errs.Hint(errs.New(ErrExpiring, "the bucket's lifecycle rules take what is to stay in %s, such as %s", errs.Quote(r.Plan.Root), strings.Join(taken, " and ")),
		"narrow the rule's filter")
}

func (p Policy) auditAge(plan Plan) report.Finding {
	f := report.Finding{Code: report.CodeBackupAge, Level: report.LevelDanger, Remedy: "Check the job that takes them."}
	newest := plan.Newest()
	if len(newest) == 0 {
		newest[""] = time.Time{}
	}
	limits := map[string]time.Duration{}
	for group := range groups(plan.Decisions) {
		limits[group[0].Group] = longestPause(group)
	}
	var stalest string
	for i, group := range slices.Sorted(maps.Keys(newest)) {
		limit, scheduled := limits[group]
		if p.MaxAge > 0 {
			limit = p.MaxAge
		}
		byHand := p.MaxAge == 0 && (!scheduled || plan.isOnDemand(group))
		if newest[group].IsZero() || (plan.Time.Sub(newest[group]) > limit && !byHand) {
			if f.Count == 0 || newest[group].Before(newest[stalest]) {
				stalest = group
			}
			f.Count++
		} else if f.Count == 0 && (i == 0 || newest[group].Before(newest[stalest])) {
			stalest = group
		}
	}
	which := ""
	if stalest != "" {
		which = " of the group " + errs.Quote(stalest)
	}
	f.Example = stalest
	f.Evidence = fmt.Sprintf("The newest complete backup%s is %s old.", which, timespec.FormatDuration(max(plan.Time.Sub(newest[stalest]), 0).Round(time.Minute)))
	switch {
	case newest[stalest].IsZero():
		f.Evidence = "There is no complete backup" + which + "."
	case f.Count > 0:
		f.Evidence = "Backups have stopped. " + f.Evidence
	default:
		f.Level = report.LevelFine
		f.Remedy = ""
	}
	return f
}

func (p Plan) isOnDemand(group string) bool {
	return slices.ContainsFunc(p.Decisions, func(d Decision) bool { return d.Group == group && d.OnDemand })
}

// longestPause is how long a group can go without a backup and still keep to its schedule.
// The older pauses allow for weekends, but thinning may have made them long.
func longestPause(group []Decision) time.Duration {
	const recent, week = 7, 7 * timespec.Day
	var pauses []time.Duration
	var newer time.Time
	for i := len(group) - 1; i >= 0 && len(pauses) < recent; i-- {
		if d := &group[i]; d.State == Complete && !d.Time.IsZero() {
			if newer.After(d.Time) {
				pauses = append(pauses, min(newer.Sub(d.Time), 10*timespec.Year))
			}
			newer = d.Time
		}
	}
	if len(pauses) == 0 {
		return week
	}
	return min(max(timespec.Day, 2*slices.Max(pauses)), max(week, 2*pauses[0]))
}
