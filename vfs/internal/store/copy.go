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
	for _, value := range HeadersByName(&o.Headers) {
		if !s.Headers || hasControl(*value) {
			*value = ""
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
