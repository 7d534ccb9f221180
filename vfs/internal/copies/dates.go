package copies

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
)

// recorded is what a copy says of one file.
type recorded struct {
	// marks are by version ID. A nil one is a version of the copy's own.
	marks         map[string]*origin.Mark
	deletions     origin.Deletions
	deletionsRead atomic.Bool
}

// life is a copied version, and the markers just above it, oldest first. The
// start of a history is a life without a version.
type life struct {
	version *driver.Entry
	mark    origin.Mark
	markers []*driver.Entry
}

// apply dates a history, from its oldest entry up to the first version that is the
// copy's own. The entries from there on keep their stored times. duringRun reports
// whether a run can have stored an entry.
func (r *recorded) apply(entries []driver.Entry, storeHasMarkers bool, duringRun func(driver.Entry) bool) {
	var last life
	for i := range slices.Backward(entries) {
		e := &entries[i]
		if e.DeleteMarker {
			last.markers = append(last.markers, e)
			continue
		}
		mark, exists := r.marks[e.VersionID]
		if !exists && (e.Snapshot || duringRun(*e)) {
			continue
		}
		if mark == nil || (last.version != nil && !mark.Follows(last.mark)) {
			break
		}
		last.endBy(mark.Version, r.deletions.Between(last.mark.Version, mark.Version))
		last = life{version: e, mark: *mark}
		e.ModTime = mark.Time
	}
	last.endOnTop(r.deletions.Between(last.mark.Version, origin.Version{}), storeHasMarkers, duringRun)
}

// endBy dates the end of a life that a copied version follows. All its markers are older than that.
func (l life) endBy(next origin.Version, deletions origin.Deletions) {
	for i, marker := range l.markers {
		marker.ModTime = next.Time
		if i < len(deletions) {
			marker.ModTime = deletions[i].Time
		}
	}
	switch {
	case l.version == nil || l.version.Current:
	case len(deletions) > 0:
		l.version.Replaced = deletions[0].Time
	case l.version.NextLost && l.version.Replaced.Before(next.Time):
		// The store knows the original time of the lost version that replaced it.
	default:
		l.version.Replaced = next.Time
	}
}

// endOnTop dates the end of the newest copied life. Anybody may have deleted the file
// since, so only a delete that a run has replayed gets an original time.
func (l life) endOnTop(deletions origin.Deletions, storeHasMarkers bool, duringRun func(driver.Entry) bool) {
	claim := func(stored driver.Entry) (time.Time, bool) {
		i := slices.IndexFunc(deletions, func(d origin.Deletion) bool { return d.Replayed != "" && d.Replayed == NameOf(stored) })
		if i < 0 && duringRun(stored) {
			i = slices.IndexFunc(deletions, func(d origin.Deletion) bool { return d.Replayed == "" })
		}
		if i < 0 {
			return time.Time{}, false
		}
		original := deletions[i].Time
		deletions = deletions[i+1:]
		return original, true
	}
	for i, marker := range l.markers {
		original, replayed := claim(*marker)
		if replayed {
			marker.ModTime = original
		}
		if replayed && i == 0 && l.version != nil {
			l.version.Replaced = original
		}
	}
	if len(l.markers) == 0 && l.version != nil && !l.version.Current && !storeHasMarkers {
		if original, replayed := claim(EndOf(*l.version)); replayed {
			l.version.Replaced = original
		}
	}
}

// EndOf returns, for a store without markers, what stands for the delete of a version.
func EndOf(version driver.Entry) driver.Entry {
	return driver.Entry{Key: version.Key, DeleteMarker: true, ModTime: version.Replaced}
}

// NameOf returns the origin.Deletion.Replayed of a marker, or of what EndOf gives.
// It is empty if the store tells nothing of the delete.
func NameOf(marker driver.Entry) string {
	if marker.VersionID != "" || marker.ModTime.IsZero() {
		return marker.VersionID
	}
	return marker.ModTime.UTC().Format(time.RFC3339Nano)
}
