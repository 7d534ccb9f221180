package driver

import (
	"context"
	"io"

	"github.com/versofs/versofs/internal/retry"
)

// Backend is what a store supplies. It only translates: names, paging, deletion
// order, batching, retries, time-outs and reports are the work of package vfs.
//
// Each method should make one attempt, with its SDK's retries off, and say what
// a failure means through [Classify] or a [*LockedError]. Failures of the
// network need no classifying. Methods are called concurrently, and must return
// promptly when their context ends.
//
// The interface gains no methods. Its structs may gain fields, and further
// abilities are optional interfaces, which the package's documentation lists.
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
	// honour is errors.ErrUnsupported. The Info has what the store's reply tells of
	// the new version, above all its ETag and ID; no request is made to learn more.
	Write(ctx context.Context, req WriteRequest) (Info, error)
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
	// Ranges says that a large file arrives sooner if ranges of it are read side by side.
	Ranges bool
	// Metadata says that WriteOptions.Metadata is stored. Conditional writes
	// then carry a token there, to recognise their own work after a lost reply.
	Metadata bool
	// Headers and Tags say the same of WriteOptions.Headers and WriteOptions.Tags.
	Headers, Tags bool
	// HidesTags says that a Stat counts no tags for a caller who may not read them.
	HidesTags bool
	// Marks says that a store without Metadata still takes a few short entries
	// whose names start with "versofs", and gives them back in a Stat of that
	// version. That is all that the target of a history copy needs.
	Marks bool
	// RepeatsETags says that writes of the same content get the same ETag, so that the
	// store's condition can miss one. vfs then looks before each last step.
	RepeatsETags bool
	// IgnoresOptions says that some servers accept a write's encryption, class or lock and then
	// do otherwise. vfs then looks at what was stored.
	IgnoresOptions bool
	// MayHideHistory says that a store which is not Versioned may keep old versions all the same.
	MayHideHistory bool
	// ExactConditions says that no two writes of a file get the same ETag, and that the
	// store is known to check IfUnchanged. A small write then needs no look before it.
	ExactConditions bool
	// ReadsLackClass says that only Stat is sure to tell a version's storage class.
	ReadsLackClass bool
	// LockRights says that reading a lock takes rights of its own, so that a caller
	// who is denied all of one lock is denied every other.
	LockRights bool
	// Metered says that the backend puts each of its requests through [Request], and is
	// in none while it waits for a streamed Body.
	// Otherwise each call of a method counts as one.
	Metered bool
	// Classes says what the store's storage classes mean, by their names.
	Classes map[string]Class
	// MaxBatch is the most entries that one Delete takes. Zero means one.
	MaxBatch int
	// MaxKeyLen is the longest key that can be written, in bytes. Zero means
	// that the store decides.
	MaxKeyLen int
	// Caveat is a sentence on what the provider may still hold after a
	// permanent delete, or empty if it holds nothing. Reports carry it.
	Caveat string
}

// Request runs send, which makes one request for a backend that is Metered: within the
// operation's limits, counted, and seen by its observer. name is the provider's name for it.
func Request(ctx context.Context, name string, send func(context.Context) error) error {
	return retry.Request(ctx, name, send)
}
