package copied

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/store"
)

// refuseMount fails if a folder on disk is the other tree's bucket, as where that is
// mounted, or served from the folder. No address shows it, so a file is put on the disk
// for a moment, and looked for in the bucket. sameTimes says that the trees' files are
// dated alike, which has to decide where the disk may not be written.
func (p *purge) refuseMount(ctx context.Context, sameTimes bool) error {
	disk := p.Src
	bucket := p.Dst
	if !disk.Store.IsDisk() {
		disk, bucket = bucket, disk
	}
	if p.DryRun || !disk.Store.IsDisk() || bucket.Store.IsDisk() {
		return nil
	}
	name := ".versofs-probe-" + strings.ToLower(rand.Text())
	err := disk.Store.WriteRecord(ctx, disk.Prefix+name, strings.NewReader(""))
	switch {
	case err != nil && sameTimes:
		return errs.New(nil, "the two trees may be one, and no file could be written to find out: %w", err)
	case err != nil:
		return ctx.Err()
	}
	_, missing := bucket.Store.Stat(ctx, bucket.Prefix+name, "")
	if err := disk.Store.Remove(context.WithoutCancel(ctx), disk.Prefix+name); err != nil {
		left := errs.Quote(disk.Store.URL(disk.Prefix + name))
		return errs.Hint(errs.New(nil, "the empty file %s, which tells the two trees apart, is left: %w", left, err), "remove it")
	}
	switch {
	case missing == nil:
		return errs.Invalid("it is the same tree as %s: a file that is written to one shows in the other", errs.Quote(p.Dst.Store.URL(p.Dst.Prefix)))
	case errs.IsNotExist(missing), store.IsRefusal(missing):
		return nil
	}
	return p.Blame(bucket, missing)
}
