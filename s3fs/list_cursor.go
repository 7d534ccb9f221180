package s3fs

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// Servers encode their markers wrongly and lose their place. So a listing of
// versions resumes from an entry of the page itself, and where it can from the
// last but one: a page that holds the last entry again has skipped nothing.

// mark names an entry, or a folder if id is empty.
type mark struct{ key, id string }

func markOf(e driver.Entry) mark { return mark{e.Key, cmp.Or(e.VersionID, driver.NullVersion)} }

// cursor is where a page starts.
type cursor struct {
	key    string
	marker string // a version ID, or the continuation token of a listing of files
	suffix string // names MinIO's cache of the listing
	last   mark   // where the page before ended
	// stuck says that the page before held only a null delete marker, after which
	// Ceph skips the rest of the key. No other cursor leads past it.
	stuck bool
	// extra says that the page before claimed to be the last.
	extra bool
}

const cursorFormat = "%q %q %q %q %q %t %t"

func (c cursor) String() string {
	return fmt.Sprintf(cursorFormat, c.key, c.marker, c.suffix, c.last.key, c.last.id, c.stuck, c.extra)
}

func cursorOf(req driver.ListRequest) (c cursor, err error) {
	if req.Cursor == "" {
		return cursor{key: req.StartAfter}, nil
	}
	if _, err := fmt.Sscanf(req.Cursor, cursorFormat, &c.key, &c.marker, &c.suffix, &c.last.key, &c.last.id, &c.stuck, &c.extra); err != nil {
		return c, errs.Invalid("the cursor does not come from an S3 listing")
	}
	return c, nil
}

// findEnd takes the server's word for where the page ends if it names something
// on the page: the order on the wire need not be the order of paging.
func (l *listing) findEnd() {
	l.end = l.greatest()
	readings := []string{l.nextKey}
	if key, err := url.QueryUnescape(l.nextKey); err == nil && l.encoded {
		readings = append(readings, key)
	}
	names := func(key string) bool {
		for _, reading := range readings {
			if rest, ok := strings.CutPrefix(reading, key); ok && (rest == "" || isCacheSuffix(rest)) {
				l.suffix = rest
				return true
			}
		}
		return false
	}
	if l.nextKey == "" || (l.end.id == "" && names(l.end.key)) {
		return
	}
	for _, e := range slices.Backward(l.entries) {
		if m := markOf(e); (l.nextVersion == "" || l.nextVersion == m.id) && names(m.key) {
			l.end = m
			return
		}
	}
}

func isCacheSuffix(s string) bool {
	return strings.HasPrefix(s, "[minio_cache:") && strings.Count(s, "[") == 1
}

// greatest returns the last folder, or the last entry of the last key.
func (l *listing) greatest() (m mark) {
	for _, e := range l.entries {
		if e.Key >= m.key {
			m = markOf(e)
		}
	}
	for _, folder := range l.folders {
		if folder > m.key {
			m = mark{key: folder}
		}
	}
	return m
}

func byKey(a, b driver.Entry) int { return strings.Compare(a.Key, b.Key) }

func isNullMarker(e driver.Entry) bool { return e.DeleteMarker && markOf(e).id == driver.NullVersion }

// next returns the cursor that follows a page of versions that began at from.
func (l *listing) next(req driver.ListRequest, from cursor) cursor {
	c := cursor{key: l.end.key, marker: l.end.id, suffix: l.suffix, last: l.end, extra: !l.truncated}
	n := len(l.entries)
	if n == 1 && l.size() == 1 {
		c.stuck = isNullMarker(l.entries[0]) && req.Limit != 1
	}
	if n < 2 || markOf(l.entries[n-1]) != l.end || !slices.IsSortedFunc(l.entries, byKey) {
		return c
	}
	switch early := markOf(l.entries[n-2]); {
	case early == mark{from.key, from.marker}: // it would not advance
	case early.key == c.key && isNullMarker(l.entries[n-2]):
	case early.key != c.key && early.id == driver.NullVersion && n > 2 && l.entries[n-3].Key != early.key:
		// The key has nothing else, and some servers refuse null as a marker.
		c.key = early.key
		c.marker = ""
	default:
		c.key = early.key
		c.marker = early.id
	}
	return c
}

// join reports whether a page of versions is known to go on where the one before
// ended, and drops what that one had. Other repeats are left to the caller.
func (l *listing) join(at cursor) (seamless bool, err error) {
	last := at.last
	if last.id == "" {
		return last.key != "", nil // no history goes on after a folder
	}
	l.folders = slices.DeleteFunc(l.folders, func(folder string) bool { return folder < last.key })
	// The two keys were neighbours. One that has been written between them since
	// would split the last one's history.
	l.entries = slices.DeleteFunc(l.entries, func(e driver.Entry) bool { return at.key <= e.Key && e.Key < last.key })
	first := slices.IndexFunc(l.entries, func(e driver.Entry) bool { return e.Key == last.key })
	switch {
	case first >= 0 && markOf(l.entries[first]) == last:
		l.entries = slices.Delete(l.entries, first, first+1)
		return true, nil
	case first >= 0:
		return slices.ContainsFunc(l.entries, func(e driver.Entry) bool { return markOf(e) == last }), nil
	case l.size() == 0 && l.truncated:
	case at.stuck && (l.server.sticksAtNullMarker || (l.size() == 0 && !at.extra)):
		return false, fmt.Errorf("the store lists one entry to a page, and cannot go on after the null delete marker of %s", errs.Quote(last.key))
	case l.size() == 0 && at.extra:
		return true, nil
	case !l.encoded && strings.ContainsRune(at.key, '\uFFFD'):
		return false, fmt.Errorf("the store cannot list the true name of %s, so the listing cannot go on after it", errs.Quote(at.key))
	}
	return false, nil
}
