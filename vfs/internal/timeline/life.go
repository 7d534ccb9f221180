package timeline

import (
	"slices"
	"time"

	"github.com/versofs/versofs/vfs/driver"
)

// Life is a version with data, and the deletion that ended it, if one did.
type Life struct {
	driver.Entry
	Deleted bool
	// DeletedAt is zero where the store does not tell.
	DeletedAt time.Time
}

// Lives puts a history into the terms that all stores share, oldest first. A
// marker that hides nothing, as after another marker, is no deletion.
func Lives(history []driver.Entry, markers bool) (all []Life) {
	for _, e := range slices.Backward(history) {
		last := len(all) - 1
		switch {
		case e.IsData():
			all = append(all, Life{Entry: e})
		case e.DeleteMarker && last >= 0 && !all[last].Deleted:
			all[last].Deleted = true
			all[last].DeletedAt = e.ModTime
		}
	}
	if !markers {
		for i, l := range all {
			all[i].Deleted = !l.Current
			all[i].DeletedAt = l.Replaced
		}
	}
	return all
}

// DropInstant forgets the deletions that lasted no time. A store without markers
// cannot tell one from an overwrite.
func DropInstant(all []Life) {
	for i := 1; i < len(all); i++ {
		if l := &all[i-1]; l.DeletedAt.IsZero() || !l.DeletedAt.Before(all[i].ModTime) {
			l.Deleted = false
		}
	}
}

// RedateOldest gives a file's oldest version the time of its copy, if that is its whole
// second. Azure shows no more of a blob from before versioning, until it is replaced.
func RedateOldest(ours, theirs []Life, markers bool) {
	if !markers && len(ours) > 0 && len(theirs) > 0 && ours[0].ModTime.Truncate(time.Second).Equal(theirs[0].ModTime) {
		ours[0].ModTime = theirs[0].ModTime
	}
}
