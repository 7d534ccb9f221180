package mirror

import (
	"context"
	"errors"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/internal/history"
)

var errLostHalfWay = errs.Hint(errs.New(errs.ErrConflict, "an interrupted copy had yet to delete it in the target, and the source has lost it since"),
	"remove it in the target")

// checkRest goes through the target's files that this run does not replay. An
// unfinished run may have left one of them half way, and then stays unfinished.
func (r *run) checkRest(ctx context.Context) error {
	return r.Workers(ctx, func(ctx context.Context, start func(func() error)) error {
		return r.each(ctx, func(f file) error {
			extra := !f.inSource() && f.doubt == nil && slices.ContainsFunc(f.dst, history.Entry.Live)
			if extra && f.selected {
				r.report.Extra++
			}
			if len(r.claim.before.Runs) == 0 || !extra && (f.selected || !f.inSource() || !f.inTarget()) {
				return nil
			}
			start(func() error {
				behind, err := r.newReplay(f).isBehind(ctx, f.dst)
				switch {
				case errors.Is(err, errs.ErrConflict), !behind && err == nil:
				case !f.selected:
					r.refused.Store(true)
				case err != nil:
					return r.refuseFile(ctx, f, err)
				default:
					return r.refuseFile(ctx, f, errLostHalfWay)
				}
				return nil
			})
			return nil
		})
	})
}

// isBehind reports whether the target's file lacks a step. Of a history that the
// source has lost, only the recorded deletions are known.
func (p *replay) isBehind(ctx context.Context, target []history.Entry) (bool, error) {
	if len(p.steps) > 0 {
		todo, _, err := p.plan(ctx, target)
		return len(todo) > 0, err
	}
	recorded, err := p.recorded(ctx, false)
	if err != nil || len(recorded) == 0 {
		return false, err
	}
	newest, _ := topOf(target, p.Dst.Lister.Markers)
	err = p.locate(ctx, newest)
	return len(recorded.Between(p.at.mark.Version, origin.Version{})) > 0, err
}
