package sweep

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/versofs/versofs/internal/pool"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/store"
)

// rehearsal is the sender of a dry run. Its deletes succeed and change nothing.
type rehearsal struct{ live }

func (rehearsal) reusesNull(context.Context) bool { return false }

func (r rehearsal) delete(ctx context.Context, batch []*entry, _ bool) ([]error, error) {
	refusals := make([]error, len(batch))
	if !r.ChecksLocks() {
		return refusals, nil
	}
	for i := range refusals {
		refusals[i] = errUnknown
	}
	err := pool.Each(ctx, r.Budget.Concurrency(), len(batch), func(ctx context.Context, i int) error {
		refusal, err := r.foresee(ctx, r.named(batch[i].Entry))
		if err == nil {
			refusals[i] = refusal
		}
		return err
	})
	return refusals, err
}

// foresee goes on where a lock cannot be read, and reports that, unless the caller
// insists on the check.
func (r rehearsal) foresee(ctx context.Context, e driver.Entry) (refusal, err error) {
	refusal, err = r.Deleter.Foresee(ctx, e, time.Time{})
	if r.LockCheck || store.IsGone(err) || !errors.Is(err, fs.ErrPermission) {
		return refusal, err
	}
	r.Store.NoteLocksUnread()
	return nil, nil
}

// recheck goes by the first listing, unless the caller chose only some of its
// entries. What would have been deleted is still there, and does not count.
func (r rehearsal) recheck(ctx context.Context, q question) (found, error) {
	if q.recheck != refuseHead {
		listing := history.Chunk{Incomplete: q.incomplete}
		return found{doubt: listing.Doubt(history.OrderUnknown)}, nil
	}
	q.ignore = q.sent
	return r.live.recheck(ctx, q)
}
