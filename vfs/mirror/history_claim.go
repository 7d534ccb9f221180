package mirror

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/copies"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/pair"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

const (
	// A lease is a tenth of the time that the run has taken, within these bounds. It
	// is the longest that a run waits after one that was killed.
	minLease, maxLease = 6 * time.Second, 2 * time.Minute
	// grace lets the writes that are under way at a cancel end, so that none lands later.
	grace = 500 * time.Millisecond
)

var errNotVersioning = errs.Hint(errs.New(errors.ErrUnsupported, "the target does not keep old versions"), "enable versioning on its bucket")

// claim is a run's file in the copy's record. It says that the copy is not
// finished, and keeps two runs from replaying the same names at once.
//
// Conditional writes alone cannot do that: a deleted file is absent again, and on S3
// equal bytes have one ETag. A run with nothing to do never writes its claim.
type claim struct {
	dst    *pair.Side
	dryRun bool
	name   string
	began  time.Time
	// before is the record from before the target was listed.
	before copies.Record
	// untested says that the store does not tell whether it keeps versions.
	untested bool
	// cut says that a write was given up, and may yet land.
	cut atomic.Bool

	turn chan struct{} // guards the rest; a mutex would stop testing/synctest's clock
	run  origin.Run
	// until is when no further write may start, and term counts the times that
	// somebody else may have written since the listing.
	until   time.Time
	term    int
	written bool
	// others and lastRun are as the latest look has found them.
	others  map[string]rival
	lastRun driver.Entry

	renewer     sync.WaitGroup
	stopRenewer context.CancelFunc
}

// newClaim reads the record, before the target is listed. It writes nothing.
func newClaim(ctx context.Context, trees *pair.Pair, run origin.Run) (_ *claim, err error) {
	c := &claim{
		dst: trees.Dst, dryRun: trees.DryRun, run: run, name: origin.UnfinishedPrefix + strings.ToLower(rand.Text()),
		began: time.Now(), turn: make(chan struct{}, 1), others: map[string]rival{},
	}
	keeps, unknown := c.dst.Store.KeepsHistory(ctx)
	c.untested = unknown != nil
	if !keeps && !c.untested {
		return nil, errNotVersioning
	}
	c.before, err = c.dst.Copies.VersionedRecord(ctx, c.dst.Prefix)
	c.lastRun = c.before.LastRun
	return c, err
}

// key is that of a file of the record.
func (c *claim) key(name string) string { return c.dst.Prefix + origin.Folder + name }

// writeRecord writes a file of a history copy's record.
func writeRecord(ctx context.Context, to *pair.Side, key string, data []byte) error {
	err := to.Store.WriteRecord(ctx, key, bytes.NewReader(data))
	return store.Fail("write", to.Store.URL(key), err)
}

// hold returns once this run may write. What was listed in an earlier term may be out of date.
func (c *claim) hold(ctx context.Context) (term int, err error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	for tries := 0; err == nil && !time.Now().Before(c.until); tries++ {
		err = c.take(ctx, tries)
	}
	return c.term, errors.Join(err, ctx.Err())
}

// take tries once for the claim. Of two runs that write theirs at the same
// moment at least one sees the other, and steps back.
func (c *claim) take(ctx context.Context, tries int) error {
	if !c.written {
		if err := c.begin(ctx); err != nil {
			return err
		}
	}
	until, err := c.renew(ctx)
	if err != nil {
		return err
	}
	busy, err := c.look(ctx)
	if err != nil || !busy {
		if err == nil {
			c.until = until
		}
		return err
	}
	retry.Log(ctx).Info("waiting for another copy to the same target to end")
	err = c.write(ctx, 0)
	for ; err == nil && busy; tries++ {
		if err = retry.Sleep(ctx, min(retry.Backoff(tries+1), 2*time.Second)); err == nil {
			busy, err = c.look(ctx)
		}
	}
	return err
}

// begin makes the target a copy, and starts renewing the claim.
func (c *claim) begin(ctx context.Context) (err error) {
	if c.untested {
		err = c.testVersioning(ctx)
	}
	if err == nil && !c.before.Format.Live() {
		const text = "This folder records the original times of a history that versofs has copied here.\n"
		err = writeRecord(ctx, c.dst, c.key(origin.FormatPrefix+origin.Format), []byte(text))
	}
	if err != nil {
		c.written = false
		return err
	}
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	c.written = true
	c.stopRenewer = stop
	c.renewer.Go(func() {
		for retry.Sleep(renewing, c.lease()/4) == nil {
			select {
			case c.turn <- struct{}{}:
			case <-renewing.Done():
				return
			}
			// A claim that has run out is taken anew, by the next hold.
			if time.Now().Before(c.until) {
				if until, err := c.renew(renewing); err == nil && time.Now().Before(c.until) {
					c.until = until
				}
			}
			<-c.turn
		}
	})
	return nil
}

// testVersioning writes the claim twice, and counts its versions. It does not believe
// the first "no": another run may have taken the claim for a dead one, and removed it.
func (c *claim) testVersioning(ctx context.Context) error {
	for range 2 {
		if err := errors.Join(c.write(ctx, 0), c.write(ctx, 0)); err != nil {
			return err
		}
		versions := 0
		_, err := c.dst.Lister.File(ctx, c.key(c.name), 0, 0, func(chunk *history.Chunk) error {
			versions += len(chunk.Entries)
			return nil
		})
		if err != nil || versions > 1 {
			return err
		}
	}
	return errors.Join(errNotVersioning, c.remove(ctx, c.name))
}

func (c *claim) lease() time.Duration { return min(max(time.Since(c.began)/10, minLease), maxLease) }

// renew writes the claim. The last quarter of its lease is left to writes under way.
func (c *claim) renew(ctx context.Context) (until time.Time, err error) {
	lease := c.lease()
	until = time.Now().Round(0).Add(lease * 3 / 4) // by the wall clock, which goes on while a machine is frozen
	return until, c.write(ctx, lease)
}

func (c *claim) write(ctx context.Context, lease time.Duration) error {
	c.run.Lease = lease
	c.run.Beat = c.run.Beat + 1
	data, err := json.Marshal(c.run)
	if err != nil {
		return err
	}
	return writeRecord(retry.Urgent(ctx), c.dst, c.key(c.name), data)
}

// writing runs one write to the target.
func (c *claim) writing(ctx context.Context, write func(context.Context) error) error {
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		_ = retry.Sleep(sending, grace)
		cancel()
	})()
	err := write(sending)
	if err != nil && (sending.Err() != nil || retry.Retryable(err)) {
		c.cut.Store(true)
	}
	return err
}

// end gives the claim up, and reports whether the copy is unfinished. finished says
// that this run has left no file half way, and whole that it has refused none,
// so that it has also finished what earlier runs began.
func (c *claim) end(ctx context.Context, finished, whole bool) (unfinished bool, err error) {
	endsEarlierRuns := finished && whole && len(c.before.Runs) > 0
	if c.dryRun || (!c.written && !endsEarlierRuns) {
		return len(c.before.Runs) > 0, nil
	}
	if !c.written {
		if _, err := c.look(ctx); err != nil || len(c.covered()) == 0 {
			return len(c.others) > 0, err
		}
	}
	if finished {
		if _, err = c.hold(ctx); err == nil {
			err = writeRecord(ctx, c.dst, c.key(origin.LastRun), []byte(c.name+"\n"))
		}
	}
	if !c.written {
		return true, err
	}
	c.stopRenewer()
	c.renewer.Wait()
	if finished && err == nil {
		names := []string{c.name}
		if whole {
			names = append(c.covered(), c.name)
		}
		for _, name := range names {
			delete(c.others, name)
			if err = c.remove(ctx, name); err != nil {
				break
			}
		}
		if err == nil {
			return len(c.others) > 0, nil
		}
	}
	if !c.cut.Load() {
		parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer cancel()
		_ = c.write(parting, 0) // otherwise the next run waits for the lease to run out
	}
	return true, err
}

// remove hides a claim where it may not be deleted for good.
func (c *claim) remove(ctx context.Context, name string) error {
	file := store.Ref{Store: c.dst.Store.Store, Key: c.key(name)}
	err := op.Inner(ctx, op.Purge, file, op.Settings{}, sweep.PurgeFile)
	if errors.Is(err, errs.ErrLocked) || errors.Is(err, fs.ErrPermission) {
		err = c.dst.Store.Remove(ctx, file.Key)
	}
	if errs.IsNotExist(err) {
		return nil
	}
	return store.Fail("remove", c.dst.Store.URL(file.Key), err)
}
