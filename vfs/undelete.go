package vfs

import (
	"context"

	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/restore"
)

// Undelete brings a deleted file back, by restoring its newest version as
// [Restore] does. The delete marker stays in its history. It takes
// [WithDeletedSince] and [WithRemoveMarkers].
//
// If nothing is stored it fails with [io/fs.ErrNotExist], and if the file is not
// deleted with [ErrConflict]. A file of which only delete markers remain is an
// error too.
//
// On S3 a delete while versioning is suspended destroys the null version and
// leaves no trace of it. What is left of such a file may be out of date, so it
// fails with ErrConflict unless [WithExposeOlder] is given. So does a file in
// Vault whose latest version was destroyed.
func Undelete(ctx context.Context, p Path, opts ...SweepOption) (Report, error) {
	return restoring(ctx, op.Undelete, p, opts, restore.Undelete)
}

// UndeleteTree is [Undelete] for every deleted file below p, however long ago it
// was deleted, unless [WithDeletedSince] is given. Live files, and those with no
// version left, count as kept; but one that was deleted while versioning was
// suspended fails.
//
// Azure does not record when a blob was deleted. With WithDeletedSince, a deleted
// file that was written before that time fails there with [errors.ErrUnsupported].
func UndeleteTree(ctx context.Context, p Path, opts ...SweepOption) (Report, error) {
	return restoring(ctx, op.Undelete, p, opts, restore.UndeleteTree)
}
