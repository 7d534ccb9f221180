package mirror

import (
	"context"
	"errors"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/pair"
	"github.com/versofs/versofs/vfs/internal/transfer"
	"github.com/versofs/versofs/vfs/report"
)

// syncCurrent copies what a reader gets of each file. Removals come last, so that
// a renamed file is never missing, unless they have to make way.
func (r *run) syncCurrent(ctx context.Context) (err error) {
	if err := r.refuseUnfinished(ctx); err != nil {
		return err
	}
	if err := r.respell(ctx); err != nil {
		return err
	}
	if err := r.putAside(ctx); err != nil {
		return err
	}
	if len(r.plan.ways) > 0 {
		err = r.removeAll(ctx, r.plan.isInTheWay)
	}
	if err == nil {
		err = r.copyAll(ctx)
	}
	if err == nil {
		err = r.dropAsides(ctx)
	}
	if err == nil {
		err = r.removeRest(ctx)
	}
	if err == nil {
		err = r.checkLinks(ctx)
	}
	if r.plan.removals > 0 || r.report.Overwritten > 0 {
		keeps, unknown := r.Dst.Store.KeepsHistory(ctx)
		r.forGood = !keeps && unknown == nil
	}
	return err
}

// refuseUnfinished fails if a selected name is in a history copy that has not
// ended. That may show old versions and deleted files as current, and lack others.
func (r *run) refuseUnfinished(ctx context.Context) error {
	copies, err := r.Src.Copies.UnfinishedAround(ctx, r.Src.Prefix)
	if err != nil || len(copies) == 0 {
		return err
	}
	return r.each(ctx, func(f file) error {
		for root, record := range copies {
			if f.selected && strings.HasPrefix(r.Src.Prefix+f.name, root) {
				err := errs.New(errs.ErrConflict, "the history copy %s is unfinished, and may show old versions and deleted files as current", errs.Quote(r.Src.Store.URL(root)))
				return errs.Hint(err, "run that copy to its end, or, to take it as it is, remove "+errs.Quote(r.Src.Store.URL(record.Runs[0].Key)))
			}
		}
		return nil
	})
}

func (r *run) copyAll(ctx context.Context) error {
	return r.eachSource(ctx, r.settleByListing, r.updateFile)
}

// settleByListing deals with a file that needs no worker.
func (r *run) settleByListing(ctx context.Context, f file) (settled bool, _ error) {
	switch {
	case !f.inTarget():
		return false, nil
	case f.dst[0].Link:
		return true, r.deferLink(ctx, f)
	case !r.opts.Checksum && pair.Compare(f.src[0], f.dst[0]) == pair.Same:
		r.record(f, report.Kept)
		return true, nil
	}
	return false, nil
}

func (r *run) updateFile(ctx context.Context, f file) error {
	outcome, err := r.update(ctx, f)
	if err != nil {
		return r.refuseFile(ctx, f, err)
	}
	r.record(f, outcome)
	return nil
}

func (r *run) record(f file, outcome report.Outcome) {
	if outcome == report.Copied && f.inTarget() {
		r.mu.Lock()
		r.report.Overwritten++
		r.mu.Unlock()
	}
	r.Src.Entry(r.Src.Named(f.src[0]), outcome, nil)
	r.Src.File(f.src[0].Key, outcome)
}

// update copies a file, unless a closer look shows that the target has it.
func (r *run) update(ctx context.Context, f file) (report.Outcome, error) {
	from := f.src[0]
	if err := r.checkSourceLink(f); err != nil {
		return "", err
	}
	if f.inTarget() {
		if equal, err := r.isThere(ctx, from, f.dst[0]); equal || err != nil {
			return report.Kept, err
		}
	}
	if err := f.checkOwn(); err != nil {
		return "", err
	}
	if r.DryRun {
		return report.Copied, r.foreseeCopy(ctx, from)
	}
	return report.Copied, r.copyCurrent(ctx, f)
}

// maxRewrites is how often a file may be written again before its copy is given up.
const maxRewrites = 3

// copyCurrent copies exactly the entry that its mark names. If a writer has replaced
// that since the listing, it goes on with the new one.
func (r *run) copyCurrent(ctx context.Context, f file) error {
	from := f.src[0]
	for rewrites := 0; ; rewrites++ {
		t := transfer.Request{From: from, ByID: r.Src.ByID(), To: r.Dst.Prefix + f.name, Listed: f.inTarget(), Protection: r.opts.protection()}
		if r.Dst.KeepsMarks() {
			t.Write.Marks = map[string]string{origin.SourceName: origin.ContentID(from)}
		}
		done, err := r.transfer(ctx, t)
		r.dropped(done.Dropped)
		if !errors.Is(err, errs.ErrChanged) || t.ByID || rewrites == maxRewrites {
			return err
		}
		if from, err = r.Src.Store.Current(ctx, from.Key); err != nil {
			return err
		}
	}
}

// foresee opens a link, or a version whose listing says that it may not be readable. An
// archived one can be, for some days after it was retrieved.
func (r *run) foresee(ctx context.Context, e driver.Entry) error {
	doubtful := r.Src.Store.IsArchived(e) || e.Link || e.Foreign || e.Unreadable
	if !doubtful {
		return nil
	}
	f, err := r.Src.Store.OpenListed(ctx, e, r.Src.ByID())
	if err != nil {
		return err
	}
	_ = f.Close() // nothing was read
	return nil
}
