package vfs

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// maxQueued is how many entries may wait for a request before listers do.
	maxQueued = 2000
	// linger is how long a part-filled batch waits while nothing else is sent.
	linger = time.Second
	// grace lets the deletes that are under way at a cancel finish, so that the
	// report can count them.
	grace = 500 * time.Millisecond
)

// sweep is the delete stage of the pipeline. Listers feed it decisions, one
// file at a time; it batches them across files, and keeps each file's order.
type sweep struct {
	*ledger
	template DeleteRequest
	ctx      context.Context
	abort    context.CancelCauseFunc
	sendCtx  context.Context // outlives ctx by the grace period

	mu       sync.Mutex
	changed  sync.Cond // the queue has shrunk, or a worker has ended
	queue    []item
	tasks    []func() // work for one entry or file; it goes before the queue
	workers  sync.WaitGroup
	running  int
	fed      bool // nothing more will be listed
	maxBatch int
	pace     pace
	// silentSince is when the batches that have stalled since the last reply began.
	silentSince time.Time
	// nullIsSafe is set once the store is known never to reuse the null ID.
	nullIsSafe bool
}

// item is an entry that may be deleted now.
type item struct {
	*Entry
	file  *job
	tries int
	alone bool
}

// job is one file on its way through the sweep.
type job struct {
	fileTally
	// head is the newest entry that the listing showed.
	head Entry
	// pending counts the entries and tasks under way, and the listing until it
	// has passed the file.
	pending int
	// held is what may be deleted only after everything before it is gone, in stages.
	held [][]Entry
	// blocked is what becomes of the held entries instead, if it is set.
	blocked Outcome
	// relist, if set, has the file listed again before anything held is released.
	relist olderPolicy
	// straggler is the first entry that the last such listing found.
	straggler string
	// rehearsed counts the entries that a dry run has dropped, and that are still listed.
	rehearsed int
	// guardNull has a null entry listed again just before it is deleted.
	guardNull bool
}

// runSweep deletes what feed decides, and returns when all of it is settled.
// The error is that of a failure which ended the sweep early.
func runSweep(ctx context.Context, book *ledger, template DeleteRequest, feed func(*sweep) error) error {
	template.BypassGovernance = book.opts.BypassGovernance
	s := &sweep{ledger: book, template: template, maxBatch: book.calls.traits.MaxBatch}
	s.changed.L, s.pace = &s.mu, newPace(book.opts)
	s.ctx, s.abort = context.WithCancelCause(ctx)
	var stopSending context.CancelFunc
	s.sendCtx, stopSending = context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	s.workers.Go(func() { s.supervise(done, stopSending) })
	defer func() {
		s.abort(nil)
		close(done)
		s.workers.Wait()
	}()

	if err := feed(s); err != nil {
		s.abort(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fed = true
	s.dispatch(false)
	for s.running > 0 {
		s.changed.Wait()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return context.Cause(s.ctx)
}

// supervise sends batches that have waited long enough, and passes a cancel on.
func (s *sweep) supervise(done <-chan struct{}, stopSending func()) {
	defer stopSending()
	tick := time.NewTicker(linger)
	defer tick.Stop()
	for s.ctx.Err() == nil {
		select {
		case <-tick.C:
		case <-s.ctx.Done():
		}
		s.mu.Lock()
		s.dispatch(s.running == 0)
		s.mu.Unlock()
	}
	s.mu.Lock()
	s.changed.Broadcast()
	s.mu.Unlock()
	tick.Reset(grace)
	select {
	case <-tick.C:
	case <-done:
	}
}

// decide runs a lister's decisions, once there is room for them.
func (s *sweep) decide(decisions func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.queue)+len(s.tasks) >= max(maxQueued, s.maxBatch) && s.ctx.Err() == nil {
		s.changed.Wait()
	}
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	decisions()
	s.dispatch(false)
	return nil
}

// The methods below are called with s.mu held.

func newJob(head Entry) *job {
	return &job{fileTally: fileTally{key: head.Key}, head: head, pending: 1}
}

// named returns a listed entry as it is reported. A listing of current files
// does not give their version IDs, and null would name another version.
func (s *sweep) named(e Entry) Entry {
	if !s.template.Permanent && s.calls.traits.Versioned {
		e.VersionID = ""
	}
	return e
}

func (s *sweep) record(f *fileTally, e Entry, outcome Outcome, err error) {
	s.ledger.record(f, s.named(e), outcome, err)
}

func (s *sweep) keep(f *job, entries ...Entry) {
	for _, e := range entries {
		s.record(&f.fileTally, e, Kept, nil)
	}
}

// drop deletes entries whose going cannot change what a reader sees, or whose
// turn has come.
func (s *sweep) drop(f *job, entries ...Entry) {
	for _, e := range entries {
		if s.opts.DryRun {
			f.rehearsed++
			s.record(&f.fileTally, e, Removed, nil)
			continue
		}
		f.pending++
		it := item{Entry: &f.head, file: f}
		if e != f.head || !e.Current { // any other head may yet be replaced
			entry := e
			it.Entry = &entry
		}
		s.enqueue(it)
	}
}

func (s *sweep) enqueue(it item) {
	// A current null version with data is at no more risk than in any delete.
	guarded := it.file.guardNull && it.VersionID == NullVersion && (!it.Current || it.DeleteMarker)
	switch {
	case guarded && !s.nullIsSafe:
		s.tasks = append(s.tasks, s.nullTask(it))
	case it.alone:
		s.tasks = append(s.tasks, s.aloneTask(it))
	default:
		s.queue = append(s.queue, it)
	}
}

// settle records what became of an entry that was dropped.
func (s *sweep) settle(it item, outcome Outcome, err error) {
	f := it.file
	s.record(&f.fileTally, *it.Entry, outcome, err)
	if err != nil {
		f.blocked = HeldBack
	} else if outcome == Kept && f.guardNull && f.blocked == "" {
		// A plain purge goes on: the null version that it listed has been overwritten.
		f.blocked = Kept
	}
	s.release(f)
}

// release ends one of the things that a file waits for, and moves it on.
func (s *sweep) release(f *job) {
	for f.pending--; f.pending == 0; f.held = f.held[1:] {
		if f.relist != noRelist && f.blocked == "" && (!s.opts.DryRun || f.relist == refuseHead) {
			f.pending++
			s.tasks = append(s.tasks, func() { s.relist(f) })
			return
		}
		if len(f.held) == 0 {
			s.closeFile(&f.fileTally)
			return
		}
		if f.blocked == "" {
			s.drop(f, f.held[0]...)
			continue
		}
		for _, e := range f.held[0] {
			s.record(&f.fileTally, e, f.blocked, nil)
		}
	}
}

// dispatch starts what can be started. Only full batches are, unless no more
// is coming or flush is set.
func (s *sweep) dispatch(flush bool) {
	for s.running < s.opts.Concurrency && s.ctx.Err() == nil {
		var work func()
		if len(s.tasks) > 0 {
			work, s.tasks[0], s.tasks = s.tasks[0], nil, s.tasks[1:]
		} else {
			full := s.pace.batchSize(s.maxBatch)
			n := min(full, len(s.queue))
			if n == 0 || n < full && !s.fed && !flush || !s.pace.admits(n) {
				return
			}
			batch := slices.Clone(s.queue[:n])
			clear(s.queue[:n]) // or the queue's array would keep the files in memory
			s.queue = s.queue[n:]
			s.pace.inFlight += n
			work = func() { s.send(batch) }
		}
		s.running++
		s.changed.Broadcast()
		s.workers.Go(func() {
			work()
			s.progress()
			s.mu.Lock()
			defer s.mu.Unlock()
			s.running--
			s.dispatch(false)
			s.changed.Broadcast()
		})
	}
}
