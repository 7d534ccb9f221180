package memfs

import (
	"cmp"
	"context"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

func (b *backend) Delete(_ context.Context, req vfs.DeleteRequest) ([]vfs.DeleteResult, error) {
	if n := len(req.Entries); n == 0 || n > maxBatch {
		return nil, errs.Invalid("a batch takes from 1 to %d entries, not %d", maxBatch, n)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	results := make([]vfs.DeleteResult, len(req.Entries))
	for i, e := range req.Entries {
		if req.Permanent && b.traits.Versioned {
			results[i].Err = b.deleteVersion(e, req.BypassGovernance)
		} else {
			results[i] = b.deleteFile(e, req.IfUnchanged)
		}
	}
	return results, nil
}

func (b *bucket) deleteVersion(e vfs.Entry, bypassGovernance bool) error {
	v := b.find(e.Key, cmp.Or(e.VersionID, vfs.NullVersion))
	if v == nil {
		return errMissing()
	}
	if now := v.entry(false); v.null && !e.ModTime.IsZero() && (now.ETag != e.ETag || !now.ModTime.Equal(e.ModTime)) {
		return errs.New(vfs.ErrChanged, "the null version has been written again")
	}
	return b.destroy(v, bypassGovernance)
}

func (b *backend) deleteFile(e vfs.Entry, ifUnchanged bool) vfs.DeleteResult {
	current, err := b.findData(e.Key, "")
	switch {
	case err != nil && (ifUnchanged || !b.traits.Versioned):
		return vfs.DeleteResult{Err: err}
	case ifUnchanged && current.content.etag != e.ETag:
		return vfs.DeleteResult{Err: errs.New(vfs.ErrChanged, "the file has been written again")}
	}
	if err := b.add(e.Key, nil, vfs.Lock{}); err != nil || !b.traits.Markers {
		return vfs.DeleteResult{Err: err}
	}
	return vfs.DeleteResult{Marked: true, MarkerID: b.newest(e.Key).id()}
}
