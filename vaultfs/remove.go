package vaultfs

import (
	"context"
	"errors"
	"strconv"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

var errChanged = errs.New(driver.ErrChanged, "the file was written or undeleted after it was listed")

func (b *backend) Delete(ctx context.Context, req driver.DeleteRequest) ([]driver.DeleteResult, error) {
	var err error
	switch e := req.Entries[0]; {
	case req.Permanent:
		err = b.destroy(ctx, e)
	case req.IfUnchanged:
		err = b.removeUnchanged(ctx, e)
	default:
		err = b.removeLatest(ctx, e.Key)
	}
	return []driver.DeleteResult{{Err: err}}, nil
}

// removeLatest needs no right to read. So it knows of the version that it deletes only
// that it was created before the reply, whose time is cut to a whole second.
func (b *backend) removeLatest(ctx context.Context, key string) error {
	got, err := b.call(ctx, key, request{endpoint: deleteLatest})
	switch {
	case err != nil:
		return err
	case got.missing:
		return errKeyDeleted
	}
	by := got.date
	if written := b.changes.lastWritten(key); written.After(by) {
		by = written
	}
	b.changes.add(key, deletedLatest(by))
	return nil
}

// removeUnchanged names the version, so that a later one stays whenever it comes.
func (b *backend) removeUnchanged(ctx context.Context, e driver.Entry) error {
	switch m, err := b.metadata(ctx, e.Key); {
	case err != nil:
		return err
	case m.missing:
		return errMissing
	case m.Versions[m.Current].etag(m.Current) != e.ETag:
		return errChanged
	default:
		v := m.Versions[m.Current]
		err := b.change(ctx, deleteVersion, e.Key, versions(m.Current), deletedLatest(v.Created))
		if err != nil || recordOf(m.Custom, m.Current, v).Marks == nil {
			return err
		}
		// A history copy may have gone past it meanwhile, and keeps such a version readable.
		return b.uncover(ctx, e.Key, m.Current)
	}
}

// destroy erases one version, and with the last one the key. It looks first: the
// number may have passed to a new key, or the version may have been undeleted.
func (b *backend) destroy(ctx context.Context, e driver.Entry) error {
	m, err := b.metadata(ctx, e.Key)
	n, _ := strconv.Atoi(e.VersionID)
	v, known := m.Versions[n]
	switch {
	case err != nil:
		return err
	case m.missing:
		return errMissing
	case e.DeleteMarker && (n != m.Current || len(m.stored()) > 0):
		return errChanged
	case e.DeleteMarker:
	case !known || v.etag(n) != e.ETag:
		return errMissing
	case !e.Current && m.live(n):
		return errChanged
	case !v.Destroyed:
		if err := b.change(ctx, destroy, e.Key, versions(n), destroyed(n, v)); err != nil {
			return err
		}
		if n != m.Current && m.live(m.Current) {
			return nil
		}
		// Other versions are being destroyed beside this one. The last to finish sees it.
		if m, err = b.metadata(ctx, e.Key); err != nil {
			return err
		} else if now := m.Versions[n]; now.etag(n) == e.ETag && !now.Destroyed {
			return errors.New("the server answered the destroy, and still has the version")
		}
	}
	if m.missing || len(m.stored()) > 0 || (m.Current == 0 && !e.DeleteMarker) {
		return nil
	}
	return b.change(ctx, deleteMetadata, e.Key, nil, deletedKey(m))
}
