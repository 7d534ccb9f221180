package vfs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"unsafe"

	"github.com/versofs/versofs/vfs/internal/engine"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// The engine cannot import this package, so it has twins of the contract's
// structs. The conversions below stop compiling if a pair drifts apart.

// entry is the engine's Entry, which this package also works with.
type entry = history.Entry

// source is a store as a lister sees it.
type source struct{ *client }

func (s source) URL(key string) string { return s.url(key) }

func (s source) List(ctx context.Context, q history.Query) (history.Page, error) {
	page, err := request(ctx, s.store, "List", s.backend.List, ListRequest(q))
	for _, folder := range slices.Sorted(maps.Keys(page.Unreadable)) {
		err = cmp.Or(err, s.lister.PassOver(folder, page.Unreadable[folder]))
	}
	entries := unsafe.Slice((*entry)(unsafe.SliceData(page.Entries)), len(page.Entries))
	return history.Page{Entries: entries, Folders: page.Folders, Next: page.Next, Seamless: page.Seamless, Now: page.Now}, err
}

func (s source) Current(ctx context.Context, key string) (entry, error) {
	info, err := request(ctx, s.store, "Stat", s.backend.Stat, StatRequest{Key: key})
	return entry{Key: key, VersionID: orNull(info.VersionID), Size: info.Size, ModTime: info.ModTime, ETag: info.ETag, Stamp: info.Stamp, Link: info.Link, Current: true}, err
}

func (s source) Metadata(ctx context.Context, key, versionID string) (map[string]string, error) {
	info, err := s.stat(ctx, key, versionID)
	return info.Metadata, err
}

func (s source) Read(ctx context.Context, key string) ([]byte, error) {
	return s.path(key).ReadFile(ctx)
}

// deleter is a store as a sweep sees it.
type deleter struct {
	*client
	template DeleteRequest
}

func (d deleter) MaxBatch() int { return d.traits.MaxBatch }

func (d deleter) VersioningEnabled(ctx context.Context) bool { return d.versioningEnabled(ctx) }

func (d deleter) NamesClash() bool {
	store, ok := d.backend.(interface{ NamesClash() bool })
	return ok && store.NamesClash()
}

func (d deleter) Delete(ctx context.Context, entries []entry) ([]sweep.Result, error) {
	req := d.template
	req.Entries = unsafe.Slice((*Entry)(unsafe.SliceData(entries)), len(entries))
	// A plain store has no IDs by which to spare a later write, but has conditions.
	req.IfUnchanged = req.IfUnchanged || (req.Permanent && !d.traits.Versioned)
	req.Permanent = req.Permanent && d.lister.HasVersions()
	if err := d.checkBorrowed(req); err != nil {
		return nil, err
	}
	results, err := request(ctx, d.store, "Delete", d.backend.Delete, req)
	return unsafe.Slice((*sweep.Result)(unsafe.SliceData(results)), len(results)), err
}

func (d deleter) Explain(ctx context.Context, e entry, refusal error) error {
	if !d.template.Permanent {
		return d.explainRemove(ctx, e, refusal)
	}
	return d.explain(ctx, e, refusal)
}

// handle lets package engine name itself in a Core without an exported field.
type handle = engine.Handle

func openTree(p fmt.Stringer, bypassGovernance bool) (engine.Tree, error) {
	path, _ := p.(Path)
	c, err := storePath(path)
	if err != nil {
		return engine.Tree{}, err
	}
	return c.tree(c.store.client(), bypassGovernance), nil
}

func (c Core) tree(calls *client, bypassGovernance bool) engine.Tree {
	d := deleter{calls, DeleteRequest{Permanent: true, BypassGovernance: bypassGovernance, Tree: c.prefix()}}
	return engine.Tree{
		Prefix: c.prefix(), Lister: calls.lister, Copies: calls.copies, Caveat: calls.traits.Caveat, VersionLimit: calls.versionLimit,
		Backend: d, SeesLocks: d.seesLocks, ForeseeAt: d.foreseeAt, CheckDelete: c.checkDelete,
		Hider:  deleter{calls, DeleteRequest{IfUnchanged: true, Tree: c.prefix()}},
		Porter: newPort(calls, c.prefix()),
		Path:   func(key string) fmt.Stringer { return calls.path(key) },
	}
}
