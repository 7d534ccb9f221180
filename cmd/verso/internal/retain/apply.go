package retain

import (
	"context"
	"slices"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/fleet"
	"github.com/versofs/versofs/cmd/verso/internal/metrics"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/rules"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// Apply is verso apply.
var Apply = cli.Command{
	Use:   "apply FILE [--yes]",
	Short: "Carry out a plan that retain has saved",
	Long: `Delete the backups that a plan of retain --save-plan removes, and no others.
Without --yes it prints what is left to do.

A backup that has been written to since the plan was made stays. If a backup
that the plan keeps is gone or has changed, that target loses nothing.
Backups and lifecycle rules are checked again, as by verso retain. The backups'
age is not: the run that saves the plan fails for that.`,
	Example: `  verso retain --config fleet.yaml --save-plan plan.json
  verso apply plan.json --list
  verso apply plan.json --yes`,
	Args:    []string{"a FILE"},
	New:     func() cli.Work { return new(apply) },
	Details: func() result.Details { return new(thinned) },
}

type apply struct {
	shared        sweep.Flags
	otherEndpoint bool

	fleet *fleet.Fleet
	made  time.Time
}

func (w *apply) Flags(f *cli.Flags) {
	f.Bool(&w.otherEndpoint, "other-endpoint", "the store is the plan's, though reached at another address")
	w.shared.AddVerify(f)
	w.shared.AddBypass(f)
	w.shared.AddManaged(f, "go ahead in another tool's tree, with a plan that does not allow that itself")
	w.shared.AddChanges(f, sweep.RootUsage, listUsage)
}

func (w *apply) Label(e *cli.Env, run *metrics.Run) {
	run.Target = ""
	if args := e.Flags.Args; len(args) > 0 {
		run.Config, _ = cli.LocalFile(args[len(args)-1]) // the run has failed of that
	}
}

// Check checks all of a file's plans, and sends no request.
func (w *apply) Check(ctx context.Context, e *cli.Env) error {
	if err := w.shared.CheckVerify(); err != nil {
		return err
	}
	name, err := cli.LocalFile(e.Flags.Args[0])
	if err != nil {
		return result.Usagef("apply needs the local file that verso retain --save-plan has written")
	}
	e.Flags.Args[0] = name // a go-ahead command may be pasted in another folder
	stored, err := readPlans(name)
	if err != nil {
		return err
	}
	targets := make([]fleet.Target, len(stored))
	for i := range stored {
		t, err := w.checkPlan(ctx, e, &stored[i])
		if err != nil {
			return err
		}
		targets[i] = fleet.Target{Target: t, Rules: new(rules.Rules), Plan: &stored[i]}
	}
	if slices.ContainsFunc(stored, func(p retention.Plan) bool { return p.Endpoint == "" }) {
		e.Note("endpoint-unchecked", "the plan does not say which endpoint it was made against, so that was not checked.")
	}
	if len(stored) > 0 {
		w.made = stored[0].Time
	}
	w.fleet, err = fleet.Of(targets)
	return err
}

func (w *apply) checkPlan(ctx context.Context, e *cli.Env, p *retention.Plan) (cli.Target, error) {
	t, err := e.OpenOther(ctx, p.Root)
	if err != nil {
		return t, err
	}
	if err := w.shared.CheckTree(e, t); err != nil {
		return t, err
	}
	if w.otherEndpoint {
		p.Endpoint = vfs.EndpointOf(t.Path)
	}
	if err := p.CheckEndpoint(t.Path); err != nil {
		return t, err
	}
	p.Root = t.String()
	return t, nil
}

func (w *apply) Run(ctx context.Context, e *cli.Env) error {
	if !w.made.IsZero() {
		e.Out.Printf("The plan was made at %s.\n", e.Out.Stamp(w.made))
	}
	t := thinner{flags: &w.shared, printsPlans: w.shared.List || len(w.fleet.Targets) == 1, thin: w.thin}
	return offer(ctx, e, t.run(ctx, e, w.fleet))
}

// thin deletes only what was reviewed.
func (w *apply) thin(ctx context.Context, _ *cli.Env, t fleet.Target, opts []vfs.SweepOption) (retention.Result, error) {
	return retention.Apply(ctx, t.Path, *t.Plan, opts...)
}
