package mirror

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/transfer"
	"github.com/versofs/versofs/vfs/report"
)

// write takes the steps in order. It goes past a version that cannot be read, and
// stops at any other failure, from where a later run goes on.
func (p *replay) write(ctx context.Context, todo tasks) error {
	for _, s := range todo.steps {
		s.outcome = report.HeldBack
		s.refusal = nil
	}
	isOneCreate := p.absent && len(todo.steps) == 1 && isWrite(todo.steps[0])
	if todo.deletions != nil {
		if err := p.writeRecord(ctx, todo.deletions); err != nil {
			return err
		}
	}
	for _, s := range todo.steps {
		if err := p.take(ctx, s); err != nil {
			return err
		}
		if s.outcome == report.Copied {
			p.CopiedSoFar(s.Entry)
		}
	}
	if isOneCreate {
		return nil
	}
	// Not every server honours a condition, so only a listing shows that nobody came between.
	if err := p.listTarget(ctx); err != nil {
		return err
	}
	if p.suspect && !p.hiding {
		return errLookAgain
	}
	return p.nameDeletes(ctx, todo.deletions)
}

// take makes one step. It fails with errLookAgain if that may have come too late.
func (p *replay) take(ctx context.Context, s *step) error {
	change := p.delete
	if isWrite(s) {
		change = p.copy
	}
	// The wait for a turn is not a stall of the attempt that makes it.
	inTurn := func(context.Context) error {
		if p.checkTurn(ctx) != nil {
			return errLookAgain
		}
		return nil
	}
	if err := p.checkTurn(ctx); err != nil {
		return err
	}
	p.began = true
	err := p.claim.writing(ctx, func(ctx context.Context) error { return change(ctx, s, inTurn) })
	if err != nil {
		return err
	}
	return p.checkTurn(ctx)
}

func (p *replay) copy(ctx context.Context, s *step, inTurn func(context.Context) error) error {
	mark := p.at.mark
	if s != p.at.again {
		mark.Version = s.version()
		mark.Source = cmp.Or(mark.Source, p.source.url)
		mark.Server = p.source.server
		mark.Key = origin.Digest(p.key)
		mark.Number++
	}
	t := p.transferOf(s.Entry)
	t.Write.Marks = mark.Metadata()
	t.MayWrite = inTurn
	done, err := p.copyOverHead(ctx, t)
	switch {
	case err == nil && done.VersionID == driver.NullVersion:
		p.absent = false
		s.outcome = report.Copied
		return stop{p.Blame(p.Dst, errNotVersioning)}
	case err == nil:
		p.at = position{mark: mark}
		p.head = driver.Entry{Key: p.key, VersionID: done.VersionID, ETag: done.ETag, Current: true}
		p.absent = false
		p.marks[done.VersionID] = marked{Mark: &mark, ours: true}
		s.outcome = report.Copied
		p.dropped(done.Dropped)
		return nil
	case errs.IsKind(err, fs.ErrExist), errors.Is(err, errLookAgain), errors.Is(err, store.ErrOvertaken):
		return errLookAgain
	case s != p.at.again && p.unreadable(ctx, s, err):
		p.at.mark.Gap = s.VersionID
		s.outcome = report.Failed
		s.refusal = vanished(err)
		return nil
	case errors.Is(err, errs.ErrChanged):
		return errLookAgain
	}
	p.absent = p.absent && p.isStillAbsent(ctx, err)
	return err
}

// isStillAbsent reports whether the target is known to lack a file whose first copy has
// failed. A copy that is there can fail too, as when its lock cannot be set.
func (p *replay) isStillAbsent(ctx context.Context, failure error) bool {
	if store.GotNoAnswer(ctx, failure) {
		return false
	}
	_, err := p.Dst.Store.Current(ctx, p.key)
	return err != nil && !store.GotNoAnswer(ctx, err)
}

// copyOverHead copies on the condition that the target's file is as this run knows
// it. Not every server takes a condition, and not every role may read the file.
func (p *replay) copyOverHead(ctx context.Context, t transfer.Request) (report.CopyResult, error) {
	guarded := t
	if p.head.Key == "" {
		guarded.Write.IfAbsent = true
	} else if !p.unconditional.Load() && p.head.ETag != "" {
		guarded.Write.IfUnchanged = store.AsSeen(p.head)
	}
	done, err := p.transfer(ctx, guarded)
	mayBeTheCondition := errors.Is(err, errors.ErrUnsupported) || (errors.Is(err, fs.ErrPermission) && p.mayNotRead(ctx))
	if !mayBeTheCondition || (!guarded.Write.IfAbsent && guarded.Write.IfUnchanged == nil) {
		return done, err
	}
	done, err = p.transfer(ctx, t)
	if err == nil && guarded.Write.IfUnchanged != nil {
		p.unconditional.Store(true)
	}
	return done, err
}

func (p *replay) mayNotRead(ctx context.Context) bool {
	_, err := p.Dst.Store.Current(ctx, p.key)
	return errors.Is(err, fs.ErrPermission)
}

// unreadable reports whether a copy failed because of its source, and not just for now.
func (p *replay) unreadable(ctx context.Context, s *step, failure error) bool {
	lasting := func(err error) bool {
		return !store.GotNoAnswer(ctx, err) && !errors.Is(err, errs.ErrRejected)
	}
	if !lasting(failure) {
		return false
	}
	f, err := p.Src.Store.OpenListed(ctx, s.Entry, true)
	if err == nil {
		_ = f.Close() // nothing was read
	}
	return err != nil && lasting(err)
}

var errRemoved = errs.New(errs.ErrChanged, "it was removed after it was listed")

func vanished(err error) error {
	if errs.IsNotExist(err) {
		return errRemoved
	}
	return err
}

// delete removes the target's file softly. It looks before each further attempt,
// which would otherwise add a second marker.
func (p *replay) delete(ctx context.Context, s *step, inTurn func(context.Context) error) error {
	markers := p.Dst.Store.Markers
	hides := p.head.Key != ""
	var tried, added bool
	err := p.Dst.Store.Link.Do(ctx, func(ctx context.Context, _ func()) error {
		if tried {
			target, err := list(ctx, p.Dst, p.key)
			if _, deletes := topOf(target, markers); err != nil || deletes > p.at.deletes {
				added = err == nil
				return err
			}
		}
		if !markers && !hides {
			return nil
		}
		if err := inTurn(ctx); err != nil {
			return err
		}
		tried = true
		result, err := p.deleteHead(ctx)
		added = err == nil && (hides || result.Marked)
		p.sent.marker = result.MarkerID
		return err
	})
	switch {
	case added:
		p.sent.deletion = origin.Deletion{Time: history.Later(s.ModTime, p.at.mark.Time), After: p.at.mark.Version}
		p.at.deletes++
		p.head = driver.Entry{}
		p.absent = false
		s.outcome = report.Copied
	case err == nil, errs.IsNotExist(err) && !hides:
		p.passOver(s)
	case errs.IsNotExist(err), errors.Is(err, errs.ErrChanged), errors.Is(err, errLookAgain):
		return errLookAgain
	default:
		return errs.New(nil, "deleting the copy: %w", err)
	}
	return nil
}

// passOver is for a delete that would leave no trace in the target.
func (p *replay) passOver(s *step) {
	s.outcome = report.Kept
	p.dropped([]string{"delete markers that hide nothing"})
}

// deleteHead makes one attempt, unless the target's file is no longer as this run
// knows it. It looks first, because some servers ignore a delete's condition.
func (p *replay) deleteHead(ctx context.Context) (driver.DeleteResult, error) {
	now, err := p.Dst.Store.CurrentOnce(ctx, p.key)
	switch {
	case errors.Is(err, fs.ErrPermission), errs.IsNotExist(err) && p.head.Key == "":
	case err != nil:
		return driver.DeleteResult{}, err
	case now.VersionID != p.head.VersionID:
		return driver.DeleteResult{}, errLookAgain
	default:
		// On Vault the condition takes a right of its own.
		guarded := p.Dst.Store.Deleter(driver.DeleteRequest{IfUnchanged: true, Tree: p.Dst.Prefix})
		result, err := guarded.DeleteConfirmed(ctx, now)
		if !errors.Is(err, fs.ErrPermission) {
			return result, err
		}
	}
	return p.removal().Deleter.DeleteConfirmed(ctx, driver.Entry{Key: p.key})
}
