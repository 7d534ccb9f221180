package driver

import (
	"context"
	"io"
)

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
	// BeforeCommit, if not nil, is for a backend that retries a write's steps itself. It
	// calls this before each attempt at the step that makes the file visible, and gives
	// up with its error. So vfs finds an attempt that has landed without its reply: that is
	// an error too, which the backend returns as it is, after it has cleared up.
	BeforeCommit func(context.Context) error
	// Claimed says that other users of versofs are kept off the key by a claim, so that a
	// condition which the server may ignore is worth no further request.
	Claimed bool
	// Progress is set for a [Copy], and is to be called whenever one in many steps completes
	// a step. A copy that is silent for a minute counts as stalled.
	Progress func()

	// The rest is set for a copy that is read and written, and matters only to a [Disk].

	// Confined says that nothing may be written outside the prefix Tree, whatever
	// links are below it.
	Confined bool
	Tree     string
	// Listed says that a listing has shown the key in this spelling.
	Listed bool
	// Access, if not empty, is the most that may be given: first to the file, and then to
	// each new folder from the file's own upwards. The last counts for all above it.
	Access []Access
}

// WriteOptions holds what the write options of package vfs set.
type WriteOptions struct {
	ContentType  string
	Headers      Headers
	Metadata     map[string]string
	Tags         map[string]string
	ACL          string
	Encrypt      bool
	KMSKey       string
	StorageClass string
	Lock         Lock
	IfUnchanged  *Info
	SizeHint     int64 // zero if the length is unknown
}
