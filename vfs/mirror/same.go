package mirror

import (
	"context"

	"github.com/versofs/versofs/vfs/internal/engine"
	"github.com/versofs/versofs/vfs/internal/history"
)

// isThere reports whether the target has a source's bytes. Without evidence it has
// not: copying costs no more than reading both, and leaves a record for the next run.
func (r *run) isThere(ctx context.Context, src, dst history.Entry) (bool, error) {
	verdict := engine.Compare(src, dst)
	vouched := verdict == engine.Same && !src.ChecksumDeclared && !dst.ChecksumDeclared
	if r.opts.Checksum && !vouched && verdict != engine.OtherSize {
		return r.SameBytes(ctx, src, dst)
	}
	found, err := r.Prove(ctx, src, dst)
	if found == engine.Unproven && err == nil && !r.Dst.Marks && !dst.Unreadable {
		return r.SameBytes(ctx, src, dst) // or each run would write the file again
	}
	return found == engine.Equal, err
}
