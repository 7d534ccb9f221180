package store

import (
	"maps"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// ErrNotAsSeen is the failure of a caller's condition that a file is unchanged.
var ErrNotAsSeen = errs.New(errs.ErrChanged, "the file has been written or removed since it was read, so it was left alone")

// CheckSeen fails for an Info that cannot serve as a condition.
func CheckSeen(seen driver.Info) error {
	if seen.ETag == "" {
		return errs.Invalid("the condition that a file is unchanged needs an Info from Stat, Open or Write")
	}
	return nil
}

// IsSeen reports whether the head of a history is the version that a caller has seen.
func IsSeen(seen driver.Info, head driver.Entry) bool {
	if !head.Live() {
		return false
	}
	if seen.VersionID == "" || seen.VersionID == driver.NullVersion {
		return head.ETag == seen.ETag && (seen.VersionID == "" || OrNull(head.VersionID) == driver.NullVersion)
	}
	return head.VersionID == seen.VersionID
}

// isUnchanged reports whether a backend's Info is of the version that a caller has seen.
// The store's own condition is not enough: on S3 the same bytes have the same ETag.
func (s *Store) isUnchanged(seen, now driver.Info) bool {
	now = s.Public(now)
	switch {
	case now.ETag != seen.ETag:
		return false
	case seen.VersionID == "":
		return true
	case s.Versioned && now.VersionID != seen.VersionID:
		return false
	case now.VersionID != driver.NullVersion:
		return true
	}
	// Every write has this ID. A listing has no metadata, and may have finer times than a Stat.
	otherTime := !seen.ModTime.IsZero() && !now.ModTime.IsZero() && now.ModTime.Sub(seen.ModTime).Abs() >= time.Second
	described := seen.ContentType != "" || seen.Metadata != nil
	return !otherTime && (!described || maps.Equal(seen.Metadata, now.Metadata))
}
