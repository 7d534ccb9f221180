package transfer

import (
	"strings"
	"sync/atomic"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/store"
)

const (
	// copyMemory is the most that one copy is taken to hold.
	copyMemory = 128 << 20
	// A backend holds a stream in parts of this size, and at most so many.
	streamPart, streamParts = 8 << 20, 4
)

// Target is a tree that copies are made to.
type Target struct {
	*store.Client
	prefix string
	// noServerCopy is set once the server has refused a copy to this tree that
	// could then be streamed.
	noServerCopy atomic.Bool
}

// NewTarget returns the tree below a prefix, outside which nothing is written.
func NewTarget(client *store.Client, prefix string) *Target {
	return &Target{Client: client, prefix: prefix}
}

// CanHold fails, without I/O, for a whole key that cannot be written in the tree.
func (t *Target) CanHold(key string) error {
	if !strings.HasPrefix(key, t.prefix) || key == "" {
		return errs.Invalid("the key %q is not below the target", key)
	}
	return t.CheckKey(key)
}

// memoryFor is what the copy of a file holds.
func memoryFor(size int64) int64 {
	if size <= store.SmallWrite {
		return max(size, 0)
	}
	// S3 makes the parts of a very large file so large that a thousand hold it, and has two at a time.
	return max(min(size/streamPart+1, streamParts)*streamPart, min(size/1000*2, copyMemory))
}
