package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

func (a *app) retainCommand() *cobra.Command {
	var (
		f     sweepFlags
		rules retainFlags
		many  fleetFlags
	)
	cmd := &cobra.Command{
		Use:   "retain URL (--preset NAME | (--layout NAME | --pattern REGEXP) --keep-last N ...) [--yes]",
		Short: "Thin out backups by a policy",
		Long: `Find the backups below the URL, keep those that any rule keeps, and delete the
others for good. Without --yes it prints the plan.

The newest complete backup always stays, and a file that the layout does not
match is never touched. A backup that is empty, or far smaller than those before
it, takes the place of no larger one.

In --pattern, the part (?P<time>...) holds a backup's time; without one, the
time of writing counts. With a part (?P<group>...), the rules apply to each of
its values separately. So they do with (?P<node>...), whose values take backups
of one thing, and may expire. Names that differ in anything else, or hold none
of these parts, need --one-series.

The preset etcd-manager keeps all for an hour, one for each hour for
ETCD_MANAGER_HOURLY_BACKUPS_RETENTION (7d), and one for each day for
ETCD_MANAGER_DAILY_BACKUPS_RETENTION (730d). Further rules add to it.

--config takes the place of the URL and the rules. It is YAML with "defaults"
and a list of "targets", whose keys are "url" and the names of these flags.
There, and with --each, a * in a URL stands for one folder level.`,
		Example: `  verso retain s3://bucket/backups/etcd/main --preset etcd-manager --grace 7d --yes
  verso retain s3://bucket/dumps --keep-daily 14 --keep-monthly 12 \
      --pattern 'shop-(?P<time>.+)\.sql' --time-format 2006-01-02
  verso retain s3://bucket/k3s --layout k3s --keep-last 5 --expire-idle 30d --max-age 26h
  verso retain 's3://bucket/*/backups/etcd/*' --each --preset etcd-manager
  verso retain --config fleet.yaml --save-plan plan.json`,
	}
	rules.addFlags(cmd)
	many.addFlags(cmd)
	f.addBypass(cmd)
	f.addFlags(cmd)
	cmd.Flags().Lookup("list").Usage = "print every backup, not a summary alone"
	a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error { return a.retainOne(ctx, t, many.savePlan, &rules, &f) })
	needURL, runOne := cmd.Args, cmd.RunE
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if many.config == "" {
			return needURL(cmd, args)
		} else if len(args) > 0 {
			return usagef("with --config, the URLs come from the file; leave out the argument")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.cmd, a.args = cmd, args
		if err := a.checkFleet(&many, &f); err != nil {
			return err
		} else if many.isSet() {
			return a.retainMany(cmd.Context(), &many, &rules, &f)
		}
		return runOne(cmd, args)
	}
	return cmd
}

func (a *app) retainOne(ctx context.Context, t target, savePlan string, rules *retainFlags, f *sweepFlags) error {
	j, err := a.retainJob(rules)
	if j.target = t; err != nil {
		return err
	}
	if err := j.check(f); err != nil {
		return err
	}
	plans, err := newPlanWriter(ctx, savePlan, false)
	if err != nil {
		return err
	}
	defer plans.abandon()
	plan, err := a.retain(ctx, &j, f)
	plans.add(a.stored(t, plan))
	return a.endRetain(ctx, f, plans, err)
}

// endRetain saves a dry run's plans, and says how to go ahead.
func (a *app) endRetain(ctx context.Context, f *sweepFlags, plans *planWriter, err error) error {
	if plans != nil {
		return a.savePlans(ctx, plans, err)
	}
	// A writer that has stopped is no reason not to thin.
	sound := err == nil || a.explain(ctx, err).kind == kindStale
	if counts := a.result.Backups; !f.yes && sound && counts != nil && counts.Removed+counts.Hidden+counts.PartlyDeleted > 0 {
		a.offer()
	}
	return err
}

// retain works on one target, and prints its plan.
func (a *app) retain(ctx context.Context, j *retainJob, f *sweepFlags) (retention.Plan, error) {
	t := j.target
	if a.json || f.list {
		j.layout.NameIgnored = maxNamed
	}
	opts, stop := a.begin(t, f, false)
	res, err := j.run(ctx, opts)
	stop()
	r := res.Report
	a.setReport(r)
	a.tellHistory(ctx, t)
	a.beginEntries()
	if !res.Plan.Time.IsZero() {
		if a.newest = res.Plan.Newest(); len(a.newest) == 0 {
			a.newest = map[string]time.Time{"": {}} // without a sample, no alert would fire
		}
	}
	if len(res.Plan.Decisions) == 0 {
		return res.Plan, a.whyNoPlan(ctx, j, res.Plan.Ignored.Files, err)
	}
	a.printPlan(t, res, j.policy, f.list)
	if len(res.Removals) == 0 {
		a.printf("Nothing to do in %s.", t.url)
	}
	hidden := a.result.Backups.Hidden
	if hidden > 0 && f.yes {
		a.printf("Hidden: %s", counted(hidden, "backup"))
	}
	a.printReport(r, true, len(res.Removals) > 0 && f.yes && hidden == 0)
	if n := a.result.Backups.PartlyDeleted; n > 0 && f.yes {
		a.warnf("%s may be partly deleted, and look whole to other programs until the next run finishes.", counted(n, "backup"))
	}
	a.warnOfGuards(res.Plan)
	a.warnOfHistory(t, r)
	counts := a.result.Backups
	if counts.Waiting > 0 {
		a.printf("Waiting for a lock to end: %s, which a later run removes.", counted(counts.Waiting, "backup"))
	}
	// The plan shows the locks. Only one without a known end needs somebody to act.
	if errors.Is(err, vfs.ErrLocked) && (!f.yes || !counts.heldUp()) {
		err = nil
	}
	if err == nil && f.yes && entries(r.Removed) > 0 {
		err = t.confirmNoHistory(ctx, f.limits)
	}
	return res.Plan, err
}

func (a *app) warnOfGuards(plan retention.Plan) {
	for _, w := range []struct {
		reason     retention.Reason
		noun, text string
	}{
		{retention.KeepEmpty, "empty backup", "found %s, such as %s; check the job that takes them."},
		{retention.KeepSmall, "backup", "found %s under a tenth of an older one's size, such as %s; check the job that takes them, and run once with --allow-shrink if that is meant."},
		{retention.KeepLastLarge, "backup", "kept %s, such as %s, because the newer ones are under half its size; if that is meant, a run with --allow-shrink lets it go."},
	} {
		n, name := 0, ""
		for i := range plan.Decisions {
			if d := &plan.Decisions[i]; d.Reason == w.reason {
				n, name = n+1, d.Name
			}
		}
		if n > 0 {
			a.warnf(w.text, counted(n, w.noun), printable(name))
		}
	}
}

// layoutHints says how to settle a doubt, by the field of the layout that a refused plan names.
var layoutHints = map[string]string{
	"OneSeries": "give --pattern a part (?P<group>...) for what tells the series apart, narrow it, or name files that go with a backup by --companion; " +
		"if each name is a whole backup of the same thing, add --one-series",
	"ByWriteTime": "give --pattern a part (?P<time>...); if the write times are right, add --by-write-time",
	"TimeFormat":  "check --time-format, where 06 is the year, 01 the month and 02 the day, or narrow --pattern",
	"Pattern":     "narrow --pattern, and name a file that goes with its backup by --companion",
	"Location":    "set --timezone to the zone in which the backups were taken",
}

// whyNoPlan words the errors that end a run before anything is deleted.
func (a *app) whyNoPlan(ctx context.Context, j *retainJob, ignored int64, err error) error {
	t := j.target
	op, _ := errs.As[*vfs.OpError](err)
	switch {
	case err == nil && ignored > 0:
		a.result.Backups = &backupCounts{IgnoredFiles: ignored}
		a.printf("Nothing to do in %s: no backup has been taken yet.", t.url)
	case err == nil:
		a.result.Backups = new(backupCounts)
		return a.whyEmpty(ctx, j)
	case op != nil && layoutHints[op.Option] != "":
		return usagef("%v, so nothing was removed; %s", op.Err, layoutHints[op.Option])
	case errors.Is(err, retention.ErrNoBackups):
		return a.whyNoBackups(t, err)
	case errors.Is(err, retention.ErrTooMany):
		return failf(kindTooMany, "%v, so nothing was removed; check the plan in a dry run without --max-remove, and raise it if that is right", err)
	case ctx.Err() != nil:
		a.printf("No change was made.")
	}
	return err
}

// whyEmpty fails for a target with nothing in it, which is how a mistyped folder
// and an unmounted disk look.
func (a *app) whyEmpty(ctx context.Context, j *retainJob) error {
	switch t := j.target; {
	case t.refuseWildcard() != nil:
		return failf(kindNotFound, "nothing is stored below %s, and * in a URL is no wildcard; add --each to let it stand for a folder level", t.url)
	case t.isFile(ctx):
		return failf(kindNotFound, "%s is a file; name the folder that holds the backups, or thin this file's versions with verso prune", t.url)
	case !j.allowEmpty:
		a.warnOfSpelling(t)
		return failf(kindNotFound, "nothing is stored below %s; check the URL, or add --allow-empty if no backup has been taken yet", t.url)
	}
	a.printf("Nothing to do in %s: no backups, nor anything else, are stored there.", j.url)
	return nil
}
