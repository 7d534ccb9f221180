// Package engine lets the packages above vfs use the lister and the sweep of a
// path, without vfs exporting them.
package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/copies"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// Tree is the files below a path, for one operation.
type Tree struct {
	// Prefix is what their keys start with. It is empty at a store's root.
	Prefix string
	Lister *history.Lister
	Copies *copies.Reader
	// Backend deletes versions for good.
	Backend sweep.Backend
	// Hider removes files softly, and spares one whose ETag is no longer the entry's.
	Hider sweep.Backend
	// SeesLocks reports whether reading locks may still tell anything, and why the
	// bucket's settings could not be read.
	SeesLocks func(context.Context) (bool, error)
	// ForeseeAt is Backend.Foresee for a given time, if that is not zero.
	ForeseeAt func(context.Context, history.Entry, time.Time) (refusal, err error)
	// CheckDelete fails if the backend would refuse to delete in this tree.
	CheckDelete func() error
	// Path returns the vfs.Path of a key.
	Path   func(key string) fmt.Stringer
	Caveat string
	// VersionLimit is that of a vfs.VersionLimiter, with retries. On other stores it gives zero.
	VersionLimit func(ctx context.Context, key string) (int, error)
	Porter       Porter
}

// Limit keeps every listing of the tree within a range of the names below it:
// history.Range(opts.KeyRange). It fails if the range can hold no name.
func (t Tree) Limit(names history.Range) error { return t.Lister.Limit(t.Prefix, names) }

// Handle is embedded in vfs.Core. It has nothing exported, so it adds nothing to the API.
type Handle struct {
	open func(p fmt.Stringer, bypassGovernance bool) (Tree, error)
	// operate is an Operation, whose types this package cannot name.
	operate any
}

// NewHandle returns a handle whose paths Open opens with the given function.
func NewHandle[R, O any](open func(p fmt.Stringer, bypassGovernance bool) (Tree, error), operate Operation[R, O]) *Handle {
	return &Handle{open, operate}
}

func (h *Handle) engine() *Handle { return h }

// Open returns the tree of a vfs.Path. It fails for an invalid path, and for one
// that is not a backend's own.
func Open(p fmt.Stringer, bypassGovernance bool) (Tree, error) {
	if holder, ok := p.(interface{ engine() *Handle }); ok && holder.engine() != nil {
		return holder.engine().open(p, bypassGovernance)
	}
	return Tree{}, errs.New(errors.ErrUnsupported, "a %T gives no access to its store's versions", p)
}
