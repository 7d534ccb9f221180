package transfer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// transfer is one copy under way.
type transfer struct {
	Request
	src *store.Client
	dst *Target

	id    string // by which the source's backend knows the version
	token string // marks this copy's own work; empty if a second write would do no harm
	tried bool   // an attempt may have landed
	job   copying.Job

	// lock is what the copy can be given of its source's, and losesLock says that this is not all.
	lock      driver.Lock
	losesLock bool
	// asked is the encryption, the class and the lock of the latest attempt.
	asked   driver.WriteOptions
	without concession
}

// concession is what a further attempt does without, after the target's refusal.
type concession struct {
	tags, class bool
	// protection is the key and the lock, as far as their loss is allowed.
	protection bool
}

// errLanded ends the attempts at a copy that turns out to be there.
var errLanded = errs.New(nil, "an earlier attempt has landed")

func (t *transfer) run(ctx context.Context) (report.CopyResult, error) {
	if err := t.prepare(); err != nil {
		return report.CopyResult{}, err
	}
	if err := t.chooseLock(ctx); err != nil {
		return report.CopyResult{}, err
	}
	err := t.send(ctx)
	if err != nil && ctx.Err() == nil && t.periodEnded() {
		t.lock = driver.Lock{LegalHold: t.lock.LegalHold}
		t.without = concession{}
		err = t.send(ctx)
	}
	// An S3 store's reply to a copy or a large upload may leave the ID out.
	wantsID := t.dst.Versioned && (t.token != "" || t.job.Size > store.SmallWrite)
	if err == nil && (t.job.ETag == "" || (t.job.VersionID == "" && wantsID)) {
		err = t.identify(ctx)
	}
	if err == nil {
		err = t.confirmProtection(ctx)
	}
	if err != nil {
		return report.CopyResult{}, err
	}
	if !t.dst.Versioned {
		t.job.VersionID = driver.NullVersion
	}
	return report.CopyResult{VersionID: t.job.VersionID, ETag: t.job.ETag, Size: t.job.Size, Dropped: t.job.Dropped}, nil
}

// send has the server make the copy, or else streams it.
func (t *transfer) send(ctx context.Context) error {
	done, refusal := t.onServer(ctx)
	if done {
		return refusal
	}
	err := t.stream(ctx)
	if err == nil && (store.IsRefusal(refusal) || errors.Is(refusal, errs.ErrNoBucket)) {
		// Only now is it known that the refusal was not about this file.
		t.dst.noServerCopy.Store(true)
	}
	if t.asked.StorageClass != "" && errors.Is(err, fs.ErrInvalid) {
		// MinIO shows the name of a remote tier as a class, which no write can ask for.
		t.without.class = true
		err = t.stream(ctx)
	}
	for _, less := range t.concessions() {
		if !store.IsRefusal(err) {
			break
		}
		t.without = less
		err = t.stream(ctx)
	}
	return t.hintAtLoss(err)
}

// concessions returns the attempts that may follow a refused one. Tags, keys and locks
// need rights of their own, and not every server has them. A refusal does not say which it means.
func (t *transfer) concessions() (all []concession) {
	asksKey := t.asked.Encrypt || t.asked.KMSKey != ""
	asksLock := t.asked.Lock != driver.Lock{}
	mayLose := (asksKey && t.MayLoseEncryption) || (asksLock && t.MayLoseLocks)
	hasTags := len(t.job.Tags) > 0
	if hasTags {
		all = append(all, concession{class: t.without.class, tags: true})
	}
	if mayLose {
		all = append(all, concession{class: t.without.class, protection: true})
	}
	if hasTags && mayLose {
		all = append(all, concession{class: t.without.class, tags: true, protection: true})
	}
	return all
}

// hintAtLoss names the way out of a write that may have been refused for its protection.
func (t *transfer) hintAtLoss(err error) error {
	switch {
	case !store.IsRefusal(err) || !errors.Is(err, copying.ErrTarget):
		return err
	case t.asked.Lock != driver.Lock{}:
		return hintLossOfLocks(err)
	case t.asked.Encrypt || t.asked.KMSKey != "":
		return hintLossOfEncryption(err)
	}
	return err
}

func (t *transfer) prepare() (err error) {
	switch {
	case t.From.DeleteMarker:
		return errs.Invalid("a delete marker has no content to copy")
	case t.IfUnchanged != nil && (t.IfAbsent || t.IfUnchanged.ETag == ""):
		return errs.Invalid("the condition on the target needs an ETag, and excludes its absence")
	case len(t.Marks) > 0 && !t.dst.Metadata && !t.dst.Marks:
		return errs.New(errors.ErrUnsupported, "the target keeps no metadata")
	case t.ByID && (t.src.HasVersions() || t.From.VersionID != driver.NullVersion):
		t.id, err = t.src.BackendID(t.From.VersionID)
	}
	if t.dst.Metadata && (len(t.Marks) > 0 || t.IfAbsent || t.IfUnchanged != nil) {
		t.token = rand.Text()
		t.Marks = copying.Remark(nil, t.Marks)
		t.Marks[origin.WriterName] = t.token
	}
	return cmp.Or(err, t.dst.CanHold(t.To))
}

func (t *transfer) newJob() {
	t.job = copying.Job{Confined: true, Tree: t.dst.prefix, Checked: true, BeforeRetry: t.look, MayCommit: t.MayWrite}
	t.job.SourceTree = t.FromTree
	t.job.Listed = t.Listed
}

func (t *transfer) unchanged() *driver.Info {
	if t.IfUnchanged == nil {
		return nil
	}
	info := store.InfoOf(*t.IfUnchanged)
	return &info
}

// onServer has the server make the copy. It is not done if the data must pass
// through here, and the error is then the server's refusal, if it was asked.
func (t *transfer) onServer(ctx context.Context) (done bool, err error) {
	if t.dst.noServerCopy.Load() || !t.dst.CopiesFrom(t.src.Store) {
		return false, nil
	}
	req := driver.CopyRequest{From: driver.Entry{Key: t.From.Key, VersionID: t.id}, IfAbsent: t.IfAbsent, IfUnchanged: t.unchanged(), Marks: t.Marks}
	if t.id == "" || t.id == driver.NullVersion {
		req.From.ETag = t.From.ETag
	}
	t.newJob()
	refusal := t.attempts(ctx, func(ctx context.Context, moved func()) error {
		req.Progress = moved
		return t.dst.CopyFromOnce(ctx, t.src.Store, t.To, req, t.ask, &t.job)
	})
	switch {
	case errors.Is(refusal, errs.ErrUnprotected):
		return true, refusal
	case store.IsRefusal(refusal), errors.Is(refusal, errs.ErrNoBucket), errs.IsNotExist(refusal), errors.Is(refusal, errs.ErrChanged), errors.Is(refusal, fs.ErrInvalid):
		// The server does not say which side it means. A read and a write will.
	default:
		return true, t.settle(ctx, refusal)
	}
	retry.Log(ctx).Info("the server did not copy, so the data passes through here", "key", t.From.Key, "error", refusal)
	return false, refusal
}

// attempts writes with retries, and looks at the target before each.
func (t *transfer) attempts(ctx context.Context, write func(ctx context.Context, moved func()) error) error {
	return t.dst.Link.Do(ctx, func(ctx context.Context, moved func()) error {
		if err := t.look(ctx); err != nil {
			return err
		}
		if err := t.job.CheckCommit(ctx); err != nil {
			return err
		}
		t.tried = true
		return write(ctx, moved)
	})
}

// look fails with errLanded if the target is this copy, and with ErrChanged if
// IfUnchanged does not hold. The store's own condition is not enough: on S3 a
// version with the same bytes has the same ETag.
func (t *transfer) look(ctx context.Context) error {
	unsure := t.tried && t.token != ""
	if !unsure && t.IfUnchanged == nil {
		return nil
	}
	now, err := t.dst.StatOnce(ctx, t.To)
	switch want := t.IfUnchanged; {
	case err == nil && unsure && now.Metadata[origin.WriterName] == t.token:
		t.job.VersionID, t.job.ETag, t.job.Size = store.OrNull(now.VersionID), now.ETag, now.Size
		return errLanded
	case err != nil && !errs.IsNotExist(err) && unsure:
		return fmt.Errorf("the copy may or may not have been written: %w", err)
	case err != nil && !errs.IsNotExist(err):
		return err
	case want != nil && (err != nil || now.ETag != want.ETag ||
		want.VersionID != "" && t.dst.Versioned && store.OrNull(now.VersionID) != want.VersionID):
		return store.ErrWrittenMeanwhile
	}
	return nil
}

// settle says what the failure of a write means.
func (t *transfer) settle(ctx context.Context, err error) error {
	refused := errs.IsNotExist(err) || errors.Is(err, errs.ErrConflict)
	if t.tried && t.token != "" && (refused || errs.IsKind(err, fs.ErrExist) || retry.Retryable(err)) {
		// It may have met the attempt whose reply was lost.
		err = cmp.Or(t.dst.Link.Do(ctx, func(ctx context.Context, _ func()) error { return t.look(ctx) }), err)
	}
	switch {
	case err == nil || errors.Is(err, errLanded):
		return nil
	case t.IfUnchanged != nil && (errs.IsNotExist(err) || errors.Is(err, errs.ErrConflict)):
		return store.ErrWrittenMeanwhile
	case errs.IsNotExist(err):
		err = errs.Classify(nil, err) // that kind is the source's
	}
	return fmt.Errorf("%w %s: %w", copying.ErrTarget, errs.Quote(t.dst.URL(t.To)), err)
}

// identify asks for the new version, where the reply to the write did not name it.
func (t *transfer) identify(ctx context.Context) error {
	now, err := t.dst.Stat(ctx, t.To, "")
	switch {
	case err == nil && now.Metadata[origin.WriterName] == t.token:
		t.job.VersionID, t.job.ETag = store.OrNull(now.VersionID), now.ETag
	case t.token == "": // the copy is there, and nothing builds on its ID
	case err == nil || errs.IsNotExist(err):
		return errs.New(errs.ErrChanged, "the copy was written, and then replaced or removed by somebody else")
	default:
		return fmt.Errorf("the copy was written, but its version could not be read: %w", err)
	}
	return nil
}
