package copied

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/join"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/timeline"
)

func errNotCopied(why string) error {
	return errs.Hint(errs.New(errs.ErrConflict, "left alone: %s", why), "copy again, into a new folder if this one has lost a version, and then purge again")
}

var (
	errNoCopy     = errNotCopied("the copy does not have it")
	errOtherBytes = errs.Hint(errs.New(errs.ErrConflict, "left alone: the copy has other bytes"),
		"copy again, comparing checksums, and then purge again")
	errCopyDeleted = errs.Hint(errs.New(errs.ErrConflict, "left alone: its copy has been deleted, and the file has not"),
		"undelete the copy, and then purge again")
	errUncopyable = errs.Hint(errs.New(errs.ErrConflict, "left alone: it is no file, so no copy can have it"),
		"if it is not needed, purge it by its name")
	errNoDeletion  = errNotCopied("the copy does not have the delete that hid it")
	errNotDeleted  = errNotCopied("the copy does not have this delete")
	errCopyIsALink = errs.New(errs.ErrConflict, "left alone: its copy is a symbolic link, which holds no data")
	errOnlyCurrent = errs.Hint(errs.New(errs.ErrConflict, "left alone: it is an old version, which the copy does not have"),
		"copy the history too, or prune the old versions first")
)

// isPartOfFile is false of an empty folder placeholder.
func isPartOfFile(e driver.Entry) bool { return e.Size > 0 || !e.IsFolder() }

func holdsData(e driver.Entry) bool { return !e.DeleteMarker && isPartOfFile(e) }

// proof holds one file's history against that of its copy.
type proof struct {
	*purge
	// ours and theirs are the versions of the file and of its copy, oldest first.
	ours, theirs []timeline.Life
	// twins has, for each proven version's ID, its place among theirs.
	twins map[string]int
}

// prove returns, for each of a file's entries, nil or the reason why it stays. Its
// error ends the purge.
func (p *purge) prove(ctx context.Context, file, copied join.File) ([]error, error) {
	if doubt := cmp.Or(file.Doubt(), p.Blame(p.Dst, copied.Doubt())); doubt != nil {
		return slices.Repeat([]error{doubt}, len(file.Entries)), nil
	}
	if len(copied.Entries) > 0 {
		switch _, err := p.Dst.Store.VersionLimit(ctx, copied.Entries[0].Key); {
		case store.EndsRun(ctx, err):
			return nil, err
		case errors.Is(err, errors.ErrUnsupported):
			expires := errs.New(errs.ErrConflict, "left alone: its copy will not last: %s", err.Error())
			return slices.Repeat([]error{expires}, len(file.Entries)), nil
		}
	}
	f := proof{purge: p, twins: map[string]int{}}
	f.ours = timeline.Lives(file.Entries, p.Src.Store.Markers)
	f.theirs = timeline.Lives(copied.Entries, p.Dst.Store.Markers)
	if !p.Src.Store.Markers || !p.Dst.Store.Markers {
		timeline.DropInstant(f.ours)
		timeline.DropInstant(f.theirs)
	}
	timeline.RedateOldest(f.ours, f.theirs, p.Src.Store.Markers)
	reasons, err := f.proveVersions(ctx)
	if err != nil {
		return nil, err
	}
	refusals := make([]error, len(file.Entries))
	passed := 0 // the versions older than the entry
	for i, e := range slices.Backward(file.Entries) {
		switch {
		case e.Snapshot:
			refusals[i] = errs.New(errs.ErrConflict, "left alone: it is a snapshot, which no copy has")
		case e.DeleteMarker && isPartOfFile(e):
			refusals[i] = f.proveMarker(e, passed)
		case e.IsData():
			refusals[i] = reasons[passed]
			passed++
		}
	}
	return refusals, nil
}

// proveVersions pairs versions in their order, so that one copy proves only one.
func (f *proof) proveVersions(ctx context.Context) (reasons []error, _ error) {
	byTime := map[time.Time][]int{}
	for i, l := range f.theirs {
		if !l.ModTime.IsZero() {
			byTime[l.ModTime.UTC()] = append(byTime[l.ModTime.UTC()], i)
		}
	}
	next := 0 // the first of theirs that is not yet paired
	for _, l := range f.ours {
		if !holdsData(l.Entry) {
			reasons = append(reasons, nil)
			continue
		}
		candidates := slices.DeleteFunc(slices.Clone(byTime[l.ModTime.UTC()]), func(i int) bool { return i < next })
		twin, reason := f.findTwin(ctx, l, candidates, next)
		if reason == nil {
			next = twin + 1
			reason = f.proveProperties(ctx, l.Entry, f.theirs[twin].Entry)
		}
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case store.EndsRun(ctx, reason):
			return nil, reason
		case reason == nil:
			f.twins[l.VersionID] = twin
			// Without markers, the version is all that tells of its delete.
			if !f.Src.Store.Markers && l.Deleted && !f.theirs[twin].Deleted {
				reason = errNoDeletion
			}
			if l.Live() && f.theirs[len(f.theirs)-1].Deleted {
				reason = errCopyDeleted
			}
		}
		reasons = append(reasons, reason)
	}
	return reasons, nil
}

// findTwin returns the version of the copy that has a version's bytes: one of
// those with its time, or else a plain copy.
func (f *proof) findTwin(ctx context.Context, l timeline.Life, candidates []int, next int) (twin int, reason error) {
	last := len(f.theirs) - 1
	// An old version of a plain copy may have the file's time by chance.
	mayBePlain := len(candidates) == 0 || (l.Live() && !slices.Contains(candidates, last))
	if mayBePlain && last >= next && f.theirs[last].Live() {
		switch plain, err := f.isPlainCopy(ctx, f.theirs[last].Entry); {
		case err != nil:
			return 0, errUncompared(err)
		case plain && l.Live():
			candidates = append(candidates, last)
		case plain:
			return 0, errOnlyCurrent
		}
	}
	reason = errNoCopy
	if l.Foreign || l.IsFolder() {
		reason = errUncopyable
	}
	for _, i := range candidates {
		if f.theirs[i].Link {
			return 0, errCopyIsALink
		}
		switch same, err := f.Verify(ctx, l.Entry, f.theirs[i].Entry); {
		case err != nil:
			return 0, errUncompared(err)
		case same:
			return i, nil
		}
		reason = errOtherBytes
	}
	return 0, reason
}

func errUncompared(err error) error {
	return errs.New(nil, "left alone: it could not be compared with its copy: %w", store.Vanished(err))
}

// isPlainCopy is false of a history copy's version, which stands for one write, and
// not for a later one of the same bytes.
func (f *proof) isPlainCopy(ctx context.Context, e driver.Entry) (bool, error) {
	if !f.roots.MayHold(e) {
		return true, nil
	}
	mark, err := f.Dst.Copies.Mark(ctx, e)
	return mark == nil, f.Blame(f.Dst, err)
}

// proveMarker is for a marker above so many versions. It may go if the copy has no
// file at that point either.
func (f *proof) proveMarker(marker driver.Entry, passed int) error {
	var under int
	if passed > 0 {
		twin, proven := f.twins[f.ours[passed-1].VersionID]
		if !proven || !f.ours[passed-1].Deleted {
			return nil // it stays with the version that it hides, or it hid that for no time
		}
		under = twin
	} else {
		under = f.lastBefore(marker)
	}
	if under >= 0 && !f.theirs[under].Deleted {
		return errNotDeleted
	}
	return nil
}

// lastBefore returns the version of the copy that a marker would hide, or -1. It is
// for one that hides nothing any more, as after an earlier purge.
func (f *proof) lastBefore(marker driver.Entry) int {
	end := len(f.theirs)
	for _, twin := range f.twins {
		end = min(end, twin)
	}
	for i, l := range slices.Backward(f.theirs[:end]) {
		if marker.ModTime.IsZero() || !l.ModTime.After(marker.ModTime) {
			return i
		}
	}
	return -1
}
