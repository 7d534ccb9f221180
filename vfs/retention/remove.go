package retention

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/sweep"
	"github.com/versofs/versofs/vfs/report"
)

// Backups go in waves, several at once. A wave's data is gone before its
// last-written files are sent, so a crash leaves at most maxPartlyDeleted
// backups in part. A store works through a batch entry by entry, so many small
// waves are quicker than a few large ones.
const (
	maxPartlyDeleted = 2560
	maxWaves         = 16
	// fullWave fills a batch on S3.
	fullWave = 1000
)

// backups is what a remover works through, by index.
type backups interface {
	count() int
	goes(i int) bool
	// listed returns a backup whose Seen holds its packed entries.
	listed(i int) Backup
	// release says that a backup has been removed, and will not be asked for again.
	release(i int)
}

// decided is the backups of a [Run], which needs their entries to the end.
type decided []Decision

func (d decided) count() int          { return len(d) }
func (d decided) goes(i int) bool     { return d[i].Remove }
func (d decided) listed(i int) Backup { return d[i].Backup }
func (d decided) release(int)         {}

// remover feeds the waves to one sweep, and is its recorder.
type remover struct {
	*job
	all  backups
	hide bool

	feeding sync.Mutex // keeps one wave's entries together
	feed    *sweep.Feed

	// The job's lock guards the rest.
	pending map[entryID]place
	open    map[*wave]bool
	// removed and others say what became of each backup, by its index in all.
	removed []bool
	others  map[int]Removal
}

type entryID struct{ key, version string }

type place struct {
	*wave
	*target
	entry int
}

type wave struct {
	targets []target
	waiting int           // entries with the sweep
	settled chan struct{} // signalled when none is
}

// remove removes the listed backups that are marked for it, and returns what
// became of each. It fails only if the work could not go on.
func (j *job) remove(ctx context.Context, all backups, hide bool) (func(i int) Removal, error) {
	r := &remover{
		job: j, all: all, hide: hide,
		pending: map[entryID]place{}, open: map[*wave]bool{}, removed: make([]bool, all.count()), others: map[int]Removal{},
	}
	for i := range all.count() {
		if !all.goes(i) {
			b := all.listed(i)
			j.spare(j.entries(&b))
		}
	}
	s := sweep.ForGood(j.tree)
	s.Recorder = r
	err := s.Run(ctx, r.run)
	for _, p := range r.pending {
		// A request may have taken effect without a reply.
		p.damaged = p.damaged || (!j.tree.DryRun && !errors.Is(err, fs.ErrPermission))
	}
	for _, w := range slices.SortedFunc(maps.Keys(r.open), func(a, b *wave) int { return a.targets[0].index - b.targets[0].index }) {
		r.close(w)
	}
	return r.outcome, store.Fail(op.Retain.Name, j.root, errs.Classify(nil, err))
}

func (r *remover) outcome(i int) Removal {
	if removal, ok := r.others[i]; ok {
		return removal
	} else if r.removed[i] {
		return Removal{Status: Removed}
	}
	return Removal{Status: NotReached}
}

func (r *remover) run(ctx context.Context, feed *sweep.Feed) error {
	r.feed = feed
	waves := min(maxWaves, r.tree.Budget.Concurrency())
	if r.tree.Budget.Capped() {
		waves = min(waves, 2) // requests are scarce, so batches should be full
	}
	size := fullWave
	if r.Folder {
		size = min(size, maxPartlyDeleted/waves)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(waves)
	for next, first := 0, true; next < r.all.count() && ctx.Err() == nil; first = false {
		w := &wave{settled: make(chan struct{}, 1)}
		for ; next < r.all.count() && len(w.targets) < size; next++ {
			if r.all.goes(next) {
				w.targets = append(w.targets, r.target(next))
			}
		}
		if len(w.targets) == 0 {
			break
		}
		// One backup shows whether locks may be read, before many are tried at once.
		if first {
			if _, err := r.tree.Store.HasLocks(ctx); fatal(ctx, err) {
				return err
			}
			if err := r.readLocks(ctx, &w.targets[0]); err != nil {
				return err
			}
		}
		group.Go(func() error { return r.removeWave(ctx, w) })
	}
	return group.Wait()
}

func (r *remover) target(i int) target {
	b := r.all.listed(i)
	entries := r.entries(&b)
	return target{index: i, entries: entries, fates: make([]fate, len(entries)), damaged: b.State == Remnant && !b.Recoverable}
}

func (r *remover) removeWave(ctx context.Context, w *wave) error {
	if ctx.Err() != nil {
		return nil // whatever ended the work reports it
	}
	r.mu.Lock()
	r.open[w] = true
	r.mu.Unlock()
	var err error
	if r.tree.Store.SeesLocks(ctx) {
		err = r.each(ctx, w.targets, r.readLocks)
	}
	for step, order := 0, r.order(); step < len(order) && err == nil; step++ {
		err = r.removeRole(ctx, w, order[step], order[:step])
	}
	if r.hide && err == nil {
		err = r.each(ctx, w.targets, r.job.hide)
	}
	if err == nil { // otherwise replies may still come
		r.close(w)
		r.tree.Progress()
	}
	return err
}

// removeRole deletes the files with one role of each backup that has come so far,
// and waits for the outcomes.
func (r *remover) removeRole(ctx context.Context, w *wave, role role, earlier []role) error {
	var chosen []sweep.Choice
	r.mu.Lock()
	before := len(r.pending)
	for i := range w.targets {
		t := &w.targets[i]
		if !t.clearOf(earlier...) {
			continue
		}
		position := 0
		for k := range t.entries {
			e := &t.entries[k]
			position++
			if e.first {
				position = 1
			}
			if e.role == role {
				chosen = append(chosen, sweep.Choice{Entry: e.Entry, Position: position, Oldest: e.oldest, NameReused: r.time < 0})
				r.pending[entryID{e.Key, e.VersionID}] = place{w, t, k}
			}
		}
	}
	w.waiting = len(r.pending) - before
	r.mu.Unlock()
	if len(chosen) == 0 {
		return nil
	}
	if err := r.send(chosen); err != nil {
		return err
	}
	select {
	case <-w.settled:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *remover) send(chosen []sweep.Choice) error {
	r.feeding.Lock()
	defer r.feeding.Unlock()
	for _, c := range chosen {
		if err := r.feed.Choose(c); err != nil {
			return err
		}
	}
	return r.feed.Flush()
}

// Entry takes an outcome from the sweep.
func (r *remover) Entry(e driver.Entry, outcome report.Outcome, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := entryID{e.Key, e.VersionID}
	p, ok := r.pending[id]
	if !ok {
		return // written since our listing, and spared
	}
	delete(r.pending, id)
	p.fates[p.entry] = fate{outcome, err}
	if outcome == report.Removed {
		r.tree.Entry(p.entries[p.entry].Entry, outcome, nil)
	}
	p.waiting--
	if p.waiting == 0 {
		p.settled <- struct{}{}
	}
}

// File has nothing to do: files are counted with their backups.
func (r *remover) File(string, report.Outcome) {}

// Progress passes on the sweep's.
func (r *remover) Progress() { r.tree.Progress() }

// close reports a wave's backups.
func (r *remover) close(w *wave) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.open, w)
	for i := range w.targets {
		t := &w.targets[i]
		if removal := r.settle(t); removal.Status == Removed {
			r.removed[t.index] = true
			r.all.release(t.index)
		} else {
			r.others[t.index] = removal
		}
	}
}
