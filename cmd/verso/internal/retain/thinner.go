package retain

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/fleet"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// thinner is the run that retain and apply share.
type thinner struct {
	flags *sweep.Flags
	thin  func(context.Context, *cli.Env, fleet.Target, []vfs.SweepOption) (retention.Result, error)
	// printsPlans says that each target of a fleet has its plan printed, not only its line.
	printsPlans bool
	// plans is nil unless they are saved.
	plans *planWriter
}

func (w thinner) run(ctx context.Context, e *cli.Env, f *fleet.Fleet) error {
	if !f.IsMany {
		return w.runAlone(ctx, e, f.Targets[0])
	}
	task := fleet.Task{Pace: w.flags.Pace, Total: &thinned{Backups: new(retention.Counts), plansShown: w.printsPlans}, Streams: w.printsPlans}
	task.Deletes = true
	keepsPlans := w.printsPlans || w.plans != nil
	task.Do = func(ctx context.Context, e *cli.Env, t fleet.Target) error {
		err := w.runTarget(ctx, e, t, nil)
		if !keepsPlans {
			takePlan(e.Result)
		}
		return err
	}
	if keepsPlans {
		task.Ended = func(t fleet.Target, r *result.Result) {
			if d, ok := r.Details.(*thinned); ok && w.printsPlans && (d.plan != nil || d.idle != "") {
				d.Print(e.Out, r)
				e.Out.Printf("")
			}
			if plan := takePlan(r); plan != nil && w.plans != nil {
				w.plans.add(t.Target, plan.Plan)
			}
		}
	}
	if w.printsPlans {
		e.Out.BeginEntries()
	}
	return f.Run(ctx, e, task)
}

// takePlan leaves a result with only its totals.
func takePlan(r *result.Result) *plan {
	d, ok := r.Details.(*thinned)
	if !ok {
		return nil
	}
	p := d.plan
	d.plan = nil
	return p
}

func (w thinner) runAlone(ctx context.Context, e *cli.Env, t fleet.Target) error {
	progress := sweep.Watch(e, false)
	err := w.runTarget(ctx, e, t, progress.Option())
	progress.Stop()
	e.TellHistory(ctx, t.Target)
	e.Out.BeginEntries()
	if d, ok := e.Result.Details.(*thinned); ok && d.plan != nil && w.plans != nil {
		w.plans.add(t.Target, d.plan.Plan)
	}
	return err
}

// runTarget thins one target, and fills its result.
func (w thinner) runTarget(ctx context.Context, e *cli.Env, t fleet.Target, progress vfs.SweepOption) error {
	res, err := w.thin(ctx, e, t, append(w.flags.Options(e), progress))
	sweep.SetReport(e, res.Report)
	sweep.NoteUnreadLocks(e, res.Report)
	d := &thinned{newest: newestOf(res.Plan)}
	e.Result.Details = d
	if len(res.Plan.Decisions) == 0 {
		return d.explainNoPlan(ctx, e, t, res.Plan.Ignored.Files, err)
	}
	d.plan = newPlan(t, res, w.flags.List, e.Start)
	counts := res.Counts()
	d.Backups = &counts
	if slices.ContainsFunc(res.Plan.Decisions, func(d retention.Decision) bool { return d.Verdict != nil }) {
		d.damaged = &res.Report.Damaged
	}
	d.Ignored = res.Plan.Ignored.Examples
	d.ByWriteTime = res.Plan.Layout.TimeFormat == ""
	dryRun := e.Flags.IsDryRun()
	d.addNotes(e, dryRun)
	e.NoteHistory(t.Target, res.Report)

	// The plan shows the locks. Only one without a known end needs somebody to act.
	if errors.Is(err, vfs.ErrLocked) && (dryRun || !d.HeldUp()) {
		err = nil
	}
	if err == nil && !dryRun && result.Count(res.Report.Removed) > 0 {
		err = t.ConfirmNoHistory(ctx, w.flags.Limits()...)
	}
	return err
}

// newestOf is nil if the run has not come as far as a plan.
func newestOf(p retention.Plan) map[string]time.Time {
	if p.Time.IsZero() {
		return nil
	}
	if newest := p.Newest(); len(newest) > 0 {
		return newest
	}
	return map[string]time.Time{"": {}} // without a sample, no alert would fire
}

// explainNoPlan words how a run has ended before anything was deleted.
func (d *thinned) explainNoPlan(ctx context.Context, e *cli.Env, t fleet.Target, ignored int64, err error) error {
	refusal, isRefusal := cli.As[*vfs.Refusal](err)
	switch {
	case err == nil && ignored > 0:
		d.Backups = &retention.Counts{IgnoredFiles: ignored}
		d.idle = "Nothing to do in " + t.URL + ": no backup has been taken yet."
	case err == nil:
		d.Backups = new(retention.Counts)
		if err = t.Rules.CheckEmpty(ctx, e, t.Target); err == nil {
			d.idle = "Nothing to do in " + t.URL + ": no backups, nor anything else, are stored there."
		}
	case errors.Is(err, retention.ErrNoBackups):
		return t.Rules.WhyNoBackups(t.Target, err)
	case isRefusal && cli.IsAny(refusal, fs.ErrInvalid, retention.ErrTooMany):
		return cli.Refuse(refusal.Guard, "%v, so nothing was removed", refusal)
	case ctx.Err() != nil:
		d.idle = "Nothing was changed."
	}
	return err
}
