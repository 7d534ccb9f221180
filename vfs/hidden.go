package vfs

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// HistoryOf returns p with access to its history, if p is on GCS, Azure or memfs
// and says neither versions=true nor versions=false. It returns any other p as it is.
//
// The result can read and restore versions, and prints as p does. It cannot delete
// for good: that fails with [errors.ErrUnsupported], and takes versions=true.
func HistoryOf(p Path) Path {
	c, own := coreOf(p)
	if !own || c.ref().Err != nil {
		return p
	}
	if versioned, declined := c.ref().Store.Hidden(); versioned != nil && !declined {
		return store.Beside(c.door, store.Ref{Store: versioned, Key: c.Key()})
	}
	return p
}

// CheckHistory fails with [errors.ErrUnsupported] if a purge of p, as a file or a
// tree, would leave a history that nobody has chosen to leave. That is so if p is
// on GCS, Azure or memfs, says neither versions=true nor versions=false, and its
// bucket has versioning enabled or has old versions there. For any other store it
// sends no request.
//
// Where versioning is not known to be enabled, it lists the tree up to the first
// old version. Of the options it uses [WithKeyRange], [WithConcurrency],
// [WithRequestRate] and [WithLogger], and ignores the others.
func CheckHistory(ctx context.Context, p Path, opts ...SweepOption) error {
	_, err := op.Ask(ctx, "check history", p, func(ctx context.Context, at store.Ref) (struct{}, error) {
		return struct{}{}, checkHistory(ctx, at, opt.Collect(opts).Settings)
	})
	return err
}

func checkHistory(ctx context.Context, at store.Ref, o op.Settings) error {
	versioned, declined := at.Store.Hidden()
	if versioned == nil || declined {
		return nil
	}
	limits := op.Settings{KeyRange: o.KeyRange, Concurrency: o.Concurrency, RequestRate: o.RequestRate, Logger: o.Logger}
	return op.Inner(ctx, op.ListVersions, store.Ref{Store: versioned, Key: at.Key}, limits, findHistory)
}

// findHistory fails at the first sign that a versioned store keeps or has a history there.
func findHistory(ctx context.Context, t *op.Tree) error {
	found := store.Refuse(report.GuardHiddenHistory, errs.Classify(errors.ErrUnsupported, errs.ErrHiddenHistory),
		"turn them on with WithVersions() or ?versions=true in the URL, or say ?versions=false to leave them")
	if t.Store.IsKnownToKeepHistory(ctx) {
		return found
	}
	stays := func(e driver.Entry) bool { return !e.Live() || t.Store.Outlasts(e) }
	look := func(chunk *history.Chunk) error {
		if slices.ContainsFunc(chunk.Entries, stays) {
			return found
		}
		return nil
	}
	lister := t.Lister
	if !store.IsFolderKey(t.Key) && t.KeyRange == (history.Range{}) {
		// A role for one tree may not list its name as a file.
		if _, err := lister.File(ctx, t.Key, 0, history.Window, look); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	q := driver.ListRequest{Prefix: t.Prefix, Versions: true}
	return lister.Split(ctx, q, t.Listers(), history.Window, func() func(*history.Chunk) error { return look })
}
