package vfs

import (
	"context"
	"errors"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/copied"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/pair"
	"github.com/versofs/versofs/vfs/internal/store"
)

// PurgeCopied is [PurgeTree] for only what a copy of the tree is proven to have.
// Any other entry stays, and fails with [ErrConflict], or with what kept it from being
// compared. So does what is written, or comes to light, after the first listing.
// A file's current entry stays for as long
// as an older one does.
//
// A version is proven by one with the same time and bytes, as in a history copy. A
// current version is also proven by a current file with the same bytes. Bytes are
// compared by their checksums, or else read on both sides. A delete is proven if the
// copy has it too. Locks are not compared: [Diff] does that.
//
// The copy must also have the version's content type, headers, metadata and tags, unless
// [WithCopyLoss] waives that. That goes also for what its store cannot hold, but for
// the content type, which most uploaders guess for every file.
//
// It refuses trees that overlap, and a history copy that is unfinished. It takes
// [WithFilter] and [WithKeyRange], which limit both trees.
func PurgeCopied(ctx context.Context, p, copiedTo Path, opts ...SweepOption) (Report, error) {
	if copiedTo == nil {
		return Report{}, store.Fail(op.PurgeCopied.Name, p.String(), errs.Invalid("the copy is nil"))
	}
	return op.RunOnTwo(ctx, op.PurgeCopied, p, HistoryOf(copiedTo), opts, func(ctx context.Context, src, dst *op.Tree) error {
		if !src.At.IsZero() || !dst.At.IsZero() {
			return errs.New(errors.ErrUnsupported, "a view of the past is read-only, and has no versions")
		}
		return copied.Purge(ctx, pair.New(src, dst))
	})
}

// WithCopyLoss lets [PurgeCopied] delete versions although their copies lack this. Only
// [LossMetadata] matters to it, and saves the requests for comparing.
func WithCopyLoss(loss Loss) SweepOption {
	return func(o *sweepOptions) { o.MayLoseMetadata = o.MayLoseMetadata || loss&LossMetadata != 0 }
}
