package vfs

import (
	"context"
	"fmt"
	"io"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
	"github.com/versofs/versofs/vfs/internal/engine"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// operateOnPair is operate for two trees, either of which may be a view. The
// report describes the store of dst.
func operateOnPair(ctx context.Context, op options.Operation, src, dst fmt.Stringer, opts []SweepOption, work func(context.Context, *engine.Pair) error) (Report, error) {
	return get(ctx, string(op), src.(Path), func(ctx context.Context) (Report, error) {
		from, fromView, err := present(src.(Path))
		if err != nil {
			return Report{}, err
		}
		to, toView, err := present(dst.(Path))
		if err != nil {
			return Report{}, errs.New(nil, "%s: %w", errs.Quote(dst.String()), err)
		}
		return record(ctx, op, to, opts, func(ctx context.Context, _ Core, r *recorder) error {
			calls := from.store.client()
			if err := calls.lister.Limit(from.prefix(), history.Range(r.opts.KeyRange)); err != nil {
				return err
			}
			// A plain store's removal is its purge, which spares a file that has changed.
			removal := r.sweep(DeleteRequest{Permanent: !to.store.traits.Versioned, Tree: to.prefix()})
			removal.Soft, removal.Selects = true, nil
			selects := func(name string) bool { return r.selectsIn(calls, from.prefix()+name) }
			defer r.noteUnreadLocks(calls, r.calls)
			return work(ctx, &engine.Pair{
				Src: r.side(calls, from, fromView, selects), Dst: r.side(r.calls, to, toView, selects),
				Budget: r.budget, DryRun: r.opts.DryRun, Removal: removal, OneStore: from.store == to.store || sameRoot(from.store, to.store),
				Selects:   selects,
				CheckRoot: func() error { return r.checkTree(to) },
			})
		})
	})
}

// sameRoot reports whether two backends are known to be one bucket of one service.
func sameRoot(a, b *store) bool { return a.locate("")[0].SameRoot(b.locate("")[0]) }

// present returns the Core of a backend's own path, or of the one that a view shows.
func present(p Path) (c Core, v view, err error) {
	if v, ok := asView(p); ok {
		c, err = v.history()
		return c, v, err
	}
	c, err = storePath(p)
	return c, view{}, err
}

func (r *recorder) side(calls *client, c Core, v view, selects func(name string) bool) *engine.Side {
	local := calls.isDisk()
	calls.lister.OnUnreadable = func(folder string, cause error) error {
		if selects(folder[len(c.prefix()):]) {
			return cause
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.report.noteUnreadable(calls.url(folder))
		return nil
	}
	disk, _ := calls.backend.(copying.Disk)
	return &engine.Side{
		Tree: c.tree(calls, false), Recorder: recorderOf{r, calls}, At: v.at, Explain: calls.explain,
		Seen:      func(entries []entry) (entry, error) { return v.seen(entries, calls.traits.Markers) },
		Histories: calls.copies.Dated(), Whole: c.store.client().copies.Dated(),
		Local: local, Marks: calls.traits.Metadata || (local && calls.traits.Marks),
		NamesClash: deleter{client: calls}.NamesClash, Disk: disk,
		Open: func(ctx context.Context, e entry, byID bool) (io.ReadCloser, error) {
			return calls.openListed(ctx, e, byID)
		},
		Facts: calls.factsOf,
		KeepsHistory: func(ctx context.Context) (bool, error) {
			if _, tells := calls.backend.(VersioningReader); !tells && !calls.traits.Versioned && calls.traits.Caveat == "" {
				return false, nil
			}
			enabled := calls.versioningEnabled(ctx)
			return enabled, calls.versioningErr
		},
	}
}

// openListed is engine.Side.Open.
func (c *client) openListed(ctx context.Context, e entry, byID bool) (File, error) {
	id := c.listedID(e, byID)
	f, err := Core{handle: c.handle, store: c.store, key: e.Key}.open(ctx, ReadOptions{VersionID: id})
	if err != nil {
		return nil, vanished(err)
	}
	if err := checkListed(e, id, f.Info()); err != nil {
		_ = f.Close() // nothing was read
		return nil, err
	}
	return f, nil
}

// factsOf is engine.Side.Facts.
func (c *client) factsOf(ctx context.Context, e entry, byID bool) (engine.Facts, error) {
	id := c.listedID(e, byID)
	info, err := c.stat(ctx, e.Key, id)
	if err != nil {
		return engine.Facts{}, err
	}
	return engine.Facts{Sums: info.Checksums, Source: info.Metadata[engine.SourceMark]}, checkListed(e, id, info)
}

// listedID is the ID by which to ask for a listed entry. It is empty for the current file.
func (c *client) listedID(e entry, byID bool) string {
	if byID && c.lister.HasVersions() {
		return e.VersionID
	}
	return ""
}

// checkListed fails if what was asked for by an ID, or by none, is no longer the listed entry.
func checkListed(e entry, id string, now Info) error {
	idTells := id != "" && id != NullVersion
	if !idTells && e.ETag != "" && now.ETag != e.ETag {
		return errs.New(ErrChanged, "it was written again after it was listed")
	}
	return nil
}

// seen is engine.Side.Seen. The zero view is the present.
func (v view) seen(entries []entry, markers bool) (entry, error) {
	want := entry.Live
	if !v.at.IsZero() {
		want = writtenBy(v.at)
	}
	t := timeline{misdated: history.Misdated(entries)}
	for _, e := range entries {
		t.add(e, want, false)
	}
	if v.at.IsZero() {
		return t.found, nil
	}
	switch existed, err := t.existedAt(v.at, markers); {
	case err != nil && t.found.Key == "":
		return entries[len(entries)-1], err
	case err != nil || existed:
		return t.found, err
	}
	return entry{}, nil
}

// recorderOf records the entries of either store of a pair.
type recorderOf struct {
	*recorder
	store *client
}

func (r recorderOf) Entry(e entry, outcome sweep.Outcome, err error) {
	r.entryIn(r.store, e, outcome, err)
}
