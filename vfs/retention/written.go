package retention

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/internal/history"
)

// This file dates the backups whose names hold no time. A restore or a history copy
// writes old content anew, so the time of the write is not always the backup's.

// firstWritten is when a backup was completed as far as its listing tells, or zero if it never was.
func firstWritten(entries []entry) (completed time.Time) {
	for file := range files(entries) {
		if file[0].role == roleLast {
			completed = history.Later(completed, listedOrigin(file))
		}
	}
	return completed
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

// listedOrigin is when the bytes of a file's newest version were written, before any restore.
func listedOrigin(file []entry) time.Time {
	newest, older := candidates(file)
	if newest == nil || newest.misdated {
		return time.Time{}
	}
	written := newest.ModTime
	for _, e := range older {
		if sameBytes(e, newest) {
			written = earlier(written, e.ModTime)
		}
	}
	return written
}

// dateByOrigin gives complete backups the times that their metadata records.
func (j *job) dateByOrigin(ctx context.Context, all []Decision) error {
	if j.time >= 0 || !j.tree.Lister.HasVersions() {
		return nil
	}
	var denied atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(j.budget.Concurrency())
	for i := range all {
		if b := &all[i].Backup; b.State == Complete {
			group.Go(func() error { return j.date(ctx, b, &denied) })
		}
	}
	return j.fail(group.Wait())
}

func (j *job) date(ctx context.Context, b *Backup, denied *atomic.Bool) error {
	var completed time.Time
	for file := range files(j.entries(b)) {
		if file[0].role != roleLast || !file[0].Live() {
			continue
		}
		metadata, err := j.metadata(ctx, file[0].Key, denied)
		if errors.Is(err, fs.ErrPermission) {
			err = j.checkUnread(b, file)
		}
		if err != nil && !errs.IsNotExist(err) {
			return err
		}
		completed = history.Later(completed, recordedOrigin(file, metadata))
	}
	b.Time = completed
	return nil
}

// metadata reads that of a current version, unless another has been denied.
func (j *job) metadata(ctx context.Context, key string, denied *atomic.Bool) (map[string]string, error) {
	if denied.Load() {
		return nil, fs.ErrPermission
	}
	defer j.progress()
	// Not by its ID, which takes a further right.
	metadata, err := j.tree.Lister.Metadata(ctx, key, "")
	if errors.Is(err, fs.ErrPermission) {
		denied.Store(true)
	}
	return metadata, err
}

// recordedOrigin is listedOrigin with what the current version's metadata adds.
func recordedOrigin(file []entry, metadata map[string]string) time.Time {
	written := listedOrigin(file)
	if recorded := origin.FirstWritten(metadata); !recorded.IsZero() {
		return earlier(written, recorded)
	}
	for _, e := range file[1:] {
		if metadata[origin.RestoreName] == origin.Restored(e.Key, e.VersionID, e.ETag) {
			return earlier(written, e.ModTime)
		}
	}
	return written
}

// checkUnread refuses to go by a write time that only the metadata could have corrected.
func (j *job) checkUnread(b *Backup, file []entry) error {
	if j.ByWriteTime {
		return nil
	}
	const hint = "grant the right to read the backups, or " + writeTimeHint
	if j.tree.Lister.Undated().Denial != nil {
		return refusal(j.root.String(), "ByWriteTime", hint,
			"the write times may be those of a history copy: the caller may neither read the backups nor find their original times")
	}
	newest, older := candidates(file)
	if len(older) > 0 && !slices.ContainsFunc(older, func(e *entry) bool { return sameBytes(e, newest) }) {
		return refusal(j.root.String(), "ByWriteTime", hint,
			"%q may have been restored from an older version, and the caller may not read whether it was", b.Name)
	}
	return nil
}
