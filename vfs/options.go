package vfs

import (
	"maps"
	"time"

	"github.com/versofs/versofs/vfs/internal/store"
)

// ReadOption changes how a file is opened. A nil option does nothing.
type ReadOption func(*readOptions)

type readOptions struct {
	// versionID is empty for the current version.
	versionID string
	// A length of zero means all that follows the offset, unless none is set.
	offset, length int64
	none           bool
	err            error // an option was given a bad value
}

// WithRange reads length bytes from offset, or fewer where the file ends. A
// negative length reads to the end.
func WithRange(offset, length int64) ReadOption {
	return func(o *readOptions) {
		o.offset = offset
		o.length = max(length, 0)
		o.none = length == 0
	}
}

// WithVersion reads the version with this ID instead of the current one.
func WithVersion(id string) ReadOption {
	return func(o *readOptions) {
		o.versionID = id
		if id == "" {
			o.err = errEmptyID()
		}
	}
}

// WriteOption changes how a file is written. A nil option does nothing, and
// one that the store cannot honour fails the write with [errors.ErrUnsupported].
// [Copy] takes these options too, and [WithDefaults] gives them to a path.
type WriteOption func(*store.WriteSettings)

// WithContentType stores the file's media type.
func WithContentType(mediaType string) WriteOption {
	return func(o *store.WriteSettings) { o.ContentType = mediaType }
}

// WithMetadata stores names and values with the file. Names are put in lower
// case, and those that start with "versofs" are reserved.
func WithMetadata(metadata map[string]string) WriteOption {
	return func(o *store.WriteSettings) {
		if o.Metadata == nil {
			o.Metadata = map[string]string{}
		}
		maps.Copy(o.Metadata, metadata)
	}
}

// WithHeaders stores those of the headers that are not empty.
func WithHeaders(headers Headers) WriteOption {
	return func(o *store.WriteSettings) { store.SetHeaders(&o.Headers, headers) }
}

// WithTags gives the file tags, on S3, Azure and memfs. [Describe] reads them.
func WithTags(tags map[string]string) WriteOption {
	return func(o *store.WriteSettings) {
		if o.Tags == nil {
			o.Tags = map[string]string{}
		}
		maps.Copy(o.Tags, tags)
	}
}

// WithACL sets a canned ACL, spelled as on S3: "private", "bucket-owner-full-control".
func WithACL(canned string) WriteOption {
	return func(o *store.WriteSettings) { o.ACL = canned }
}

// WithEncryption asks for server-side encryption with the provider's own keys.
// On S3 that overrides a bucket's KMS default, so it is never sent unasked.
func WithEncryption() WriteOption {
	return func(o *store.WriteSettings) { o.Encrypt = true }
}

// WithKMSKey asks for server-side encryption with a key of the caller's: a KMS
// key on S3 and GCS, an encryption scope on Azure.
func WithKMSKey(id string) WriteOption {
	return func(o *store.WriteSettings) { o.KMSKey = id }
}

// WithStorageClass sets the storage class or access tier, in the provider's words.
func WithStorageClass(class string) WriteOption {
	return func(o *store.WriteSettings) { o.StorageClass = class }
}

// WithRetention locks the new version until the given time. The mode has no
// default, because [Compliance] cannot be undone.
func WithRetention(mode LockMode, until time.Time) WriteOption {
	return func(o *store.WriteSettings) { o.Lock.Mode, o.Lock.RetainUntil = mode, until }
}

// WithLegalHold locks the new version until [SetLegalHold] releases it. Where a hold could turn
// off the bucket's default period, as on MinIO, the write names that period too.
func WithLegalHold() WriteOption {
	return func(o *store.WriteSettings) { o.Lock.LegalHold = true }
}

// WithSizeHint tells how long the data is expected to be, so that S3 can choose parts
// that fit. Data of another length is still stored. An [io/fs.File] needs no hint.
func WithSizeHint(bytes int64) WriteOption {
	return func(o *store.WriteSettings) { o.SizeHint = max(bytes, 0) }
}

// WithSize writes only if the data has this length. Otherwise the write fails with
// [ErrDamaged], and the file stays as it was.
func WithSize(bytes int64) WriteOption {
	return func(o *store.WriteSettings) {
		o.Expected.Size = bytes
		o.Expected.HasSize = true
	}
}

// WithChecksums writes only if the data has each of the checksums that are set, of which
// there must be one. Otherwise the write fails with [ErrDamaged], and the file stays as it
// was. They are computed here, so every kind works on every store.
func WithChecksums(sums Checksums) WriteOption {
	return func(o *store.WriteSettings) {
		o.Expected.GivenTwice = o.Expected.HasChecksums
		o.Expected.Checksums = sums
		o.Expected.HasChecksums = true
	}
}

// WithIfAbsent writes only if there is no such file, as [Path.CreateFile] does. Otherwise
// the write fails with [io/fs.ErrExist], or after a lost reply perhaps with [ErrUnknownOutcome].
//
// If a reply is lost and the file is then missing, the write is made again. A store that keeps
// no history cannot show that somebody has removed the file in between.
func WithIfAbsent() WriteOption {
	return func(o *store.WriteSettings) { o.IfAbsent = true }
}

// WithIfUnchanged writes only if the file is still the version that info, from Stat, Open
// or [Write], describes. Otherwise the write fails with [ErrConflict]. If a reply is lost
// and the store does not show whether the write was made, it fails with [ErrUnknownOutcome].
//
// S3 itself compares only the content. The version is compared just before, so a write of
// the very same bytes can slip in between. Where that matters, let each write differ.
func WithIfUnchanged(info Info) WriteOption {
	return func(o *store.WriteSettings) { o.IfUnchanged = &info }
}
