package vfs

import "github.com/versofs/versofs/vfs/internal/store"

// Abilities are what a store offers beyond the methods of [Path]. What it lacks fails with
// [errors.ErrUnsupported].
//
// They are those of its kind, as it was opened. One bucket, server or role may refuse more:
// [VersioningEnabled] and [HasLocks] ask the bucket.
type Abilities struct {
	// Versions is as [IsVersioned] says.
	Versions bool
	// DeleteMarkers says that a delete is an entry of its own in a file's history.
	DeleteMarkers bool
	// Restore is for [Restore] and [Undelete].
	Restore bool
	// Metadata, Headers and Tags are for [WithMetadata], [WithHeaders] and [WithTags].
	Metadata, Headers, Tags bool
	// Locks is for [SetRetention] and [SetLegalHold].
	Locks bool
	// SignedURLs is for [SignedURL].
	SignedURLs bool
	// Uploads is for [AbortUploads].
	Uploads bool
	// MaxKeyLen is the longest key in bytes, or zero where only the store can tell.
	MaxKeyLen int
}

// AbilitiesOf returns those of p's store. It sends no request.
//
// For a view, and for a type that embeds a path without [Wrap], it describes the store
// inside. It fails for a path that has no backend's path inside.
func AbilitiesOf(p Path) (Abilities, error) {
	ref, ours := named(p)
	if !ours {
		return Abilities{}, store.Fail("describe", p.String(), errNoStore(p))
	}
	s := ref.Store
	return Abilities{
		Versions:      s.Versioned,
		DeleteMarkers: s.Versioned && s.Markers,
		Restore:       s.CheckRestores() == nil,
		Metadata:      s.Metadata,
		Headers:       s.Headers,
		Tags:          s.Tags,
		Locks:         s.CheckLockable() == nil,
		SignedURLs:    s.CanSign(),
		Uploads:       s.CanAbortUploads(),
		MaxKeyLen:     s.MaxKeyLen,
	}, nil
}
