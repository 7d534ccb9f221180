package transfer

import (
	"strings"
	"sync/atomic"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/store"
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
