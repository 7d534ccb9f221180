package vfs

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

// ledger keeps one operation's report, and runs the caller's callbacks one at
// a time.
type ledger struct {
	calls  *caller
	opts   SweepOptions
	budget *retry.Budget

	mu     sync.Mutex
	report Report
	// again is set while a tree is swept again, when what is kept has been counted.
	again bool
}

// fileTally tracks the outcome that a file is counted under.
type fileTally struct {
	key   string
	worst Outcome
}

// precedence orders the outcomes for counting files.
var precedence = [...]Outcome{"", Kept, HeldBack, Removed, Restored, Locked, Failed}

// begin checks an operation's path and options, and gives it its budget. The
// ledger is nil on an error.
func begin(ctx context.Context, p Path, opts []SweepOption, takes extras) (context.Context, Core, *ledger, error) {
	c, err := storePath(p)
	if err != nil {
		return ctx, c, nil, err
	}
	o, err := sweepOptions(opts, takes)
	if err != nil {
		return ctx, c, nil, err
	}
	ctx, budget, err := retry.WithBudget(ctx, o.Concurrency, o.RequestRate, o.Logger)
	if err != nil {
		return ctx, c, nil, err
	}
	return ctx, c, &ledger{calls: c.store.caller(), opts: o, budget: budget}, nil
}

// operate runs an operation that ends in a report, and shapes its error.
func operate(ctx context.Context, op string, p Path, opts []SweepOption, takes extras, run func(context.Context, Core, *ledger) error) (Report, error) {
	ctx, c, book, err := begin(ctx, p, opts, takes)
	if err != nil {
		return Report{}, opError(op, p.String(), err)
	}
	err = run(ctx, c, book)
	book.progress()
	report := book.snapshot()
	if err == nil {
		err = report.Err()
	}
	return report, c.fail(op, err)
}

// checkTree refuses to change a whole store unasked.
func (l *ledger) checkTree(c Core) error {
	if c.key == "" && !l.opts.AllowRoot {
		return errs.Invalid("it is the root of its store; to work on all of it, give the option WithAllowRoot")
	}
	return nil
}

// listers is how many key ranges are listed at once. Each holds a page, and
// the other half of the requests is left for the changes.
func (l *ledger) listers() int { return max(l.opts.Concurrency/2, min(l.opts.Concurrency, 2)) }

// selects asks the caller's filter about a file.
func (l *ledger) selects(key string) bool {
	if l.opts.Filter == nil {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.opts.Filter(l.calls.path(key))
}

// refusal is the outcome of an entry that the store refused with err.
func refusal(err error) Outcome {
	if errors.Is(err, ErrLocked) {
		return Locked
	}
	return Failed
}

// record counts an entry's outcome. err is its refusal, if it had one.
func (l *ledger) record(f *fileTally, e Entry, outcome Outcome, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.again && outcome == Kept {
		return
	}
	if slices.Index(precedence[:], outcome) > slices.Index(precedence[:], f.worst) {
		f.worst = outcome
	}
	l.report.tally(outcome).count(e)
	if err != nil {
		url := l.calls.url(e.Key)
		if locked, ok := errs.As[*LockedError](err); ok {
			l.report.noteUnlock(locked.RetainUntil)
		} else if e.VersionID == "" {
			err = errs.New(nil, "%s: %w", errs.Quote(url), err)
		} else {
			err = errs.New(nil, "version %s of %s: %w", errs.Quote(e.VersionID), errs.Quote(url), err)
		}
		l.report.sample(Failure{Path: url, VersionID: e.VersionID, Locked: outcome == Locked, Message: err.Error(), Err: err})
		l.opts.Logger.Warn("the store refused an entry", "path", url, "version", e.VersionID, "error", err)
	}
	if l.opts.Events != nil {
		l.opts.Events(Event{Version: l.calls.version(e), Outcome: outcome, Err: err})
	}
}

// closeFile counts a file whose entries have all been recorded.
func (l *ledger) closeFile(f *fileTally) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if f.worst != "" && !isFolderKey(f.key) {
		l.report.tally(f.worst).Files++
	}
}

// progress gives the caller the report so far.
func (l *ledger) progress() {
	if l.opts.Progress != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.opts.Progress(l.current())
	}
}

// withProgress has a lister report progress after each request.
func (l *ledger) withProgress(emit func(chunk) error) func(chunk) error {
	var reported int64
	return func(ch chunk) error {
		err := emit(ch)
		if requests := l.budget.Requests(); requests > reported {
			reported = requests
			l.progress()
		}
		return err
	}
}

func (l *ledger) snapshot() Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current()
}

func (l *ledger) current() Report {
	r := l.report
	r.DryRun, r.Versioned, r.Caveat = l.opts.DryRun, !l.calls.noVersions.Load(), l.calls.traits.Caveat
	r.Failures, r.Requests = slices.Clone(r.Failures), l.budget.Requests()
	return r
}
