package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
)

var errUnconfirmed = errors.New("the store did not confirm the delete")

// Deleter makes deletes of one kind.
type Deleter struct {
	*Client
	// Like is each request, without its entries.
	Like driver.DeleteRequest
}

// Deleter returns the deleter for requests like the given one.
func (c *Client) Deleter(like driver.DeleteRequest) Deleter { return Deleter{c, like} }

// Delete makes one attempt at one request, and returns a result for each entry.
func (d Deleter) Delete(ctx context.Context, entries []driver.Entry) ([]driver.DeleteResult, error) {
	req := d.Like
	req.Entries = entries
	// A plain store has no IDs by which to spare a later write, but has conditions.
	req.IfUnchanged = req.IfUnchanged || (req.Permanent && !d.Versioned)
	req.Permanent = req.Permanent && d.HasVersions()
	if err := d.checkBorrowed(req); err != nil {
		return nil, err
	}
	results, err := once(ctx, d.Store, "Delete", d.backend.Delete, req)
	if err == nil && len(results) != len(entries) {
		return nil, fmt.Errorf("the backend gave %d results for %d entries", len(results), len(entries))
	}
	return results, err
}

// DeleteOne makes one attempt at one entry. The error is also that entry's refusal.
func (d Deleter) DeleteOne(ctx context.Context, e driver.Entry) (driver.DeleteResult, error) {
	results, err := d.Delete(ctx, []driver.Entry{e})
	if err != nil {
		return driver.DeleteResult{}, err
	}
	return results[0], results[0].Err
}

// DeleteConfirmed is DeleteOne, and takes a reply that does not confirm the delete for a
// failure that may pass.
func (d Deleter) DeleteConfirmed(ctx context.Context, e driver.Entry) (driver.DeleteResult, error) {
	result, err := d.DeleteOne(ctx, e)
	if err == nil && result.Unconfirmed {
		err = errs.Classify(errs.ErrTransient, errUnconfirmed)
	}
	return result, err
}

// checkBorrowed keeps a path of vfs.HistoryOf from destroying more than its URL
// would. The record of a history copy is ours, and holds no data.
func (s *Store) checkBorrowed(req driver.DeleteRequest) error {
	isUsers := func(e driver.Entry) bool { return !origin.InRecord("", e.Key) }
	if s.borrowed && req.Permanent && slices.ContainsFunc(req.Entries, isUsers) {
		return errs.HintOption(errs.New(errors.ErrUnsupported, "this path may read the history, and not destroy it"),
			"WithVersions", "open it with WithVersions(), or ?versions=true in the URL")
	}
	return nil
}

// Explain completes the refusal of a delete. A delete marker can be put over any
// lock, so there a denial is just that.
func (d Deleter) Explain(ctx context.Context, e driver.Entry, refusal error) error {
	if !d.Like.Permanent && d.Markers && !errors.Is(refusal, errs.ErrLocked) {
		return refusal
	}
	return d.Client.Explain(ctx, e, refusal)
}

// CheckTree fails if the backend would refuse to delete in a tree.
func (s *Store) CheckTree(prefix string) error {
	if disk := s.Disk(); disk != nil {
		return disk.CheckTree(prefix)
	}
	return nil
}

// Remove removes a file as a user would, and keeps its history. It fails with
// fs.ErrNotExist if the store says that there was none.
func (c *Client) Remove(ctx context.Context, key string) error {
	soft := c.Deleter(driver.DeleteRequest{})
	file := driver.Entry{Key: key}
	attempts := 0
	err := c.Link.Do(ctx, func(ctx context.Context, _ func()) error {
		attempts++
		return soft.removeOnce(ctx, file)
	})
	lostReply := errs.IsNotExist(err) && attempts > 1
	if err == nil || lostReply {
		return nil
	}
	return soft.Explain(ctx, file, err)
}

// removeOnce makes one attempt at a soft delete, and looks if the reply does not confirm it.
func (d Deleter) removeOnce(ctx context.Context, e driver.Entry) error {
	result, err := d.DeleteOne(ctx, e)
	if err != nil || !result.Unconfirmed {
		return err
	}
	if _, err := d.StatOnce(ctx, e.Key); !errs.IsNotExist(err) {
		return errors.Join(errUnconfirmed, err)
	}
	return nil
}
