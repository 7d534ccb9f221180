package store

import (
	"context"
	"errors"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// Lifecycle returns the bucket's rules. It fails if the caller may not know, and with
// errors.ErrUnsupported if the store does not tell.
func (s *Store) Lifecycle(ctx context.Context) (rules driver.Lifecycle, err error) {
	reader, ok := s.backend.(driver.LifecycleReader)
	switch {
	case !ok && s.NeverKeepsHistory():
		return rules, nil
	case !ok:
		return rules, errs.New(errors.ErrUnsupported, "this store does not tell what it deletes by itself")
	}
	err = s.call(ctx, "Lifecycle", func(ctx context.Context) (err error) {
		rules, err = reader.Lifecycle(ctx)
		return err
	})
	return rules, err
}

// TellsExpiry reports whether ReadExpiry is worth asking.
func (s *Store) TellsExpiry() bool {
	_, ok := s.backend.(driver.ExpiryReader)
	return ok
}

// ReadExpiry returns what the store says of a current version. It needs no right to read the rules.
func (s *Store) ReadExpiry(ctx context.Context, key string) (driver.Expiry, error) {
	reader, ok := s.backend.(driver.ExpiryReader)
	if !ok {
		return driver.Expiry{}, errs.New(errors.ErrUnsupported, "this store does not tell when a file expires")
	}
	return call(ctx, s, "ReadExpiry", reader.ReadExpiry, key)
}
