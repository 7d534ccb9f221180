package mirror

import (
	"context"
	"errors"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/pair"
	"github.com/versofs/versofs/vfs/internal/transfer"
)

// isThere reports whether the target has a source's bytes. Without evidence it has
// not: copying costs no more than reading both, and leaves a record for the next run.
func (r *run) isThere(ctx context.Context, src, dst driver.Entry) (bool, error) {
	same, err := r.compare(ctx, src, dst)
	if errors.Is(err, vfs.ErrDamaged) || errors.Is(err, vfs.ErrChanged) {
		return false, nil // if it is the source, the copy will find that too
	}
	return same, err
}

func (r *run) compare(ctx context.Context, src, dst driver.Entry) (bool, error) {
	if r.opts.Checksum && pair.Compare(src, dst) != pair.OtherSize {
		return r.isProven(ctx, src, dst)
	}
	found, err := r.Prove(ctx, src, dst)
	leavesRecord := r.Dst.KeepsMarks() && r.Src.Identifies(src)
	if found == pair.Unproven && err == nil && !leavesRecord && !dst.Unreadable {
		return r.SameBytes(ctx, src, dst) // or each run would write the file again
	}
	return found == pair.Equal, err
}

// isProven compares the properties too, so that a copy mends them.
func (r *run) isProven(ctx context.Context, src, dst driver.Entry) (bool, error) {
	differences, err := transfer.Versions{r.Src.Version(src), r.Dst.Version(dst)}.Differences(ctx)
	same := len(differences) == 0 && err == nil
	if same && !pair.Vouched(src, dst) {
		return r.SameBytes(ctx, src, dst)
	}
	return same, err
}
