package store

import (
	"context"
	"errors"
	"maps"
	"strings"
	"unicode"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// IsDisk reports whether the store is this machine's.
func (s *Store) IsDisk() bool { return s.Disk() != nil }

// Disk is nil unless the store is one.
func (s *Store) Disk() driver.Disk {
	disk, _ := s.backend.(driver.Disk)
	return disk
}

// CopiesFrom reports whether the server may be able to copy from another store.
func (s *Store) CopiesFrom(source *Store) bool {
	_, ok := s.backend.(driver.Copier)
	return ok && source.Place().Protocol == s.Place().Protocol && source.Place().Service == s.Place().Service
}

// Prepared is a version that the server is ready to copy. A [Commit] makes the copy.
type Prepared struct {
	// Source is what the backend shows of the version, reserved metadata included.
	Source driver.Info

	copy    driver.Copy
	restore bool
	// attempts counts those at the look. After several, a listing before it is no longer fresh.
	attempts int
}

// PrepareCopy looks at a version in a store of which CopiesFrom is true.
func (s *Store) PrepareCopy(ctx context.Context, source *Store, from driver.Entry) (Prepared, error) {
	return s.prepare(ctx, driver.CopyRequest{Source: source.backend, From: from})
}

// PrepareRestore looks at a version that is to be copied onto its own key.
func (s *Store) PrepareRestore(ctx context.Context, from driver.Entry) (Prepared, error) {
	return s.prepare(ctx, driver.CopyRequest{Source: s.backend, From: from, Restore: true})
}

func (s *Store) prepare(ctx context.Context, req driver.CopyRequest) (Prepared, error) {
	p := Prepared{restore: req.Restore}
	err := s.call(ctx, "PrepareCopy", func(ctx context.Context) (err error) {
		p.attempts++
		p.copy, p.Source, err = s.backend.(driver.Copier).PrepareCopy(ctx, req)
		return err
	})
	return p, err
}

// Encrypts reports whether the store encrypts a write that does not ask for it.
func (c *Client) Encrypts(ctx context.Context) (bool, error) {
	target, ok := c.backend.(driver.CopyTarget)
	if !ok {
		return false, errs.New(errors.ErrUnsupported, "its backend has no way to")
	}
	return c.encryption.get(func() (bool, error) { return c.ask(ctx, "Encrypts", target.Encrypts) })
}

// Fits reports whether the backend says what it can keep of a copy.
func (s *Store) Fits() bool {
	_, ok := s.backend.(driver.CopyTarget)
	return ok
}

// CheckKey fails, without I/O, for a key that cannot be written. A disk cannot hold
// a folder placeholder.
func (s *Store) CheckKey(key string) error {
	if err := s.checkKeyLen(key); err != nil {
		return err
	}
	if target, ok := s.backend.(driver.CopyTarget); ok {
		return target.CheckKey(key)
	}
	return Ref{Key: key}.CheckFile()
}

// Fit returns o without the properties that the store cannot keep.
func (s *Store) Fit(o driver.WriteOptions) driver.WriteOptions {
	o.Metadata = maps.Clone(o.Metadata)
	o.Tags = maps.Clone(o.Tags)
	// GCS takes text that no header can carry.
	copying.DropMetadata(o.Metadata, func(name, value string) bool { return !s.Metadata || checkMetadata(name, value) != nil })
	for _, h := range HeadersOf(&o.Headers) {
		if !s.Headers || hasControl(*h.Value) {
			*h.Value = ""
		}
	}
	if !s.Metadata || hasControl(o.ContentType) {
		o.ContentType = ""
	}
	if !s.Tags {
		o.Tags = nil
	}
	if target, ok := s.backend.(driver.CopyTarget); ok {
		target.Fit(&o)
	}
	return o
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }
