package vfs

import (
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// RemoveAllVersions implements [Path].
func (c Core) RemoveAllVersions(ctx context.Context) error {
	if !c.ref().Store.Versioned {
		// Not Purge, whose listing would need a further permission.
		return op.Do(ctx, "purge", c, c.remove)
	}
	_, err := Purge(ctx, c.path())
	return err
}

// Purge is [Path.RemoveAllVersions] with options and a report: it deletes every
// version and delete marker of one file. A version written after its listing is
// spared. It takes [WithOnlyDeleted].
func Purge(ctx context.Context, p Path, opts ...SweepOption) (Report, error) {
	return op.Run(ctx, op.Purge, p, opts, func(ctx context.Context, t *op.Tree) error {
		if err := checkDeletedShow(ctx, t); err != nil {
			return err
		}
		return sweep.PurgeFile(ctx, t)
	})
}

// PurgeTree deletes every version and delete marker below p, for good. It takes
// [WithOnlyDeleted]. A tree with nothing in it is no error.
//
// Servers can skip keys, so unless something was refused it ends by listing the
// tree again, and purges what that shows. Files written meanwhile may go too.
func PurgeTree(ctx context.Context, p Path, opts ...SweepOption) (Report, error) {
	return op.Run(ctx, op.Purge, p, opts, func(ctx context.Context, t *op.Tree) error {
		if err := checkDeletedShow(ctx, t); err != nil {
			return err
		}
		return sweep.PurgeTree(ctx, t)
	})
}

// checkDeletedShow refuses a purge of deleted files on a path that hides them.
func checkDeletedShow(ctx context.Context, t *op.Tree) error {
	if !t.OnlyDeleted {
		return nil
	}
	return checkHistory(ctx, t.Ref(), t.Settings)
}

// PurgeVersion deletes one version or delete marker of a file, for good. If the
// file has no such entry it fails with [fs.ErrNotExist].
//
// Removing the current entry while older ones exist changes what readers see,
// so it fails with [ErrConflict] unless [WithExposeOlder] is given.
func PurgeVersion(ctx context.Context, p Path, id string, opts ...SweepOption) (Report, error) {
	return op.Run(ctx, op.PurgeVersion, p, opts, func(ctx context.Context, t *op.Tree) error {
		_, err := t.Store.BackendID(id)
		if id == "" {
			err = errEmptyID()
		}
		if err = errors.Join(t.CheckFile(), err); err != nil {
			return err
		}
		return sweep.PurgeVersion(ctx, t, id)
	})
}

// PurgeVersions deletes exactly the given versions, for good, in shared batches
// and without listing their tree again. They come from [Versions] or
// [TreeVersions] on root or a path joined to it, with each file's together and
// in the order listed. Any other version ends the call. The error then matches
// [fs.ErrInvalid], unless earlier versions have been deleted by then.
//
// A file's current entry goes last. If older entries were not given, it fails
// with [ErrConflict] instead.
//
// A current [NullVersion] is deleted as Remove would. On S3 that includes
// whatever has been written under its name since, so list shortly before.
func PurgeVersions(ctx context.Context, root Path, versions iter.Seq[Version], opts ...SweepOption) (Report, error) {
	return op.Run(ctx, op.PurgeVersions, root, opts, func(ctx context.Context, t *op.Tree) error {
		var foreign error
		err := sweep.ForGood(t).Run(ctx, func(_ context.Context, feed *sweep.Feed) error {
			for v := range versions {
				var key string
				key, foreign = keyOf(v, t)
				if foreign != nil {
					return foreign
				}
				if err := feed.Choose(sweep.Choice{Entry: v.entry(key), Position: int(v.position), Oldest: v.oldest}); err != nil {
					return err
				}
			}
			return nil
		})
		if foreign != nil && errors.Is(err, foreign) && t.Budget.Requests() > 0 && !t.DryRun {
			return errors.New(foreign.Error() + ", and the versions before it may have been deleted")
		}
		return err
	})
}

// keyOf returns the key of a listed version at or below root.
func keyOf(v Version, root *op.Tree) (string, error) {
	at, err := store.Of(v.Path)
	if err != nil || v.position == 0 || v.ID == "" {
		return "", errs.Invalid("version %q did not come from a listing", v.ID)
	}
	inside := at.Key == root.Key || strings.HasPrefix(at.Key, root.Prefix)
	if at.Store != root.Store.Store || !inside {
		return "", errs.Invalid("%s was not listed from this path", errs.Quote(v.Path.String()))
	}
	return at.Key, nil
}
