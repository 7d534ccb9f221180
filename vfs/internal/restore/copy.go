package restore

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/timeline"
)

// originMark names, in a copy's metadata, the version that it was made from.
// Where a copy gets another checksum than its source, only that shows them equal.
const originMark = origin.RestoreName

func restoredFrom(e driver.Entry) string { return origin.Restored(e.Key, e.VersionID, e.ETag) }

// matches reports whether a file has the bytes, content type and metadata of a version.
func (r *restorer) matches(ctx context.Context, t timeline.Timeline, version driver.Entry) (bool, error) {
	if !t.Head.Live() || t.Head.Size != version.Size {
		return false, nil
	}
	now, err := r.Store.Stat(ctx, t.Key, t.Head.VersionID)
	if err != nil {
		return false, err
	}
	mark := now.Metadata[originMark]
	sameBytes := (version.Checksum != "" && version.Checksum == t.Head.Checksum) || mark == restoredFrom(version)
	if !sameBytes && mark == "" {
		return false, nil
	}
	then, err := r.Store.Stat(ctx, t.Key, version.VersionID)
	if err != nil {
		return false, err
	}
	// Both may be copies of a third version.
	sameBytes = sameBytes || mark == then.Metadata[originMark]
	now, then = r.Store.Public(now), r.Store.Public(then)
	return sameBytes && now.ContentType == then.ContentType && maps.Equal(now.Metadata, then.Metadata), nil
}

// copy makes a version current, if the file is still as t shows it.
func (r *restorer) copy(ctx context.Context, t timeline.Timeline, from driver.Entry) error {
	marks := map[string]string{originMark: restoredFrom(from), origin.WrittenName: from.ModTime.UTC().Format(time.RFC3339Nano)}
	req := driver.CopyRequest{From: from, IfAbsent: !t.Head.Live(), Marks: marks}
	if t.Head.Live() {
		head := store.InfoOf(t.Head)
		req.IfUnchanged = &head
	}
	attempts := 0
	err := r.Store.Link.Do(ctx, func(ctx context.Context, moved func()) error {
		// On S3 a copy can have the ETag of what it replaced, so the condition would
		// not stop a second one.
		if attempts++; attempts > 1 && r.Store.Markers {
			if done, err := r.landed(ctx, t, from); done || err != nil {
				return err
			}
		}
		req.Progress = moved
		return r.Store.RestoreOnce(ctx, req)
	})
	if errs.IsKind(err, fs.ErrExist) || errs.IsNotExist(err) || errors.Is(err, errs.ErrConflict) {
		// It may have met the copy whose reply was lost, or another restore's.
		if done, listErr := r.landed(ctx, t, from); done || listErr != nil {
			return listErr
		}
	}
	if errs.IsKind(err, fs.ErrExist) {
		return store.ErrWrittenMeanwhile
	}
	return err
}

// landed lists a file again, and reports whether a copy of a version has become
// current. Any other change is an error.
func (r *restorer) landed(ctx context.Context, before timeline.Timeline, from driver.Entry) (bool, error) {
	now, err := timeline.Of(ctx, r.Store, r.histories, before.Key, driver.Entry.IsData)
	untouched := now.Head.Same(before.Head) && now.Head.Live() == before.Head.Live()
	if err != nil || untouched {
		return false, err
	}
	same, err := r.matches(ctx, now, from)
	if !same && err == nil {
		err = store.ErrWrittenMeanwhile
	}
	return same, err
}
