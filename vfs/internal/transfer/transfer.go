package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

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

	id     string // by which the source's backend knows the version
	commit store.Commit
	// given is the caller's options over the target's defaults.
	given driver.WriteOptions

	// lock is what the copy can be given of its source's, and losesLock says that this is not all.
	lock      driver.Lock
	losesLock bool
	byDefault byDefault
	without   concession

	// These are of the latest attempt.
	source  driver.Info
	asked   driver.WriteOptions
	written driver.Info
	dropped losses
}

// concession is what a further attempt does without, after the target's refusal.
type concession struct {
	tags, class bool
	// protection is the key and the lock, as far as their loss is allowed.
	protection bool
}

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
		t.byDefault = outdone
		t.without = concession{}
		err = t.send(ctx)
	}
	if err != nil {
		err = t.abandon(ctx, err)
	}
	// An S3 store's reply to a copy or a large upload may leave the ID out.
	wantsID := t.dst.Versioned && t.commit.Marked()
	if err == nil && (t.written.ETag == "" || (t.written.VersionID == "" && wantsID)) {
		err = t.identify(ctx)
	}
	if err == nil {
		err = t.confirmProtection(ctx)
	}
	if err != nil {
		return report.CopyResult{}, err
	}
	if !t.dst.Versioned {
		t.written.VersionID = driver.NullVersion
	}
	return report.CopyResult{VersionID: t.written.VersionID, ETag: t.written.ETag, Size: t.source.Size, Dropped: t.dropped}, nil
}

// send has the server make the copy, or else streams it.
func (t *transfer) send(ctx context.Context) error {
	done, refusal := t.onServer(ctx)
	if done {
		return refusal
	}
	err := t.stream(ctx)
	refusesAll := store.IsRefusal(refusal) || errors.Is(refusal, errs.ErrNoBucket)
	if err == nil && refusesAll && !errors.Is(refusal, driver.ErrMustStream) {
		// Only now is it known that the refusal was not about this file.
		t.dst.noServerCopy.Store(true)
	}
	if t.asked.StorageClass != t.given.StorageClass && errors.Is(err, fs.ErrInvalid) {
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
	asksKey := store.AsksEncryption(t.asked)
	asksLock := t.asked.Lock != driver.Lock{}
	mayLose := (asksKey && t.MayLoseEncryption) || (asksLock && t.MayLoseLocks)
	hasTags := len(t.asked.Tags) > len(t.given.Tags)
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
	case t.asked.Lock != driver.Lock{} && stronger(t.given.Lock, t.lock) != t.given.Lock:
		return hintLossOfLocks(err)
	case t.asked.KMSKey != t.given.KMSKey, t.asked.Encrypt && !store.AsksEncryption(t.given):
		return hintLossOfEncryption(err)
	}
	return err
}

func (t *transfer) prepare() (err error) {
	switch {
	case t.From.DeleteMarker:
		return errs.Invalid("a delete marker has no content to copy")
	case len(t.Write.Marks) > 0 && !t.dst.Metadata && !t.dst.Marks:
		return errs.New(errors.ErrUnsupported, "the target keeps no metadata")
	case t.ByID && (t.src.HasVersions() || t.From.VersionID != driver.NullVersion):
		t.id, err = t.src.BackendID(t.From.VersionID)
	}
	t.given = store.Overlay(t.dst.Defaults, t.Write.WriteOptions)
	t.commit = store.Commit{
		Store: t.dst.Store, Key: t.To, IfAbsent: t.Write.IfAbsent, IfUnchanged: t.Write.IfUnchanged,
		Once: len(t.Write.Marks) > 0, MayWrite: t.MayWrite,
	}
	return cmp.Or(err, t.dst.CanHold(t.To))
}

// onServer has the server make the copy. It is not done if the data must pass
// through here, and the error is then the server's refusal, if it was asked.
func (t *transfer) onServer(ctx context.Context) (done bool, err error) {
	mustSeeData := t.Write.Expected != store.Expected{}
	if mustSeeData || t.dst.noServerCopy.Load() || !t.dst.CopiesFrom(t.src.Store) {
		return false, nil
	}
	written, refusal := t.copyOnServer(ctx)
	switch {
	case errors.Is(refusal, errs.ErrUnprotected):
		return true, refusal
	case mayBeTheSources(refusal):
		retry.Log(ctx).Info("the server did not copy, so the data passes through here", "key", t.From.Key, "error", refusal)
		return false, refusal
	}
	err = t.settle(ctx, written, refusal)
	t.dropOnServer()
	return true, err
}

func (t *transfer) copyOnServer(ctx context.Context) (none driver.Info, _ error) {
	from := driver.Entry{Key: t.From.Key, VersionID: t.id}
	if t.id == "" || t.id == driver.NullVersion {
		from.ETag = t.From.ETag
	}
	prepared, err := t.dst.PrepareCopy(ctx, t.src.Store, from)
	if err != nil {
		return none, err
	}
	t.begin(prepared.Source)
	if err := t.keepTags(ctx); err != nil {
		return none, err
	}
	if err := t.askProtection(ctx); err != nil {
		return none, err
	}
	if err := t.askGiven(ctx); err != nil {
		return none, err
	}
	return t.commit.Copy(ctx, prepared, t.asked)
}

// dropOnServer names what a copy on the server has lost.
func (t *transfer) dropOnServer() {
	if store.HasTags(t.source) && (!t.src.Tags || !t.dst.Tags) {
		t.dropped.add(lostTags)
	}
	t.dropExtras()
}

// abandon takes the failure of the last attempt, before which one on the server may have landed.
func (t *transfer) abandon(ctx context.Context, failure error) (err error) {
	if t.written, err = t.commit.Abandon(ctx, failure); err == nil {
		t.dropOnServer()
	}
	return err
}

// mayBeTheSources reports whether a server's refusal leaves open which side it means. A
// read and a write will tell.
func mayBeTheSources(refusal error) bool {
	if errors.Is(refusal, store.ErrWrittenMeanwhile) {
		return false // a look at the target has said so
	}
	missing := errors.Is(refusal, errs.ErrNoBucket) || errs.IsNotExist(refusal)
	return missing || store.IsRefusal(refusal) || errors.Is(refusal, errs.ErrChanged) || errors.Is(refusal, fs.ErrInvalid)
}

// begin starts an attempt, which asks for the source's properties.
func (t *transfer) begin(source driver.Info) {
	t.source = source
	t.dropped = nil
	t.asked = store.PropertiesOf(source)
	t.asked.Metadata = copying.Remark(source.Metadata, t.Write.Marks)
	// A restored version is as old as its content, in a history copy too.
	isHistoryCopy := t.Write.Marks[origin.Name] != ""
	if isHistoryCopy && t.dst.Metadata && source.Metadata[origin.WrittenName] != "" {
		t.asked.Metadata[origin.WrittenName] = source.Metadata[origin.WrittenName]
	}
}

// dropExtras names what the source has beyond a write's reach, and the copy lacks.
func (t *transfer) dropExtras() {
	for _, name := range t.source.Extras {
		if !slices.Contains(t.written.Extras, name) {
			t.dropped.add(name)
		}
	}
}

// settle takes the result of a write's attempts, and says that a failure is the target's.
func (t *transfer) settle(ctx context.Context, written driver.Info, err error) error {
	t.written, err = t.commit.Settle(ctx, written, err)
	switch {
	case err == nil:
		return nil
	case t.Write.IfUnchanged != nil && errors.Is(err, errs.ErrConflict):
		return fmt.Errorf("%w %s: %w", copying.ErrTarget, errs.Quote(t.dst.URL(t.To)), store.ErrNotAsSeen)
	}
	return fmt.Errorf("%w %s: %w", copying.ErrTarget, errs.Quote(t.dst.URL(t.To)), err)
}

// identify asks for the new version, where the reply to the write did not name it.
func (t *transfer) identify(ctx context.Context) error {
	now, err := t.dst.Stat(ctx, t.To, "")
	switch {
	case err == nil && t.commit.IsOwn(now):
		t.written.VersionID = store.OrNull(now.VersionID)
		t.written.ETag = now.ETag
	case len(t.Write.Marks) == 0 || !t.commit.Marked(): // the copy is there, and nothing builds on its ID
	case err == nil || errs.IsNotExist(err):
		return errs.New(errs.ErrChanged, "the copy was written, and then replaced or removed by somebody else")
	default:
		return fmt.Errorf("the copy was written, but its version could not be read: %w", err)
	}
	return nil
}
