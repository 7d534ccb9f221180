package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) applyCommand() *cobra.Command {
	var (
		f             sweepFlags
		otherEndpoint bool
	)
	cmd := &cobra.Command{
		Use:   "apply FILE [--yes]",
		Short: "Carry out a plan that retain has saved",
		Long: `Delete the backups that a plan of retain --save-plan removes, and no others.
Without --yes it prints what is left to do.

A backup that has been written to since the plan was made stays. If a backup
that the plan keeps is gone or damaged, that target loses nothing.`,
		Example: `  verso retain --config fleet.yaml --save-plan plan.json
  verso apply plan.json --list
  verso apply plan.json --yes`,
	}
	cmd.Flags().BoolVar(&otherEndpoint, "other-endpoint", false, "the store is the plan's, though reached at another address")
	f.addBypass(cmd)
	f.addManaged(cmd)
	cmd.Flags().Lookup("allow-managed").Usage = "go ahead in another tool's tree, with a plan that does not allow that itself"
	f.addFlags(cmd)
	cmd.Flags().Lookup("list").Usage = "print every backup, not a summary alone"
	a.define(cmd, []string{"a FILE"}, nil)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.cmd = cmd
		name, err := localFile(args[0])
		if err != nil || strings.TrimSpace(args[0]) == "" {
			return usagef("apply needs the local file that verso retain --save-plan has written")
		}
		a.args = []string{name}
		jobs, err := a.planJobs(cmd.Context(), name, &f, otherEndpoint)
		if err != nil {
			return err
		}
		ctx, fl, err := a.newFleet(cmd.Context(), &f)
		if err != nil {
			return err
		}
		fl.details = fl.details || len(jobs) == 1
		return a.endRetain(ctx, &f, nil, fl.run(ctx, jobs))
	}
	return cmd
}

// planJobs checks all of a file's plans, and sends no request.
func (a *app) planJobs(ctx context.Context, name string, f *sweepFlags, otherEndpoint bool) ([]retainJob, error) {
	plans, err := readPlans(name)
	if err != nil {
		return nil, err
	}
	jobs, all, unplaced := make([]retainJob, len(plans)), map[string]bool{}, false
	for i := range plans {
		p, made, j := &plans[i].Plan, plans[i].Endpoint, &jobs[i]
		if j.target, err = a.openShared(ctx, p.Root); err != nil {
			return nil, err
		}
		if err := j.check(f); err != nil {
			return nil, err
		}
		// Elsewhere, the same URL is another bucket.
		if here := a.endpointOf(j.target); made != "" && made != here && !otherEndpoint {
			return nil, usagef("the plan for %s was made against the endpoint %q, and this run would go to %q; set the same variables as then, "+
				"or add --other-endpoint if both are one store", j.url, made, here)
		}
		p.Root = j.String()
		j.cmd, j.plan, all[j.url] = a.cmd, p, true
		unplaced = unplaced || made == ""
	}
	if unplaced {
		a.warnf("the plan does not say which endpoint it was made against, so that was not checked.")
	}
	if len(plans) > 0 {
		a.printf("The plan was made at %s.\n", a.stamp(plans[0].Time))
	}
	a.allTargets = all
	return jobs, a.checkApart(jobs)
}
