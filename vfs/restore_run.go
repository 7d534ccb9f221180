package vfs

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/engine"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// action is what is to be done about one file.
type action uint8

const (
	leave action = iota
	copyFound
	removeHead
)

// restorer carries out one restore or undelete.
type restorer struct {
	*recorder
	copier Copier
	// histories has the original times of a history copy, where they matter.
	histories history.Histories
	want      wanted
	// decide does no I/O. With an error, the file fails.
	decide func(timeline) (action, error)
	// newer, if set, reports whether a file has come since the time restored.
	newer func(timeline) bool
}

// file restores one file, unless check refuses its history.
func (r *restorer) file(ctx context.Context, c Core, check func(timeline) error) error {
	if err := r.checkFile(c); err != nil {
		return err
	}
	t, err := r.calls.timeline(ctx, r.histories, c.key, r.want)
	if err = cmp.Or(err, check(t)); err != nil {
		return err
	}
	if !r.selects(t.key) {
		r.record(t.head, Kept, nil)
		return nil
	}
	return r.process(ctx, t)
}

// tree restores the files below c while it lists them. Listers wait for a free
// worker, which bounds the memory.
func (r *restorer) tree(ctx context.Context, c Core) error {
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	var workers errgroup.Group
	workers.SetLimit(r.budget.Concurrency())
	visit := func(t timeline) error {
		if isFolderKey(t.key) || t.head.Placeholder {
			return nil
		}
		selected := r.selects(t.key)
		if todo, err := r.decide(t); !selected || todo == leave && err == nil && t.doubt == nil {
			if selected {
				r.noteNewer(t)
			}
			r.record(t.head, Kept, nil)
			return running.Err()
		}
		workers.Go(func() error {
			if err := r.process(running, t); err != nil {
				abort(err)
			}
			r.Progress()
			return nil
		})
		return running.Err()
	}
	q := history.Query{Prefix: c.prefix(), Versions: true}
	// Copies are the slow part. More listers would only hold more pages, for longer.
	listers := (r.budget.Concurrency() + 7) / 8
	err := r.histories.Split(running, q, listers, history.Window, func() func(*history.Chunk) error {
		return r.withProgress(r.calls.timelines(r.want, visit))
	})
	_ = workers.Wait() // they report through abort
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case running.Err() != nil:
		return context.Cause(running)
	case err == nil && !r.calls.lister.HasVersions():
		return errNoVersionListing()
	}
	return err
}

// process deals with one file and records its outcome. Its error ends the operation.
func (r *restorer) process(ctx context.Context, t timeline) error {
	e, outcome, err := r.apply(ctx, t)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return ctx.Err()
	case engine.EndsAll(err):
		return errs.New(nil, "%s may or may not have been restored: %w", errs.Quote(r.calls.url(t.key)), err)
	case errors.Is(err, ErrLocked):
		outcome, err = Locked, r.calls.explain(ctx, t.head, err)
	default:
		outcome = Failed
	}
	r.record(e, outcome, err)
	return nil
}

// apply returns the entry that it acted on, and what became of it.
func (r *restorer) apply(ctx context.Context, t timeline) (entry, Outcome, error) {
	if t.doubt != nil {
		again, err := r.calls.timeline(ctx, r.histories, t.key, r.want)
		if err != nil {
			return t.head, Failed, vanished(err)
		}
		t = again
	}
	todo, err := r.decide(t)
	switch {
	case err != nil && t.found.IsData() && t.found.Key != "":
		return t.found, Failed, err
	case err != nil:
		return t.head, Failed, err
	case todo == removeHead:
		if err = r.guard(ctx, t); err == nil && !r.opts.DryRun {
			err = r.hide(ctx, t.head)
		}
		return t.head, Removed, err
	case todo == leave:
		r.noteNewer(t)
		return t.head, Kept, nil
	}
	same, err := r.matches(ctx, t, t.found)
	if same {
		return t.head, Kept, nil
	}
	if err == nil {
		err = r.guard(ctx, t)
	}
	if err == nil {
		err = r.guardCopy(ctx, t.found)
	}
	if err == nil && !r.opts.DryRun {
		err = r.copy(ctx, t, t.found)
	}
	return t.found, Restored, vanished(err)
}

func (r *restorer) noteNewer(t timeline) {
	if r.newer != nil && r.newer(t) {
		r.countFile(t.key, &r.report.Newer)
	}
}

// vanished rewords the absence of something that a listing has just shown.
func vanished(err error) error {
	if errs.IsNotExist(err) {
		return errs.New(ErrChanged, "it was removed after it was listed")
	}
	return err
}

func (r *restorer) record(e entry, outcome Outcome, err error) {
	r.Entry(e, sweep.Outcome(outcome), err)
	r.File(e.Key, sweep.Outcome(outcome))
}
