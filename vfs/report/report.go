// Package report has what the operations of versofs return. Package vfs gives these
// types their usual names, such as vfs.Report, so a program need not import this one.
package report

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
)

// maxFailures bounds the sample of failures in a report.
const maxFailures = 100

// Report says what an operation did. It comes back with an error too, and then
// counts what had been confirmed.
type Report struct {
	// DryRun says that nothing was changed: Removed, Restored and Copied are what would be.
	DryRun bool `json:"dryRun"`
	// Versioned is false on a plain store, where a purge is a plain delete. It does
	// not say that the bucket keeps history: vfs.VersioningEnabled tells that.
	Versioned bool `json:"versioned"`
	// Caveat says what the provider may still hold after a permanent delete.
	Caveat string `json:"caveat,omitempty"`

	Removed  Tally `json:"removed"`
	Restored Tally `json:"restored"`
	Copied   Tally `json:"copied,omitzero"`
	Kept     Tally `json:"kept"`
	Locked   Tally `json:"locked"`
	Failed   Tally `json:"failed"`
	// HeldBack counts entries that stay only because an older one is locked
	// or failed. They are no failures of their own.
	HeldBack Tally `json:"heldBack"`
	// ChangedSince counts the files that a restore with vfs.WithUntil has left as they
	// are, because they were changed in its window and again since. They are no failures.
	ChangedSince Tally `json:"changedSince,omitzero"`

	// Unreadable has the URLs of up to 100 folders on disk that could not be listed.
	// Except in retention, each also counts as a failed entry unless the filter spares it.
	Unreadable []string `json:"unreadable,omitempty"`
	// LocksUnread says that retention or a dry run was denied the locks of versions
	// that were to go. A dry run then counts locked ones as removed. After a history
	// copy or a vfs.Diff it says that there may be locks which were not copied or compared.
	LocksUnread bool `json:"locksUnread,omitempty"`
	// LastCopies counts the deleted files whose newest version a prune removed, so
	// that they cannot be brought back as they were.
	LastCopies int64 `json:"lastCopies,omitempty"`
	// LastLarge counts the versions that a prune by the rules for backups keeps, and
	// that are over twice as large as all newer ones which it keeps.
	LastLarge int64 `json:"lastLarge,omitempty"`
	// Damaged counts the backups that a check has found so. Failures names them.
	Damaged int64 `json:"damaged,omitempty"`
	// Newer counts the files that vfs.RestoreTree kept although they did not exist
	// at its time. vfs.WithRemoveNewer removes them.
	Newer int64 `json:"newer,omitempty"`
	// LastUndone is the time of the latest change that vfs.RestoreTree has undone.
	LastUndone time.Time `json:"lastUndone,omitzero"`
	// LocksNotCopied counts the locked versions that the dry run of a restore or an
	// undelete would copy. A copy does not get its source's lock.
	LocksNotCopied int64 `json:"locksNotCopied,omitempty"`

	// Failures samples the locked and failed entries: at most 100, with the
	// failed ones taking precedence.
	Failures []Failure `json:"failures,omitempty"`
	// FirstUnlock and LastUnlock are when the earliest and the last of the locks
	// end, of those whose date is known.
	FirstUnlock time.Time `json:"firstUnlock,omitzero"`
	LastUnlock  time.Time `json:"lastUnlock,omitzero"`

	// Requests counts the requests sent to the store, retries included.
	Requests int64 `json:"requests"`
}

// Add adds another operation's report to r. The sum is Versioned only if both
// are; an empty report does not count.
func (r *Report) Add(other Report) {
	r.Versioned = (r.Versioned || other.Versioned) && (r.Versioned || r.empty()) && (other.Versioned || other.empty())
	r.DryRun = r.DryRun || other.DryRun
	r.Caveat = cmp.Or(r.Caveat, other.Caveat)
	for _, o := range []Outcome{Removed, Restored, Copied, Kept, Locked, Failed, HeldBack, ChangedSince} {
		sum := r.Tally(o)
		t := other.Tally(o)
		*sum = sum.Plus(*t)
	}
	r.Failures = append([]Failure(nil), r.Failures...) // copies of r share the old ones
	for _, f := range other.Failures {
		r.sample(f)
	}
	r.noteUnlock(other.FirstUnlock)
	r.noteUnlock(other.LastUnlock)
	r.LocksUnread = r.LocksUnread || other.LocksUnread
	r.noteUnreadable(other.Unreadable...)
	r.Requests += other.Requests
	r.LastCopies += other.LastCopies
	r.LastLarge += other.LastLarge
	r.Newer += other.Newer
	r.Damaged += other.Damaged
	r.LocksNotCopied += other.LocksNotCopied
	if other.LastUndone.After(r.LastUndone) {
		r.LastUndone = other.LastUndone
	}
}

// Err returns the error for the locked and failed entries and the damaged backups, or nil if there are
// none. It matches vfs.ErrLocked only if none failed for another reason.
func (r Report) Err() error {
	locked := r.Locked.Entries()
	failed := r.Failed.Entries() + r.Damaged
	if locked+failed == 0 {
		return nil
	}
	return &refusals{locked: locked, failed: failed, damaged: r.Damaged, sample: r.Failures}
}

func (r *Report) empty() bool {
	return r.Requests == 0 && r.Removed.Plus(r.Restored).Plus(r.Copied).Plus(r.Kept).Plus(r.Locked).Plus(r.Failed) == Tally{}
}

// Tally returns the tally of an outcome.
func (r *Report) Tally(o Outcome) *Tally {
	switch o {
	case Removed:
		return &r.Removed
	case Restored:
		return &r.Restored
	case Copied:
		return &r.Copied
	case Locked:
		return &r.Locked
	case Failed:
		return &r.Failed
	case HeldBack:
		return &r.HeldBack
	case ChangedSince:
		return &r.ChangedSince
	default:
		return &r.Kept
	}
}

func (r *Report) sample(f Failure) {
	if errors.Is(f.Err, errs.ErrLockLifted) {
		r.Failures = slices.Insert(r.Failures[:min(len(r.Failures), maxFailures-1)], 0, f)
		return
	}
	if len(r.Failures) < maxFailures {
		r.Failures = append(r.Failures, f)
		return
	}
	// A sample full of locks must not hide what is broken.
	for i := len(r.Failures) - 1; i > 0 && !f.Locked; i-- {
		if r.Failures[i].Locked {
			r.Failures[i] = f
			return
		}
	}
}

// noteUnreadable makes a new slice, as copies of r share the old one.
func (r *Report) noteUnreadable(urls ...string) {
	if room := maxFailures - len(r.Unreadable); room > 0 && len(urls) > 0 {
		r.Unreadable = slices.Concat(r.Unreadable, urls[:min(room, len(urls))])
	}
}

func (r *Report) noteUnlock(t time.Time) {
	if t.IsZero() {
		return
	}
	if r.FirstUnlock.IsZero() || t.Before(r.FirstUnlock) {
		r.FirstUnlock = t
	}
	if t.After(r.LastUnlock) {
		r.LastUnlock = t
	}
}
