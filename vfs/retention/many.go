package retention

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/internal/pool"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/op"
)

// targetsAtOnce bounds the plans in memory. The budget bounds the requests.
const targetsAtOnce = 32

// Target is a folder of backups, and how to thin it.
type Target struct {
	Root vfs.Path
	// IsPattern makes each * in Root stand for one folder level, as for
	// [vfs.MatchFolders]. Each match is then a target.
	IsPattern bool
	// MayBeMissing lets a less specific pattern be thinned although this target names
	// none of its folders: see [Assignment.Folders].
	MayBeMissing bool
	Layout       Layout
	Policy       Policy
}

// Planned is a plan, and the path that its Root names.
type Planned struct {
	Root vfs.Path
	Plan Plan
}

// TargetResult is how one of many targets has ended.
type TargetResult struct {
	Root vfs.Path
	Result
	Err error
}

// RunAll is [Run] for many targets. They run side by side within one budget, so the
// options' concurrency and rate cap hold for all together. Each folder is thinned by the
// most specific target that names it. If none is that, nothing is deleted: see [Assign]
// and [CheckDistinct].
//
// One target's failure stops only those that may be its folder at another address. A pattern that
// matches nothing is a failed target. ended, which may be nil, is given each result, on the caller's
// goroutine: first those of failed patterns, then the others in the order of the targets.
// The callbacks of [vfs.WithProgress] and [vfs.WithEvents] run one at a time, and a report of
// progress is one target's. That of [vfs.WithBackupCheck] runs concurrently.
//
// The error is nil only if every target's is. It matches [vfs.ErrLocked] only if all failures do.
func RunAll(ctx context.Context, targets []Target, ended func(TargetResult), opts ...vfs.SweepOption) error {
	assignment, err := Assign(targets)
	if err != nil {
		return err
	}
	for i := range targets {
		if err := errors.Join(targets[i].Layout.Validate(), targets[i].Policy.Validate()); err != nil {
			return fmt.Errorf("%s: %w", errs.Quote(targets[i].Root.String()), err)
		}
	}
	ctx, m, err := startMany(ctx, ended, opts)
	if err != nil {
		return err
	}
	targets, unlisted := m.expand(ctx, assignment)
	// On a disk, links can make two patterns match one folder.
	if _, err := Assign(targets); err != nil {
		return err
	}
	doubts, err := CheckDistinct(ctx, targets, unlisted...)
	if err != nil {
		return err
	}
	for _, u := range unlisted {
		m.take(TargetResult{Root: u.Pattern.Root, Err: u.Err})
	}
	return m.run(len(targets), func(i int) TargetResult {
		t := targets[i]
		if doubts[i] != nil {
			return TargetResult{Root: t.Root, Err: doubts[i]}
		}
		res, err := Run(ctx, t.Root, t.Layout, t.Policy, m.opts...)
		return TargetResult{t.Root, res, err}
	})
}

// ApplyAll is [Apply] for many plans, in the manner of [RunAll]. It deletes nothing
// unless every plan is valid, and is for its path and its endpoint.
func ApplyAll(ctx context.Context, plans []Planned, ended func(TargetResult), opts ...vfs.SweepOption) error {
	if _, err := Assign(targetsOf(plans)); err != nil {
		return err
	}
	for i := range plans {
		p := &plans[i]
		if err := errors.Join(p.Plan.Validate(), p.Plan.check(p.Root)); err != nil {
			return err
		}
	}
	ctx, m, err := startMany(ctx, ended, opts)
	if err != nil {
		return err
	}
	doubts, err := CheckDistinctPlans(ctx, plans)
	if err != nil {
		return err
	}
	return m.run(len(plans), func(i int) TargetResult {
		if doubts[i] != nil {
			return TargetResult{Root: plans[i].Root, Err: doubts[i]}
		}
		res, err := Apply(ctx, plans[i].Root, plans[i].Plan, m.opts...)
		return TargetResult{plans[i].Root, res, err}
	})
}

// many is one call of RunAll or ApplyAll.
type many struct {
	opts   []vfs.SweepOption
	atOnce int
	ended  func(TargetResult)

	total, failed int
	// worst is the first failure that is no lock, or else the first lock.
	worst error
}

func startMany(ctx context.Context, ended func(TargetResult), opts []vfs.SweepOption) (context.Context, *many, error) {
	ctx, budget, err := vfs.ShareBudget(ctx, opts...)
	if err != nil {
		return nil, nil, err
	}
	shared := inTurn(opt.Collect(opts))
	m := &many{ended: ended, atOnce: min(targetsAtOnce, budget.Concurrency())}
	m.opts = []vfs.SweepOption{func(o *op.Options[vfs.Path]) { *o = shared }}
	return ctx, m, nil
}

// inTurn makes the callbacks of many operations run one at a time.
func inTurn(o op.Options[vfs.Path]) op.Options[vfs.Path] {
	var turn sync.Mutex
	if progress := o.Progress; progress != nil {
		o.Progress = func(r vfs.Report) {
			turn.Lock()
			defer turn.Unlock()
			progress(r)
		}
	}
	if events := o.Events; events != nil {
		o.Events = func(p vfs.Path, e op.Event) {
			turn.Lock()
			defer turn.Unlock()
			events(p, e)
		}
	}
	return o
}

// expand replaces each pattern with its matches.
func (m *many) expand(ctx context.Context, a *Assignment) (targets []Target, unlisted []Unlisted) {
	patterns := a.targets
	type matches struct {
		paths []vfs.Path
		err   error
	}
	pool.InOrder(len(patterns), m.atOnce, len(patterns), func(i int) matches {
		paths, err := a.Folders(ctx, i)
		return matches{paths, err}
	}, func(i int, found matches) {
		t := patterns[i]
		if found.err != nil {
			unlisted = append(unlisted, Unlisted{t, found.err})
		}
		for _, p := range found.paths {
			targets = append(targets, Target{Root: p, Layout: t.Layout, Policy: t.Policy})
		}
	})
	return targets, unlisted
}

func (m *many) run(n int, do func(i int) TargetResult) error {
	pool.InOrder(n, m.atOnce, targetsAtOnce, do, func(_ int, r TargetResult) { m.take(r) })
	if m.worst == nil {
		return nil
	}
	if m.failed < m.total && errors.Is(m.worst, fs.ErrInvalid) {
		m.worst = errors.New(m.worst.Error()) // that kind would say that nothing was deleted
	}
	return fmt.Errorf("%d of %d targets are not done, such as: %w", m.failed, m.total, m.worst)
}

func (m *many) take(r TargetResult) {
	m.total++
	if r.Err != nil {
		m.failed++
		outweighs := errors.Is(m.worst, vfs.ErrLocked) && !errors.Is(r.Err, vfs.ErrLocked)
		if m.worst == nil || outweighs {
			m.worst = r.Err
		}
	}
	if m.ended != nil {
		m.ended(r)
	}
}
