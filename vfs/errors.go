package vfs

import (
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
)

var (
	// ErrLocked matches every [*LockedError]. An error for many entries matches
	// it only if every failure was a lock, so it always means "try later".
	ErrLocked = errs.ErrLocked
	// ErrNoBucket means that the bucket or container does not exist.
	ErrNoBucket = errs.ErrNoBucket
	// ErrConflict means that somebody else changed, or holds, the file.
	ErrConflict = errs.ErrConflict
	// ErrChanged is the [ErrConflict] of a file that was left alone because it
	// has been written since it was looked at.
	ErrChanged = errs.ErrChanged
	// ErrLockLifted means that a governance bypass cleared a version's retention,
	// did not delete it, and could not set the retention again.
	ErrLockLifted = errs.ErrLockLifted
	// ErrDamaged means that the data of a read does not have the length or the
	// checksum that the store gives for it. What was read before is not to be trusted.
	ErrDamaged = errs.ErrDamaged
	// ErrManaged means that the files belong to a backup tool that must do its own
	// deleting. None of them was deleted. See [WithAllowManaged].
	ErrManaged = errs.ErrManaged

	// ErrTransient marks a failure that may pass. It is retried, and reaches the
	// caller only when that did not help.
	ErrTransient = errs.ErrTransient
	// ErrThrottled marks the store's request to slow down. It reaches the caller
	// only after ten minutes without progress.
	ErrThrottled = errs.ErrThrottled
	// ErrStalled means that the store stopped answering.
	ErrStalled = errs.ErrStalled
)

// OpError is the failure of an operation on a path. A missing or an existing
// file is an [*fs.PathError] instead, because [os.IsNotExist] sees through nothing else.
type OpError struct {
	// Op names the operation, such as "stat" or "purge".
	Op  string
	URL string
	// Err is the cause. Its text does not have the hint.
	Err error
	// Hint says what would help, if that is known.
	Hint string
	// Option is the option that the hint names, such as "WithExposeOlder", if any.
	Option string
}

func (e *OpError) Error() string {
	text := e.Op + " " + errs.Quote(e.URL) + ": " + e.Err.Error()
	if _, ok := e.Err.(*LockedError); ok { //nolint:errorlint // only its own text starts with the URL
		text = e.Op + ": " + e.Err.Error()
	}
	if e.Hint != "" {
		text += "; " + e.Hint
	}
	return text
}

// Unwrap returns the cause.
func (e *OpError) Unwrap() error { return e.Err }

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

// Classify is for backends: it says what err means. kind is one of
// fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid,
// errors.ErrUnsupported, [ErrNoBucket], [ErrConflict], [ErrChanged],
// [ErrTransient] and [ErrThrottled], or nil for none of them. The result reads
// as err does, so err should name the cause, and for a denial the permission.
//
// The result matches fs.ErrNotExist and fs.ErrExist only if that is its kind,
// whatever err wraps, and an error that was not classified never does. So a
// missing credentials file cannot pass for a missing object.
func Classify(kind, err error) error { return errs.Classify(kind, err) }

// opError is the error that callers get for a failure of op on url.
func opError(op, url string, err error) error {
	if err == nil {
		return nil
	}
	for _, kind := range []error{fs.ErrNotExist, fs.ErrExist} {
		if errs.IsKind(err, kind) {
			// os.IsNotExist and os.IsExist see through nothing else.
			return &fs.PathError{Op: op, Path: url, Err: kind}
		}
	}
	failure := &OpError{Op: op, URL: url, Err: Classify(nil, err)}
	if locked, ok := err.(*LockedError); ok { //nolint:errorlint // a wrapped one has its path already
		named := *locked
		named.Path, failure.Err = url, &named
	}
	if _, nested := errs.As[*OpError](err); !nested {
		failure.Hint, failure.Option = errs.HintOf(err)
	}
	return failure
}
