package store

import (
	"context"
	"errors"
	"io"
	"strings"
	"unicode"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// This module's backends know more about copies than the contract asks. Any
// other is read and written as usual, and keeps its content type and metadata.
type (
	exporter interface {
		// Export is Read of a whole version, which also fills in the headers, the
		// tags and the protection.
		Export(ctx context.Context, req driver.ReadRequest, d *copying.Details) (io.ReadCloser, driver.Info, error)
	}
	describer interface {
		// Describe is Stat, which also fills in the headers and the protection, and
		// tells whether there are tags.
		Describe(ctx context.Context, req driver.StatRequest, d *copying.Details) (driver.Info, error)
	}
	tagReader interface {
		// ReadTags fails with errors.ErrUnsupported if the store has none after all.
		ReadTags(ctx context.Context, req driver.StatRequest) (map[string]string, error)
	}
	encrypter interface {
		// Encrypts reports whether a write that does not ask for it is stored encrypted.
		Encrypts(ctx context.Context) (bool, error)
	}
	lockChecker interface {
		// CheckLock fails with errors.ErrUnsupported if a write cannot have such a lock,
		// although the store has others.
		CheckLock(ctx context.Context, lock driver.Lock) error
	}
	wholeLocker interface {
		// ReadWholeLock is ReadLock on a store whose periods and holds need a right each. If
		// only one may be read, it returns that, and a denial with copying.ErrHalfLock.
		ReadWholeLock(ctx context.Context, req driver.StatRequest) (driver.Lock, error)
	}
	importer interface {
		// CheckKey refuses, without I/O, a key that cannot be written.
		CheckKey(key string) error
		// Fit drops what the store cannot keep.
		Fit(d *copying.Details)
		// Import is Write, with the job's headers and tags.
		Import(ctx context.Context, req driver.WriteRequest, job *copying.Job) error
	}
	serverCopier interface {
		// CopyFrom makes one attempt at a copy from a backend of the same service,
		// of the current version if req.From has no ID. It sets the job's size.
		// Once it has seen the source, ask tells it the copy's encryption, class and lock.
		CopyFrom(ctx context.Context, source driver.Backend, to string, req driver.CopyRequest, ask func(copying.Protection) (driver.WriteOptions, error), job *copying.Job) error
	}
	locator interface {
		// Locate returns every place at which a key or a prefix is.
		Locate(key string) []copying.Place
	}
)

// IsDisk reports whether the store is this machine's.
func (s *Store) IsDisk() bool { return s.Disk() != nil }

// Disk is nil unless the store is one.
func (s *Store) Disk() copying.Disk {
	disk, _ := s.backend.(copying.Disk)
	return disk
}

// NamesClash reports whether the store cannot have a file "a" beside "a/b". It
// is known once the store has been listed.
func (s *Store) NamesClash() bool {
	teller, ok := s.backend.(interface{ NamesClash() bool })
	return ok && teller.NamesClash()
}

// Describes reports whether Describe tells more than Stat.
func (s *Store) Describes() bool {
	_, ok := s.backend.(describer)
	return ok
}

// Describe returns what a version has beside its bytes and its tags.
func (s *Store) Describe(ctx context.Context, key, id string) (d copying.Details, info driver.Info, err error) {
	if from, ok := s.backend.(describer); ok {
		err = s.call(ctx, "Stat", func(ctx context.Context) (err error) {
			d = copying.Details{}
			info, err = from.Describe(ctx, driver.StatRequest{Key: key, VersionID: id}, &d)
			return err
		})
	} else {
		info, err = s.Stat(ctx, key, id)
	}
	d.ContentType = info.ContentType
	d.Metadata = info.Metadata
	return d, info, err
}

// ReadTags fails with errors.ErrUnsupported if the store has none.
func (s *Store) ReadTags(ctx context.Context, key, id string) (map[string]string, error) {
	reader, ok := s.backend.(tagReader)
	if !ok {
		return nil, errs.New(errors.ErrUnsupported, "this store has no tags")
	}
	return call(ctx, s, "ReadTags", reader.ReadTags, driver.StatRequest{Key: key, VersionID: id})
}

// Encrypts reports whether the store encrypts a write that does not ask for it.
func (c *Client) Encrypts(ctx context.Context) (bool, error) {
	teller, ok := c.backend.(encrypter)
	if !ok {
		return false, errs.New(errors.ErrUnsupported, "its backend has no way to")
	}
	return c.encryption.get(func() (bool, error) { return c.ask(ctx, "Encrypts", teller.Encrypts) })
}

// Imports reports whether the backend says what it can keep of a copy.
func (s *Store) Imports() bool {
	_, ok := s.backend.(importer)
	return ok
}

// CheckKey fails, without I/O, for a key that cannot be written. A disk cannot hold
// a folder placeholder.
func (s *Store) CheckKey(key string) error {
	if err := s.checkKeyLen(key); err != nil {
		return err
	}
	if to, ok := s.backend.(importer); ok {
		return to.CheckKey(key)
	}
	return Ref{Key: key}.CheckFile()
}

// Fit drops what the store cannot keep.
func (s *Store) Fit(d *copying.Details) {
	// GCS takes text that no header can carry.
	d.DropMetadata(func(name, value string) bool { return !s.Metadata || checkMetadata(name, value) != nil })
	for name, value := range d.Headers {
		if strings.ContainsFunc(value, unicode.IsControl) {
			d.DropHeaders(name)
		}
	}
	to, ok := s.backend.(importer)
	if !ok {
		d.DropTags(copying.All)
	}
	if !s.Metadata || strings.ContainsFunc(d.ContentType, unicode.IsControl) {
		d.DropContentType()
	}
	if ok {
		to.Fit(d)
	} else {
		d.DropHeaders()
	}
}

// ImportOnce makes one attempt at writing a copy. request is given the context that
// it is sent with.
func (s *Store) ImportOnce(ctx context.Context, job *copying.Job, request func(context.Context) driver.WriteRequest) error {
	return s.once(ctx, "Write", func(ctx context.Context) error {
		if to, ok := s.backend.(importer); ok {
			return to.Import(ctx, request(ctx), job)
		}
		return s.backend.Write(ctx, request(ctx))
	})
}

// CopiesFrom reports whether the server may be able to copy from another store.
func (s *Store) CopiesFrom(source *Store) bool {
	_, ok := s.backend.(serverCopier)
	return ok && source.Place().Protocol == s.Place().Protocol && source.Place().Service == s.Place().Service
}

// CopyFromOnce makes one attempt at a copy on the server, from a store of which CopiesFrom is true.
func (s *Store) CopyFromOnce(ctx context.Context, source *Store, to string, req driver.CopyRequest,
	ask func(context.Context, copying.Protection) (driver.WriteOptions, error), job *copying.Job,
) error {
	return s.once(ctx, "Copy", func(ctx context.Context) error {
		within := func(has copying.Protection) (driver.WriteOptions, error) { return ask(ctx, has) }
		return s.backend.(serverCopier).CopyFrom(ctx, source.backend, to, req, within, job)
	})
}
