package vfs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// maxFailures bounds the sample of failures in a report.
const maxFailures = 100

// Report says what an operation did. It comes back with an error too, and then
// counts what had been confirmed.
type Report struct {
	// DryRun says that nothing was changed: Removed, Restored and Copied are what would be.
	DryRun bool `json:"dryRun"`
	// Versioned is false on a plain store, where a purge is a plain delete. It does
	// not say that the bucket keeps history: [VersioningEnabled] tells that.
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

	// Unreadable has the URLs of up to 100 folders on disk that could not be listed.
	// Except in retention, each also counts as a failed entry unless the filter spares it.
	Unreadable []string `json:"unreadable,omitempty"`
	// LocksUnread says that retention or a dry run was denied the locks of versions
	// that were to go. A dry run then counts locked ones as removed. After a history
	// copy or a [Diff] it says that there may be locks which were not copied or compared.
	LocksUnread bool `json:"locksUnread,omitempty"`
	// LastCopies counts the deleted files whose newest version a prune removed, so
	// that they cannot be brought back as they were.
	LastCopies int64 `json:"lastCopies,omitempty"`
	// LastLarge counts the versions that a prune by the rules for backups keeps, and
	// that are over twice as large as all newer ones which it keeps.
	LastLarge int64 `json:"lastLarge,omitempty"`
	// Newer counts the files that [RestoreTree] kept although they did not exist
	// at its time. [WithRemoveNewer] removes them.
	Newer int64 `json:"newer,omitempty"`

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

// Tally counts the entries that had one outcome.
type Tally struct {
	// Files counts each file once, under the first of Failed, Locked, Restored,
	// Copied, Removed and Kept that any of its entries had.
	Files    int64 `json:"files"`
	Versions int64 `json:"versions"`
	Markers  int64 `json:"markers"`
	Bytes    int64 `json:"bytes"`
	// Unsized counts the versions that Bytes leaves out, because only a read tells
	// their size and they could not be read. That happens on Vault.
	Unsized int64 `json:"unsized,omitempty"`
	// Uploads counts unfinished uploads, which are neither files nor versions.
	Uploads int64 `json:"uploads,omitempty"`
}

// Failure is an entry that the store refused.
type Failure struct {
	Path      string `json:"path"`
	VersionID string `json:"versionId,omitempty"`
	Locked    bool   `json:"locked"`
	Message   string `json:"message"`
	Err       error  `json:"-"`
}

// Outcome is what became of an entry. Each has its [Tally] in a [Report].
type Outcome string

// The outcomes.
const (
	Removed  Outcome = "removed"
	Restored Outcome = "restored"
	Copied   Outcome = "copied"
	Kept     Outcome = "kept"
	Locked   Outcome = "locked"
	Failed   Outcome = "failed"
	HeldBack Outcome = "heldBack"
)

// Event is the outcome of one entry.
type Event struct {
	// Version has no ID for [RemoveTree] on a versioned store, which lists none.
	Version Version
	Outcome Outcome
	// Err is set for Locked, where it holds a *LockedError, and for Failed.
	Err error
}

// Add adds another operation's report to r. The sum is Versioned only if both
// are; an empty report does not count.
func (r *Report) Add(other Report) {
	r.Versioned = (r.Versioned || other.Versioned) && (r.Versioned || r.empty()) && (other.Versioned || other.empty())
	r.DryRun, r.Caveat = r.DryRun || other.DryRun, cmp.Or(r.Caveat, other.Caveat)
	for _, o := range []Outcome{Removed, Restored, Copied, Kept, Locked, Failed, HeldBack} {
		sum, t := r.tally(o), other.tally(o)
		*sum = sum.plus(*t)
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
}

// Err returns the error for the locked and failed entries, or nil if there are
// none. It matches [ErrLocked] only if none failed for another reason.
func (r Report) Err() error {
	locked, failed := r.Locked.entries(), r.Failed.entries()
	if locked+failed == 0 {
		return nil
	}
	return &refusals{locked: locked, failed: failed, sample: r.Failures}
}

func (r *Report) empty() bool {
	return r.Requests == 0 && r.Removed.plus(r.Restored).plus(r.Copied).plus(r.Kept).plus(r.Locked).plus(r.Failed) == Tally{}
}

func (t Tally) entries() int64 { return t.Versions + t.Markers + t.Uploads }

func (t *Tally) count(e entry) {
	if e.DeleteMarker {
		t.Markers++
	} else {
		t.Versions++
		t.Bytes += e.Size
	}
	if e.SizeUnknown() {
		t.Unsized++
	}
}

func (t Tally) plus(u Tally) Tally {
	return Tally{
		Files: t.Files + u.Files, Versions: t.Versions + u.Versions, Markers: t.Markers + u.Markers,
		Bytes: t.Bytes + u.Bytes, Unsized: t.Unsized + u.Unsized, Uploads: t.Uploads + u.Uploads,
	}
}

func (r *Report) tally(o Outcome) *Tally {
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
	default:
		return &r.Kept
	}
}

func (r *Report) sample(f Failure) {
	if errors.Is(f.Err, ErrLockLifted) {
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

// refusals is the error for many entries.
type refusals struct {
	locked, failed int64
	sample         []Failure
}

func (e *refusals) Error() string {
	first := "no details"
	for _, f := range e.sample {
		if f.Locked == (e.failed == 0) {
			first = f.Message
			if f.Err != nil {
				first = f.Err.Error() // the hint follows the whole error
			}
			break
		}
	}
	switch {
	case e.locked+e.failed == 1:
		return first
	case e.failed == 0:
		return fmt.Sprintf("%d entries are locked, such as: %s", e.locked, first)
	case e.locked == 0:
		return fmt.Sprintf("%d entries failed, such as: %s", e.failed, first)
	}
	return fmt.Sprintf("%d entries were refused (%d locked, %d failed), such as: %s", e.locked+e.failed, e.locked, e.failed, first)
}

func (e *refusals) Is(target error) bool {
	if target == ErrLocked {
		return e.failed == 0
	}
	return slices.ContainsFunc(e.sample, func(f Failure) bool { return errors.Is(Classify(nil, f.Err), target) })
}

func (e *refusals) As(target any) bool {
	return slices.ContainsFunc(e.sample, func(f Failure) bool { return errors.As(f.Err, target) })
}
