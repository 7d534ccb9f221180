package retention

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/report"
)

// This file dates the backups whose names hold no time. A restore or a history copy
// writes old content anew, so the time of the write is not always the backup's.

// completed is when a backup's last file was written, or zero if it never was.
func completed(entries []entry) (last time.Time) {
	for i := range entries {
		if e := &entries[i]; e.role == roleLast && e.IsData() {
			last = history.Later(last, e.ModTime)
		}
	}
	return last
}

// candidates returns a file's newest version, and the older ones that it could have been
// restored from: those of its size that had stopped being current when it was written.
func candidates(file []entry) (newest *entry, older []*entry) {
	i := slices.IndexFunc(file, func(e entry) bool { return e.IsData() })
	if i < 0 {
		return nil, nil
	}
	newest = &file[i]
	interrupted := false
	for k := i + 1; k < len(file); k++ {
		e := &file[k]
		interrupted = interrupted || e.DeleteMarker || e.Replaced.Before(file[k-1].ModTime.Add(-time.Second))
		if interrupted && e.IsData() && e.Size == newest.Size {
			older = append(older, e)
		}
		interrupted = interrupted || !sameBytes(e, newest)
	}
	return newest, older
}

func sameBytes(a, b *entry) bool { return a.Checksum != "" && a.Checksum == b.Checksum }

// dateByOrigin gives complete backups the times that their metadata records.
func (j *job) dateByOrigin(ctx context.Context, all []Decision) error {
	if j.time >= 0 {
		j.doubtCopied(all)
		return nil
	}
	if !j.tree.Store.HasVersions() && !j.tree.Store.MayHideHistory {
		return nil
	}
	var denied atomic.Bool
	return j.tree.Each(ctx, len(all), func(ctx context.Context, i int) error {
		if all[i].State != Complete {
			return nil
		}
		return j.date(ctx, &all[i].Backup, &denied)
	})
}

// doubtCopied marks the backups that would count from their write, where that may be a copy's.
func (j *job) doubtCopied(all []Decision) {
	if !j.tree.Copies.Undated().IsCopy {
		return
	}
	for i := range all {
		all[i].MaybeRestored = all[i].misdated()
	}
}

func (j *job) date(ctx context.Context, b *Backup, denied *atomic.Bool) error {
	var last time.Time
	for file := range files(j.entries(b)) {
		if file[0].role != roleLast || !file[0].Live() {
			continue
		}
		if file[0].misdated {
			b.Time = time.Time{}
			return nil
		}
		metadata, err := j.metadata(ctx, file[0].Key, denied)
		// Without its key, a file under SSE-C shows no metadata.
		unread := errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported)
		if unread {
			err = j.checkUnread()
		}
		if err != nil && !errs.IsNotExist(err) {
			return err
		}
		written := recordedOrigin(file, metadata)
		// A history copy's own time says when a version was written, and not whether by a restore.
		isMarked := metadata[origin.RestoreName] != "" || metadata[origin.WrittenName] != ""
		if written.IsZero() || !isMarked {
			b.MaybeRestored = b.MaybeRestored || (looksRestored(file, unread) && !j.ByWriteTime)
		}
		written = cmp.Or(written, file[0].ModTime)
		last = history.Later(last, written)
	}
	b.Time = last
	return nil
}

// looksRestored reports whether a version without our mark may be a restore all the
// same: another tool's, or one whose mark could not be read. A restore can change the checksum.
func looksRestored(file []entry, unread bool) bool {
	newest, older := candidates(file)
	return slices.ContainsFunc(older, func(e *entry) bool { return unread || sameBytes(e, newest) })
}

// metadata reads that of a current version, unless another has been denied.
func (j *job) metadata(ctx context.Context, key string, denied *atomic.Bool) (map[string]string, error) {
	if denied.Load() {
		return nil, fs.ErrPermission
	}
	// Not by its ID, which takes a further right.
	metadata, err := j.tree.Copies.Metadata(ctx, key, "")
	if errors.Is(err, fs.ErrPermission) {
		denied.Store(true)
	}
	return metadata, err
}

// recordedOrigin is when the bytes of a current version were first written, or zero
// if its metadata shows neither a restore nor a history copy.
func recordedOrigin(file []entry, metadata map[string]string) time.Time {
	written := origin.FirstWritten(file[0].Key, metadata)
	for _, e := range file[1:] {
		if written.IsZero() && metadata[origin.RestoreName] == origin.Restored(e.Key, e.VersionID, e.ETag) {
			written = e.ModTime
		}
	}
	return written
}

// checkUnread refuses write times that may be those of a history copy.
func (j *job) checkUnread() error {
	if j.ByWriteTime || j.tree.Copies.Undated().Denial == nil {
		return nil
	}
	return refusal(j.root, report.GuardWriteTime, "grant the right to read the backups, or "+writeTimeHint,
		"the write times may be those of a history copy: the caller may neither read the backups nor find their original times")
}
