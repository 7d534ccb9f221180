package mirror

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/engine"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/sweep"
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
	if len(r.plan.ways) > 0 {
		err = r.removeAll(ctx, r.plan.isInTheWay)
	}
	if err == nil {
		err = r.copyAll(ctx)
	}
	if err == nil {
		err = r.removeRest(ctx)
	}
	if r.plan.removals > 0 || r.report.Overwritten > 0 {
		keeps, unknown := r.Dst.KeepsHistory(ctx)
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
				err := errs.New(errs.ErrConflict, "the history copy %s is unfinished, and may show old versions and deleted files as current", errs.Quote(r.Src.Lister.URL(root)))
				return errs.Hint(err, "run that copy to its end, or, to take it as it is, remove "+errs.Quote(r.Src.Lister.URL(record.Runs[0].Key)))
			}
		}
		return nil
	})
}

func (r *run) copyAll(ctx context.Context) error {
	return r.eachSource(ctx, func(f file) (work, error) {
		if f.inTarget() && !r.opts.Checksum && engine.Compare(f.src[0], f.dst[0]) == engine.Same {
			r.record(f, sweep.Kept)
			return nil, nil
		}
		return func(ctx context.Context) error {
			outcome, err := r.update(ctx, f)
			if err != nil {
				return r.refuseFile(ctx, f, err)
			}
			r.record(f, outcome)
			return nil
		}, nil
	})
}

func (r *run) record(f file, outcome sweep.Outcome) {
	if outcome == engine.Copied && f.inTarget() {
		r.mu.Lock()
		r.report.Overwritten++
		r.mu.Unlock()
	}
	r.Src.Recorder.Entry(r.Src.Named(f.src[0]), outcome, nil)
	r.Src.Recorder.File(f.src[0].Key, outcome)
}

// update copies a file, unless a closer look shows that the target has it.
func (r *run) update(ctx context.Context, f file) (sweep.Outcome, error) {
	from := f.src[0]
	if from.Link && r.Src.Disk != nil {
		if err := r.Src.Disk.CheckLink(r.Src.Prefix, f.name); err != nil {
			return "", err
		}
	}
	if f.inTarget() {
		if equal, err := r.isThere(ctx, from, f.dst[0]); equal || err != nil {
			return sweep.Kept, err
		}
	}
	if f.inTarget() && f.dst[0].Link {
		return "", errs.New(errs.ErrConflict, "the target has a symbolic link of that name, which may lead out of it")
	}
	if err := f.checkOwn(); err != nil {
		return "", err
	}
	if r.DryRun {
		return engine.Copied, r.foreseeCopy(ctx, from)
	}
	return engine.Copied, r.copyCurrent(ctx, f)
}

// maxRewrites is how often a file may be written again before its copy is given up.
const maxRewrites = 3

// copyCurrent copies exactly the entry that its mark names. If a writer has replaced
// that since the listing, it goes on with the new one.
func (r *run) copyCurrent(ctx context.Context, f file) error {
	from := f.src[0]
	for rewrites := 0; ; rewrites++ {
		t := engine.Transfer{From: from, ByID: r.Src.ByID(), To: r.Dst.Prefix + f.name, Listed: f.inTarget(), Protection: r.opts.protection()}
		if r.Dst.Marks {
			t.Marks = map[string]string{engine.SourceMark: engine.ContentID(from)}
		}
		done, err := r.Src.CopyTo(ctx, r.Dst.Tree, t)
		r.dropped(done.Dropped)
		if !errors.Is(err, errs.ErrChanged) || t.ByID || rewrites == maxRewrites {
			return err
		}
		if from, err = r.Src.Lister.Stat(ctx, from.Key); err != nil {
			return err
		}
	}
}

// foresee opens a link, or a version whose listing says that it may not be readable. An
// archived one can be, for some days after it was retrieved.
func (r *run) foresee(ctx context.Context, e history.Entry) error {
	archived := slices.Contains([]string{"GLACIER", "DEEP_ARCHIVE", "Archive"}, e.StorageClass)
	doubtful := archived || e.Link || e.Foreign || e.Unreadable
	if !doubtful {
		return nil
	}
	f, err := r.Src.Open(ctx, e, r.Src.ByID())
	if err != nil {
		return err
	}
	_ = f.Close() // nothing was read
	return nil
}
