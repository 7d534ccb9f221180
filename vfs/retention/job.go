package retention

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
)

// job is one call of Find, Apply or Run. It makes many calls on vfs look like
// one: with one report, one stream of events and one cap on the request rate.
type job struct {
	root    vfs.Path
	opts    vfs.SweepOptions
	limiter *rate.Limiter // nil for no cap
	singles atomic.Int64  // requests sent outside the sweep engine
	report  vfs.Report
	locks   lockCheck
}

func newJob(root vfs.Path, opts []vfs.SweepOption) (*job, error) {
	j := &job{root: root}
	o := &j.opts
	for _, opt := range opts {
		if opt != nil {
			opt(o)
		}
	}
	const notHere = "%s does not apply to backup retention"
	switch {
	case root == nil:
		return nil, errs.Invalid("the path is nil")
	case o.Filter != nil:
		return nil, errs.Invalid(notHere+": narrow the layout's pattern, or pin backups", "WithFilter")
	case o.OnlyDeleted || o.DeletedFor != 0:
		return nil, errs.Invalid(notHere, "WithOnlyDeleted")
	case !o.DeletedSince.IsZero():
		return nil, errs.Invalid(notHere, "WithDeletedSince")
	case o.ExposeOlder:
		return nil, errs.Invalid(notHere, "WithExposeOlder")
	case o.RemoveNewer:
		return nil, errs.Invalid(notHere, "WithRemoveNewer")
	case o.Concurrency < 0 || o.Concurrency > retry.MaxConcurrency:
		return nil, errs.Invalid("the concurrency %d is not between 1 and %d", o.Concurrency, retry.MaxConcurrency)
	case o.RequestRate < 0 || math.IsNaN(o.RequestRate):
		return nil, errs.Invalid("the request rate %v is not a positive number", o.RequestRate)
	}
	if o.Concurrency == 0 {
		o.Concurrency = retry.DefaultConcurrency
	}
	if o.RequestRate > 0 {
		j.limiter = rate.NewLimiter(rate.Limit(o.RequestRate), 1)
	}
	j.report = vfs.Report{DryRun: o.DryRun, Versioned: vfs.IsVersioned(root)}
	return j, nil
}

func (j *job) now() time.Time {
	if j.opts.Now.IsZero() {
		return time.Now()
	}
	return j.opts.Now
}

// checkMayDelete refuses, before any request, what could not be carried out.
func (j *job) checkMayDelete(hide bool) error {
	switch {
	case vfs.IsFolder(j.root) && isStoreRoot(j.root) && !j.opts.AllowRoot:
		return errs.Invalid("%q is a whole bucket, which needs the allow-root option", j.root)
	case hide && !vfs.IsVersioned(j.root):
		return vfs.Classify(errors.ErrUnsupported,
			fmt.Errorf("backups cannot be hidden in %q: it is a plain store, where a delete may destroy them", j.root))
	}
	return nil
}

func isStoreRoot(p vfs.Path) bool {
	keyed, ok := p.(interface{ Key() string })
	return ok && keyed.Key() == ""
}

func (j *job) pace(ctx context.Context) error {
	if j.limiter == nil {
		return ctx.Err()
	}
	return retry.Sleep(ctx, j.limiter.Reserve().Delay())
}

// single paces and counts a call that takes no options. It is safe for concurrent use.
func (j *job) single(ctx context.Context, call func() error) error {
	if err := j.pace(ctx); err != nil {
		return err
	}
	j.singles.Add(1)
	return call()
}

// inner runs a call that takes the job's options. Outcomes are counted from
// events, so of its report only the requests and the kind of store are needed.
func (j *job) inner(ctx context.Context, call func([]vfs.SweepOption) (vfs.Report, error)) error {
	if err := j.pace(ctx); err != nil {
		return err
	}
	var counted int64
	note := func(r vfs.Report) {
		if r.Requests > counted {
			j.report.Versioned = j.report.Versioned && r.Versioned
			j.report.Requests += r.Requests - counted
			counted = r.Requests
		}
		if r.Caveat != "" {
			j.report.Caveat = r.Caveat
		}
	}
	r, err := call([]vfs.SweepOption{func(o *vfs.SweepOptions) {
		*o = j.opts
		o.Events = nil
		o.Progress = func(r vfs.Report) {
			note(r)
			j.progress()
		}
	}})
	note(r)
	if j.limiter != nil {
		// The call paced itself; the next request keeps its distance from its last.
		j.limiter = rate.NewLimiter(j.limiter.Limit(), 1)
		j.limiter.Allow()
	}
	return err
}

func (j *job) progress() {
	j.report.Requests += j.singles.Swap(0)
	if j.opts.Progress != nil {
		j.opts.Progress(j.report)
	}
}
