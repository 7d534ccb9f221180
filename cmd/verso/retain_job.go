package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// retainJob is a folder of backups, and how to thin it.
type retainJob struct {
	target
	// cmd has the flags that made the layout and the policy.
	cmd    *cobra.Command
	layout retention.Layout
	policy retention.Policy
	// plan, if set, takes the place of both.
	plan *retention.Plan
	// written is the URL as it was given, and origin its line in a config.
	written, origin string
	allowEmpty      bool
	// wild says that each * in the URL stands for a folder level.
	wild bool
}

// retainJob returns a job that still lacks its target.
func (a *app) retainJob(rules *retainFlags) (j retainJob, err error) {
	if j.layout, err = a.retainLayout(rules); err != nil {
		return j, err
	}
	j.cmd = a.cmd
	j.allowEmpty = rules.allowEmpty
	j.policy, err = a.retainPolicy(rules)
	return j, err
}

func (j *retainJob) check(f *sweepFlags) error {
	if j.wild && j.isLocal() && strings.HasPrefix(keyOf(j.Path), "*") && !f.options.AllowRoot {
		return usagef("%s starts at the disk's root, as an unset shell variable would leave it; name a folder before the *, or add --allow-root", j.url)
	}
	if err := f.check(j.target, true, ""); err != nil || !j.policy.HideLocked {
		return err
	}
	return j.needHistory()
}

func (j *retainJob) run(ctx context.Context, opts []vfs.SweepOption) (retention.Result, error) {
	if j.plan != nil {
		return retention.Apply(ctx, j.Path, *j.plan, opts...) // it deletes only what was reviewed
	}
	if err := j.refuseHiddenHistory(ctx, opts...); err != nil {
		return retention.Result{}, err
	}
	return retention.Run(ctx, j.Path, j.layout, j.policy, opts...)
}
