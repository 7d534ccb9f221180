package store

import (
	"context"
	"errors"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// BackendID returns the ID by which the backend knows a version.
func (s *Store) BackendID(id string) (string, error) {
	switch {
	case s.Versioned:
		return id, nil
	case id == "" || id == driver.NullVersion:
		return "", nil
	}
	return "", ErrPlain
}

// Hidden returns the versioned store behind a plain one, or nil. declined says that
// the user has asked for a plain store.
func (s *Store) Hidden() (versioned *Store, declined bool) {
	hider, ok := s.backend.(driver.HistoryHider)
	if !ok || s.Versioned {
		return nil, false
	}
	b, declined := hider.History()
	if b == nil {
		return nil, false
	}
	versioned = New(b)
	versioned.borrowed = true
	return versioned, declined
}

// NeverKeepsHistory reports whether every write and delete is known to be for good.
func (s *Store) NeverKeepsHistory() bool { return !s.Versioned && !s.MayHideHistory }

// Outlasts reports whether an entry outlasts a write or a Remove even while versioning is off.
func (s *Store) Outlasts(e driver.Entry) bool {
	return (s.Markers || s.KeepsNamed) && e.VersionID != driver.NullVersion
}

// KeepsHistory reports whether a write or a removal keeps what it replaces. It fails
// if the caller may not know, and with errors.ErrUnsupported if the store does not tell.
func (c *Client) KeepsHistory(ctx context.Context) (bool, error) {
	return c.versioning.get(func() (bool, error) {
		if reader, ok := c.backend.(driver.VersioningReader); ok {
			return c.ask(ctx, "VersioningEnabled", reader.VersioningEnabled)
		}
		if c.NeverKeepsHistory() {
			return false, nil
		}
		return false, errSilent
	})
}

// IsKnownToKeepHistory is KeepsHistory for a caller to whom a doubt is a no.
func (c *Client) IsKnownToKeepHistory(ctx context.Context) bool {
	keeps, _ := c.KeepsHistory(ctx)
	return keeps
}

// VersionLimit returns how many versions a key can hold, or zero for any number.
func (s *Store) VersionLimit(ctx context.Context, key string) (int, error) {
	limiter, ok := s.backend.(driver.VersionLimiter)
	if !ok {
		return 0, nil
	}
	return call(ctx, s, "VersionLimit", limiter.VersionLimit, key)
}

// CheckRestores fails unless the store can make an old version current again.
func (s *Store) CheckRestores() error {
	if !s.Versioned {
		return ErrPlain
	}
	if _, ok := s.backend.(driver.Copier); !ok {
		return errs.New(errors.ErrUnsupported, "this store cannot copy a version")
	}
	return nil
}

// CheckRestore asks a store that may drop versions whether restoring one would cost another.
func (s *Store) CheckRestore(ctx context.Context, from driver.Entry) error {
	checker, ok := s.backend.(driver.CopyChecker)
	if !ok {
		return nil
	}
	return s.call(ctx, "CheckCopy", func(ctx context.Context) error { return checker.CheckCopy(ctx, from) })
}
