package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
)

// targetsAtOnce bounds the plans in memory. The budget bounds the requests.
const targetsAtOnce = 32

// fleet is one run over many targets.
type fleet struct {
	*app
	flags  *sweepFlags
	budget *retry.Budget
	// plans is nil unless they are saved.
	plans *planWriter
	// details says that each target's plan is printed, not only its line.
	details bool

	mu sync.Mutex // guards the app's output and result, and plans
}

// newFleet starts the one budget that all targets share.
func (a *app) newFleet(ctx context.Context, f *sweepFlags) (context.Context, *fleet, error) {
	ctx, budget, err := retry.WithBudget(ctx, f.options.Concurrency, f.options.RequestRate, a.logger())
	return ctx, &fleet{app: a, flags: f, budget: budget, details: f.list}, err
}

// child returns an app for one target, which prints nothing. cmd has the target's flags.
func (a *app) child(cmd *cobra.Command) *app {
	sys := a.system
	sys.stdout, sys.stderr, sys.columns = io.Discard, io.Discard, func(io.Writer) int { return 0 }
	c := newApp(sys)
	c.cmd = cmd
	return c
}

func (a *app) retainMany(ctx context.Context, m *fleetFlags, rules *retainFlags, f *sweepFlags) error {
	jobs, err := a.fleetJobs(ctx, m, rules, f)
	if err != nil {
		return err
	}
	if a.instead != nil {
		a.instead(checked{flags: f, targets: jobs})
	}
	for i := range jobs {
		if jobs[i].wild { // its matches are named by their URLs
			a.warnIfLocal(jobs[i].target)
		}
	}
	ctx, fl, err := a.newFleet(ctx, f)
	if err != nil {
		return err
	}
	if fl.plans, err = newPlanWriter(ctx, m.savePlan, true); err != nil {
		return err
	}
	defer fl.plans.abandon()
	if jobs, err = fl.expand(ctx, jobs); err != nil {
		return err
	}
	err = fl.run(ctx, slices.DeleteFunc(jobs, func(j retainJob) bool { return !m.isMine(j.url) }))
	return a.endRetain(ctx, f, fl.plans, err)
}

// expand replaces each pattern with its matches. One that cannot be listed, or
// matches nothing, is recorded as a failed target.
func (fl *fleet) expand(ctx context.Context, patterns []retainJob) ([]retainJob, error) {
	stop := fl.watch(false, func(time.Duration) string { return "finding the targets, " + counted(fl.budget.Requests(), "request") })
	defer stop()
	matches := make([][]retainJob, len(patterns))
	fl.each(len(patterns), func(i int) {
		j := patterns[i]
		if !j.wild {
			matches[i] = []retainJob{j}
			return
		}
		paths, err := vfs.MatchFolders(ctx, j.Path)
		if err == nil && len(paths) == 0 {
			err = failf(kindNotFound, "no folder matches %s; check the URL with verso ls", j.describe())
		}
		if err != nil {
			outcome := fl.child(j.cmd).outcome(ctx, j.url, err)
			outcome.unmatched = true
			fl.record(outcome)
		}
		for _, p := range paths {
			url := safeURL(p.String())
			j.target, j.wild = target{Path: p, url: url, typed: url, folder: true}, false
			matches[i] = append(matches[i], j)
		}
	})
	jobs := slices.Concat(matches...)
	if err := fl.checkApart(jobs); err != nil {
		return nil, err
	}
	if len(fl.result.Targets) == 0 {
		fl.allTargets = map[string]bool{}
		for i := range jobs {
			fl.allTargets[jobs[i].url] = true
		}
	}
	return jobs, nil
}

// each calls do with every index below n, side by side.
func (fl *fleet) each(n int, do func(i int)) {
	var g errgroup.Group
	g.SetLimit(min(targetsAtOnce, fl.budget.Concurrency()))
	for i := range n {
		g.Go(func() error { do(i); return nil })
	}
	_ = g.Wait() // do has no error
}

// run works through the targets, and prints one summary.
func (fl *fleet) run(ctx context.Context, jobs []retainJob) error {
	work, cancel := context.WithCancel(ctx)
	defer cancel()
	var done atomic.Int64
	stop := fl.watch(fl.details, func(time.Duration) string {
		return fmt.Sprintf("%s of %s, %s", number(done.Load()), counted(len(jobs), "target"), counted(fl.budget.Requests(), "request"))
	})
	if fl.details {
		fl.beginEntries()
	}
	fl.each(len(jobs), func(i int) {
		if !fl.runOne(work, &jobs[i]) {
			cancel()
		}
		done.Add(1)
	})
	stop()
	return fl.summarize(ctx)
}

// runOne reports whether the output still works.
func (fl *fleet) runOne(ctx context.Context, j *retainJob) bool {
	c, flags := fl.child(j.cmd), *fl.flags
	var shown bytes.Buffer
	if fl.details {
		c.out, c.json, c.entries = &output{buffer: bufio.NewWriter(&shown)}, fl.json, 0
	}
	plan, err := c.retain(ctx, j, &flags)
	c.out.flush()
	fl.record(c.outcome(ctx, j.url, err))

	fl.mu.Lock()
	defer fl.mu.Unlock()
	fl.plans.add(fl.stored(j.target, plan))
	switch {
	case shown.Len() == 0:
	case !fl.json:
		shown.WriteString("\n")
	case fl.entries > 0:
		fmt.Fprint(fl.out, ",")
	}
	if fl.json && fl.details {
		fl.entries += c.entries
	}
	_, _ = shown.WriteTo(fl.out) // the output remembers its failure
	return fl.out.err == nil
}

// record keeps a target's outcome, and moves its sample of failures to the sum's.
func (fl *fleet) record(t targetJSON) {
	fl.mu.Lock()
	defer fl.mu.Unlock()
	if fl.result.Report == nil {
		fl.result.Report = new(vfs.Report)
	}
	if t.report != nil {
		fl.result.Add(*t.report)
		t.report.Failures = nil
	}
	fl.result.Targets = append(fl.result.Targets, t)
}
