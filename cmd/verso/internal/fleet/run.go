package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/internal/pool"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/report"
	"github.com/versofs/versofs/vfs/retention"
)

const (
	// targetsAtOnce bounds the plans in memory. The budget bounds the requests.
	targetsAtOnce = 32
	// targetsAhead is how many targets may have begun while an earlier one has not ended, if their results are small.
	targetsAhead = 1024
)

// Fleet is the targets of a run, with any * still in them.
type Fleet struct {
	Targets []Target
	// IsMany is false for the one URL of a command line without --each.
	IsMany     bool
	shard      *result.Shard
	assignment *retention.Assignment
}

// Of returns a fleet of targets that have no *.
func Of(targets []Target) (*Fleet, error) {
	assignment, err := assign(targets)
	return &Fleet{Targets: targets, IsMany: true, assignment: assignment}, err
}

// Task is what a command does with each target.
type Task struct {
	Pace cli.Pace
	// Total is the fleet's details, to which each target's are added.
	Total result.Summable
	// Do works on one target, and fills its result. Several run at once.
	Do func(context.Context, *cli.Env, Target) error
	// Ended, if set, is given each result in the order of the URLs. It may print,
	// and should then drop what is large.
	Ended func(Target, *result.Result)
	// Streams says that Ended does print.
	Streams bool
	// Deletes refuses targets that reach one folder through two addresses.
	Deletes bool
}

// run is one pass over a fleet.
type run struct {
	Task
	env    *cli.Env
	budget vfs.Budget
}

// Run works through the targets within one budget, and adds up their results in e's.
// It returns one error for all of them.
func (f *Fleet) Run(ctx context.Context, e *cli.Env, task Task) error {
	ctx, budget, err := e.ShareBudget(ctx, task.Pace)
	if err != nil {
		return err
	}
	r := run{task, e, budget}
	targets, unmatched, unlisted := r.expand(ctx, f)
	if _, err := assign(targets); err != nil {
		return err
	}
	if task.Deletes {
		if err := checkDistinct(ctx, targets, unlisted); err != nil {
			return err
		}
	}
	sum := e.Result
	sum.Report = new(vfs.Report)
	sum.Details = task.Total
	sum.Targets = unmatched
	if len(unmatched) == 0 {
		sum.AllTargets = map[string]bool{}
		for _, t := range targets {
			sum.AllTargets[t.URL] = true
		}
	}
	targets = slices.DeleteFunc(targets, func(t Target) bool { return !isMine(f.shard, t.URL) })
	slices.SortFunc(targets, func(x, y Target) int { return strings.Compare(x.URL, y.URL) })
	r.work(ctx, targets)

	sum.DryRun = e.Flags.IsDryRun()
	sum.Requests = budget.Requests()
	sum.CountTargets()
	passOnNotes(sum)
	return verdict(ctx, sum)
}

func (r run) atOnce() int { return min(targetsAtOnce, r.budget.Concurrency()) }

func (r run) requests() string { return ui.Counted(r.budget.Requests(), "request") }

// expand replaces each pattern with its matches. One that cannot be listed, or
// matches nothing, is a failed target.
func (r run) expand(ctx context.Context, f *Fleet) (targets []Target, unmatched []*result.Result, unlisted []retention.Unlisted) {
	patterns := f.Targets
	defer r.env.Out.Watch(false, func(time.Duration) string { return "finding the targets, " + r.requests() })()
	type matched struct {
		targets []Target
		err     error
	}
	pool.InOrder(len(patterns), r.atOnce(), len(patterns), func(i int) (m matched) {
		m.targets, m.err = f.matches(ctx, i)
		return m
	}, func(i int, m matched) {
		targets = append(targets, m.targets...)
		if m.err == nil {
			return
		}
		e := r.env.ForTarget(patterns[i].URL)
		e.Result.Report = new(vfs.Report)
		e.Result.IsPattern = true
		e.End(ctx, patterns[i].explainUnmatched(m.err))
		unmatched = append(unmatched, e.Result)
		unlisted = append(unlisted, retention.Unlisted{Pattern: patterns[i].withRules(), Err: m.err})
	})
	return targets, unmatched, unlisted
}

func (t *Target) explainUnmatched(err error) error {
	if errors.Is(err, retention.ErrNoBackups) && !cli.IsRefusal(err, report.GuardException) {
		return result.NotFoundf("no folder matches %s; check the URL with verso ls", t.describe())
	}
	return err
}

// matches may return some beside an error.
func (f *Fleet) matches(ctx context.Context, i int) (matches []Target, _ error) {
	t := f.Targets[i]
	if !t.IsPattern {
		return []Target{t}, nil
	}
	paths, err := f.assignment.Folders(ctx, i)
	for _, p := range paths {
		match := Target{Target: cli.Found(p), Rules: t.Rules, origin: t.origin}
		match.Folder = true
		matches = append(matches, match)
	}
	return matches, err
}

// work takes the results in the order of the targets, so that two runs print and save the same.
func (r run) work(ctx context.Context, targets []Target) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var ended atomic.Int64
	defer r.env.Out.Watch(r.Streams, func(time.Duration) string {
		return fmt.Sprintf("%s of %s, %s", ui.Number(ended.Load()), ui.Counted(len(targets), "target"), r.requests())
	})()
	ahead := targetsAhead
	if r.Ended != nil {
		ahead = targetsAtOnce
	}
	pool.InOrder(len(targets), r.atOnce(), ahead, func(i int) *result.Result {
		defer ended.Add(1)
		e := r.env.ForTarget(targets[i].URL)
		err := targets[i].doubt
		if err == nil {
			err = r.Do(ctx, e, targets[i])
		}
		e.End(ctx, err)
		return e.Result
	}, func(i int, part *result.Result) {
		r.take(targets[i], part)
		if r.env.Out.Err() != nil {
			cancel()
		}
	})
}

func (r run) take(t Target, part *result.Result) {
	if r.Ended != nil {
		r.Ended(t, part)
	}
	part.Report = cmp.Or(part.Report, new(vfs.Report))
	sum := r.env.Result
	sum.Add(part)
	part.Failures = nil // the sum has a sample of them
	sum.Targets = append(sum.Targets, part)
}

// passOnNotes gives a note that many targets share only once.
func passOnNotes(sum *result.Result) {
	for _, note := range result.Share(sum.Targets, (*result.Result).CodedNotes) {
		who := sum.Targets[note.Parts[0]].URL
		if others := len(note.Parts) - 1; others > 0 {
			who += " and " + ui.Counted(others, "other target")
		}
		sum.Note(note.Code, "%s: %s", who, note.Text)
	}
}

// verdict names the targets that are not done. Only if all those are locked is the run.
func verdict(ctx context.Context, sum *result.Result) error {
	n := sum.TargetCounts
	if ctx.Err() != nil && n.Failed > 0 {
		return ctx.Err()
	}
	troubled := slices.DeleteFunc(slices.Clone(sum.Targets), func(t *result.Result) bool {
		outweighed := t.ExitStatus == result.ExitLocked && n.Failed > 0
		return t.Error == nil || outweighed
	})
	all := ui.Counted(len(sum.Targets), "target")
	switch {
	case len(troubled) == 0:
		return nil
	case len(sum.Targets) == 1 && sum.Shard == nil: // one target's wrong usage must not stop a Job's other shards
		return troubled[0].Error
	case n.Failed == 0:
		return result.Exitf(result.ExitLocked, result.KindLocked,
			"locks protect backups in %s of %s; run this again when they have ended", ui.Number(n.Locked), all)
	}
	kind := troubled[0].Error.Kind
	mixed := slices.ContainsFunc(troubled, func(t *result.Result) bool { return t.Error.Kind != kind })
	// Wrong usage would promise that nothing was changed.
	if mixed || kind == result.KindUsage {
		kind = result.KindOther
	}
	return result.Failf(kind, "%s of %s failed, such as %s", ui.Number(n.Failed), all, troubled[0].URL)
}
