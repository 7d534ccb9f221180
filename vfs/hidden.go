package vfs

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// HistoryOf returns p with access to its history, if p is on GCS, Azure or memfs
// and says neither versions=true nor versions=false. It returns any other p as it is.
//
// The result can read and restore versions, and prints as p does. It cannot delete
// for good: that fails with [errors.ErrUnsupported], and takes versions=true.
func HistoryOf(p Path) Path {
	c, err := storePath(p)
	if err != nil {
		return p
	}
	if versioned, declined := c.hidden(); versioned.store != nil && !declined {
		return versioned.store.wrap(versioned)
	}
	return p
}

// hidden returns c in the versioned store behind its plain one, or the zero Core.
func (c Core) hidden() (_ Core, declined bool) {
	hider, ok := c.store.backend.(HistoryHider)
	if !ok || c.store.traits.Versioned {
		return Core{}, false
	}
	b, declined := hider.History()
	if b == nil {
		return Core{}, false
	}
	s := &store{backend: b, traits: b.Traits(), wrap: c.store.wrap, typ: c.store.typ, handle: c.handle, borrowed: true}
	s.traits.MaxBatch = max(s.traits.MaxBatch, 1)
	c.store = s
	return c, declined
}

// checkBorrowed keeps a path of [HistoryOf] from destroying more than its URL
// would. The record of a history copy is ours, and holds no data.
func (s *store) checkBorrowed(req DeleteRequest) error {
	isUsers := func(e Entry) bool { return !origin.InRecord("", e.Key) }
	if s.borrowed && req.Permanent && slices.ContainsFunc(req.Entries, isUsers) {
		return errs.HintOption(errs.New(errors.ErrUnsupported, "this path may read the history, and not destroy it"),
			"WithVersions", "open it with WithVersions(), or ?versions=true in the URL")
	}
	return nil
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
	_, err := ask(ctx, "check history", p, func(ctx context.Context, c Core) (struct{}, error) {
		return struct{}{}, c.checkHistory(ctx, options.Collect(opts))
	})
	return err
}

func (c Core) checkHistory(ctx context.Context, o SweepOptions) error {
	versioned, declined := c.hidden()
	if versioned.store == nil || declined {
		return nil
	}
	limits := func(set *SweepOptions) {
		*set = SweepOptions{KeyRange: o.KeyRange, Concurrency: o.Concurrency, RequestRate: o.RequestRate, Logger: o.Logger}
	}
	_, err := record(ctx, options.Measure, versioned, []SweepOption{limits}, findHistory)
	return err
}

// findHistory fails at the first sign that a versioned store keeps or has a history at c.
func findHistory(ctx context.Context, c Core, r *recorder) error {
	found := errs.HintOption(errs.Classify(errors.ErrUnsupported, errs.ErrHiddenHistory),
		"WithVersions", "turn them on with WithVersions() or ?versions=true in the URL, or say ?versions=false to leave them")
	if r.calls.versioningEnabled(ctx) {
		return found
	}
	stays := func(e entry) bool { return !e.Live() || c.store.keepsNamed(e) }
	look := func(chunk *history.Chunk) error {
		if slices.ContainsFunc(chunk.Entries, stays) {
			return found
		}
		return nil
	}
	lister := r.calls.lister
	if !isFolderKey(c.key) && r.opts.KeyRange == (KeyRange{}) {
		// A role for one tree may not list its name as a file.
		if _, err := lister.File(ctx, c.key, 0, history.Window, look); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	q := history.Query{Prefix: c.prefix(), Versions: true}
	return lister.Split(ctx, q, sweep.Listers(r.budget), history.Window, func() func(*history.Chunk) error { return look })
}
