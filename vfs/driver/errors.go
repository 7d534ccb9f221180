package driver

import (
	"errors"
	"fmt"

	"github.com/versofs/versofs/internal/errs"
)

// The kinds of failure that a backend states with [Classify], beside those of io/fs.
// Package vfs has the same values, and says what each means to a caller.
var (
	// ErrLocked matches every [*LockedError].
	ErrLocked = errs.ErrLocked
	// ErrNoBucket is a missing bucket or container.
	ErrNoBucket = errs.ErrNoBucket
	// ErrConflict is a file that somebody else has changed, or holds.
	ErrConflict = errs.ErrConflict
	// ErrChanged is the ErrConflict of a file that has been written since it was looked at.
	ErrChanged = errs.ErrChanged
	// ErrTransient is a failure that may pass. The request is tried again.
	ErrTransient = errs.ErrTransient
	// ErrThrottled is the store's request to slow down.
	ErrThrottled = errs.ErrThrottled
	// ErrMayHaveWorked is among the causes of an ErrThrottled that the store also sends
	// after it has done the work. Any other is taken to have changed nothing.
	ErrMayHaveWorked = errs.ErrMayHaveWorked
	// ErrUnknownOutcome is a change that may or may not have been made, and that
	// another attempt would not clear up.
	ErrUnknownOutcome = errs.ErrUnknownOutcome
	// ErrMustStream is the errors.ErrUnsupported of a [Copy] that holds for this version
	// alone. The server is still asked to copy the next.
	ErrMustStream = fmt.Errorf("%w for this version", errors.ErrUnsupported)
	// ErrHalfLock is among the causes of a denial if a version's period may be read and
	// its hold may not, or the other way round.
	ErrHalfLock = errors.New("only a part of the lock may be read")
)

// Classify says what err means. kind is one of
// fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid,
// errors.ErrUnsupported, [ErrNoBucket], [ErrConflict], [ErrChanged],
// [ErrTransient], [ErrThrottled], [ErrUnknownOutcome] and [ErrMustStream], or nil for
// none of them. The result reads as err does, so err should name the cause, and for a
// denial the permission.
//
// The result matches fs.ErrNotExist and fs.ErrExist only if that is its kind,
// whatever err wraps, and an error that was not classified never does. So a
// missing credentials file cannot pass for a missing object.
func Classify(kind, err error) error { return errs.Classify(kind, err) }
