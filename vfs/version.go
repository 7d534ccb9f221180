package vfs

import (
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// Version is one entry in a file's history: data, or a delete marker.
type Version struct {
	Path Path
	ID   string
	Size int64
	// SizeUnknown is as in [Info].
	SizeUnknown bool
	// ModTime is when the entry was written.
	ModTime time.Time
	// Replaced is when the entry was replaced or deleted. It is zero for the
	// current entry, and where the store does not tell.
	Replaced     time.Time
	ETag         string
	StorageClass string
	// Current marks the entry that decides what a reader sees. On a store without
	// delete markers a deleted file has none.
	Current      bool
	DeleteMarker bool
	// Snapshot marks an Azure snapshot. Snapshots follow a file's versions.
	Snapshot bool
	// Link marks a symbolic link on a disk.
	Link bool
	// Upload marks an unfinished upload, in an [Event] of [AbortUploads]. ID is the
	// upload's, and ModTime its last activity, or zero if the store does not tell.
	Upload bool

	// Where a listing put the entry. With these PurgeVersions knows that it has
	// been given a whole history, and need not list it again.
	position int32 // 1 for the newest; 0 if no listing gave it
	oldest   bool
}

func versionOf(p Path, e driver.Entry) Version {
	return Version{
		Path: p, ID: e.VersionID, Size: e.Size, ModTime: e.ModTime, Replaced: e.Replaced, ETag: e.ETag,
		StorageClass: e.StorageClass, Current: e.Current, DeleteMarker: e.DeleteMarker, Snapshot: e.Snapshot, Link: e.Link,
		SizeUnknown: e.SizeUnknown(),
	}
}

func (v Version) entry(key string) driver.Entry {
	return driver.Entry{
		Key: key, VersionID: v.ID, Size: v.Size, ModTime: v.ModTime, Replaced: v.Replaced, ETag: v.ETag,
		StorageClass: v.StorageClass, Current: v.Current, DeleteMarker: v.DeleteMarker, Snapshot: v.Snapshot, Link: v.Link,
		Unreadable: v.SizeUnknown,
	}
}

func errEmptyID() error { return errs.Invalid("the version ID is empty") }
