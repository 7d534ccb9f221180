package memfs

import (
	"cmp"
	"context"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Delete(_ context.Context, req driver.DeleteRequest) ([]driver.DeleteResult, error) {
	if n := len(req.Entries); n == 0 || n > maxBatch {
		return nil, errs.Invalid("a batch takes from 1 to %d entries, not %d", maxBatch, n)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	results := make([]driver.DeleteResult, len(req.Entries))
	for i, e := range req.Entries {
		if req.Permanent && b.traits.Versioned {
			results[i].Err = b.deleteVersion(e, req.BypassGovernance)
		} else {
			results[i] = b.deleteFile(e, req.IfUnchanged)
		}
	}
	return results, nil
}

func (b *bucket) deleteVersion(e driver.Entry, bypassGovernance bool) error {
	v := b.find(e.Key, cmp.Or(e.VersionID, driver.NullVersion))
	if v == nil {
		return errMissing()
	}
	if now := v.entry(false); v.null && !e.ModTime.IsZero() && (now.ETag != e.ETag || !now.ModTime.Equal(e.ModTime)) {
		return errs.New(driver.ErrChanged, "the null version has been written again")
	}
	return b.destroy(v, bypassGovernance)
}

func (b *backend) deleteFile(e driver.Entry, ifUnchanged bool) driver.DeleteResult {
	current, err := b.findData(e.Key, "")
	switch {
	case err != nil && (ifUnchanged || !b.traits.Versioned):
		return driver.DeleteResult{Err: err}
	case ifUnchanged && !current.is(e.ETag, e.VersionID):
		return driver.DeleteResult{Err: errs.New(driver.ErrChanged, "the file has been written again")}
	}
	if err := b.add(e.Key, nil, driver.Lock{}); err != nil || !b.traits.Markers {
		return driver.DeleteResult{Err: err}
	}
	return driver.DeleteResult{Marked: true, MarkerID: b.newest(e.Key).id()}
}
