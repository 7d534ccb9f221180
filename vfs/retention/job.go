package retention

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/engine"
)

// job is one call of Find, Apply or Run.
type job struct {
	*matcher
	root   vfs.Path
	tree   engine.Tree
	opts   vfs.SweepOptions
	budget *retry.Budget

	locksUnread atomic.Bool

	mu         sync.Mutex // guards the report, and runs the caller's callbacks one at a time
	report     vfs.Report
	passedOver map[string]error // why each folder, by its name below the root, could not be read
	reported   atomic.Int64     // the requests in the last progress report
}

// start runs work within one budget, which the calls that it makes on vfs inherit.
func start(ctx context.Context, root vfs.Path, layout Layout, opts []vfs.SweepOption, work func(context.Context, *job) error) (_ vfs.Report, err error) {
	if root == nil {
		return vfs.Report{}, errs.Invalid("the path is nil")
	}
	ctx, end := retry.Observe(ctx, string(options.Retain), root.String())
	defer func() { end(err) }()
	j := &job{root: root}
	if j.opts, err = options.For(options.Retain, opts); err != nil {
		return vfs.Report{}, err
	}
	if ctx, j.budget, err = retry.WithBudget(ctx, j.opts.Concurrency, j.opts.RequestRate, j.opts.Logger); err != nil {
		return vfs.Report{}, err
	}
	if j.tree, err = engine.Open(root, j.opts.BypassGovernance); err != nil {
		return vfs.Report{}, j.fail(err)
	}
	j.report = vfs.Report{DryRun: j.opts.DryRun, Caveat: j.tree.Caveat}
	if j.matcher, err = layout.compile(); err == nil {
		err = work(ctx, j)
	}
	j.progress()
	return j.report, err
}

// fail gives an error of the engine its operation, URL and hint.
func (j *job) fail(err error) error { return failure(j.root.String(), err) }

func failure(root string, err error) error {
	if _, named := err.(*vfs.OpError); named || err == nil { //nolint:errorlint // only the outermost counts
		return err
	}
	hint, option := errs.HintOf(err)
	return &vfs.OpError{Op: string(options.Retain), URL: root, Err: errs.Classify(nil, err), Hint: hint, Option: option}
}

// now is the time that ages are counted to. It is known once the tree has been listed.
func (j *job) now() (time.Time, error) {
	if !j.opts.Now.IsZero() {
		return j.opts.Now, nil
	}
	now, err := j.tree.Lister.Now()
	return now, j.fail(err)
}

// entries unpacks a listed backup's entries, with their keys.
func (j *job) entries(b *Backup) []entry {
	entries := j.unpack(nil, b.Seen)
	for i := range entries {
		if e := &entries[i]; j.Folder {
			e.Key = j.tree.Prefix + b.Name + "/" + e.file
		} else if e.file != "" {
			e.Key = j.tree.Prefix + j.companionPath(b.Name, e.file)
		} else {
			e.Key = j.tree.Prefix + b.Name
		}
	}
	return entries
}

func (j *job) path(e *entry) vfs.Path { return j.tree.Path(e.Key).(vfs.Path) }

func (j *job) progress() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.report.Requests, j.report.Versioned = j.budget.Requests(), j.tree.Lister.HasVersions()
	j.report.LocksUnread = j.locksUnread.Load()
	if j.reported.Store(j.report.Requests); j.opts.Progress != nil {
		j.opts.Progress(j.report)
	}
}
