package driver

import "github.com/versofs/versofs/internal/errs"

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
)

// Classify says what err means. kind is one of
// fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid,
// errors.ErrUnsupported, [ErrNoBucket], [ErrConflict], [ErrChanged],
// [ErrTransient] and [ErrThrottled], or nil for none of them. The result reads
// as err does, so err should name the cause, and for a denial the permission.
//
// The result matches fs.ErrNotExist and fs.ErrExist only if that is its kind,
// whatever err wraps, and an error that was not classified never does. So a
// missing credentials file cannot pass for a missing object.
func Classify(kind, err error) error { return errs.Classify(kind, err) }
