package mirror

import (
	"context"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/engine"
	"github.com/versofs/versofs/vfs/internal/history"
)

// protection is what each copy of a sync carries, and may lose.
func (o Options) protection() engine.Protection {
	return engine.Protection{
		Locks:             o.History,
		Compliance:        o.CopyCompliance,
		MayLoseEncryption: o.AllowLoss&vfs.LossEncryption != 0,
		MayLoseLocks:      o.AllowLoss&vfs.LossLocks != 0,
	}
}

// transferOf is the copy of an entry, without marks and conditions.
func (r *run) transferOf(e history.Entry) engine.Transfer {
	to := r.Dst.Prefix + e.Key[len(r.Src.Prefix):]
	return engine.Transfer{From: e, ByID: r.Src.ByID(), To: to, Protection: r.opts.protection()}
}

// foreseeLoss returns the refusal of an entry whose copy would lose a protection.
func (r *run) foreseeLoss(ctx context.Context, e history.Entry) error {
	return r.Src.Porter.Foresee(ctx, r.Dst.Porter, r.transferOf(e))
}

// foreseeCopy returns the failure that the copy of an entry would meet.
func (r *run) foreseeCopy(ctx context.Context, e history.Entry) error {
	if err := r.foresee(ctx, e); err != nil {
		return err
	}
	return r.foreseeLoss(ctx, e)
}
