package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// Sign returns a link to a version. Without an ID that is the current one, by its own
// ID if it has one and may be read by it.
func (s *Store) Sign(ctx context.Context, version driver.Entry, life time.Duration) (driver.Link, error) {
	signer, ok := s.backend.(driver.Signer)
	if !ok {
		return driver.Link{}, errs.New(errors.ErrUnsupported, "this store has no signed links")
	}
	id, err := s.linkedVersion(ctx, version)
	if err != nil {
		return driver.Link{}, err
	}
	return call(ctx, s, "Sign", signer.Sign, driver.SignRequest{Key: version.Key, VersionID: id, Life: life})
}

// linkedVersion reads as the link will: signing alone succeeds for any name.
func (s *Store) linkedVersion(ctx context.Context, e driver.Entry) (id string, _ error) {
	info, err := s.Stat(ctx, e.Key, e.VersionID)
	if err = cmp.Or(err, CheckListed(e, e.VersionID, info)); err != nil {
		return "", err
	}
	id = s.Public(info).VersionID
	if e.VersionID != "" || id == driver.NullVersion {
		return e.VersionID, nil
	}
	// Reading by ID is another right.
	if _, err = s.Stat(ctx, e.Key, id); errors.Is(err, fs.ErrPermission) {
		return "", nil
	}
	return id, err
}
