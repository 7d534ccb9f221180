package mirror

import (
	"context"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/transfer"
)

// protection is what each copy of a sync carries, and may lose.
func (o Options) protection() transfer.Protection {
	return transfer.Protection{
		Locks:             o.History,
		Compliance:        o.CopyCompliance,
		MayLoseEncryption: o.AllowLoss&vfs.LossEncryption != 0,
		MayLoseLocks:      o.AllowLoss&vfs.LossLocks != 0,
	}
}

// transferOf is the copy of an entry, without marks and conditions.
func (r *run) transferOf(e driver.Entry) transfer.Request {
	to := r.Dst.Prefix + e.Key[len(r.Src.Prefix):]
	return transfer.Request{From: e, ByID: r.Src.ByID(), To: to, Protection: r.opts.protection()}
}

// foreseeLoss returns the refusal of an entry whose copy would lose a protection.
func (r *run) foreseeLoss(ctx context.Context, e driver.Entry) error {
	return transfer.Foresee(ctx, r.Src.Store, r.to, r.transferOf(e))
}

// foreseeCopy returns the failure that the copy of an entry would meet.
func (r *run) foreseeCopy(ctx context.Context, e driver.Entry) error {
	if err := r.foresee(ctx, e); err != nil {
		return err
	}
	return r.foreseeLoss(ctx, e)
}
