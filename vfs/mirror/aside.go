package mirror

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/transfer"
)

// putAside comes before the removal of what is in a copy's way, which is for good and
// cannot wait for that copy. The file that has the disputed name, the old one or the
// new one, is first stored under another. If that fails, the way is not cleared.
func (r *run) putAside(ctx context.Context) error {
	r.plan.aside = ".versofs-aside-" + strings.ToLower(rand.Text()[:8])
	for _, name := range slices.Sorted(maps.Keys(r.plan.ways)) {
		err := r.copyAside(ctx, r.plan.ways[name])
		if store.EndsRun(ctx, err) {
			return errs.Classify(nil, err)
		}
		if err != nil {
			delete(r.plan.ways, name)
			r.plan.blocked[name] = err
		}
	}
	return ctx.Err()
}

func (r *run) copyAside(ctx context.Context, f file) error {
	req := transfer.Request{To: r.Dst.Prefix + f.name + r.plan.aside, Protection: r.opts.protection()}
	if !f.inSource() {
		if r.DryRun || f.dst[0].Link {
			return nil
		}
		req.From = f.dst[0]
		_, err := transfer.Copy(ctx, r.Dst.Store, r.to, req)
		return err
	}
	if err := r.checkSourceLink(f); err != nil {
		return err
	}
	if r.DryRun {
		return r.foreseeCopy(ctx, f.src[0])
	}
	req.From = f.src[0]
	req.ByID = r.Src.ByID()
	_, err := r.transfer(ctx, req)
	return err
}

// dropAsides follows the copies. After a failure the files stay, and a later run removes
// them as any that the source lacks.
func (r *run) dropAsides(ctx context.Context) error {
	if r.DryRun || r.refused.Load() {
		return nil
	}
	for name := range r.plan.ways {
		key := r.Dst.Prefix + name + r.plan.aside
		if err := r.Dst.Store.Remove(ctx, key); err != nil && !errs.IsNotExist(err) {
			return r.Blame(r.Dst, r.Dst.Name(driver.Entry{Key: key}, err))
		}
	}
	return nil
}
