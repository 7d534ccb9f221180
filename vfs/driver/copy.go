package driver

import "context"

// Copier is a [Backend] that can restore a version.
type Copier interface {
	// Copy makes a copy of a version the current version of the same key, on the
	// server. It keeps the content type and other headers, the metadata and the
	// encryption, but not a lock. Conditions fail as Write's do. Copy is tried
	// again after a transient failure, and must be safe to repeat. A store that
	// can undelete a file's newest version in its place may do that instead.
	Copy(ctx context.Context, req CopyRequest) error
}

// CopyChecker is a [Copier] whose copy can cost the file another version.
type CopyChecker interface {
	// CheckCopy fails unless a Copy of this version is known to destroy nothing. It
	// changes nothing, and is called before each Copy and in a dry run.
	CheckCopy(ctx context.Context, from Entry) error
}

// CopyRequest asks to restore a version.
type CopyRequest struct {
	// From is the version, as List gave it.
	From Entry
	// IfAbsent and IfUnchanged are conditions on the file's current version.
	IfAbsent    bool
	IfUnchanged *Info
	// Marks is metadata to add to the copy, by which it is recognised and dated later.
	// If From has a "versofswritten" of its own, that should stay.
	Marks map[string]string
	// Progress is to be called whenever a copy in many steps completes one. A
	// copy that is silent for a minute counts as stalled.
	Progress func()
}
