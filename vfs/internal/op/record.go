package op

import (
	"context"
	"errors"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// Event is the outcome of one entry, which package vfs turns into its own.
type Event struct {
	driver.Entry
	// Upload marks an unfinished upload. VersionID is then its ID.
	Upload  bool
	Outcome report.Outcome
	Err     error
}

// Entry counts an entry's outcome. refusal is set for Locked and Failed.
func (t *Tree) Entry(e driver.Entry, outcome report.Outcome, refusal error) {
	refusal = t.Name(e, refusal)
	t.Amend(func(r *report.Report) { r.Tally(outcome).Count(e) })
	if refusal != nil {
		t.fail(e.Key, e.VersionID, outcome, refusal)
	}
	t.tell(Event{Entry: e, Outcome: outcome, Err: refusal})
}

// File counts a file whose entries have all been recorded, by the worst of their outcomes.
func (t *Tree) File(key string, worst report.Outcome) {
	if worst != "" && !store.IsFolderKey(key) {
		t.Amend(func(r *report.Report) { r.Tally(worst).Files++ })
	}
}

// Single records a file by the one entry that stands for it.
func (t *Tree) Single(e driver.Entry, outcome report.Outcome, refusal error) {
	t.Entry(e, outcome, refusal)
	t.File(e.Key, outcome)
}

// Upload counts the outcome of an unfinished upload.
func (t *Tree) Upload(u driver.UploadEntry, outcome report.Outcome, refusal error) {
	if refusal != nil {
		outcome = report.Failed
		refusal = errs.New(nil, "the upload to %s: %w", errs.Quote(t.Store.URL(u.Key)), refusal)
		t.fail(u.Key, "", outcome, refusal)
	}
	t.Amend(func(r *report.Report) {
		tally := r.Tally(outcome)
		tally.Uploads++
		tally.Bytes += u.Size
	})
	e := driver.Entry{Key: u.Key, VersionID: u.ID, Size: u.Size, ModTime: u.Active}
	t.tell(Event{Entry: e, Upload: true, Outcome: outcome, Err: refusal})
}

// Damage reports a backup, or a version that is one, which a check has found damaged.
func (t *Tree) Damage(e driver.Entry, reason string) {
	t.Amend(func(r *report.Report) { r.Damaged++ })
	t.fail(e.Key, e.VersionID, report.Failed, t.Name(e, errs.New(errs.ErrDamaged, "the backup is damaged: %s", reason)))
}

// Name returns a refusal as the report has it: with the entry that it is about.
func (t *Tree) Name(e driver.Entry, refusal error) error {
	if _, isLock := errs.As[*driver.LockedError](refusal); isLock || refusal == nil {
		return refusal
	}
	url := errs.Quote(t.Store.URL(e.Key))
	if e.VersionID == "" || !t.Store.HasVersions() {
		return errs.New(nil, "%s: %w", url, refusal)
	}
	return errs.New(nil, "version %s of %s: %w", errs.Quote(e.VersionID), url, refusal)
}

// Judge says what the failure of a change to one file means: its outcome and its
// refusal, or else an error that ends the operation. done is a word such as "copied",
// and target the entry whose lock may be the cause.
func (t *Tree) Judge(ctx context.Context, target driver.Entry, done string, failure error) (_ report.Outcome, refusal, end error) {
	switch {
	case ctx.Err() != nil && errors.Is(failure, errs.ErrUnknownOutcome) && errors.Is(failure, ctx.Err()):
		return "", nil, failure
	case ctx.Err() != nil:
		return "", nil, ctx.Err()
	case store.EndsRun(ctx, failure):
		return "", nil, errs.New(nil, "%s may or may not have been %s: %w", errs.Quote(t.Store.URL(target.Key)), done, failure)
	case errors.Is(failure, errs.ErrLocked):
		return report.Locked, t.Store.Explain(ctx, target, failure), nil
	}
	return report.Failed, store.Vanished(failure), nil
}

func (t *Tree) fail(key, id string, outcome report.Outcome, refusal error) {
	url := t.Store.URL(key)
	t.Logger.Warn("the store refused an entry", "path", url, "version", id, "error", refusal)
	failure := report.Failure{Path: url, VersionID: id, Locked: outcome == report.Locked, Message: errs.Describe(refusal), Err: refusal}
	one := report.Report{Failures: []report.Failure{failure}}
	if locked, ok := errs.As[*driver.LockedError](refusal); ok {
		one.LastUnlock = locked.RetainUntil
	}
	t.Amend(func(r *report.Report) { r.Add(one) })
}

func (t *Tree) tell(e Event) {
	if t.events != nil {
		t.turn.Lock()
		defer t.turn.Unlock()
		t.events(e)
	}
}
