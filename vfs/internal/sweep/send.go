package sweep

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	// grace lets the deletes that are under way at a cancel finish, so that the
	// report can count them.
	grace = 500 * time.Millisecond
	// followUps is how many follow-up requests one batch makes at once.
	followUps = 8
)

// sender is where the scheduler's workers do their work.
type sender interface {
	// delete makes one attempt, and returns each entry's refusal or the failure of
	// the request. With both, the error ends the sweep. A guarded entry comes
	// alone, and is deleted only if it is still as it was listed.
	delete(ctx context.Context, batch []*entry, guarded bool) ([]error, error)
	reusesNull(context.Context) bool
	recheck(context.Context, question) (found, error)
}

// live sends to the store.
type live struct{ Sweep }

func (l live) reusesNull(ctx context.Context) bool { return !l.Store.IsKnownToKeepHistory(ctx) }

func (l live) delete(ctx context.Context, batch []*entry, guarded bool) ([]error, error) {
	if guarded {
		return l.deleteNull(ctx, batch)
	}
	var results []driver.DeleteResult
	err := retry.Together(ctx, func(ctx context.Context) (err error) {
		results, err = l.attempt(ctx, batch)
		return err
	})
	return l.conclude(ctx, batch, results, err)
}

// deleteNull sends a batch of one, right after a listing has shown that its ID has not been reused.
func (l live) deleteNull(ctx context.Context, batch []*entry) ([]error, error) {
	var checked, sent []driver.DeleteResult
	var checkErr error
	check := func(ctx context.Context) error {
		checked, checkErr = l.checkNull(ctx, batch[0].Entry)
		return checkErr
	}
	send := func(ctx context.Context) (err error) {
		if checked == nil {
			sent, err = l.attempt(ctx, batch)
		}
		return err
	}
	err := retry.Together(ctx, check, send)
	switch {
	case checkErr != nil:
		return []error{errUnknown}, checkErr
	case checked == nil:
		return l.conclude(ctx, batch, sent, err)
	}
	refusals, err := l.examine(ctx, batch, checked)
	if checked[0].Unconfirmed && err == nil {
		refusals[0] = errs.Classify(errs.ErrTransient, refusals[0]) // if it is there, the check skipped it
	}
	return refusals, err
}

// conclude takes a request's results or its failure. That of a request for one entry is the entry's.
func (l live) conclude(ctx context.Context, batch []*entry, results []driver.DeleteResult, failure error) ([]error, error) {
	switch {
	case failure != nil && len(batch) > 1:
		return nil, failure
	case failure != nil:
		results = []driver.DeleteResult{{Err: failure}}
	}
	return l.examine(ctx, batch, results)
}

// errUnknown is the result of an entry whose outcome the sweep ends without learning.
var errUnknown = context.Canceled

func (l live) attempt(ctx context.Context, batch []*entry) (results []driver.DeleteResult, err error) {
	entries := make([]driver.Entry, len(batch))
	for i, e := range batch {
		entries[i] = e.Entry
	}
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		_ = retry.Sleep(sending, grace)
		cancel()
	})()
	err = l.Store.Link.Once(sending, func(ctx context.Context, _ func()) (err error) {
		results, err = l.Deleter.Delete(ctx, entries)
		if err == nil && len(batch) == 1 {
			return results[0].Err // or a stall would pass for the entry's refusal
		}
		return err
	})
	return results, err
}

// examine makes the follow-up requests that the results call for.
func (l live) examine(ctx context.Context, batch []*entry, results []driver.DeleteResult) ([]error, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(followUps, l.Budget.Concurrency()))
	refusals := make([]error, len(batch))
	var claims []*claim
	for i, r := range results {
		refusals[i] = r.Err
		switch {
		case r.Err != nil && judge(r.Err, false, len(batch)) == refused:
			group.Go(func() error {
				refusals[i] = l.Deleter.Explain(ctx, l.named(batch[i].Entry), r.Err)
				return nil
			})
		case errs.IsNotExist(r.Err):
			claims = append(claims, &claim{entry: batch[i], index: i, missing: r.Err})
		case r.Err != nil:
		case r.Marked && !l.Soft && !l.Lister.HasVersions():
			refusals[i] = errors.New("the store keeps versions but does not list them, so the file was only hidden")
		case r.Unconfirmed:
			claims = append(claims, &claim{entry: batch[i], index: i})
		}
	}
	for _, ofFile := range l.unproven(ctx, claims) {
		for _, c := range ofFile {
			refusals[c.index] = errUnknown
		}
		group.Go(func() error { return l.confirm(ctx, ofFile, refusals) })
	}
	return refusals, group.Wait()
}
