package store

import "github.com/versofs/versofs/vfs/driver"

// CanSign reports whether the backend makes links. Its credentials may still be unfit.
func (s *Store) CanSign() bool {
	_, ok := s.backend.(driver.Signer)
	return ok
}

// CanAbortUploads reports whether the backend lists unfinished uploads.
func (s *Store) CanAbortUploads() bool {
	_, ok := s.backend.(driver.UploadAborter)
	return ok
}
