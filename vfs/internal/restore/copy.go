package restore

import (
	"cmp"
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

// matches reports whether a file has the bytes, content type, headers, metadata and tags of a version.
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
	now = r.Store.Public(now)
	then = r.Store.Public(then)
	// A server may write a copy's headers in its own way.
	sameHeaders := now.Headers == then.Headers || mark == restoredFrom(version)
	same := sameBytes && sameHeaders && now.ContentType == then.ContentType && maps.Equal(now.Metadata, then.Metadata)
	// A copy of that very version has all the tags that a copy can be given.
	if !same || mark == restoredFrom(version) || (!store.HasTags(now) && !store.HasTags(then)) {
		return same, nil
	}
	tagsNow, nowErr := r.Store.ReadTags(ctx, t.Key, t.Head.VersionID, now)
	tagsThen, thenErr := r.Store.ReadTags(ctx, t.Key, version.VersionID, then)
	if err := cmp.Or(nowErr, thenErr); !store.IsRefusal(err) {
		return maps.Equal(tagsNow, tagsThen), err
	}
	return true, nil
}

// copy makes a version current, if the file is still as t shows it.
func (r *restorer) copy(ctx context.Context, t timeline.Timeline, from driver.Entry) error {
	commit := &store.Commit{Store: r.Store.Store, Key: t.Key, IfAbsent: !t.Head.Live(), JustListed: !r.conditional}
	if t.Head.Live() {
		commit.IfUnchanged = store.AsSeen(t.Head)
	}
	var written driver.Info
	prepared, refusal := r.Store.PrepareRestore(ctx, from)
	if refusal == nil {
		written, refusal = commit.Copy(ctx, prepared, restored(from, prepared.Source, r.Store.Defaults))
	}
	_, err := commit.Settle(ctx, written, refusal)
	if errs.IsNotExist(refusal) && err != nil && !errors.Is(err, errs.ErrUnknownOutcome) {
		err = refusal // it may be the version that is gone
	}
	if errs.IsKind(err, fs.ErrExist) {
		err = store.ErrWrittenMeanwhile
	}
	overtaken := errs.IsNotExist(err) || errors.Is(err, errs.ErrConflict) || errors.Is(err, store.ErrOvertaken)
	if !overtaken || r.conditional {
		return err
	}
	// Without a condition, another's restore is as good as this one.
	done, failure := r.isRestored(ctx, t, from)
	switch {
	case done:
		return nil
	case failure == nil, errors.Is(err, errs.ErrUnknownOutcome):
		return err
	}
	return failure
}

// restored returns what the copy of a version has: all but its lock, and the marks by
// which it is recognised and dated later.
func restored(from driver.Entry, source driver.Info, defaults driver.WriteOptions) driver.WriteOptions {
	o := store.PropertiesOf(source)
	o.Metadata = map[string]string{}
	maps.Copy(o.Metadata, source.Metadata)
	o.Metadata[originMark] = restoredFrom(from)
	// If the source was itself restored, the earlier time stays.
	o.Metadata[origin.WrittenName] = cmp.Or(o.Metadata[origin.WrittenName], from.ModTime.UTC().Format(time.RFC3339Nano))
	o.Encrypt = source.Encryption == driver.StoreKey
	o.KMSKey = source.KMSKey
	if !store.AsksEncryption(o) {
		o.Encrypt = defaults.Encrypt
		o.KMSKey = defaults.KMSKey
	}
	o.ACL = defaults.ACL
	o.StorageClass = store.ClassOf(source)
	return o
}

// isRestored lists a file again, and reports whether a copy of a version has become
// current. Any other change is an error.
func (r *restorer) isRestored(ctx context.Context, before timeline.Timeline, from driver.Entry) (bool, error) {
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
