package vfs

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// recorder is one operation with sweep options. It keeps the report, and runs
// the caller's callbacks one at a time.
type recorder struct {
	op     options.Operation
	calls  *client
	opts   SweepOptions
	budget *retry.Budget

	// turn is held during a callback. It guards nothing of the engine's.
	turn sync.Mutex

	mu     sync.Mutex
	report Report
}

// operate runs an operation that ends in a report.
func operate(ctx context.Context, op options.Operation, p Path, opts []SweepOption, work func(context.Context, Core, *recorder) error) (Report, error) {
	return get(ctx, string(op), p, func(ctx context.Context) (Report, error) {
		c, err := storePath(p)
		if err != nil {
			return Report{}, err
		}
		return record(ctx, op, c, opts, work)
	})
}

func record(ctx context.Context, op options.Operation, c Core, opts []SweepOption, work func(context.Context, Core, *recorder) error) (_ Report, err error) {
	r := &recorder{op: op, calls: c.store.client()}
	if r.opts, err = sweepOptions(op, opts); err != nil {
		return Report{}, err
	}
	if err = r.calls.lister.Limit(c.prefix(), history.Range(r.opts.KeyRange)); err != nil {
		return Report{}, err
	}
	if ctx, r.budget, err = retry.WithBudget(ctx, r.opts.Concurrency, r.opts.RequestRate, r.opts.Logger); err != nil {
		return Report{}, err
	}
	if r.opts.OnlyDeleted {
		err = c.checkHistory(ctx, r.opts)
	}
	if err == nil {
		err = work(ctx, c, r)
	}
	r.Progress()
	report := r.snapshot()
	if err == nil {
		return report, report.Err()
	}
	if len(report.Failures) > 0 && errors.Is(report.Failures[0].Err, ErrLockLifted) {
		// Whatever else ended the operation, this must be seen.
		err = errors.Join(err, report.Failures[0].Err)
	}
	return report, err
}

// sweep returns the engine for deletes like the given one.
func (r *recorder) sweep(like DeleteRequest) sweep.Sweep {
	like.BypassGovernance = r.opts.BypassGovernance
	checksLocks := r.op.Takes("NoLockCheck") && !r.opts.NoLockCheck
	return sweep.Sweep{
		Lister: r.calls.lister, Copies: r.calls.copies, Backend: foreseer{deleter{r.calls, like}, r}, Recorder: r, Budget: r.budget, Selects: r.selects,
		Soft: !like.Permanent, DryRun: r.opts.DryRun, CheckLocks: checksLocks, Now: r.opts.Now, AllowManaged: r.opts.AllowManaged,
		LostLastCopy: func(key string) { r.countFile(key, &r.report.LastCopies) },
		KeptLarge:    func(key string) { r.countFile(key, &r.report.LastLarge) },
	}
}

// checkTree refuses to change a whole store unasked.
func (r *recorder) checkTree(c Core) error {
	if c.key == "" && !r.opts.AllowRoot {
		return errs.HintOption(errs.Invalid("it is the root of its store"), "WithAllowRoot", "to work on all of it, give the option WithAllowRoot")
	}
	return nil
}

// passUnreadable lets listings go on past a folder that may not be read. That is
// one failed entry, unless the filter spares the folder.
func (r *recorder) passUnreadable() {
	r.calls.lister.OnUnreadable = func(folder string, cause error) error {
		r.mu.Lock()
		r.report.noteUnreadable(r.calls.url(folder))
		r.mu.Unlock()
		if r.selects(folder) {
			r.Entry(entry{Key: folder}, sweep.Failed, cause)
		}
		return nil
	}
}

// selects asks the caller's filter about a file.
func (r *recorder) selects(key string) bool { return r.selectsIn(r.calls, key) }

func (r *recorder) selectsIn(store *client, key string) bool {
	if r.opts.Filter == nil {
		return true
	}
	r.turn.Lock()
	defer r.turn.Unlock()
	return r.opts.Filter(store.path(key))
}

// Entry counts an entry's outcome. err is its refusal, if it had one.
func (r *recorder) Entry(e entry, outcome sweep.Outcome, err error) {
	r.entryIn(r.calls, e, outcome, err)
}

func (r *recorder) entryIn(store *client, e entry, outcome sweep.Outcome, err error) {
	var failure Failure
	locked, isLock := errs.As[*LockedError](err)
	if err != nil {
		url := store.url(e.Key)
		if !isLock && (e.VersionID == "" || !store.lister.HasVersions()) {
			err = errs.New(nil, "%s: %w", errs.Quote(url), err)
		} else if !isLock {
			err = errs.New(nil, "version %s of %s: %w", errs.Quote(e.VersionID), errs.Quote(url), err)
		}
		failure = Failure{Path: url, VersionID: e.VersionID, Locked: outcome == sweep.Locked, Message: errs.Describe(err), Err: err}
		r.opts.Logger.Warn("the store refused an entry", "path", url, "version", e.VersionID, "error", err)
	}
	r.mu.Lock()
	r.report.tally(Outcome(outcome)).count(e)
	if isLock {
		r.report.noteUnlock(locked.RetainUntil)
	}
	if err != nil {
		r.report.sample(failure)
	}
	r.mu.Unlock()
	if r.opts.Events != nil {
		r.turn.Lock()
		defer r.turn.Unlock()
		r.opts.Events(Event{Version: store.version(e), Outcome: Outcome(outcome), Err: err})
	}
}

// File counts a file whose entries have all been recorded.
func (r *recorder) File(key string, worst sweep.Outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if worst != "" && !isFolderKey(key) {
		r.report.tally(Outcome(worst)).Files++
	}
}

// countFile adds a file to one of the report's numbers.
func (r *recorder) countFile(key string, n *int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !isFolderKey(key) {
		*n++
	}
}

// Progress gives the caller the report so far.
func (r *recorder) Progress() {
	if r.opts.Progress != nil {
		r.turn.Lock()
		defer r.turn.Unlock()
		r.opts.Progress(r.snapshot())
	}
}

// withProgress has a lister report progress after each request.
func (r *recorder) withProgress(emit func(*history.Chunk) error) func(*history.Chunk) error {
	var reported int64
	return func(c *history.Chunk) error {
		err := emit(c)
		if requests := r.budget.Requests(); requests > reported {
			reported = requests
			r.Progress()
		}
		return err
	}
}

// reading passes on the files that the filter selects, and counts them as kept.
// It fails on a history that is incomplete, or in a worse order than tolerated.
func (r *recorder) reading(tolerated history.Order, emit func(*history.Chunk) error) func(*history.Chunk) error {
	var selected bool
	return r.withProgress(func(c *history.Chunk) error {
		if c.First {
			selected = r.selects(c.Key)
		}
		if !selected {
			return nil
		}
		if err := r.calls.lister.Check(c, tolerated); err != nil {
			return err
		}
		r.mu.Lock()
		for _, e := range c.Entries {
			r.report.Kept.count(e)
		}
		r.mu.Unlock()
		if c.Last {
			r.File(c.Key, sweep.Kept)
		}
		return emit(c)
	})
}

func (r *recorder) snapshot() Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	report := r.report
	report.DryRun, report.Versioned, report.Caveat = r.opts.DryRun, r.calls.lister.HasVersions(), r.calls.traits.Caveat
	report.Failures, report.Requests = slices.Clone(report.Failures), r.budget.Requests()
	return report
}
