package vfs

import (
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/report"
)

var (
	// ErrLocked matches every [*LockedError]. An error for many entries matches
	// it only if every failure was a lock, so it always means "try later".
	ErrLocked = driver.ErrLocked
	// ErrNoBucket means that the bucket or container does not exist.
	ErrNoBucket = driver.ErrNoBucket
	// ErrConflict means that somebody else changed, or holds, the file.
	ErrConflict = driver.ErrConflict
	// ErrChanged is the [ErrConflict] of a file that was left alone because it
	// has been written since it was looked at.
	ErrChanged = driver.ErrChanged
	// ErrUnknownOutcome means that a change with a condition may or may not have been
	// made: its reply was lost, and the store does not show which. It is neither a success
	// nor an [ErrConflict]. Read the file before making the change again.
	ErrUnknownOutcome = driver.ErrUnknownOutcome
	// ErrLockLifted means that a governance bypass cleared a version's retention,
	// did not delete it, and could not set the retention again.
	ErrLockLifted = errs.ErrLockLifted
	// ErrDamaged means that the data of a read does not have the length or the
	// checksum that the store gives for it. What was read before is not to be trusted.
	// For a write it means that the data was not as expected, and that nothing was stored.
	// It is also the end of an operation that has found a backup damaged.
	ErrDamaged = errs.ErrDamaged
	// ErrManaged means that the files belong to a backup tool that must do its own
	// deleting. None of them was deleted. See [WithAllowManaged].
	ErrManaged = errs.ErrManaged

	// ErrTransient marks a failure that may pass. It is retried, and reaches the
	// caller only when that did not help.
	ErrTransient = driver.ErrTransient
	// ErrThrottled marks the store's request to slow down. It reaches the caller
	// only after ten minutes without progress.
	ErrThrottled = driver.ErrThrottled
	// ErrStalled means that the store stopped answering.
	ErrStalled = errs.ErrStalled
)

// OpError is the failure of an operation on a path. A missing or an existing
// file is an [*fs.PathError] instead, because [os.IsNotExist] sees through nothing else.
type OpError = report.OpError

// LockedError reports a version that a retention period or a legal hold protects.
type LockedError = driver.LockedError
