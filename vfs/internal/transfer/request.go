// Package transfer copies one version from any store to any other: on the server if it
// can, and with its properties and its protection.
package transfer

import (
	"context"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// Request asks to copy one listed version to a key of another tree.
type Request struct {
	// From is as the source's lister gave it. Its ModTime is not used: it may be an
	// original time, not the store's.
	From driver.Entry
	// ByID reads From.VersionID. Otherwise the current file is read, and the copy fails
	// with ErrChanged if that no longer has the ETag of From.
	ByID bool
	// FromTree is the prefix out of which no link is followed. It is empty for a file that
	// the user has named.
	FromTree string
	// To is the target's whole key.
	To string
	// Listed says that the target's listing has shown To.
	Listed bool
	// Write is what the caller asks for beyond the target's defaults. It has been checked.
	// The source's own marks are never carried over. With marks or a condition, a retry
	// does not write twice.
	Write store.WriteSettings
	// MayWrite, if set, is asked before each attempt that could make the copy visible.
	// Its error ends the copy.
	MayWrite func(context.Context) error
	Protection
}

// Protection says what a copy carries beyond the ordinary, and what it may lose.
type Protection struct {
	// Locks carries holds and governance periods, and with Compliance those periods too.
	Locks, Compliance               bool
	MayLoseEncryption, MayLoseLocks bool
}

// Copy makes one copy, with retries.
//
// Only a missing source is fs.ErrNotExist. IfAbsent fails with fs.ErrExist, and
// IfUnchanged with store.ErrNotAsSeen.
func Copy(ctx context.Context, src *store.Client, dst *Target, req Request) (report.CopyResult, error) {
	return (&transfer{Request: req, src: src, dst: dst}).run(ctx)
}

// Foresee returns the refusal that Copy would make for a key or a lock. It writes nothing.
func Foresee(ctx context.Context, src *store.Client, dst *Target, req Request) error {
	return (&transfer{Request: req, src: src, dst: dst}).foresee(ctx)
}
