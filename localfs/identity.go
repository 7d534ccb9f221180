package localfs

import (
	"fmt"
	"io/fs"
	"time"
)

// etag needs no reading: every write makes a new file, with a time of its own.
// It leaves out the time of change, so that a chmod or a new hard link fails no
// condition. Retention's saved plans hold a hash of it.
func etag(fi fs.FileInfo) string { return formatETag(inode(fi), fi.ModTime(), fi.Size()) }

func formatETag(inode uint64, modified time.Time, size int64) string {
	return fmt.Sprintf("%x-%x-%x", inode, modified.UnixNano(), size)
}

// coarse divides every time on FAT, exFAT and SFTP. They have no time of change,
// and give the modification time in its place.
const coarse = 10 * time.Millisecond

// stamp adds the time of change, which no program can put back.
func stamp(fi fs.FileInfo) string {
	changed := changeTime(fi)
	if changed.Nanosecond()%int(coarse) == 0 {
		return ""
	}
	return fmt.Sprintf("%s-%x", etag(fi), changed.UnixNano())
}
