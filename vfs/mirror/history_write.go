package mirror

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/engine"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// write takes the steps in order. It goes past a version that cannot be read, and
// stops at any other failure, from where a later run goes on.
func (p *replay) write(ctx context.Context, todo []*step, deletions origin.Deletions, term int) error {
	for _, s := range todo {
		s.outcome, s.refusal = sweep.HeldBack, nil
	}
	p.began = true
	if deletions != nil {
		data, err := deletions.Encode()
		if err == nil {
			err = p.Dst.Path(p.Dst.Prefix+origin.DeletionsName(p.name)).(vfs.Path).WriteFile(ctx, bytes.NewReader(data))
		}
		if err != nil {
			return err
		}
	}
	for _, s := range todo {
		if now, err := p.claim.hold(ctx); err != nil {
			return stop{p.Blame(p.Dst, err)}
		} else if now != term {
			return errLookAgain
		}
		take := p.delete
		if isWrite(s) {
			take = p.copy
		}
		if err := p.claim.writing(ctx, func(ctx context.Context) error { return take(ctx, s) }); err != nil {
			return err
		}
	}
	return nil
}

func (p *replay) copy(ctx context.Context, s *step) error {
	mark := p.at.mark
	if s != p.at.again {
		mark.Version, mark.Source, mark.Number = s.version(), cmp.Or(mark.Source, p.source), mark.Number+1
	}
	t := engine.Transfer{From: s.Entry, ByID: true, To: p.key, IfAbsent: p.absent, Marks: mark.Metadata(), Protection: p.opts.protection()}
	done, err := p.Src.CopyTo(ctx, p.Dst.Tree, t)
	if t.IfAbsent && errors.Is(err, errors.ErrUnsupported) {
		t.IfAbsent = false // not every server takes a condition
		done, err = p.Src.CopyTo(ctx, p.Dst.Tree, t)
	}
	switch {
	case err == nil && done.VersionID == history.Null:
		p.absent, s.outcome = false, engine.Copied
		return stop{p.Blame(p.Dst, errNotVersioning)}
	case err == nil:
		p.at, p.absent, s.outcome = position{mark: mark}, false, engine.Copied
		p.dropped(done.Dropped)
		return nil
	case errs.IsKind(err, fs.ErrExist):
		return errLookAgain
	case s != p.at.again && p.unreadable(ctx, s, err):
		p.at.mark.Gap, s.outcome, s.refusal = s.VersionID, sweep.Failed, vanished(err)
		return nil
	}
	p.absent = p.absent && !retry.Retryable(err) // it may have landed
	return err
}

// unreadable reports whether a copy failed because of its source, and not just for now.
func (p *replay) unreadable(ctx context.Context, s *step, failure error) bool {
	lasting := func(err error) bool { return ctx.Err() == nil && !retry.Retryable(err) && !engine.EndsAll(err) }
	if !lasting(failure) {
		return false
	}
	f, err := p.Src.Open(ctx, s.Entry, true)
	if err == nil {
		_ = f.Close() // nothing was read
	}
	return err != nil && lasting(err)
}

func vanished(err error) error {
	if errs.IsNotExist(err) {
		return errs.New(errs.ErrChanged, "it was removed after it was listed")
	}
	return err
}

// delete removes the target's file softly. It looks before each further attempt,
// which would otherwise add a second marker.
func (p *replay) delete(ctx context.Context, s *step) error {
	markers, hides := p.Dst.Lister.Markers, p.at.deletes == 0 && p.at.mark.ID != ""
	var tried, added bool
	err := p.Dst.Lister.Link.Do(ctx, func(ctx context.Context, _ func()) error {
		if tried {
			target, err := p.list(ctx)
			if _, deletes := topOf(target, markers); err != nil || deletes > p.at.deletes {
				added = err == nil
				return err
			}
		}
		if tried = true; !markers && !hides {
			return nil
		}
		results, err := p.Removal.Backend.Delete(ctx, []history.Entry{{Key: p.key}})
		switch {
		case err == nil && (len(results) != 1 || results[0].Unconfirmed):
			return errs.New(errs.ErrTransient, "the store did not confirm the delete")
		case err == nil:
			err = results[0].Err
		}
		added = err == nil && (hides || results[0].Marked)
		return err
	})
	switch {
	case added:
		p.at.deletes, p.absent, s.outcome = p.at.deletes+1, false, engine.Copied
	case err == nil, errs.IsNotExist(err) && !hides:
		s.outcome = sweep.Kept
		p.dropped([]string{"delete markers that hide nothing"})
	case errs.IsNotExist(err):
		return errLookAgain
	default:
		return errs.New(nil, "deleting the copy: %w", err)
	}
	return nil
}
