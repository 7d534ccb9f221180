package engine

import (
	"context"

	"github.com/versofs/versofs/vfs/internal/history"
)

// Transfer copies one listed version to a key of another tree.
type Transfer struct {
	// From is as the source's lister gave it. Its ModTime is not used: it may be an
	// original time, not the store's.
	From history.Entry
	// ByID reads From.VersionID. Otherwise the current file is read, and the copy fails
	// with ErrChanged if that no longer has the ETag of From.
	ByID bool
	// To is the target's whole key.
	To string
	// Listed says that the target's listing has shown To.
	Listed bool
	// IfAbsent and IfUnchanged, which goes by ETag and VersionID, are conditions on
	// the target's current version. Either may cost a further request.
	IfAbsent    bool
	IfUnchanged *history.Entry
	// Marks is reserved metadata to store with the copy. The source's own is never
	// carried over. With marks or a condition, a retry does not write twice.
	Marks map[string]string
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

// LateLock asks to give the copy that an earlier run made the lock that its source has now.
type LateLock struct {
	Transfer
	// FindCopy returns the copy's version ID, or nothing if there is none. It is
	// called only if the source is locked.
	FindCopy func(context.Context) (string, error)
	DryRun   bool
}

// Carried says what became of a LateLock.
type Carried struct {
	// Raised says that the copy lacked some of the lock, and has been given it.
	Raised  bool
	Dropped []string
}

// Transferred describes a copy.
type Transferred struct {
	VersionID, ETag string
	Size            int64
	// Dropped names what the copy lacks: "content type", "metadata", "tags" and so on.
	Dropped []string
}

// Porter is package vfs's side of the functions below. Both trees' are its own.
type Porter interface {
	CopyTo(ctx context.Context, dst Porter, t Transfer) (Transferred, error)
	// Foresee returns the refusal that CopyTo would make for a key or a lock. It writes nothing.
	Foresee(ctx context.Context, dst Porter, t Transfer) error
	CarryLock(ctx context.Context, dst Porter, l LateLock) (Carried, error)
	// SameProperties reports whether a current file of dst has the headers, the metadata
	// and the tags of an entry, as far as both stores keep them.
	SameProperties(ctx context.Context, dst Porter, from history.Entry, byID bool, copied history.Entry) (bool, error)
	Overlaps(ctx context.Context, other Porter) (bool, error)
	CanHold(key string) error
	// Service is the copying.Place.Service of the store.
	Service() string
}

// CopyTo makes one copy, with retries. All copies to one Tree share a budget of
// memory, and wait for their part of it.
//
// The error is classified, and is not a vfs.OpError. Only a missing source is
// fs.ErrNotExist. IfAbsent fails with fs.ErrExist, and IfUnchanged with ErrChanged.
func (t Tree) CopyTo(ctx context.Context, dst Tree, transfer Transfer) (Transferred, error) {
	return t.Porter.CopyTo(ctx, dst.Porter, transfer)
}

// Overlap reports whether one tree is, or lies inside, the other, however their
// URLs are spelled.
func Overlap(ctx context.Context, a, b Tree) (bool, error) { return a.Porter.Overlaps(ctx, b.Porter) }

// CanHold fails, without I/O, for a whole key that cannot be written in the tree.
// A disk cannot hold a folder placeholder.
func (t Tree) CanHold(key string) error { return t.Porter.CanHold(key) }
