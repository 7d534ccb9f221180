package vfs

import (
	"context"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// Remove implements [Path].
func (c Core) Remove(ctx context.Context) error {
	return op.Do(ctx, "remove", c, func(ctx context.Context) error {
		if err := c.remove(ctx); !errs.IsNotExist(err) {
			return err
		}
		return nil
	})
}

func (c Core) remove(ctx context.Context) error {
	file := c.ref()
	if err := file.CheckFile(); err != nil {
		return err
	}
	return file.Store.NewClient().Remove(ctx, file.Key)
}

// RemoveIfUnchanged is [Path.Remove] if the file is still the version that info, from Stat,
// Open or [Write], describes. That is how a lock file is released. A file that has been
// written or removed since fails with [ErrConflict]. If a reply is lost and the file is then
// no longer that version, it fails with [ErrUnknownOutcome]: nothing shows who removed it.
//
// The version is compared just before the delete. An S3 server that ignores a delete's
// condition, as MinIO does, can let a write slip in between. See also [WithIfUnchanged].
func RemoveIfUnchanged(ctx context.Context, p Path, info Info) error {
	_, err := op.Ask(ctx, "remove", p, func(ctx context.Context, file store.Ref) (struct{}, error) {
		if err := file.CheckFile(); err != nil {
			return struct{}{}, err
		}
		return struct{}{}, file.NewClient().RemoveIfUnchanged(ctx, file.Key, info)
	})
	return err
}

// RemoveAll implements [Path].
func (c Core) RemoveAll(ctx context.Context) error {
	_, err := op.Run(ctx, op.Remove, c.path(), []SweepOption(nil), sweep.RemoveTree)
	return err
}

// RemoveTree is [Path.RemoveAll] with options and a report. The files' history
// stays where the store keeps one. Where versioning is known not to be enabled,
// the data goes for good and the report is not Versioned.
func RemoveTree(ctx context.Context, p Path, opts ...SweepOption) (Report, error) {
	var forGood bool
	done, err := op.Run(ctx, op.Remove, p, opts, func(ctx context.Context, t *op.Tree) error {
		err := sweep.RemoveTree(ctx, t)
		if done := t.Report(); done.Versioned && done.Removed.Entries() > 0 {
			keeps, unknown := t.Store.KeepsHistory(ctx)
			forGood = !keeps && unknown == nil
		}
		return err
	})
	done.Versioned = done.Versioned && !forGood
	return done, err
}
