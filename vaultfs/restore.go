package vaultfs

import (
	"context"
	"errors"
	"io/fs"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// restoration is a version that is to become current.
type restoration struct {
	backend *backend
	version driver.Entry
}

// PrepareCopy only restores.
func (b *backend) PrepareCopy(ctx context.Context, req driver.CopyRequest) (_ driver.Copy, none driver.Info, _ error) {
	if !req.Restore {
		return nil, none, errs.New(errors.ErrUnsupported, "Vault does not copy")
	}
	from, err := b.listed(ctx, req.From)
	if err != nil {
		return nil, none, err
	}
	return restoration{backend: b, version: req.From}, from.info(), nil
}

// listed reads a version, which may be deleted.
func (b *backend) listed(ctx context.Context, e driver.Entry) (secret, error) {
	s, err := b.named(ctx, e.Key, e.VersionID)
	if err == nil && s.etag() != e.ETag {
		err = errMissing
	}
	return s, err
}

// Write writes an older version again, whatever its shape. The latest version is
// undeleted in its place: it cannot be read before it is current anyway.
func (r restoration) Write(ctx context.Context, to driver.WriteRequest) (none driver.Info, _ error) {
	b := r.backend
	key := to.Key
	from, err := b.listed(ctx, r.version) // it may have been destroyed since the look
	if err != nil {
		return none, err
	}
	head, err := b.secret(ctx, key, 0)
	if err != nil {
		return none, err
	}
	n := from.Metadata.Number
	if head.Metadata.Number == n {
		return head.Metadata.info(), b.revive(ctx, key, head)
	}
	if err := head.meets(to.IfAbsent, to.IfUnchanged); err != nil {
		return none, err
	}
	if from.missing {
		if err := b.uncover(ctx, key, n); err != nil {
			return none, err
		}
		if from, err = b.secret(ctx, key, n); err != nil {
			return none, err
		} else if from.missing {
			return none, errMissing
		}
	}
	written, err := b.put(ctx, key, head.Metadata.Number, from.Data, func(ctx context.Context) error {
		_, err := b.listed(ctx, r.version)
		return err
	})
	return written.info(), err
}

// revive undeletes the latest version. Vault says nothing if it passes one over.
func (b *backend) revive(ctx context.Context, key string, head secret) error {
	if !head.missing {
		return nil
	}
	n := head.Metadata.Number
	if err := b.change(ctx, undelete, key, versions(n), undeleted(n, head.Metadata.version)); err != nil {
		return err
	}
	switch now, err := b.secret(ctx, key, 0); {
	case err != nil:
		return err
	case now.gone():
		return errMissing
	case now.etag() != head.etag():
		return driver.Classify(fs.ErrExist, fs.ErrExist)
	case now.missing:
		return errors.New("the server answered the undelete, and the version is still deleted")
	}
	return nil
}

// uncover undeletes a version below the latest, which changes nothing for a
// reader of the file. Vault then forgets when it was deleted, so that is noted first.
func (b *backend) uncover(ctx context.Context, key string, n int) error {
	m, err := b.metadata(ctx, key)
	v := m.Versions[n]
	if err != nil || n >= m.Current || v.Destroyed || !m.deleted(n) {
		return err
	}
	if r := recordOf(m.Custom, n, v); r.Deleted == 0 && v.deletedBy(m.Versions[n+1].Created) {
		r.Created = v.Created.UnixNano()
		r.Deleted = v.Deletion.UnixNano()
		if err := b.note(ctx, key, m, patch{recordName(n): r.encode()}); err != nil {
			return err
		}
	}
	return b.change(ctx, undelete, key, versions(n), undeleted(n, v))
}
