package backup

import (
	"context"
	"errors"
	"io/fs"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/retention"
)

// Listed is a backup, and the lock that protects its data now.
type Listed struct {
	retention.Backup
	Lock vfs.Lock
	// LockUnknown says that the caller may not read the lock.
	LockUnknown bool
}

// List returns the backups below root, in order of group and then from oldest to newest.
// It reads none of them. Where the store may have locks, it asks for that of each.
func List(ctx context.Context, root vfs.Path, layout retention.Layout, opts ...vfs.SweepOption) (listed []Listed, err error) {
	_, err = withStored(ctx, op.ListBackups, root, layout, opts, func(ctx context.Context, tree *op.Tree, all []retention.Stored) error {
		listed = make([]Listed, len(all))
		return tree.Each(ctx, len(all), func(ctx context.Context, i int) error {
			listed[i].Backup = all[i].Backup
			return listed[i].readLock(ctx, tree, all[i].Files)
		})
	})
	if err != nil {
		return nil, err
	}
	return listed, nil
}

// readLock takes the lock that ends first among the files, since a restore needs them all.
func (l *Listed) readLock(ctx context.Context, tree *op.Tree, files []retention.File) error {
	var weakest vfs.Lock
	for _, f := range files {
		i := newestData(f)
		if i < 0 {
			continue
		}
		refusal, err := tree.Store.Deleter(driver.DeleteRequest{}).Foresee(ctx, f.History[i], tree.Now)
		if errors.Is(err, fs.ErrPermission) {
			l.LockUnknown = true
			return nil
		}
		locked, isLocked := errs.As[*vfs.LockedError](refusal)
		if !isLocked {
			return err
		}
		lock := vfs.Lock{Mode: locked.Mode, RetainUntil: locked.RetainUntil, LegalHold: locked.LegalHold}
		if weakest == (vfs.Lock{}) || endsBefore(lock, weakest) {
			weakest = lock
		}
	}
	l.Lock = weakest
	return nil
}

func endsBefore(a, b vfs.Lock) bool {
	if a.LegalHold != b.LegalHold {
		return b.LegalHold
	}
	return a.RetainUntil.Before(b.RetainUntil)
}
