package vfs

import (
	"context"
	"errors"
	"fmt"

	"github.com/versofs/versofs/internal/errs"
)

// Remove implements [Path].
func (c Core) Remove(ctx context.Context) error {
	err := c.remove(ctx)
	if errs.IsNotExist(err) {
		return nil
	}
	return c.fail("remove", err)
}

func (c Core) remove(ctx context.Context) error {
	if err := c.checkFile(); err != nil {
		return err
	}
	calls, entry, attempts := c.store.caller(), Entry{Key: c.key}, 0
	err := calls.do(ctx, func(ctx context.Context, _ func()) error {
		attempts++
		unconfirmed, err := calls.deleteOne(ctx, DeleteRequest{Entries: []Entry{entry}})
		if unconfirmed {
			if _, err := c.store.backend.Stat(ctx, StatRequest{Key: c.key}); !errs.IsNotExist(err) {
				return errors.Join(errors.New("the store did not confirm the delete"), err)
			}
		}
		return err
	})
	if err == nil || errs.IsNotExist(err) && attempts > 1 {
		return nil // an attempt whose reply was lost may have removed it
	}
	return calls.explainRemove(ctx, entry, err)
}

// deleteOne makes one attempt at a request for one entry. unconfirmed says that
// the store neither refused the delete nor confirmed it.
func (c *caller) deleteOne(ctx context.Context, req DeleteRequest) (unconfirmed bool, err error) {
	results, err := c.backend.Delete(ctx, req)
	switch {
	case err != nil:
		return false, err
	case len(results) != 1:
		return false, fmt.Errorf("the backend gave %d results for one entry", len(results))
	}
	return results[0].Err == nil && results[0].Unconfirmed, results[0].Err
}

// explainRemove is explain for a delete that keeps history. A delete marker can
// be put over any lock, so there a denial is just that.
func (c *caller) explainRemove(ctx context.Context, e Entry, refusal error) error {
	if c.traits.Markers && !errors.Is(refusal, ErrLocked) {
		return refusal
	}
	return c.explain(ctx, e, refusal)
}

// RemoveAll implements [Path].
func (c Core) RemoveAll(ctx context.Context) error {
	_, err := RemoveTree(ctx, c.store.wrap(c))
	return err
}

// RemoveTree is [Path.RemoveAll] with options and a report. The files' history
// stays where the store keeps one.
func RemoveTree(ctx context.Context, p Path, opts ...SweepOption) (Report, error) {
	return operate(ctx, "remove", p, opts, 0, func(ctx context.Context, c Core, book *ledger) error {
		return emptyTree(ctx, c, book, false)
	})
}
