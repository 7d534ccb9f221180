package vfs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

// lookUps is how many follow-up requests one batch makes at once.
const lookUps = 8

// send deletes a batch that is counted as in flight, settles what it can, and
// queues the rest again.
func (s *sweep) send(batch []item) {
	results, err := s.request(batch)
	if err != nil {
		s.abort(Classify(nil, err))
		return
	}
	if errors.Is(results[0].Err, errs.ErrStalled) {
		s.sendLess(batch)
		return
	}
	s.examine(batch, results)

	s.mu.Lock()
	s.silentSince = time.Time{}
	var again []item
	throttled, tries := 0, 0
	for i, it := range batch {
		switch err := results[i].Err; {
		case results[i].Unconfirmed:
			continue // the sweep is ending, and the outcome stays unknown
		case err == nil || errs.IsNotExist(err):
			s.settle(it, Removed, nil)
			continue
		case errors.Is(err, ErrChanged):
			s.settle(it, Kept, nil)
			continue
		case errors.Is(err, ErrThrottled):
			throttled++
		case errors.Is(err, errors.ErrUnsupported) && len(batch) > 1:
			it.alone = s.maxBatch > 1
		case retry.Retryable(err) && it.tries+1 < retry.Attempts:
			it.tries++
			tries = max(tries, it.tries)
		default:
			s.settle(it, refusal(err), err)
			continue
		}
		again = append(again, it)
	}
	wait, giveUp := s.pace.observe(len(batch), throttled)
	s.pace.inFlight -= len(batch) - len(again)
	s.dispatch(false)
	s.mu.Unlock()

	if len(again) == 0 {
		return
	}
	if giveUp {
		s.abort(fmt.Errorf("nothing could be deleted for %v: %w", retry.ThrottleLimit, results[0].Err))
	}
	if tries > 0 {
		wait = max(wait, retry.Backoff(tries))
	}
	s.opts.Logger.Info("retrying entries", "store", s.calls.traits.URL, "entries", len(again), "throttled", throttled, "wait", wait)
	_ = retry.Sleep(s.ctx, wait) // after a cancel nothing more is dispatched

	s.mu.Lock()
	defer s.mu.Unlock()
	s.pace.inFlight -= len(again)
	for _, it := range again {
		s.enqueue(it)
	}
}

// sendLess queues a stalled batch again, at a slower pace.
func (s *sweep) sendLess(batch []item) {
	s.opts.Logger.Info("retrying entries", "store", s.calls.traits.URL, "entries", len(batch), "error", errs.ErrStalled)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.silentSince.IsZero() {
		s.silentSince = time.Now().Add(-retry.StallLimit)
	}
	if time.Since(s.silentSince) >= retry.Stalls*retry.StallLimit {
		s.abort(errs.ErrStalled)
	}
	s.pace.stalled(len(batch))
	for _, it := range batch {
		s.enqueue(it)
	}
}

// aloneTask sends an entry that cannot be part of a batch.
func (s *sweep) aloneTask(it item) func() {
	return func() {
		s.mu.Lock()
		s.pace.inFlight++
		s.mu.Unlock()
		s.send([]item{it})
	}
}

// request returns a result for each entry, or the error that ends the sweep.
func (s *sweep) request(batch []item) (results []DeleteResult, err error) {
	req := s.template
	req.Permanent = req.Permanent && !s.calls.noVersions.Load()
	// A plain store has no IDs by which to spare a later write, but has conditions.
	req.IfUnchanged = req.IfUnchanged || s.template.Permanent && !s.calls.traits.Versioned
	req.Entries = make([]Entry, len(batch))
	for i, it := range batch {
		req.Entries[i] = *it.Entry
	}
	err = s.calls.link.Repeat(s.ctx, func() error {
		if err := retry.Wait(s.ctx, 1); err != nil {
			return err
		}
		err := s.calls.link.Once(retry.Prepaid(s.sendCtx), func(ctx context.Context, _ func()) error {
			return s.calls.request(ctx, "Delete", func(ctx context.Context) (err error) {
				results, err = s.calls.backend.Delete(ctx, req)
				return err
			})
		})
		switch {
		case err == nil && len(results) != len(batch):
			return fmt.Errorf("the backend gave %d results for %d entries", len(results), len(batch))
		case err == nil && len(batch) == 1 && results[0].Err != nil:
			err = results[0].Err
		case err == nil:
			return nil
		}
		if s.sendCtx.Err() != nil {
			return err
		}
		if each := s.perEntry(err, len(batch)); each != nil {
			results = slices.Repeat([]DeleteResult{{Err: each}}, len(batch))
			return nil
		}
		return err
	})
	return results, err
}

// perEntry returns what a request's failure means for each of its entries, or
// nil if it says nothing about them.
func (s *sweep) perEntry(err error, entries int) error {
	switch {
	case errors.Is(err, ErrThrottled), errors.Is(err, errs.ErrStalled) && entries > 1:
		return err
	case entries == 1:
		if storeIsGone(err) {
			return nil
		}
		return err
	case errors.Is(err, errors.ErrUnsupported):
		s.mu.Lock()
		defer s.mu.Unlock()
		s.maxBatch = 1
		return err
	case errors.Is(err, ErrLocked):
		// Some servers fail a whole batch for one lock. Single requests find it.
		return errors.ErrUnsupported
	}
	return nil
}

// examine makes the look-ups that the results call for, and amends them.
func (s *sweep) examine(batch []item, results []DeleteResult) {
	var group errgroup.Group
	group.SetLimit(min(lookUps, s.opts.Concurrency))
	explain := s.calls.explain
	if !s.template.Permanent {
		explain = s.calls.explainRemove
	}
	var unconfirmed map[string][]int
	for i, it := range batch {
		switch r := &results[i]; {
		case r.Err != nil:
			if r.Unconfirmed = false; !retry.Retryable(r.Err) && !errs.IsNotExist(r.Err) {
				group.Go(func() error {
					r.Err = explain(s.ctx, s.named(*batch[i].Entry), r.Err)
					return nil
				})
			}
		case r.Marked && s.template.Permanent && s.calls.noVersions.Load():
			r.Err = errors.New("the store keeps versions but does not list them, so the file was only hidden")
			r.Unconfirmed = false
		case r.Unconfirmed:
			if unconfirmed == nil {
				unconfirmed = map[string][]int{}
			}
			unconfirmed[it.Key] = append(unconfirmed[it.Key], i)
		}
	}
	for _, indexes := range unconfirmed {
		group.Go(func() error {
			if err := s.confirm(batch, results, indexes); err != nil {
				s.abort(err) // at once: further batches may do harm
			}
			return nil
		})
	}
	_ = group.Wait() // none of them fails
}
