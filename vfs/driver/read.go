package driver

import "context"

// StatRequest names one version.
type StatRequest struct {
	Key       string
	VersionID string // empty for the current version
}

// ReadRequest asks for the bytes of one version, as they were stored.
type ReadRequest struct {
	Key       string
	VersionID string // empty for the current version
	Offset    int64
	// Length is the most bytes to read. Zero means all that follow Offset.
	Length int64
	// ForCopy says that the whole file is read to be copied. The Info then has Access, and
	// a store without checksums fails the read if the file changes under it.
	ForCopy bool
	// Tree, with ForCopy, is the prefix out of which no link is followed. It is empty
	// for a file that the user has named.
	Tree string
	// Of, with Traits.Ranges, says that this is a further range of the version that an
	// earlier Read described so. The store may fail with ErrChanged if it has another now,
	// and with errors.ErrUnsupported if it ignores the range. The Info then needs only
	// Size, ETag and VersionID.
	Of *Info
}

// TagReader is a [Backend] whose tags take a request of their own. Its Stat and Read
// give Info.TagCount, and no Info.Tags.
type TagReader interface {
	// ReadTags fails with errors.ErrUnsupported if the store has none after all.
	ReadTags(ctx context.Context, req StatRequest) (map[string]string, error)
}
