package vfs

import (
	"context"
	"io"
	"time"
)

// Backend is what a store supplies. It only translates: names, paging, deletion
// order, batching, retries, time-outs and reports are this package's work.
//
// Each method should make one attempt, with its SDK's retries off, and say what
// a failure means through [Classify] or a [*LockedError]. Failures of the
// network need no classifying. Methods are called concurrently, and must return
// promptly when their context ends.
//
// The interface gains no methods. Its structs may gain fields, and further
// abilities are optional interfaces: [Copier], [CopyChecker], [HistoryHider], [Locker],
// [Signer], [TreeChecker], [UploadAborter], [VersioningReader], [VersionLimiter].
type Backend interface {
	// Traits describes the store. It does no I/O and its result never changes.
	Traits() Traits
	// Stat describes one version. A missing file or version, or a delete marker,
	// is fs.ErrNotExist; a missing bucket is ErrNoBucket.
	Stat(ctx context.Context, req StatRequest) (Info, error)
	// Read opens one version, and fails as Stat does. The Info has the size of
	// the whole file. A range that starts at or past the end has an empty body.
	// A read of the whole file is checked against the Info's size and Checksums.
	// A version that exists and cannot be read as it is, is errors.ErrUnsupported.
	Read(ctx context.Context, req ReadRequest) (io.ReadCloser, Info, error)
	// Write stores all of the body or nothing. An option that the store cannot
	// honour is errors.ErrUnsupported.
	Write(ctx context.Context, req WriteRequest) error
	// List returns one page.
	List(ctx context.Context, req ListRequest) (Page, error)
	// Delete returns one result for each entry, in the request's order. Its own
	// error is for a failure of the whole request. A request for a single entry
	// may report that entry's refusal in either place.
	//
	// If a request for several entries, or one entry of it, fails with
	// errors.ErrUnsupported, those entries are sent again one at a time.
	Delete(ctx context.Context, req DeleteRequest) ([]DeleteResult, error)
}

// Traits are the fixed facts about a store.
type Traits struct {
	// URL is the root's URL without a final slash, and with the options that a
	// reopened path needs: "s3://bucket", "gs://bucket?versions=true", "file://".
	URL string
	// Versioned says that versions can be listed and deleted. A plain store is
	// never asked for a version.
	Versioned bool
	// Markers says that a delete adds a marker, so that every file has a current
	// entry, and that deleting that entry exposes the next older one.
	Markers bool
	// KeepsNamed says that no write or Remove destroys a version other than
	// NullVersion, even while versioning is off. Markers implies it.
	KeepsNamed bool
	// UndatedDeletes says that the store has no Markers and gives no Entry.Replaced, so
	// that a delete cannot be seen once the file has been written again.
	UndatedDeletes bool
	// OldestFirst says that a file's versions are listed oldest first. Its
	// current version and its snapshots may then stand anywhere among them.
	OldestFirst bool
	// Seeks says that keys are listed in byte order and that
	// ListRequest.StartAfter works, so that ranges can be listed side by side.
	Seeks bool
	// Metadata says that WriteOptions.Metadata is stored. Conditional writes
	// then carry a token there, to recognise their own work after a lost reply.
	Metadata bool
	// Marks says that a store without Metadata still takes a few short entries
	// whose names start with "versofs", and gives them back in a Stat of that
	// version. That is all that the target of a history copy needs.
	Marks bool
	// MaxBatch is the most entries that one Delete takes. Zero means one.
	MaxBatch int
	// MaxKeyLen is the longest key that can be written, in bytes. Zero means
	// that the store decides.
	MaxKeyLen int
	// Caveat is a sentence on what the provider may still hold after a
	// permanent delete, or empty if it holds nothing. Reports carry it.
	Caveat string
}

// StatRequest names one version.
type StatRequest struct {
	Key       string
	VersionID string // empty for the current version
}

// ReadRequest asks for the bytes of one version, as they were stored.
type ReadRequest struct {
	Key string
	ReadOptions
}

// WriteRequest asks to store a file.
type WriteRequest struct {
	Key string
	// Body is the content. If Size is known, Body is an io.ReadSeeker of at most
	// 5 MiB and a failed Write is tried again. Otherwise Size is -1, Body can be
	// read once, and the backend uploads it in bounded memory, retrying the parts
	// itself.
	Body io.Reader
	Size int64
	// IfAbsent makes the write fail, with fs.ErrExist, if the file exists. The
	// check and the write are atomic, as they are for IfUnchanged, which fails
	// with ErrConflict.
	IfAbsent bool
	WriteOptions
}

// ListRequest asks for one page of the keys that start with Prefix.
type ListRequest struct {
	Prefix string
	// Versions asks for every version and delete marker instead of the current
	// files. A store that turns out to have none fails with errors.ErrUnsupported.
	Versions bool
	// Shallow asks for one level: keys with a further slash after Prefix are
	// rolled up into Page.Folders.
	Shallow bool
	// Exact says that only the key Prefix itself is wanted. It is a hint: other
	// keys may be returned.
	Exact bool
	// Strict says that an empty listing will be reported as a job done. A store
	// that may be leaving files out should fail instead.
	Strict bool
	// Purging says that all that is listed is to go for good. A key that has
	// settings and has never had data is listed only then, as a delete marker.
	Purging bool
	// Leftovers asks also for what killed writes have left, which takes space and is
	// no file of the user's. Purging implies it.
	Leftovers bool
	// StartAfter, which starts with Prefix, skips the keys up to and including
	// it. Returning that one key all the same is harmless.
	StartAfter string
	// Cursor is the previous page's Next. Only Cursor and Limit change between
	// the pages of a listing.
	Cursor string
	// Limit is the most entries wanted. Zero means the store's full page.
	Limit int
}

// Page is part of a listing.
type Page struct {
	// Entries are in key order, folder placeholders included. A file's entries
	// stand together, in the store's true order.
	Entries []Entry
	// Folders are whole prefixes, each ending in a slash.
	Folders []string
	// Next is an opaque cursor, empty on the last page only. A page that is not
	// the last may have no entries.
	Next string
	// Seamless says that the page is known to start exactly where the one before
	// ended. Without it, a file at the end of that page is listed once more, in
	// case the store skipped the rest of its history.
	Seamless bool
	// Now is the store's clock when it answered, as in an HTTP Date header, or
	// zero if it does not tell. Ages are counted by it.
	Now time.Time
	// Unreadable has the folders that the page passes over because they may not be
	// read, by prefix. An operation fails with that error, unless it reports them.
	Unreadable map[string]error
}

// Entry is a listed file, version or delete marker.
type Entry struct {
	Key string
	// VersionID is unique within the key. Empty means NullVersion.
	VersionID string
	Size      int64
	// ModTime is when the entry was written.
	ModTime time.Time
	// Replaced is when the entry stopped being current, if the store records it.
	Replaced time.Time
	// ETag is the value that Stat gives for this version.
	ETag string
	// Stamp is as in [Info].
	Stamp string
	// Checksum is an opaque hash of the content, or empty. Entries with the same
	// size and checksum have the same bytes.
	Checksum     string
	StorageClass string
	// Current marks the entry that decides what a reader sees. It matters only
	// in a listing of versions.
	Current bool
	// DeleteMarker is also for a store without Markers, if a key outlives its
	// data there: listed as a lone marker, the key can be purged.
	DeleteMarker bool
	// Snapshot marks a copy that somebody took on purpose and that never was
	// the current version. Purging takes it; pruning and restoring pass it by.
	Snapshot bool
	// Unreadable says that the store is known to refuse a read of this version.
	// Its Size may then be unknown, and zero.
	Unreadable bool
	// SizeDenied says that only a read tells the size, and that the caller may not read.
	SizeDenied bool
	// NextLost says that the version written after this one is gone, and OlderLost
	// that all those before it are. Only a store that numbers versions can tell.
	NextLost, OlderLost bool
	// Link is as in [Info].
	Link bool
	// ChecksumDeclared says that Checksum, and the Checksums of a Stat, are only what
	// the writer has declared. The store never compared them with the bytes.
	ChecksumDeclared bool
	// Placeholder marks an empty entry that stands for a folder, although its key
	// does not end in a slash. It is not shown or copied as a file.
	Placeholder bool
	// Foreign marks what another program keeps in the store, and is no file. It can be
	// deleted, but neither read nor written over.
	Foreign bool
}

// DeleteRequest asks to delete from 1 to Traits.MaxBatch distinct entries.
type DeleteRequest struct {
	// Entries are as List gave them. For a single Remove only Key is set.
	Entries []Entry
	// Permanent asks to destroy exactly the named versions. Otherwise VersionID
	// is ignored and each file is removed as a user would, keeping its history.
	Permanent bool
	// IfUnchanged, without Permanent, spares a file whose ETag is no longer the
	// entry's. Its result is ErrChanged.
	IfUnchanged      bool
	BypassGovernance bool
	// Tree is the prefix of the tree being deleted, or empty for one file. A
	// store with real folders removes those within it that become empty.
	Tree string
}

// DeleteResult is what became of one entry. The zero value means that the
// store's reply named it as deleted.
type DeleteResult struct {
	// Err is the refusal. An entry that was not there is fs.ErrNotExist, if the
	// store tells; for a listed entry, a listing then confirms that. A NullVersion
	// that was spared because it has been written again is ErrChanged.
	Err error
	// Unconfirmed says that the reply neither refused the entry nor clearly named
	// it as deleted. A listing then decides.
	Unconfirmed bool
	// Marked says that a delete that was not permanent added a delete marker.
	Marked bool
	// MarkerID is the version ID of that marker, if the reply names it.
	MarkerID string
}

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

// Locker is a [Backend] whose versions can be locked.
type Locker interface {
	// HasLocks reports whether any version in the store can be locked. It fails
	// if the caller may not know.
	HasLocks(ctx context.Context) (bool, error)
	// ReadLock returns a version's lock, which is zero if it has none. It fails,
	// with fs.ErrPermission, rather than return a zero Lock that it is unsure of.
	ReadLock(ctx context.Context, req StatRequest) (Lock, error)
	// SetLock changes a version's lock. A change that the present lock forbids is
	// a *LockedError.
	SetLock(ctx context.Context, req LockRequest) error
}

// LockRequest changes either the retention or the legal hold of a version.
type LockRequest struct {
	Key       string
	VersionID string // empty for the current version
	// LegalHold, if not nil, sets or releases the hold, and the rest is unset.
	LegalHold        *bool
	Mode             LockMode
	RetainUntil      time.Time
	BypassGovernance bool
}

// TreeChecker is a [Backend] that refuses to delete some trees.
type TreeChecker interface {
	// CheckTree returns the refusal that a delete with this DeleteRequest.Tree
	// would meet, so that a dry run meets it too. It sends no request.
	CheckTree(prefix string) error
}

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
