package mirror

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/join"
	"github.com/versofs/versofs/vfs/internal/pair"
	"github.com/versofs/versofs/vfs/internal/transfer"
	"github.com/versofs/versofs/vfs/report"
)

// run is one Sync. Its files are handled side by side, each on one goroutine.
//
// The work on a file records each of the source's entries once: with
// r.Src.Entry(e, outcome, nil), where the outcome is report.Copied,
// report.Kept or report.HeldBack, or with r.refuse. It then records the file with
// r.Src.File(key, worst), and what each copy lacks with r.dropped.
// An error that it returns ends the whole run. If r.DryRun is set it changes
// nothing, and records what it would.
type run struct {
	*pair.Pair
	to       *transfer.Target
	opts     Options
	src, dst *join.Listing
	plan     plan
	naming   naming
	// links are the files that are symbolic links in both trees.
	links []file
	// forGood says that the target is known not to keep what was replaced or removed.
	forGood bool
	// refused says that the run has left a file undone.
	refused atomic.Bool

	// A history copy has a claim on its scope. midway says that it has left a file
	// with an older entry as its current one.
	scope  origin.Run
	claim  *claim
	midway atomic.Bool
	// lacking says that it lacks a version, and unconditional that the target takes
	// no condition on a write.
	lacking, unconditional atomic.Bool

	mu     sync.Mutex
	report Report
}

func (r *run) sync(ctx context.Context) (err error) {
	if err := r.checkOptions(); err != nil {
		return err
	}
	if err := r.RefuseOverlap(ctx); err != nil {
		return err
	}
	if r.Dst.Store.IsDisk() && r.Dst.Prefix != "" {
		if _, err := r.Dst.Store.Current(ctx, strings.TrimSuffix(r.Dst.Prefix, "/")); err == nil {
			return r.Blame(r.Dst, errs.Invalid("the target is a file, and not a folder"))
		}
	}
	if r.opts.History {
		r.Dst.Histories = r.Dst.Lister // one mark of each file is enough
		if r.claim, err = newClaim(ctx, r.Pair, r.scope); err != nil {
			return r.Blame(r.Dst, err)
		}
	}
	if r.src, r.dst, err = r.ListBoth(ctx, r.opts.History); err != nil {
		return err
	}
	defer r.src.Close()
	defer r.dst.Close()
	// A key range does not show what else a renamed folder holds.
	if err := r.planNames(ctx, len(r.scope.After)+len(r.scope.UpTo) == 0); err != nil {
		return err
	}
	if err := r.makePlan(ctx); err != nil {
		return err
	}
	if r.opts.History {
		return r.syncHistory(ctx)
	}
	return r.syncCurrent(ctx)
}

// eachSource has a worker do the work for each selected file of the source, unless settle
// has dealt with it. It fails those that are in doubt, or that the target cannot hold.
func (r *run) eachSource(ctx context.Context, settle func(context.Context, file) (bool, error), work func(context.Context, file) error) error {
	var above ancestors
	return r.workers(ctx, work, func(ctx context.Context, start func(file)) error {
		return r.each(ctx, func(f file) error {
			obstacle := r.obstacle(f, above.of(f.name))
			if (f.inTarget() && !r.makesWay(f)) || (f.copies() && obstacle == nil) {
				above.push(f)
			}
			if !f.selected || (!f.inSource() && f.doubt == nil) {
				return nil
			}
			if err := cmp.Or(f.doubt, obstacle); err != nil {
				return r.refuseFile(ctx, f, err)
			}
			settled, err := settle(ctx, f)
			if !settled && err == nil {
				start(f)
			}
			return err
		})
	})
}

// refuse records an entry of the source that could not be copied, and returns its
// outcome. If the failure is not the entry's own, it returns that, to end the run.
func (r *run) refuse(ctx context.Context, e driver.Entry, err error) (report.Outcome, error) {
	target := driver.Entry{Key: r.Dst.Prefix + e.Key[len(r.Src.Prefix):]}
	outcome, refusal, end := r.Dst.Judge(ctx, target, "copied", err)
	if end != nil {
		return "", end
	}
	r.refused.Store(true)
	r.Src.Entry(e, outcome, refusal)
	return outcome, nil
}

// refuseFile fails a file of which nothing has been copied.
func (r *run) refuseFile(ctx context.Context, f file, refusal error) error {
	first := driver.Entry{Key: r.Src.Prefix + f.name}
	if f.inSource() {
		first = f.src[0]
	}
	outcome, err := r.refuse(ctx, r.Src.Named(first), refusal)
	if err != nil {
		return err
	}
	for i := 1; i < len(f.src); i++ {
		r.Src.Entry(f.src[i], report.HeldBack, nil)
	}
	r.Src.File(first.Key, outcome)
	return nil
}

// dropped counts what one copy lacks.
func (r *run) dropped(properties []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range properties {
		if r.report.Dropped == nil {
			r.report.Dropped = map[string]int64{}
		}
		r.report.Dropped[name]++
	}
}

// transfer makes one copy below the target.
func (r *run) transfer(ctx context.Context, req transfer.Request) (report.CopyResult, error) {
	req.FromTree = r.Src.Prefix
	return transfer.Copy(ctx, r.Src.Store, r.to, req)
}
