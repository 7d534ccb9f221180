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

	// ContentType, Metadata and Checksums come from Stat and Open, not from listings.
	// Metadata names are in lower case.
	ContentType string
	Metadata    map[string]string
	Checksums   Checksums
}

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
