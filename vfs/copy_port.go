package vfs

import (
	"context"
	"io"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/engine"
)

// This module's backends know more about copies than the contract asks. Any
// other is read and written as usual, and keeps its content type and metadata.
type (
	exporter interface {
		// Export is Read of a whole version, which also fills in the headers and the tags.
		Export(ctx context.Context, req ReadRequest, d *copying.Details) (io.ReadCloser, Info, error)
	}
	importer interface {
		// CheckKey refuses, without I/O, a key that cannot be written.
		CheckKey(key string) error
		// Fit drops what the store cannot keep.
		Fit(d *copying.Details)
		// Import is Write, with the job's headers and tags.
		Import(ctx context.Context, req WriteRequest, job *copying.Job) error
	}
	serverCopier interface {
		// CopyFrom makes one attempt at a copy from a backend of the same service,
		// of the current version if req.From has no ID. It sets the job's size.
		CopyFrom(ctx context.Context, source Backend, to string, req CopyRequest, job *copying.Job) error
	}
	locator interface {
		// Locate returns every place at which a key or a prefix is.
		Locate(key string) []copying.Place
	}
)

const (
	// copyMemory is what the copies to one tree may hold together.
	copyMemory = 128 << 20
	// A backend holds a stream in parts of this size, and at most so many.
	streamPart, streamParts = 8 << 20, 4
)

// port is a tree as the source or the target of copies.
type port struct {
	*client
	prefix string
	memory *semaphore.Weighted
	// noServerCopy is set once the server has refused to copy to this tree.
	noServerCopy atomic.Bool
}

func newPort(c *client, prefix string) *port {
	return &port{client: c, prefix: prefix, memory: semaphore.NewWeighted(copyMemory)}
}

// memoryFor is what the copy of a file holds.
func memoryFor(size int64) int64 {
	if size <= smallWrite {
		return max(size, 0)
	}
	return min(size/streamPart+1, streamParts) * streamPart
}

func (p *port) CanHold(key string) error {
	if !strings.HasPrefix(key, p.prefix) || key == "" {
		return errs.Invalid("the key %q is not below the target", key)
	}
	if err := p.checkKeyLen(key); err != nil {
		return err
	}
	if to, ok := p.backend.(importer); ok {
		return to.CheckKey(key)
	}
	return Core{key: key}.checkFile()
}

func (p *port) CopyTo(ctx context.Context, dst engine.Porter, t engine.Transfer) (engine.Transferred, error) {
	return (&transfer{Transfer: t, src: p, dst: dst.(*port)}).run(ctx)
}
