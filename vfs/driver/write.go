package driver

import "io"

// WriteRequest asks to store a file.
type WriteRequest struct {
	Key string
	// Body is the content. If Size is known, Body is an io.ReadSeeker of at most
	// 5 MiB and a failed Write is tried again. Otherwise Size is -1, Body can be
	// read once, and the backend uploads it in bounded memory, retrying the parts
	// itself.
	Body io.Reader
	Size int64
	// IfAbsent makes the write fail, with fs.ErrExist, if the file exists. The
	// check and the write are atomic, as they are for IfUnchanged, which fails
	// with ErrConflict.
	IfAbsent bool
	WriteOptions
}

// WriteOptions holds what the write options of package vfs set.
type WriteOptions struct {
	ContentType  string
	Metadata     map[string]string
	ACL          string
	Encrypt      bool
	KMSKey       string
	StorageClass string
	Lock         Lock
	IfUnchanged  *Info
	SizeHint     int64 // zero if the length is unknown
}
