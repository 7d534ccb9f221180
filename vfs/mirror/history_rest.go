package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

var errLostHalfWay = errs.Hint(errs.New(errs.ErrConflict, "an interrupted copy had yet to delete it in the target, and the source has lost it since"),
	"remove it in the target")

// checkRest goes through the target's files that this run does not replay. It hides
// those that are to go, unless a copy has failed. An unfinished run may have left any
// other half way, and then stays unfinished.
func (r *run) checkRest(ctx context.Context) error {
	mayHide := !r.refused.Load() && !r.lacking.Load()
	return r.Workers(ctx, func(ctx context.Context, start func(func() error)) error {
		return r.each(ctx, func(f file) error {
			extra := !f.inSource() && f.doubt == nil && slices.ContainsFunc(f.dst, driver.Entry.Live)
			leftOut := !f.selected && f.inSource() && f.inTarget()
			switch {
			case r.goes(f) && mayHide:
				start(func() error { return r.hideFile(ctx, f) })
				return nil
			case r.goes(f):
				r.recordInTarget(f, report.HeldBack, nil)
			case extra && f.selected:
				r.report.Extra++
			}
			if len(r.claim.before.Runs) > 0 && (extra || leftOut) {
				start(func() error { return r.checkHalfWay(ctx, f) })
			}
			return nil
		})
	})
}

func (r *run) checkHalfWay(ctx context.Context, f file) error {
	behind, err := r.newReplay(f).isBehind(ctx)
	switch {
	case errors.Is(err, errs.ErrConflict), !behind && err == nil:
		return nil
	case !f.selected:
		r.refused.Store(true)
		return nil
	}
	return r.refuseFile(ctx, f, cmp.Or(err, errLostHalfWay))
}

// isBehind reports whether the target's file lacks a step. Of a history that the
// source has lost, only the recorded deletions are known.
func (p *replay) isBehind(ctx context.Context) (bool, error) {
	if len(p.steps) > 0 {
		todo, err := p.plan(ctx)
		return !todo.none(), err
	}
	recorded, err := p.recorded(ctx, false)
	if err != nil || len(recorded) == 0 {
		return false, err
	}
	err = p.locate(ctx)
	return len(recorded.Between(p.at.mark.Version, origin.Version{})) > 0, err
}

// hideFile deletes a file of which the source has nothing left. That is recorded as
// a replayed delete is, so the copy goes on if the name comes back.
func (r *run) hideFile(ctx context.Context, f file) error {
	now, _ := r.Src.Lister.Now() // the source does not tell when it lost the file
	deletion := &step{Entry: driver.Entry{DeleteMarker: true, ModTime: now}, undated: true}
	p := r.newReplay(f)
	p.steps = []*step{deletion}
	p.hiding = true
	err := p.catchUp(ctx)
	fatal, endsRun := errs.As[stop](err)
	switch {
	case ctx.Err() != nil || endsRun:
		return cmp.Or(ctx.Err(), fatal.error)
	case store.EndsRun(ctx, err):
		return err
	case err != nil:
		r.refused.Store(true)
		r.recordInTarget(f, report.Failed, errs.New(nil, "not removed: %w", err))
	case deletion.outcome == report.Copied:
		r.recordInTarget(f, report.Removed, nil)
	}
	return nil
}

func (r *run) recordInTarget(f file, outcome report.Outcome, err error) {
	current := f.dst[0]
	current.VersionID = "" // the version stays
	r.Dst.Entry(current, outcome, err)
	r.Dst.File(current.Key, outcome)
}

// planHiding is plan for hideFile. A file that is no copy needs no record.
func (p *replay) planHiding(ctx context.Context) (todo tasks, err error) {
	err = p.locate(ctx)
	isOwn := errors.Is(err, errOwnHistory)
	if err != nil && !isOwn {
		return todo, err
	}
	if p.head.Key == "" {
		return todo, nil
	}
	if err := p.checkLacking(ctx, p.Src.Prefix+p.name); err != nil {
		return todo, err
	}
	todo.steps = p.steps
	if isOwn {
		return todo, nil
	}
	recorded, err := p.recorded(ctx, true)
	if err != nil {
		return todo, err
	}
	// An interrupted run may have recorded the true delete.
	todo.deletions = recorded
	if last := recorded.Between(p.at.mark.Version, origin.Version{}); len(last) == 0 || last[0].Replayed != "" {
		_, _, todo.deletions, err = p.at.pending(p.steps, recorded)
	}
	return todo, err
}
