package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"maps"
	"sync/atomic"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// Commit makes the attempts at one new version of a file, be it by a write, a copy or a
// restore. A reply can be lost, so a Commit leaves a token in the version's metadata and
// looks for that before it tries again. Settle has the last word on a failure.
type Commit struct {
	Store *Store
	Key   string
	// IfAbsent and IfUnchanged are conditions on the current version.
	IfAbsent    bool
	IfUnchanged *driver.Info
	// Once says that a second version would do harm, even without a condition.
	Once bool
	// JustListed says that a listing has just shown the conditions to hold.
	JustListed bool
	// MayWrite, if set, is asked before each attempt that could make the version visible.
	MayWrite func(context.Context) error

	token string // empty until a request has needed one
	size  int64  // of the content, or -1
	began time.Time
	// restoredFrom is the source of a restore, as callers see it.
	restoredFrom driver.Info
	// storeDecides says that a look before the first attempt would neither show nor save anything.
	storeDecides bool
	// retrying is set once an attempt has failed for a passing reason.
	retrying bool
	// mayHaveLanded is set once an attempt has ended without a clear answer.
	mayHaveLanded bool
	// ruledOut says that the latest look has shown that none did land.
	ruledOut bool
	// found is the version, once a look has come upon it.
	found *driver.Info
}

// errLanded ends the attempts at a version that turns out to be there.
var errLanded = errs.New(nil, "an earlier attempt has landed")

// ErrOvertaken is the cause of an unknown outcome for which a further attempt is too late.
var ErrOvertaken = errors.New("a reply was lost, the file has changed, and the store does not show by whom")

func (c *Commit) conditional() bool { return c.IfAbsent || c.IfUnchanged != nil }

// Marked reports whether the version carries a token.
func (c *Commit) Marked() bool { return c.token != "" }

// IsOwn reports whether a version has this commit's token, or like it has none.
func (c *Commit) IsOwn(info driver.Info) bool { return info.Metadata[origin.WriterName] == c.token }

// Mark returns metadata with the token, if content of this size needs one. The last step
// of a large write cannot be made twice, so that does. A size of -1 is a large one.
func (c *Commit) Mark(metadata map[string]string, size int64) map[string]string {
	c.size = size
	large := size < 0 || size > SmallWrite
	if c.token == "" && c.Store.Metadata && (c.conditional() || c.Once || large) {
		c.token = rand.Text()
	}
	if c.token == "" {
		return metadata
	}
	marked := make(map[string]string, len(metadata)+1)
	maps.Copy(marked, metadata)
	marked[origin.WriterName] = c.token
	return marked
}

// complete gives a request its key, its conditions and its token.
func (c *Commit) complete(req driver.WriteRequest, size int64) driver.WriteRequest {
	req.Key = c.Key
	req.IfAbsent = c.IfAbsent
	req.IfUnchanged = c.IfUnchanged
	req.Claimed = c.MayWrite != nil
	req.Metadata = c.Mark(req.Metadata, size)
	if c.began.IsZero() {
		c.began = time.Now()
	}
	return req
}

// Write sends data that is held whole, with retries.
func (c *Commit) Write(ctx context.Context, req driver.WriteRequest, data *io.SectionReader) (written driver.Info, err error) {
	req.Size = data.Size()
	c.storeDecides = c.Store.ExactConditions && !c.Once
	err = c.Store.Link.Do(ctx, func(ctx context.Context, moved func()) error {
		if err := c.beforeAttempt(ctx); err != nil {
			return err
		}
		req.Body = retry.Moving(io.NewSectionReader(data, 0, req.Size), moved)
		written, err = c.Store.writeOnce(ctx, c.complete(req, req.Size))
		c.note(ctx, err)
		return err
	})
	return written, err
}

// Stream sends data that can be read once. The retries are the backend's.
func (c *Commit) Stream(ctx context.Context, req driver.WriteRequest, data io.Reader) (written driver.Info, err error) {
	if err := c.Store.Link.Do(ctx, func(ctx context.Context, _ func()) error { return c.beforeAttempt(ctx) }); err != nil {
		return written, err
	}
	req = c.complete(req, -1)
	req.Size = -1
	req.BeforeCommit = c.beforeCommit()
	body := &watchedBody{Reader: data}
	req.Body = body
	write := func(ctx context.Context) (err error) {
		written, err = c.Store.backend.Write(ctx, req)
		return err
	}
	if c.Store.Metered {
		err = write(ctx)
	} else {
		err = retry.Slotless(ctx, "Write", write)
	}
	if body.ended.Load() {
		c.note(ctx, err)
	}
	return written, err
}

// watchedBody tells whether a stream was read to its end. Before that it cannot land.
type watchedBody struct {
	io.Reader
	ended atomic.Bool
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err == io.EOF {
		b.ended.Store(true)
	}
	return n, err
}

// Copy has the server write a version's content with the given options, with retries.
func (c *Commit) Copy(ctx context.Context, from Prepared, o driver.WriteOptions) (written driver.Info, err error) {
	c.retrying = c.retrying || from.attempts > 1
	if from.restore {
		c.restoredFrom = c.Store.Public(from.Source)
	}
	err = c.Store.Link.Do(ctx, func(ctx context.Context, moved func()) error {
		if err := c.beforeAttempt(ctx); err != nil {
			return err
		}
		req := driver.WriteRequest{WriteOptions: o, BeforeCommit: c.beforeCommit(), Progress: moved}
		written, err = once(ctx, c.Store, "Copy", from.copy.Write, c.complete(req, from.Source.Size))
		c.note(ctx, err)
		return err
	})
	return written, err
}

// note takes the end of an attempt.
func (c *Commit) note(ctx context.Context, err error) {
	c.retrying = c.retrying || retry.Retryable(err)
	if retry.MayHaveLanded(ctx, err) {
		c.mayHaveLanded = true
		c.ruledOut = false
	}
}

// beforeAttempt fails if there is to be no further one.
func (c *Commit) beforeAttempt(ctx context.Context) error {
	checksCondition := c.IfUnchanged != nil && (!c.storeDecides || c.mayHaveLanded)
	needsLook := checksCondition || (c.Marked() && (c.mayHaveLanded || (c.Once && c.retrying)))
	if c.JustListed {
		// Only where ETags repeat would the store's condition miss a write since then.
		needsLook = c.Store.RepeatsETags && (c.mayHaveLanded || (c.retrying && c.IfUnchanged != nil))
	}
	return c.check(ctx, needsLook)
}

// beforeCommit returns a request's BeforeCommit. The file may have been written during
// the steps before, which the store does not notice where ETags repeat.
func (c *Commit) beforeCommit() func(context.Context) error {
	again := false
	return func(ctx context.Context) error {
		c.mayHaveLanded = c.mayHaveLanded || again
		err := c.check(ctx, (again && c.Marked()) || (c.IfUnchanged != nil && c.Store.RepeatsETags))
		again = again || err == nil
		return err
	}
}

func (c *Commit) check(ctx context.Context, needsLook bool) error {
	if needsLook {
		// A role that may only write can still try again, unless that could do harm.
		err := c.look(ctx)
		harmless := c.IfUnchanged == nil && !c.Once
		if err != nil && (!harmless || !errors.Is(err, fs.ErrPermission)) {
			return err
		}
	}
	if c.MayWrite == nil {
		return nil
	}
	return c.MayWrite(ctx)
}

// Settle says what the result of the attempts means. It finds a version whose reply was
// lost. It fails with ErrUnknownOutcome if it cannot tell whether a condition was met.
// Otherwise IfAbsent fails with fs.ErrExist, and IfUnchanged with ErrConflict.
func (c *Commit) Settle(ctx context.Context, written driver.Info, err error) (driver.Info, error) {
	if err == nil {
		return written, nil
	}
	refused := errs.IsKind(err, fs.ErrExist) || errs.IsNotExist(err) || errors.Is(err, errs.ErrConflict)
	unclear := retry.Retryable(err) || errors.Is(err, errs.ErrUnknownOutcome)
	// A proxy may have repeated a request, so a refusal can be due to our own version.
	canTell := c.Marked() || (c.mayHaveLanded && c.conditional())
	hasLooked := c.found != nil || errors.Is(err, ErrWrittenMeanwhile)
	if (refused || unclear) && canTell && !hasLooked {
		c.lookAgain(ctx)
	}
	inDoubt := c.mayHaveLanded && c.conditional()
	switch {
	case c.found != nil:
		return *c.found, nil
	case inDoubt && refused && !c.ruledOut:
		return written, unknownOutcome(cmp.Or(ctx.Err(), ErrOvertaken))
	case inDoubt && !refused && !errors.Is(err, errs.ErrUnknownOutcome):
		return written, unknownOutcome(err)
	case c.IfUnchanged != nil && errs.IsNotExist(err):
		return written, ErrWrittenMeanwhile
	case errs.IsNotExist(err):
		// Callers read not-exist as "no such file yet", which a failed write is not.
		return written, errs.Classify(nil, err)
	}
	return written, err
}

// Abandon is Settle for a failure that is not the target's, such as a source that has gone
// between two attempts. It returns that failure only if it would not mislead.
func (c *Commit) Abandon(ctx context.Context, failure error) (driver.Info, error) {
	// Without a condition, only a missing source would be taken to say that nothing was written.
	inDoubt := c.mayHaveLanded && !c.ruledOut && (c.conditional() || errs.IsNotExist(failure))
	if !inDoubt || errors.Is(failure, errs.ErrUnknownOutcome) {
		return driver.Info{}, failure
	}
	c.lookAgain(ctx)
	switch {
	case c.found != nil:
		return *c.found, nil
	case c.ruledOut:
		return driver.Info{}, failure
	}
	// As text, because its kind would say that nothing was written.
	return driver.Info{}, unknownOutcome(cmp.Or(ctx.Err(), errors.New(failure.Error())))
}

// lookAgain leaves what it finds in c.
func (c *Commit) lookAgain(ctx context.Context) {
	_ = c.Store.Link.Do(ctx, func(ctx context.Context, _ func()) error { return c.look(ctx) }) // a failure leaves the doubt
}

func unknownOutcome(cause error) error {
	return errs.New(errs.ErrUnknownOutcome, "the change may or may not have happened: %w", cause)
}

// Found reports whether the version was found by a look, and not named by a reply. The
// backend has then not taken the steps that follow one.
func (c *Commit) Found() bool { return c.found != nil }
