package driver

import "time"

// NullVersion is the ID of a version written without versioning, and of every
// file in a plain store. It is the only ID that a store reuses.
const NullVersion = "null"

// Info describes one version of a file.
type Info struct {
	Size int64
	// SizeUnknown says that a listing gives Size as zero, because only a read tells
	// it and the version could not be read. That happens on Vault.
	SizeUnknown bool
	ModTime     time.Time
	// ETag is an opaque value that changes when the content does.
	ETag string
	// Stamp is for a disk, where a program can change a file and keep its ETag, by
	// putting its time back. The stamp changes even then, but also with the file's
	// mode or its number of links. It is empty on other stores, and on a disk that
	// keeps no exact time of change, such as exFAT and those of Windows.
	Stamp string
	// VersionID is empty in a [Walk] of a versioned store, whose listing of
	// current files does not give it.
	VersionID string
	// StorageClass is in the provider's own words. It may be empty.
	StorageClass string
	// Link marks a symbolic link. The other fields describe the file that it leads
	// to, if there is one.
	Link bool

	// The rest comes from Stat and Open, not from listings.

	ContentType string
	Headers     Headers
	// Metadata names are in lower case.
	Metadata map[string]string
	// WriteID is an opaque value by which a condition tells two writes of the same content
	// apart, if either had a condition. Package vfs sets it, and a backend does not.
	WriteID string
	// TagCount is how many tags the store says there are. Where they take a request of
	// their own, only vfs.Describe fills in Tags.
	TagCount  int
	Tags      map[string]string
	Checksums Checksums

	Encryption Encryption
	// KMSKey is the user's key or encryption scope, as a write names it.
	KMSKey string
	// DefaultClass says that nobody chose StorageClass, so that a copy does not ask for it.
	DefaultClass bool
	// Lock is the hold and the running period that the reply shows. Zero proves nothing:
	// S3 leaves out what the caller may not read.
	Lock Lock
	// Replica says that the store has the version from its own replication.
	Replica bool
	// Extras names what else the version has, which no write can give it: "custom time".
	Extras []string
	// Access is set only within a copy, by a store that limits who may read: see
	// [WriteRequest].
	Access []Access
}

// Headers are those that a store sends with a file's content, beside its type.
type Headers struct {
	CacheControl       string `json:"cacheControl,omitempty"`
	ContentDisposition string `json:"contentDisposition,omitempty"`
	ContentEncoding    string `json:"contentEncoding,omitempty"`
	ContentLanguage    string `json:"contentLanguage,omitempty"`
	// Expires, which is an HTTP date, and WebsiteRedirect are S3's.
	Expires         string `json:"expires,omitempty"`
	WebsiteRedirect string `json:"websiteRedirect,omitempty"`
}

// Encryption is how a store has encrypted a version. It is empty if it has not.
type Encryption string

const (
	// Builtin is what a store does to all its data, asked or not.
	Builtin Encryption = "builtin"
	// StoreKey is encryption with the store's own keys, which a writer or a bucket has chosen.
	StoreKey Encryption = "store-key"
	// UserKey is encryption with a KMS key.
	UserKey Encryption = "user-key"
	// UserKeyTwice is S3's DSSE-KMS.
	UserKeyTwice Encryption = "user-key-twice"
)

// Checksums are those that a store vouches for, of a file's whole content, in
// lower-case hexadecimal. An ETag that only looks like an MD5 is none of them, nor is a
// checksum of parts. Any or all may be empty.
type Checksums struct {
	MD5       string `json:"md5,omitempty"`
	CRC32     string `json:"crc32,omitempty"`
	CRC32C    string `json:"crc32c,omitempty"`
	CRC64NVME string `json:"crc64nvme,omitempty"`
	SHA1      string `json:"sha1,omitempty"`
	SHA256    string `json:"sha256,omitempty"`
}
