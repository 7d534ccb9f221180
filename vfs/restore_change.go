package vfs

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/retry"
)

// originMark names, in a copy's metadata, the version that it was made from.
// Where a copy gets another checksum than its source, only that shows them equal.
const originMark = origin.RestoreName

func restoredFrom(e entry) string { return origin.Restored(e.Key, e.VersionID, e.ETag) }

// matches reports whether a file has the bytes, content type and metadata of a version.
func (r *restorer) matches(ctx context.Context, t timeline, version entry) (bool, error) {
	if !t.head.Live() || t.head.Size != version.Size {
		return false, nil
	}
	now, err := r.calls.stat(ctx, t.key, t.head.VersionID)
	if err != nil {
		return false, err
	}
	mark := now.Metadata[originMark]
	sameBytes := version.Checksum != "" && version.Checksum == t.head.Checksum || mark == restoredFrom(version)
	if !sameBytes && mark == "" {
		return false, nil
	}
	then, err := r.calls.stat(ctx, t.key, version.VersionID)
	if err != nil {
		return false, err
	}
	// Both may be copies of a third version.
	sameBytes = sameBytes || mark == then.Metadata[originMark]
	now, then = r.calls.publicInfo(now), r.calls.publicInfo(then)
	return sameBytes && now.ContentType == then.ContentType && maps.Equal(now.Metadata, then.Metadata), nil
}

// copy makes a version current, if the file is still as t shows it.
func (r *restorer) copy(ctx context.Context, t timeline, from entry) error {
	marks := map[string]string{originMark: restoredFrom(from), origin.WrittenName: from.ModTime.UTC().Format(time.RFC3339Nano)}
	req := CopyRequest{From: Entry(from), IfAbsent: !t.head.Live(), Marks: marks}
	if t.head.Live() {
		head := infoOf(t.head)
		req.IfUnchanged = &head
	}
	attempts := 0
	err := r.calls.link.Do(ctx, func(ctx context.Context, moved func()) error {
		// On S3 a copy can have the ETag of what it replaced, so the condition would
		// not stop a second one.
		if attempts++; attempts > 1 && r.calls.traits.Markers {
			if done, err := r.landed(ctx, t, from); done || err != nil {
				return err
			}
		}
		req.Progress = moved
		return r.calls.request(ctx, "Copy", func(ctx context.Context) error { return r.copier.Copy(ctx, req) })
	})
	if errs.IsKind(err, fs.ErrExist) || errs.IsNotExist(err) || errors.Is(err, ErrConflict) {
		// It may have met the copy whose reply was lost, or another restore's.
		if done, listErr := r.landed(ctx, t, from); done || listErr != nil {
			return listErr
		}
	}
	if errs.IsKind(err, fs.ErrExist) {
		return errWrittenMeanwhile()
	}
	return err
}

// landed lists a file again, and reports whether a copy of a version has become
// current. Any other change is an error.
func (r *restorer) landed(ctx context.Context, before timeline, from entry) (bool, error) {
	now, err := r.calls.timeline(ctx, r.histories, before.key, entry.IsData)
	if err != nil || now.head.Same(before.head) && now.head.Live() == before.head.Live() {
		return false, err
	}
	same, err := r.matches(ctx, now, from)
	if !same && err == nil {
		err = errWrittenMeanwhile()
	}
	return same, err
}

func errWrittenMeanwhile() error {
	return errs.New(ErrChanged, "the file was written or removed after it was listed, so it was left alone")
}

// hide removes a file softly, if head is still its current version. Some servers
// ignore a delete's condition, so each attempt checks first, and none is batched.
func (r *restorer) hide(ctx context.Context, head entry) error {
	attempt := func(ctx context.Context) error {
		// Both turns under the rate cap are taken first, so that the delete follows at once.
		if err := retry.Wait(ctx, 2); err != nil {
			return err
		}
		now, err := r.calls.stat(retry.Prepaid(ctx), head.Key, "")
		switch {
		case err != nil:
			return err
		case now.ETag != head.ETag || orNull(now.VersionID) != head.VersionID:
			return errWrittenMeanwhile()
		}
		unconfirmed, err := r.calls.deleteOne(retry.Prepaid(ctx), DeleteRequest{Entries: []Entry{Entry(head)}, IfUnchanged: true})
		if unconfirmed {
			if _, err := r.calls.stat(ctx, head.Key, ""); err != nil {
				return err
			}
			return errors.New("the store did not confirm the delete")
		}
		return err
	}
	err := r.calls.link.Do(ctx, func(ctx context.Context, _ func()) error { return retry.Hold(ctx, attempt) })
	if errs.IsNotExist(err) {
		return nil
	}
	return err
}
