package s3fs

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/vfs/driver"
)

// versitygw gives each entry the time of the file that holds it. An old version's
// file is made when it is replaced, and a delete marker takes over the file of the
// write under it. But its version IDs are ULIDs, which start with the true time.

const (
	ulidDigits = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	ulidLen    = 26
	// ulidTimeLen digits are the milliseconds since 1970.
	ulidTimeLen = 10
)

// ulidTime returns the time in a version ID that is a ULID.
func ulidTime(id string) (_ time.Time, ok bool) {
	// The first digit stays zero for a thousand years. A plain number is no ULID.
	if len(id) != ulidLen || id[0] != '0' || strings.Trim(id, ulidDigits) != "" || strings.Trim(id, "0123456789") == "" {
		return time.Time{}, false
	}
	var millis int64
	for i := range ulidTimeLen {
		millis = millis*int64(len(ulidDigits)) + int64(strings.IndexByte(ulidDigits, id[i]))
	}
	return time.UnixMilli(millis).UTC(), true
}

func isULID(id string) bool {
	_, ok := ulidTime(id)
	return ok
}

// trueHistory puts one file's entries newest first, and dates them by their IDs.
// The time of a null entry is zero where nothing tells it.
func trueHistory(history []driver.Entry) []driver.Entry {
	if !slices.ContainsFunc(history, hasULID) {
		return history
	}
	slices.SortStableFunc(history, newestULIDFirst)
	placeOldNull(history)
	null := slices.IndexFunc(history, hasNull)
	if null >= 0 {
		history[null].ModTime = nullTime(history, null)
	}
	for i := range history {
		e := &history[i]
		if i == null {
			continue
		}
		if i > 0 && hasNull(history[i-1]) && !isLive(history[i-1]) {
			e.Replaced = e.ModTime // the entry above may have no time
		}
		e.ModTime, _ = ulidTime(e.VersionID)
	}
	return history
}

func isLive(e driver.Entry) bool { return e.Current && !e.DeleteMarker }

// placeOldNull moves an old null entry, which is last, above those that were replaced before it.
func placeOldNull(history []driver.Entry) {
	last := len(history) - 1
	null := history[last]
	if !hasNull(null) || null.Current {
		return
	}
	replaced := null.ModTime.Truncate(time.Second) // as versions are listed
	at := last
	for at > 0 && !history[at-1].Current && precedes(history[at-1], replaced) {
		at--
	}
	copy(history[at+1:], history[at:last])
	history[at] = null
}

// precedes reports whether an old entry is older than one that was replaced in a given second.
// If it was replaced in that second too, its ID may tell: a newer one was not written before then.
func precedes(e driver.Entry, replaced time.Time) bool {
	if !e.ModTime.Truncate(time.Second).Equal(replaced) {
		return e.ModTime.Before(replaced)
	}
	written, _ := ulidTime(e.VersionID)
	return written.Before(replaced)
}

// nullTime returns when history[i], a null entry, was written.
func nullTime(history []driver.Entry, i int) time.Time {
	null := history[i]
	head := history[0]
	switch {
	case null.DeleteMarker:
	case i == 0:
		return null.ModTime
	case head.DeleteMarker && history[i-1].DeleteMarker:
		// The current marker still has the time of the last write.
		written := head.ModTime.Truncate(time.Second)
		deleted, _ := ulidTime(history[i-1].VersionID)
		if !written.After(null.ModTime) && deleted.Sub(null.ModTime) < 2*time.Second {
			return written
		}
	}
	return time.Time{}
}

// writeTime returns when a version that has been read was written.
func (b *backend) writeTime(ctx context.Context, key, askedID string, info driver.Info) (time.Time, error) {
	if written, ok := ulidTime(info.VersionID); ok {
		return written, nil
	}
	if askedID != driver.NullVersion || !b.quirks().listsByULID {
		return info.ModTime, nil
	}
	// It may be an old version, of which only the history tells.
	history, err := b.history(ctx, key)
	if i := slices.IndexFunc(history, hasNull); i >= 0 {
		return history[i].ModTime, nil
	}
	return time.Time{}, onlyPassing(ctx, err)
}
