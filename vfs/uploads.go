package vfs

import (
	"context"
	"time"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/uploads"
)

// AbortUploads discards the unfinished multipart uploads to one file that have
// had no new part for the given time, which must be above zero. It deletes
// nothing else. An upload whose age the store does not tell stays, and fails if it
// holds data.
//
// The report counts them in each tally's Uploads and Bytes, so a dry run measures
// them. Those that a filter spares are not counted. A store that
// cannot list them fails with [errors.ErrUnsupported].
func AbortUploads(ctx context.Context, p Path, idle time.Duration, opts ...SweepOption) (Report, error) {
	return op.Run(ctx, op.AbortUploads, p, opts, func(ctx context.Context, t *op.Tree) error {
		if err := t.CheckFile(); err != nil {
			return err
		}
		return uploads.Abort(ctx, t, driver.ListRequest{Prefix: t.Key, Exact: true}, idle)
	})
}

// AbortTreeUploads is [AbortUploads] for every name below p. MinIO cannot list those.
func AbortTreeUploads(ctx context.Context, p Path, idle time.Duration, opts ...SweepOption) (Report, error) {
	return op.Run(ctx, op.AbortUploads, p, opts, func(ctx context.Context, t *op.Tree) error {
		if err := t.CheckRoot(); err != nil {
			return err
		}
		return uploads.Abort(ctx, t, driver.ListRequest{Prefix: t.Prefix}, idle)
	})
}
