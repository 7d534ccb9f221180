package retention

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/op"
)

// job is one call of Find, Apply or Run.
type job struct {
	*matcher
	tree *op.Tree
	// root is the tree's URL.
	root string

	// hollows counts the verdicts that bear on the plan.
	hollows atomic.Int64
	// due are the backups that need a lock.
	due []dueLock

	mu         sync.Mutex
	locks      map[string]vfs.Lock // of current versions, by key
	passedOver map[string]error    // why each folder, by its name below the root, could not be read
}

// start runs work as one operation.
func start(
	ctx context.Context, kind op.Kind, root vfs.Path, layout Layout, opts []vfs.SweepOption, work func(context.Context, *job) error,
) (vfs.Report, error) {
	if root == nil {
		return vfs.Report{}, errs.Invalid("the path is nil")
	}
	done, err := op.Run(ctx, kind, root, opts, func(ctx context.Context, tree *op.Tree) error {
		m, err := layout.compile()
		if err == nil {
			err = work(ctx, &job{matcher: m, tree: tree, root: root.String(), locks: map[string]vfs.Lock{}})
		}
		if errs.IsNotExist(err) {
			return errs.Classify(nil, err) // callers take that for a tree without backups
		}
		return err
	})
	if own, ok := errs.As[finding](err); ok && !errors.Is(err, errs.ErrLockLifted) {
		return done, own.error
	}
	return done, err
}

// finding is an error that names the root itself, and reaches the caller as it is.
type finding struct{ error }

func (f finding) Unwrap() error { return f.error }

func asFinding(err error) error {
	if err == nil {
		return nil
	}
	return finding{err}
}

// entries unpacks a listed backup's entries, with their keys.
func (j *job) entries(b *Backup) []entry {
	entries := j.unpack(nil, b.Seen)
	for i := range entries {
		if e := &entries[i]; j.Folder {
			e.Key = j.tree.Prefix + b.Name + "/" + e.file
		} else if e.file != "" {
			e.Key = j.tree.Prefix + j.companionPath(b.Name, e.file)
		} else {
			e.Key = j.tree.Prefix + b.Name
		}
	}
	return entries
}
