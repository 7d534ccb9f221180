package restore

import (
	"cmp"
	"context"
	"time"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/timeline"
	"github.com/versofs/versofs/vfs/report"
)

// action is what is to be done about one file.
type action uint8

const (
	leave action = iota
	copyFound
	removeHead
	// removeMarkers makes Found current in its place.
	removeMarkers
	// compareFound changes nothing. The file has been changed since a window, perhaps back to Found.
	compareFound
	// tellChanged is for one that has been changed since, and cannot be what it was.
	tellChanged
)

// restorer carries out one restore or undelete.
type restorer struct {
	*op.Tree
	// histories has the original times of a history copy, where they matter.
	histories history.Histories
	want      timeline.Wanted
	// decide does no I/O. With an error, the file fails.
	decide func(timeline.Timeline) (action, error)
	// conditional says that the caller has named the version to be replaced.
	conditional bool
	// newer, if set, reports whether a file has come since the time restored.
	newer func(timeline.Timeline) bool
	// at is the time that a tree goes back to.
	at time.Time
	// rules matter only where markers are removed.
	rules bucketRules
}

func newRestorer(tree *op.Tree, want timeline.Wanted) *restorer {
	return &restorer{Tree: tree, histories: tree.Copies.Dated(), want: want}
}

// file restores one file, unless check refuses its history.
func (r *restorer) file(ctx context.Context, check func(timeline.Timeline) error) error {
	if err := r.CheckFile(); err != nil {
		return err
	}
	t, err := timeline.Of(ctx, r.Store, r.histories, r.Key, r.want)
	if err = cmp.Or(err, check(t)); err != nil {
		return err
	}
	if !r.Selects(t.Key) {
		r.Single(t.Head, report.Kept, nil)
		return nil
	}
	return r.process(ctx, t)
}

// tree restores the files while it lists them. Listers wait for a free worker, which
// bounds the memory.
func (r *restorer) tree(ctx context.Context) error {
	if r.Files != nil {
		return r.named(ctx)
	}
	q := driver.ListRequest{Prefix: r.Prefix, Versions: true}
	// Copies are the slow part. More listers would only hold more pages, for longer.
	listers := (r.Budget.Concurrency() + 7) / 8
	err := r.Workers(ctx, func(ctx context.Context, start func(func() error)) error {
		visit := func(t timeline.Timeline) error {
			if r.needsWork(t) {
				start(func() error { return r.process(ctx, t) })
			}
			r.Progress()
			return ctx.Err()
		}
		return r.histories.Split(ctx, q, listers, history.Window, func() func(*history.Chunk) error {
			return timeline.Fold(r.Store, r.want, visit)
		})
	})
	if err == nil && !r.Store.HasVersions() {
		return store.ErrNoVersions
	}
	return err
}

// needsWork records a file that stays as it is, without a request.
func (r *restorer) needsWork(t timeline.Timeline) bool {
	if store.IsFolderKey(t.Key) || t.Head.Placeholder {
		return false
	}
	if r.Selects(t.Key) {
		if todo, err := r.decide(t); todo != leave || err != nil || t.Doubt != nil {
			return true
		}
		r.noteNewer(t)
	}
	r.Single(t.Head, report.Kept, nil)
	return false
}

// process deals with one file and records its outcome. Its error ends the operation.
func (r *restorer) process(ctx context.Context, t timeline.Timeline) error {
	e, outcome, refusal := r.apply(ctx, t)
	if refusal != nil {
		var end error
		outcome, refusal, end = r.Judge(ctx, t.Head, "restored", refusal)
		if end != nil {
			return end
		}
	}
	if r.newer != nil && (outcome == report.Restored || outcome == report.Removed) {
		r.Amend(func(done *report.Report) {
			done.LastUndone = history.Later(done.LastUndone, t.LastChange(r.Store.Markers).UTC())
		})
	}
	r.Single(e, outcome, refusal)
	return nil
}

// apply returns the entry that it acted on, and what became of it.
func (r *restorer) apply(ctx context.Context, t timeline.Timeline) (driver.Entry, report.Outcome, error) {
	if t.Doubt != nil {
		again, err := timeline.Of(ctx, r.Store, r.histories, t.Key, r.want)
		if err != nil {
			return t.Head, report.Failed, err
		}
		t = again
	}
	todo, err := r.decide(t)
	if todo == compareFound || todo == tellChanged {
		todo, err = r.reconsider(ctx, t, todo)
	}
	switch {
	case err != nil && t.Found.IsData() && t.Found.Key != "":
		return t.Found, report.Failed, err
	case err != nil:
		return t.Head, report.Failed, err
	case todo == removeHead:
		if err = r.guard(ctx, t); err == nil && !r.DryRun {
			err = r.Store.RemoveIfCurrent(ctx, t.Head)
		}
		return t.Head, report.Removed, err
	case todo == removeMarkers:
		return t.Found, report.Restored, r.uncover(ctx, t)
	case todo == tellChanged:
		return t.Head, report.ChangedSince, nil
	case todo == leave:
		r.noteNewer(t)
		return t.Head, report.Kept, nil
	}
	same, err := r.matches(ctx, t, t.Found)
	if same {
		return t.Head, report.Kept, nil
	}
	if todo == compareFound {
		return t.Head, report.ChangedSince, err
	}
	if err == nil {
		err = r.guard(ctx, t)
	}
	if err == nil {
		err = r.Store.CheckRestore(ctx, t.Found)
	}
	switch {
	case err != nil:
	case r.DryRun:
		err = r.noteLock(ctx, t.Found)
	default:
		err = r.copy(ctx, t, t.Found)
	}
	return t.Found, report.Restored, err
}

// noteLock counts a version whose copy would lack its lock.
func (r *restorer) noteLock(ctx context.Context, version driver.Entry) error {
	refusal, err := r.Store.Deleter(driver.DeleteRequest{}).Foresee(ctx, version, r.Now)
	if refusal != nil {
		r.Amend(func(done *report.Report) { done.LocksNotCopied++ })
	}
	if !store.IsRefusal(err) {
		return err
	}
	if hasLocks, _ := r.Store.HasLocks(ctx); hasLocks {
		r.Store.NoteLocksUnread()
	}
	return nil
}

func (r *restorer) noteNewer(t timeline.Timeline) {
	if r.newer != nil && r.newer(t) {
		r.Amend(func(done *report.Report) { done.Newer++ })
	}
}
