package vfs

import (
	"context"
	"time"

	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/restore"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Restore makes a copy of one version the file's current version. The copy is
// made on the server, and keeps the content type, metadata and encryption, but
// not a lock. If the file has no such version it fails with [io/fs.ErrNotExist]. If
// the file already matches it, nothing is copied and the report counts it as kept.
//
// Restore, [RestoreTree], [Undelete] and [UndeleteTree] only add to history, unless
// [WithRemoveMarkers] is given. A file is refused if the store might destroy one of its versions, because
// versioning is not known to be enabled. A file that is written meanwhile is left
// alone, and fails with [ErrChanged]. On a plain store they fail with
// [errors.ErrUnsupported].
//
// Vault undeletes a latest version in its place. A restore of another version
// fails there with [errors.ErrUnsupported] if the key is at its limit of
// versions, because the server would drop the oldest.
func Restore(ctx context.Context, p Path, id string, opts ...SweepOption) (Report, error) {
	return restoring(ctx, op.Restore, p, opts, func(ctx context.Context, t *op.Tree) error {
		if id == "" {
			return errEmptyID()
		}
		return restore.Version(ctx, t, id, nil)
	})
}

// RestoreIfUnchanged is [Restore] if the file is still the version that info, from Stat,
// Open or [Write], describes. So a rollback cannot bury a write that its caller has not
// seen. Otherwise it fails with [ErrConflict]. See also [WithIfUnchanged].
//
// The version is compared just before the copy. An S3 server that ignores a copy's condition,
// as MinIO does, can let a write slip in between. That write stays in the history.
func RestoreIfUnchanged(ctx context.Context, p Path, id string, info Info, opts ...SweepOption) (Report, error) {
	return restoring(ctx, op.Restore, p, opts, func(ctx context.Context, t *op.Tree) error {
		if id == "" {
			return errEmptyID()
		}
		if err := store.CheckSeen(info); err != nil {
			return err
		}
		return restore.Version(ctx, t, id, &info)
	})
}

// RestoreTree makes every file below p what it was at the given time, as
// [Restore] does. Files that already match are kept, so a second run changes
// nothing. Files that did not exist then stay, unless [WithRemoveNewer] is given.
// The report counts one entry for each file. It undoes good changes as well as bad
// ones: [WithUntil] and [WithFiles] narrow it to the damage.
//
// The time must not be zero or in the future. It is compared with the store's
// times, which on S3 are whole seconds: there it takes in all of its second.
// WithRemoveNewer refuses a time before the tree's first version with
// [io/fs.ErrInvalid], before any change, unless [WithAllowEmpty] is given. A file
// that was deleted while versioning was suspended fails as in [Undelete].
//
// Vault shows where versions are gone. A file that may have had one of those at
// the time fails with [errors.ErrUnsupported], and is not removed.
//
// Azure does not record when a blob was deleted. A deleted file that was written
// before the time fails there with [errors.ErrUnsupported]; to have those files
// back all the same, call [UndeleteTree] first.
func RestoreTree(ctx context.Context, p Path, at time.Time, opts ...SweepOption) (Report, error) {
	return restoring(ctx, op.RestoreTree, p, opts, func(ctx context.Context, t *op.Tree) error { return restore.Tree(ctx, t, at) })
}

// restoring runs an operation that adds to history.
func restoring(ctx context.Context, kind op.Kind, p Path, opts []SweepOption, work func(context.Context, *op.Tree) error) (Report, error) {
	return op.Run(ctx, kind, p, opts, func(ctx context.Context, t *op.Tree) error {
		if err := t.Store.CheckRestores(); err != nil {
			return err
		}
		return work(ctx, t)
	})
}
