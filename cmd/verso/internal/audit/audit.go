// Package audit has the command that tells whether a bucket is protected.
package audit

import (
	"context"
	"errors"
	"io/fs"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/fleet"
	"github.com/versofs/versofs/cmd/verso/internal/metrics"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/rules"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/report"
	"github.com/versofs/versofs/vfs/retention"
)

// Audit is verso audit.
var Audit = cli.Command{
	Use:   "audit (URL [the layout and rules of retain] | --config FILE) [--exit-code]",
	Short: "Check whether a bucket and its backups are protected",
	Long: `Check whether the bucket keeps history, for how long a delete can be undone,
what its lifecycle rules will take, and which hidden data they will never free.
It changes nothing. Each finding has a code, the evidence and a remedy.

Given the layout and the rules of verso retain, or its --config, it also checks
the backups: whether a lifecycle rule takes one before the policy lets it go,
and whether they have stopped, were written over, or lack locks or control
files. It reads no backup's content; verso backup verify does.

Lifecycle rules are read on S3 and GCS. Without the right to, S3 is asked about
each kept file. What could not be checked is said, and is never fine.

With --exit-code the status is 4 for a danger, and 5 if there is none but
something was not checked. Advice changes no status.`,
	Example: `  verso audit s3://bucket
  verso audit s3://bucket/backups/etcd/main --preset etcd-manager
  verso audit --config fleet.yaml --exit-code --metrics-file audit.prom`,
	SuggestFor: []string{"check", "doctor"},
	New:        func() cli.Work { return new(audit) },
	Details:    func() result.Details { return new(audited) },
}

type audit struct {
	rules          rules.Rules
	many           fleet.Flags
	pace           cli.Pace
	exitCode, list bool

	fleet *fleet.Fleet
}

func (w *audit) Flags(f *cli.Flags) {
	f.Bool(&w.exitCode, "exit-code", "exit with 4 for a danger, and with 5 if something was not checked")
	f.Bool(&w.list, "list", "of many targets, print every finding, not only dangers and what was not checked")
	w.many.Add(f)
	w.pace.Add(f)
	f.Metrics()
	w.rules.Add(f)
}

func (w *audit) Label(e *cli.Env, run *metrics.Run) { w.many.Label(e, run) }

func (w *audit) Check(ctx context.Context, e *cli.Env) (err error) {
	w.fleet, err = w.many.Check(ctx, e, &w.rules, func(t *fleet.Target) error {
		if t.Rules.IsEmpty() {
			return nil
		}
		return t.Rules.Check(e)
	})
	return err
}

func (w *audit) Run(ctx context.Context, e *cli.Env) error {
	var err error
	if w.fleet.IsMany {
		do := func(ctx context.Context, e *cli.Env, t fleet.Target) error { return w.runTarget(ctx, e, t, nil) }
		err = w.fleet.Run(ctx, e, fleet.Task{Pace: w.pace, Total: &audited{list: w.list}, Do: do})
	} else {
		progress := sweep.Watch(e, false)
		err = w.runTarget(ctx, e, w.fleet.Targets[0], progress.Option())
		progress.Stop()
	}
	if err != nil || !w.exitCode {
		return err
	}
	switch n := e.Result.Details.(*audited).Counts; {
	case n.Danger > 0:
		return result.Exitf(result.ExitDifferent, result.KindDanger, "found %s", ui.Counted(n.Danger, "danger"))
	case n.Unchecked > 0:
		return result.Exitf(result.ExitUnverified, result.KindUnverified, "found no danger, but %s could not be made", ui.Counted(n.Unchecked, "check"))
	}
	return nil
}

func (w *audit) runTarget(ctx context.Context, e *cli.Env, t fleet.Target, progress vfs.SweepOption) error {
	ctx, _, err := e.ShareBudget(ctx, w.pace)
	if err != nil {
		return err
	}
	var found report.Audit
	if t.Rules.IsEmpty() {
		found, err = vfs.Audit(ctx, t.Path, progress)
	} else {
		found, err = retention.Audit(ctx, t.Path, t.Rules.Layout, t.Rules.Policy, progress)
	}
	if err = explain(t, err); err != nil {
		return err
	}
	if found.Empty {
		if err := checkEmpty(ctx, e, t); err != nil {
			return err
		}
	}
	e.Result.Details = newAudited(found)
	return nil
}

func explain(t fleet.Target, err error) error {
	refusal, isRefusal := cli.As[*vfs.Refusal](err)
	switch {
	case errors.Is(err, retention.ErrNoBackups):
		return t.Rules.WhyNoBackups(t.Target, err)
	case errors.Is(err, vfs.ErrNamesFile):
		return namesFile(t)
	case isRefusal && errors.Is(refusal, fs.ErrInvalid):
		return cli.Refuse(refusal.Guard, "%v", refusal)
	}
	return err
}

func namesFile(t fleet.Target) error {
	return result.NotFoundf("%s is a file; name its folder, or the bucket", t.URL)
}

// checkEmpty keeps a mistyped folder from passing for one that is fine. A new bucket may be empty.
func checkEmpty(ctx context.Context, e *cli.Env, t fleet.Target) error {
	switch {
	case cli.KeyOf(t.Path) == "":
		return nil
	case t.Look(ctx).IsFile():
		return namesFile(t)
	}
	return t.Rules.CheckEmpty(ctx, e, t.Target)
}
