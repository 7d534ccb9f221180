package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

const (
	// maxQueued is how many entries may wait for a request before listers do.
	maxQueued = 2000
	// linger is how long a part-filled batch waits while nothing else is sent.
	linger = time.Second
)

// scheduler owns the queue and the files. All its methods run on one goroutine,
// so it has no lock. Workers make one attempt each, and every retry is decided here.
type scheduler struct {
	Sweep
	sender sender
	pass   *pass
	pace   pace
	ctx    context.Context
	abort  context.CancelCauseFunc

	queue    []*entry // to be sent in batches
	singles  []*entry // to be sent alone
	rechecks []*file
	actions  []action // a buffer

	replies  chan reply
	running  int
	paused   int  // the waits under way that a store has asked for
	flushing bool // batches go although they are not full
	// nullIsSafe is set once the store is known never to reuse the null ID.
	nullIsSafe bool
	reported   int64
}

// reply is what a worker comes back with.
type reply struct {
	kind  replyKind
	batch []*entry
	// results has each entry's refusal, unless err is the failure of the request.
	results []error
	err     error
	file    *file
	found   found
}

type replyKind uint8

const (
	deleted replyKind = iota
	rechecked
	waited
	waitedAsAsked
	nullIsSafe
)

// Run deletes what feed gives it, and returns when all of it is settled. feed
// runs on the caller's goroutine. The error is that of a failure which ended the
// sweep early.
func (s Sweep) Run(ctx context.Context, feed func(context.Context, *Feed) error) error {
	return s.run(ctx, &pass{}, feed)
}

func (s Sweep) run(ctx context.Context, seen *pass, feed func(context.Context, *Feed) error) error {
	if s.histories == nil {
		s.histories = s.Copies.Aged()
	}
	sc := &scheduler{Sweep: s, sender: live{s}, pass: seen, pace: newPace(s.Budget, s.Store.MaxBatch), replies: make(chan reply)}
	if s.DryRun {
		sc.sender = rehearsal{live{s}}
	}
	sc.ctx, sc.abort = context.WithCancelCause(ctx)
	defer sc.abort(nil)
	plans := make(chan filePlan, 64)
	done := make(chan struct{})
	go func() {
		defer close(done)
		sc.loop(plans)
	}()
	f := &Feed{sweep: s, ctx: sc.ctx, plans: plans}
	err := feed(sc.ctx, f)
	if err == nil {
		err = f.Flush()
	}
	if err != nil {
		sc.abort(err)
	}
	close(plans)
	<-done
	if err := ctx.Err(); err != nil {
		return err
	}
	return context.Cause(sc.ctx)
}

func (s *scheduler) loop(plans <-chan filePlan) {
	tick := time.NewTicker(linger)
	defer tick.Stop()
	for plans != nil || s.running > 0 {
		more := plans
		if len(s.queue)+len(s.singles)+len(s.rechecks) >= max(maxQueued, s.pace.maxBatch) && s.running > 0 {
			more = nil // the listers wait
		}
		idle := false
		select {
		case p, open := <-more:
			s.flushing = p.file == nil
			if !open {
				plans = nil
			} else if p.file != nil && s.ctx.Err() == nil {
				s.take(p)
			}
		case r := <-s.replies:
			s.running--
			s.receive(r)
		case <-tick.C:
			idle = s.running == 0
		}
		s.dispatch(s.flushing || idle)
		if requests := s.Budget.Requests(); requests > s.reported {
			s.reported = requests
			s.Recorder.Progress()
		}
	}
}

func (s *scheduler) take(p filePlan) {
	s.pace.wary = s.pace.wary || (p.rules.amongLive && !s.DryRun)
	if p.file.lister != nil {
		p.file.lister.key = p.file.key
	}
	s.act(p.file, p.file.planned(p.plan, s.actions))
}

// act does what a file asks for.
func (s *scheduler) act(f *file, actions []action) {
	var refused []*entry
	for _, a := range actions {
		counted := s.pass.again && a.outcome == report.Kept
		switch {
		case a.kind == doDelete && s.refuses(a.entry):
			refused = append(refused, a.entry)
		case a.kind == doDelete:
			s.pass.add(a.entry.Entry)
			s.enqueue(a.entry)
		case a.kind == doRecheck:
			s.rechecks = append(s.rechecks, f)
		case counted:
		case a.kind == doRecord:
			s.pass.refused = s.pass.refused || a.err != nil
			s.Recorder.Entry(s.named(a.entry.Entry), a.outcome, a.err)
			s.countLast(f.key, a.entry, a.outcome)
		case a.kind == doClose:
			s.Recorder.File(f.key, a.outcome)
		}
	}
	clear(actions)
	s.actions = actions[:0]
	for _, e := range refused {
		s.act(f, f.settled(e, report.Failed, e.refusal, s.actions))
	}
}

// refuses reports whether an entry fails without a request, and leaves the reason in it.
func (s *scheduler) refuses(e *entry) bool {
	if e.refusal == nil {
		e.refusal = s.checkShown(e)
	}
	return e.refusal != nil
}

// named returns a listed entry as it is reported. A listing of current files
// does not give their version IDs, and null would name another version.
func (s Sweep) named(e driver.Entry) driver.Entry {
	if s.Soft && s.Lister.Versioned {
		e.VersionID = ""
	}
	return e
}

// guarded reports whether an entry's ID may have passed to a new write.
func (s *scheduler) guarded(e *entry) bool {
	switch {
	case e.VersionID != driver.NullVersion || s.nullIsSafe:
		return false
	case e.file.sparesWrites:
		// A store without markers takes a condition on the delete.
		justListed := e.file.sent == 1 && !e.attempted
		return s.Lister.Markers && !justListed
	}
	// A current null version with data is at no more risk than in any delete.
	return e.file.guardNull && (!e.Live() || (e.file.nameReused && s.Lister.Markers))
}

func (s *scheduler) enqueue(e *entry) {
	if e.alone || s.guarded(e) {
		s.singles = append(s.singles, e)
	} else {
		s.queue = append(s.queue, e)
	}
}

// pop takes the first n off a queue, and leaves nothing that keeps them in memory.
func pop[T any](queue *[]T, n int) []T {
	first := slices.Clone((*queue)[:n])
	clear((*queue)[:n])
	*queue = (*queue)[n:]
	return first
}

// dispatch starts what can be started. Only full batches are, unless flush is set.
func (s *scheduler) dispatch(flush bool) {
	for s.running < s.Budget.Concurrency() && s.paused == 0 && s.ctx.Err() == nil {
		full := s.pace.batchSize()
		switch n := min(full, len(s.queue)); {
		case len(s.rechecks) > 0:
			f := pop(&s.rechecks, 1)[0]
			q := f.question()
			s.start(func() reply {
				found, err := s.sender.recheck(s.ctx, q)
				return reply{kind: rechecked, file: f, found: found, err: err}
			})
		case len(s.singles) > 0 && s.pace.admit(1):
			batch := pop(&s.singles, 1)
			s.send(batch, s.guarded(batch[0]))
		case n > 0 && (n == full || flush) && s.pace.admit(n):
			s.send(pop(&s.queue, n), false)
		default:
			return
		}
	}
}

func (s *scheduler) start(work func() reply) {
	s.running++
	go func() { s.replies <- work() }()
}

func (s *scheduler) send(batch []*entry, guarded bool) {
	for _, e := range batch {
		e.attempted = true
		s.noteRemoval(e)
	}
	s.start(func() reply {
		if guarded && !s.sender.reusesNull(s.ctx) {
			return reply{kind: nullIsSafe, batch: batch}
		}
		results, err := s.sender.delete(s.ctx, batch, guarded)
		return reply{batch: batch, results: results, err: err}
	})
}

func (s *scheduler) receive(r reply) {
	switch r.kind {
	case deleted:
		s.settle(r)
		return
	case rechecked:
		if r.err != nil {
			s.abort(r.err)
		} else {
			s.act(r.file, r.file.rechecked(r.found, s.actions))
		}
	case nullIsSafe:
		s.nullIsSafe = true
	case waitedAsAsked:
		s.paused--
	}
	s.pace.inFlight -= len(r.batch)
	for _, e := range r.batch {
		s.enqueue(e)
	}
}

// settle ends the entries of a batch whose outcome is known, and sends the rest again.
func (s *scheduler) settle(r reply) {
	var again []*entry
	var cause error
	var wait, asked time.Duration
	var count tally
	if r.results != nil && r.err != nil {
		s.abort(r.err)
	}
	for i, e := range r.batch {
		err := r.err
		if r.results != nil {
			err = r.results[i]
		}
		cut := s.ctx.Err() != nil && (errors.Is(err, s.ctx.Err()) || errors.Is(err, context.Canceled))
		switch v := judge(err, r.results == nil, len(r.batch)); {
		case v == gone || v == changed || v == lifted || (v == refused && !cut):
			s.end(e, err, &count)
			continue
		case s.ctx.Err() != nil:
			continue // the outcome stays unknown
		case v == throttled:
			count.throttled++
		case v == stalled:
			count.stalled = true
		case v == noBatches:
			s.pace.maxBatch = 1
		case v == sendAlone:
			e.alone = true
		default:
			if e.tries == nil {
				e.tries = &retry.Tries{}
			}
			pause, ok := s.Store.Link.Next(e.tries, err)
			wait = max(wait, pause)
			if !ok && v == transient {
				s.end(e, err, &count)
				continue
			} else if !ok {
				s.abort(errs.Classify(nil, err))
			}
		}
		again = append(again, e)
		cause = err
		asked = max(asked, retry.Asked(err))
	}
	pause, hopeless := s.pace.observe(len(r.batch), count)
	s.pace.inFlight -= len(r.batch) - len(again)
	switch {
	case hopeless && count.stalled:
		s.abort(errs.ErrStalled)
	case hopeless:
		s.abort(fmt.Errorf("nothing could be deleted for %v: %w", retry.ThrottleLimit, cause))
	}
	if len(again) == 0 || s.ctx.Err() != nil {
		return
	}
	back := reply{kind: waited, batch: again}
	wait = max(wait, pause, asked)
	if asked > 0 {
		back.kind = waitedAsAsked
		s.paused++
	}
	retry.Log(s.ctx).Info("retrying entries", "entries", len(again), "wait", wait, "error", cause)
	s.start(func() reply {
		_ = retry.Sleep(s.ctx, wait) // after a cancel nothing more is dispatched
		return back
	})
}

// end tells a file what became of an entry.
func (s *scheduler) end(e *entry, err error, count *tally) {
	outcome := report.Failed
	switch {
	case err == nil:
		outcome = report.Removed
		count.honoursIDs = true
	case errs.IsNotExist(err):
		outcome = report.Removed
		err = nil
	case errors.Is(err, errs.ErrLockLifted):
	case errors.Is(err, errs.ErrChanged):
		outcome = report.Kept
		err = nil
	case errors.Is(err, errs.ErrLocked):
		// A marker can be put over any lock, so the store did go by the ID.
		outcome = report.Locked
		count.honoursIDs = true
	}
	count.ended++
	s.act(e.file, e.file.settled(e, outcome, err, s.actions))
}

// verdict is what an attempt means for one of its entries.
type verdict uint8

const (
	gone verdict = iota
	changed
	refused
	lifted
	throttled
	stalled
	noBatches
	sendAlone
	// transient fails the entry once retries have not helped, and fatal the sweep.
	transient
	fatal
)

// judge takes an entry's own result, or with whole the failure of its request.
func judge(err error, whole bool, batch int) verdict {
	switch many := batch > 1; {
	case errors.Is(err, errs.ErrLockLifted):
		return lifted
	case errors.Is(err, errs.ErrThrottled):
		return throttled
	case errors.Is(err, errs.ErrStalled) && (whole || !many):
		return stalled
	case many && whole && errors.Is(err, errors.ErrUnsupported):
		return noBatches
	case many && (errors.Is(err, errors.ErrUnsupported) || (whole && errors.Is(err, errs.ErrLocked))):
		return sendAlone // some servers fail a whole batch for one lock
	case many && whole, !many && store.IsGone(err):
		return fatal
	case err == nil || errs.IsNotExist(err):
		return gone
	case errors.Is(err, errs.ErrChanged):
		return changed
	case retry.Retryable(err):
		return transient
	}
	return refused
}
