package vfs

import (
	"slices"
	"time"
)

// WithUntil makes [RestoreTree] undo only a window: the changes after its own time, up
// to and including t.
//
//   - A file whose last change lies in the window goes back to the start of it. If it
//     did not exist then, it is removed only with [WithRemoveNewer].
//   - A file that was changed in the window and again since stays, with the outcome
//     [ChangedSince]. If it already is what it was at the start, it counts as kept.
//     A restore of a version from within the window is no such change.
//   - Any other file stays.
//
// Good edits within the window are undone too. Package activity finds
// such windows. Of two times, the earlier counts.
func WithUntil(t time.Time) SweepOption {
	return func(o *sweepOptions) {
		if o.Until.IsZero() || (!t.IsZero() && t.Before(o.Until)) {
			o.Until = t
		}
	}
}

// WithFiles limits [RestoreTree] or [UndeleteTree] to the files with these names, which
// are as [Rel] gives them. The rest of the tree is not listed. A name under which nothing
// is stored counts as failed. No names means no files, and a second list only narrows the first.
func WithFiles(names ...string) SweepOption {
	sorted := slices.Compact(slices.Sorted(slices.Values(names)))
	return func(o *sweepOptions) {
		chosen := []string{}
		for _, name := range sorted {
			if _, isEarlier := slices.BinarySearch(o.Files, name); isEarlier || o.Files == nil {
				chosen = append(chosen, name)
			}
		}
		o.Files = chosen
	}
}

// WithRemoveMarkers makes an undelete remove a file's delete markers, instead of copying
// its newest version. No bytes are doubled, the version may be in an archive class, and it
// keeps its ID, its time and its lock. But the deletion leaves the history for good, and
// a lifecycle rule counts the file's age from when that version was written. A history copy
// that has the deletion refuses the file from then on, until it is purged there.
//
// A file fails if such a rule is known to hide it again at once.
//
// It takes the right to delete versions. A store without markers, such as GCS or Azure,
// fails with [errors.ErrUnsupported].
func WithRemoveMarkers() SweepOption { return func(o *sweepOptions) { o.RemoveMarkers = true } }
