package driver

import "context"

// VersioningReader is a [Backend] that can tell whether it keeps history now.
type VersioningReader interface {
	// VersioningEnabled reports whether every write and delete keeps the version
	// that it replaces. It fails if the caller may not know.
	VersioningEnabled(ctx context.Context) (bool, error)
}

// HistoryHider is a plain [Backend] whose bucket may have a history.
type HistoryHider interface {
	// History returns the same bucket as a versioned store with the same URL, or nil
	// if it cannot have a history. declined says that the user has asked for a plain
	// store, and has not merely left the choice out. It does no I/O.
	History() (versioned Backend, declined bool)
}

// VersionLimiter is a [Backend] that drops a file's oldest versions unasked.
type VersionLimiter interface {
	// VersionLimit returns how many data versions the key can hold before a write
	// drops one, or zero for any number. The key need not exist. It fails if the
	// caller may not know, and with errors.ErrUnsupported if versions expire by age.
	VersionLimit(ctx context.Context, key string) (int, error)
}
