// Package retain has the commands that thin out backups: retain and apply.
package retain

import (
	"context"
	"slices"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/fleet"
	"github.com/versofs/versofs/cmd/verso/internal/metrics"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/rules"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

const listUsage = "print every backup, not a summary alone"

// Retain is verso retain.
var Retain = cli.Command{
	Use:   "retain URL (--preset NAME | (--layout NAME | --name NAME | --pattern REGEXP) --keep-last N ...) [--yes]",
	Short: "Thin out backups by a policy",
	Long: `Find the backups below the URL, keep those that any rule keeps, and delete the
others for good. Without --yes it prints the plan.

A group's newest complete backup stays, unless --expire-idle retires its node. A
file that the layout does not match is never touched. A backup that is empty, or
far smaller than those before it, takes the place of no larger one.

Before a group loses a backup, and for --max-age, its newest is read and checked
as by verso backup verify, and then older ones until one is not damaged. That
one stays. The backup that stays for a day or another period is checked before
that loses one. A damaged one takes no other's place, and the run fails after
its work.

The run also fails after its work if a lifecycle rule of the bucket is certain
to take a backup before the policy lets it go, or a control file. verso audit
tells more.

--name is written as for date(1), with one * for what tells series apart.
In --pattern, the part (?P<time>...) holds a backup's time; without one, the
time of writing counts. With a part (?P<group>...), the rules apply to each of
its values separately. So they do with (?P<node>...), whose values take backups
of one thing, and may expire. Names that differ in anything else, or hold none
of these parts, need --one-series.

The preset etcd-manager keeps all for an hour, one for each hour for
ETCD_MANAGER_HOURLY_BACKUPS_RETENTION (7d), and one for each day for
ETCD_MANAGER_DAILY_BACKUPS_RETENTION (730d). Further rules add to it.

--lock-mode and --lock-for lock the backups that a --keep-within rule is certain
to keep, never past that rule's end. Run more often than half of --lock-for.

--config takes the place of the URL and the rules. It is YAML with "defaults"
and a list of "targets", whose keys are "url" and the names of these flags.
There, and with --each, a * in a URL stands for one folder level. The most
specific target wins: beside s3://b/*/etcd, the target s3://b/prod/etcd has its
own rules and the defaults. If it names no folder, the others are left alone too,
unless it has allow-empty. Targets may not overlap in any other way.`,
	Example: `  verso retain s3://bucket/backups/etcd/main --preset etcd-manager --grace 7d --yes
  verso retain s3://bucket/dumps --name 'shop-%Y-%m-%d.sql.gz' --keep-daily 14 --keep-monthly 12
  verso retain s3://bucket/k3s --layout k3s --keep-last 5 --expire-idle 30d --max-age 26h
  verso retain 's3://bucket/*/backups/etcd/*' --each --preset etcd-manager
  verso retain --config fleet.yaml --save-plan plan.json`,
	SuggestFor: []string{"forget"},
	New:        func() cli.Work { return new(retain) },
	Details:    func() result.Details { return new(thinned) },
	PodMemory:  1024,
}

type retain struct {
	rules    rules.Rules
	many     fleet.Flags
	shared   sweep.Flags
	savePlan string

	fleet *fleet.Fleet
}

func (w *retain) Flags(f *cli.Flags) {
	w.rules.Add(f)
	w.many.Add(f)
	f.Var(cli.File(&w.savePlan), "save-plan", "save a dry run's plan in `FILE`, for verso apply")
	w.shared.AddVerify(f)
	w.shared.AddBypass(f)
	w.shared.AddChanges(f, sweep.RootUsage, listUsage)
}

func (w *retain) Label(e *cli.Env, run *metrics.Run) { w.many.Label(e, run) }

func (w *retain) Division() cli.Division { return cli.Division{Pace: w.shared.Pace} }

func (w *retain) Check(ctx context.Context, e *cli.Env) (err error) {
	if w.savePlan != "" && !e.Flags.IsDryRun() {
		return result.Usagef("--save-plan is for a dry run; leave out --yes, and give it to verso apply")
	}
	if err := w.shared.CheckVerify(); err != nil {
		return err
	}
	w.fleet, err = w.many.Check(ctx, e, &w.rules, func(t *fleet.Target) error { return w.checkTarget(e, t) })
	if err != nil || w.savePlan == "" {
		return err
	}
	return checkReplaceable(w.savePlan)
}

func (w *retain) checkTarget(e *cli.Env, t *fleet.Target) error {
	if err := t.Rules.Check(e); err != nil {
		return err
	}
	startsAtRoot := t.IsPattern && t.IsLocal() && strings.HasPrefix(cli.KeyOf(t.Path), "*")
	if startsAtRoot && !w.shared.AllowRoot {
		return cli.Refuse(cli.GuardDiskRoot, "%s starts at the disk's root, as an unset shell variable would leave it", t.URL)
	}
	if err := w.shared.CheckTree(e, t.Target); err != nil || !t.Rules.Policy.HideLocked {
		return err
	}
	return t.NeedHistory()
}

func (w *retain) Run(ctx context.Context, e *cli.Env) error {
	t := thinner{flags: &w.shared, printsPlans: w.shared.List, thin: w.thin}
	if w.savePlan == "" {
		return offer(ctx, e, t.run(ctx, e, w.fleet))
	}
	t.plans = newPlanWriter(ctx, w.savePlan, w.fleet.IsMany)
	defer t.plans.abandon()
	return t.plans.save(ctx, e, t.run(ctx, e, w.fleet))
}

func (w *retain) thin(ctx context.Context, e *cli.Env, t fleet.Target, opts []vfs.SweepOption) (retention.Result, error) {
	if err := t.RefuseHiddenHistory(ctx, opts...); err != nil {
		return retention.Result{}, err
	}
	// maxNamed is the most ignored files that --list and the JSON of one target name.
	const maxNamed = 100_000
	layout := t.Rules.Layout
	if w.shared.List || (e.Out.JSON && !w.fleet.IsMany) {
		layout.NameIgnored = maxNamed
	}
	return retention.Run(ctx, t.Path, layout, t.Rules.Policy, opts...)
}

// offer says how to go ahead after a dry run that has found work. It passes err on.
func offer(ctx context.Context, e *cli.Env, err error) error {
	// A writer that has stopped, a damaged backup or a lifecycle rule is no reason not to thin.
	sound := err == nil || slices.Contains([]result.Kind{result.KindStale, result.KindDamaged, result.KindExpiring}, e.Explain(ctx, err).Kind)
	d, planned := e.Result.Details.(*thinned)
	if e.Flags.IsDryRun() && sound && planned && d.hasWork() {
		e.Offer()
	}
	return err
}
