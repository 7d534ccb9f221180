package store

import (
	"cmp"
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

// writeID is never empty where a token can be stored, so that a version without one differs
// from a listed version, of which nothing is known.
func (s *Store) writeID(token string) string {
	if !s.Metadata {
		return ""
	}
	return cmp.Or(token, "none")
}

// IsSeen reports whether now is the version that somebody has seen. Each is from Public or
// from InfoOf. The store's own condition is not enough: on S3 the same bytes have the same
// ETag. Nor is the ID: Vault's start again after a purge.
func (s *Store) IsSeen(seen, now driver.Info) bool {
	switch {
	case now.ETag != seen.ETag:
		return false
	case s.Versioned && isNamed(seen):
		return now.VersionID == seen.VersionID
	case s.ExactConditions:
		return true
	}
	// A plain path calls every version null.
	_, hasPlainPaths := s.backend.(driver.HistoryHider)
	mayBeNamed := seen.VersionID == "" || (hasPlainPaths && seen.WriteID != "")
	if s.Versioned && isNamed(now) && !mayBeNamed {
		return false
	}
	// A listing has no metadata, and may have finer times than a Stat.
	dated := seen.VersionID != "" && !seen.ModTime.IsZero() && !now.ModTime.IsZero()
	otherTime := dated && now.ModTime.Sub(seen.ModTime).Abs() >= time.Second
	described := seen.WriteID != "" && now.WriteID != ""
	otherWrite := described && (seen.WriteID != now.WriteID || !maps.Equal(seen.Metadata, now.Metadata))
	return !otherTime && !otherWrite
}

func isNamed(version driver.Info) bool { return OrNull(version.VersionID) != driver.NullVersion }

// AsSeen returns a listed version as a condition. Its time is left out, because that may be
// the original's in a history copy.
func AsSeen(e driver.Entry) *driver.Info {
	seen := InfoOf(e)
	seen.ModTime = time.Time{}
	return &seen
}
