package driver

import (
	"strings"
	"time"
)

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

// Same reports whether two listings show the same entry. A null version may
// have been written again under its ID, and one listing may lack its time.
func (e Entry) Same(other Entry) bool {
	if e.VersionID != NullVersion || other.VersionID != NullVersion {
		return e.VersionID == other.VersionID
	}
	sameTime := e.ModTime.Equal(other.ModTime) || e.ModTime.IsZero() || other.ModTime.IsZero()
	return sameTime && e.ETag == other.ETag && e.DeleteMarker == other.DeleteMarker
}

// Live reports whether e is the data that a reader gets.
func (e Entry) Live() bool { return e.Current && !e.DeleteMarker }

// IsData reports whether e is a version that a reader gets, or once got.
func (e Entry) IsData() bool { return !e.DeleteMarker && !e.Snapshot }

// IsFolder reports whether e is a folder placeholder.
func (e Entry) IsFolder() bool { return e.Placeholder || e.Key == "" || strings.HasSuffix(e.Key, "/") }

// SizeUnknown reports whether Size is zero only because the version could not be read.
func (e Entry) SizeUnknown() bool { return e.Size == 0 && (e.SizeDenied || e.Unreadable) }

// ShownKey is the key, with the slash that a placeholder's may lack.
func (e Entry) ShownKey() string {
	if e.Placeholder && !strings.HasSuffix(e.Key, "/") {
		return e.Key + "/"
	}
	return e.Key
}
