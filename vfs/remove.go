package vfs

import (
	"context"
	"errors"
	"fmt"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
)

// Remove implements [Path].
func (c Core) Remove(ctx context.Context) error {
	return run(ctx, "remove", c, func(ctx context.Context) error {
		if err := c.remove(ctx); !errs.IsNotExist(err) {
			return err
		}
		return nil
	})
}

func (c Core) remove(ctx context.Context) error {
	if err := c.checkFile(); err != nil {
		return err
	}
	calls, attempts := c.store.client(), 0
	err := calls.link.Do(ctx, func(ctx context.Context, _ func()) error {
		attempts++
		unconfirmed, err := calls.deleteOne(ctx, DeleteRequest{Entries: []Entry{{Key: c.key}}})
		if unconfirmed {
			if _, err := calls.lister.Current(ctx, c.key); !errs.IsNotExist(err) {
				return errors.Join(errors.New("the store did not confirm the delete"), err)
			}
		}
		return err
	})
	if err == nil || errs.IsNotExist(err) && attempts > 1 {
		return nil // an attempt whose reply was lost may have removed it
	}
	return calls.explainRemove(ctx, entry{Key: c.key}, err)
}

// deleteOne makes one attempt at a request for one entry. unconfirmed says that
// the store neither refused the delete nor confirmed it.
func (c *client) deleteOne(ctx context.Context, req DeleteRequest) (unconfirmed bool, err error) {
	results, err := request(ctx, c.store, "Delete", c.backend.Delete, req)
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
func (c *client) explainRemove(ctx context.Context, e entry, refusal error) error {
	if c.traits.Markers && !errors.Is(refusal, ErrLocked) {
		return refusal
	}
	return c.explain(ctx, e, refusal)
}

// RemoveAll implements [Path].
func (c Core) RemoveAll(ctx context.Context) error {
	_, err := operate(ctx, options.Remove, c.store.wrap(c), nil, func(ctx context.Context, c Core, r *recorder) error {
		return r.empty(ctx, c, false)
	})
	return err
}

// RemoveTree is [Path.RemoveAll] with options and a report. The files' history
// stays where the store keeps one. Where versioning is known not to be enabled,
// the data goes for good and the report is not Versioned.
func RemoveTree(ctx context.Context, p Path, opts ...SweepOption) (Report, error) {
	var forGood bool
	report, err := operate(ctx, options.Remove, p, opts, func(ctx context.Context, c Core, r *recorder) error {
		err := r.empty(ctx, c, false)
		if done := r.snapshot(); done.Versioned && done.Removed.entries() > 0 {
			forGood = !r.calls.versioningEnabled(ctx) && r.calls.versioningErr == nil
		}
		return err
	})
	report.Versioned = report.Versioned && !forGood
	return report, err
}
