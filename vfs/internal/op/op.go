package op

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/report"
)

// Op is one operation under way. It keeps the report, and runs the caller's
// callbacks one at a time.
type Op struct {
	Settings
	Budget *retry.Budget

	kind      Kind
	trees     []*Tree
	hasFilter bool
	progress  func(report.Report)
	// told is the number of requests in the last report of progress.
	told atomic.Int64

	// turn is held during a callback. It guards nothing of ours.
	turn sync.Mutex

	mu     sync.Mutex
	report report.Report
	// underWay has the copies of each file that the report does not count yet.
	underWay map[string]report.Tally
}

// HasFilter reports whether the caller has given one.
func (o *Op) HasFilter() bool { return o.hasFilter }

// IsNarrowed reports whether an option may spare a part of the tree.
func (o *Op) IsNarrowed() bool { return o.hasFilter || o.OnlyDeleted || o.KeyRange != history.Range{} }

// ChecksLocks reports whether a dry run reads the locks of what would go.
func (o *Op) ChecksLocks() bool { return o.kind.takes&noLockCheck != 0 && !o.NoLockCheck }

// Amend changes the report. change must be quick, and call nothing of the Op's.
func (o *Op) Amend(change func(*report.Report)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change(&o.report)
}

// Report returns what has been recorded so far.
func (o *Op) Report() report.Report {
	o.mu.Lock()
	defer o.mu.Unlock()
	r := o.report
	r.Failures = slices.Clone(r.Failures)
	r.DryRun = o.DryRun
	r.Requests = o.Budget.Requests()
	described := o.trees[0].Store
	if o.kind.describesSecond {
		described = o.trees[1].Store
	}
	r.Versioned = described.HasVersions()
	if !o.kind.keepsData {
		r.Caveat = described.Caveat
	}
	r.LocksUnread = slices.ContainsFunc(o.trees, func(t *Tree) bool { return t.Store.LocksUnread() })
	return r
}

// Progress gives the caller the report so far, if a request has been made since the last.
func (o *Op) Progress() {
	if o.progress == nil {
		return
	}
	if n := o.Budget.Requests(); o.told.Swap(n) != n {
		o.tellProgress()
	}
}

func (o *Op) tellProgress() {
	if o.progress != nil {
		o.turn.Lock()
		defer o.turn.Unlock()
		o.progress(o.progressReport())
	}
}

// Listers is how many key ranges to list at once. Each holds a page, and at least
// half of the requests are left for the changes.
func (o *Op) Listers() int { return listersWithin(o.Budget.Concurrency()) }

// Listers is the same for an operation without options.
func Listers(ctx context.Context) int { return listersWithin(retry.Concurrency(ctx)) }

func listersWithin(n int) int { return max(min(n, 2), min(n/2, 32), n/4) }
