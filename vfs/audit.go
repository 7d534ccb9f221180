package vfs

import (
	"context"

	"github.com/versofs/versofs/vfs/internal/audit"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/report"
)

// Audit tells whether the tree below p is protected, and changes nothing. It asks:
//
//   - Does the bucket keep history, and for how long can a delete be undone?
//   - Will a lifecycle rule take current files, etcd-manager's control files, or a history copy's record?
//   - Can versions be locked?
//   - Which hidden data will no rule ever free?
//
// retention.Audit adds the checks of a folder of backups.
//
// Dangers are findings, not errors. So is a setting that the store does not tell or the
// caller may not read, whose level is [report.LevelUnchecked]. It is an error if the tree
// cannot be listed. It lists [HistoryOf] p once, in bounded memory, and takes no option that chooses files.
func Audit(ctx context.Context, p Path, opts ...SweepOption) (found report.Audit, err error) {
	_, err = op.Run(ctx, op.Audit, HistoryOf(p), opts, func(ctx context.Context, t *op.Tree) (err error) {
		found, err = audit.Tree(ctx, t, nil)
		return err
	})
	return found, err
}
