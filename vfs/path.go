package vfs

import (
	"context"
	"io"

	"github.com/versofs/versofs/vfs/driver"
)

// Path names a file, and the tree below that name, in a store. Paths are
// immutable and safe for concurrent use, and building one does no I/O.
//
// Path gains no methods: further abilities are functions of this package.
type Path interface {
	// String returns a URL that the same [Mux] opens as this path.
	String() string
	// Base returns the last element of the key, or "" at a store's root.
	Base() string
	// Join returns a path below this one. Elements may hold slashes, and spare
	// ones are dropped. Join can neither climb nor stand still: with "..", ".",
	// an empty element or no element at all, every operation on the result
	// fails with [io/fs.ErrInvalid].
	Join(elem ...string) Path

	// Stat describes the file.
	Stat(ctx context.Context) (Info, error)
	// Open starts reading the file. ctx governs the reads too.
	Open(ctx context.Context, opts ...ReadOption) (File, error)
	// ReadFile returns the file's content. It refuses a file over 4 GiB.
	ReadFile(ctx context.Context) ([]byte, error)
	// WriteFile replaces the file's content. If it fails, a reader sees either
	// the old content or all of the new. If data is a regular [io/fs.File] that
	// changes while it is read, the write fails with [ErrDamaged].
	WriteFile(ctx context.Context, data io.Reader, opts ...WriteOption) error
	// CreateFile writes the file only if it is absent, atomically. Otherwise it
	// fails with [io/fs.ErrExist].
	CreateFile(ctx context.Context, data io.Reader, opts ...WriteOption) error
	// ReadDir returns the files and folders one level down, sorted by key.
	// [IsFolder] tells them apart. A missing folder is empty.
	ReadDir(ctx context.Context) ([]Path, error)
	// ReadTree returns every file below, sorted by key. Like ReadDir, it refuses
	// more than ten million; [Walk] streams any number.
	ReadTree(ctx context.Context) ([]Path, error)

	// Remove removes the file. Its history stays where the store keeps one.
	// Removing a missing file is not an error.
	Remove(ctx context.Context) error
	// RemoveAll is Remove for every file below. It refuses a store's root.
	RemoveAll(ctx context.Context) error
	// RemoveAllVersions deletes the file for good: every version and delete
	// marker of exactly this key. On a plain store (see [IsVersioned]) it is a
	// Remove. If nothing at all is stored it fails with [io/fs.ErrNotExist].
	RemoveAllVersions(ctx context.Context) error
}

// File is an open file. A transfer that is cut resumes where it stopped. If the file
// has been replaced meanwhile, that takes a version that is still stored and may be
// read by its ID. Otherwise the read fails with [ErrConflict].
//
// Close may be called while another goroutine reads. That Read then fails with
// [io/fs.ErrClosed].
//
// A read of the whole file is checked against the store's checksum, if it has
// one. Where they differ, the last Read gives [ErrDamaged] in place of its bytes.
type File interface {
	io.ReadCloser
	// Info describes the version that is read. Its Size is that of the whole
	// file, also when a range is read.
	Info() Info
}

// NullVersion is the ID of a version written without versioning, and of every
// file in a plain store. It is the only ID that a store reuses.
const NullVersion = driver.NullVersion

// Info describes one version of a file: its size, time, ETag, ID and more.
type Info = driver.Info

// Checksums are those that a store vouches for, of a file's whole content.
type Checksums = driver.Checksums
