package driver

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
)

// LockMode says who can lift a retention period. It is empty where there is
// none, or where the caller may not read it.
type LockMode string

const (
	// Governance retention can be lifted by those with the right to.
	Governance LockMode = "governance"
	// Compliance retention can be lifted by nobody, and cannot be shortened.
	Compliance LockMode = "compliance"
)

// Lock is what protects a version from deletion.
type Lock struct {
	Mode        LockMode  `json:"mode,omitempty"`
	RetainUntil time.Time `json:"retainUntil,omitzero"`
	LegalHold   bool      `json:"legalHold"`
}

// Active reports whether the lock protects its version at time t.
func (l Lock) Active(t time.Time) bool { return l.LegalHold || l.RetainUntil.After(t) }

// Locker is a [Backend] whose versions can be locked.
type Locker interface {
	// HasLocks reports whether any version in the store can be locked. It fails
	// if the caller may not know.
	HasLocks(ctx context.Context) (bool, error)
	// ReadLock returns a version's lock, which is zero if it has none. It fails,
	// with fs.ErrPermission, rather than return a zero Lock that it is unsure of. With
	// ErrHalfLock it returns the half that it could read. If the store turns out to have
	// no locks, it may fail with errors.ErrUnsupported.
	ReadLock(ctx context.Context, req StatRequest) (Lock, error)
	// SetLock changes a version's lock. A change that the present lock forbids is
	// a *LockedError.
	SetLock(ctx context.Context, req LockRequest) error
}

// DefaultRetentionReader is a [Locker] whose bucket may give new versions a period, which
// a write that names its own turns off.
type DefaultRetentionReader interface {
	// DefaultRetention is zero if there is none. It fails with fs.ErrPermission or
	// errors.ErrUnsupported if there may be one.
	DefaultRetention(ctx context.Context) (DefaultRetention, error)
}

// DefaultRetention is the period that a bucket gives to a new version.
type DefaultRetention struct {
	Mode   LockMode
	Period time.Duration
	// YieldsToHold says that a write which names a legal hold and no period may get none.
	// It is read also with an error.
	YieldsToHold bool
}

// LockPeeker is a [Locker] with a shorter way to read a lock, which may silently leave out
// what the caller may not read. It is used only after ReadLock has succeeded for a key nearby.
type LockPeeker interface {
	// PeekLock returns a version's lock. If it fails, ReadLock decides.
	PeekLock(ctx context.Context, req StatRequest) (Lock, error)
}

// LockRequest changes either the retention or the legal hold of a version.
type LockRequest struct {
	Key       string
	VersionID string // empty for the current version
	// LegalHold, if not nil, sets or releases the hold, and the rest is unset.
	LegalHold        *bool
	Mode             LockMode
	RetainUntil      time.Time
	BypassGovernance bool
}

// LockedError reports a version that a retention period or a legal hold protects.
type LockedError struct {
	Path        string
	VersionID   string
	Mode        LockMode  // empty where the caller may not read it
	RetainUntil time.Time // zero if unknown
	LegalHold   bool
	// Err is the store's own refusal, if there was one.
	Err error
}

func (e *LockedError) Error() string {
	var why []string
	if e.Mode != "" {
		why = append(why, "in "+string(e.Mode)+" mode")
	}
	if !e.RetainUntil.IsZero() {
		why = append(why, "until "+e.RetainUntil.UTC().Format(time.RFC3339))
	}
	if e.LegalHold {
		why = append(why, "under a legal hold")
	}
	if len(why) == 0 {
		why = append(why, "(the lock's details could not be read)")
	}
	what := errs.Quote(e.Path)
	if e.VersionID != "" {
		what = "version " + errs.Quote(e.VersionID) + " of " + what
	}
	return what + " is locked " + strings.Join(why, " ")
}

// Is matches [ErrLocked], and not the store's refusal: a known lock is not a
// missing permission.
func (e *LockedError) Is(target error) bool {
	return target == ErrLocked || target == errs.ErrClassified
}

// As gives [errors.As] the store's own refusal.
func (e *LockedError) As(target any) bool { return errors.As(e.Err, target) }

// Weakens reports whether l's retention would end before that of old, or leave compliance mode.
func (l Lock) Weakens(old Lock) bool {
	leavesCompliance := old.Mode == Compliance && l.Mode != Compliance
	return leavesCompliance || l.RetainUntil.Before(old.RetainUntil)
}
