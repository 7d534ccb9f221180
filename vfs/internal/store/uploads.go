package store

import (
	"context"
	"errors"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// Uploads is a store's unfinished uploads.
type Uploads struct {
	store   *Store
	backend driver.UploadAborter
}

// Uploads fails if the store cannot list them.
func (s *Store) Uploads() (Uploads, error) {
	backend, ok := s.backend.(driver.UploadAborter)
	if !ok {
		return Uploads{}, errs.New(errors.ErrUnsupported, "unfinished uploads cannot be listed in this store")
	}
	return Uploads{s, backend}, nil
}

// List returns one page.
func (u Uploads) List(ctx context.Context, req driver.ListRequest) (driver.UploadPage, error) {
	return call(ctx, u.store, "ListUploads", u.backend.ListUploads, req)
}

// Read completes a listed upload from its parts.
func (u Uploads) Read(ctx context.Context, listed driver.UploadEntry) (driver.UploadEntry, error) {
	return call(ctx, u.store, "ReadUpload", u.backend.ReadUpload, listed)
}

// ReadOnce makes one attempt at Read.
func (u Uploads) ReadOnce(ctx context.Context, listed driver.UploadEntry) (driver.UploadEntry, error) {
	return once(ctx, u.store, "ReadUpload", u.backend.ReadUpload, listed)
}

// AbortOnce makes one attempt.
func (u Uploads) AbortOnce(ctx context.Context, listed driver.UploadEntry) error {
	return u.store.once(ctx, "AbortUpload", func(ctx context.Context) error { return u.backend.AbortUpload(ctx, listed) })
}
