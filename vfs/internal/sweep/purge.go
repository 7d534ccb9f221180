package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// PurgeFile deletes every entry of the tree's own key.
func PurgeFile(ctx context.Context, t *op.Tree) error {
	if err := t.CheckFile(); err != nil {
		return err
	}
	return OfFile(t).ApplyToFile(ctx, Purge{OnlyDeleted: t.OnlyDeleted, DeletedFor: t.DeletedFor, OneFile: true})
}

// PurgeTree deletes every entry below the tree's path.
func PurgeTree(ctx context.Context, t *op.Tree) error { return ForGood(t).emptyTree(ctx) }

// RemoveTree removes every file below the tree's path, and keeps their history.
func RemoveTree(ctx context.Context, t *op.Tree) error {
	return New(t, driver.DeleteRequest{Tree: t.Prefix}).emptyTree(ctx)
}

func (s Sweep) emptyTree(ctx context.Context) error {
	if err := s.CheckDelete(); err != nil {
		return err
	}
	s.PassUnreadable()
	if err := s.empty(ctx, Purge{OnlyDeleted: s.OnlyDeleted, DeletedFor: s.DeletedFor}); err != nil {
		return err
	}
	if s.Soft && !s.Store.NeverKeepsHistory() {
		return nil
	}
	return s.PurgeRecords(ctx)
}

// PurgeVersion deletes one entry of the tree's own key.
func PurgeVersion(ctx context.Context, t *op.Tree, id string) error {
	target := Choice{Exposes: t.ExposeOlder}
	var isHead, others bool
	_, err := t.Lister.File(ctx, t.Key, 0, history.Window, func(c *history.Chunk) error {
		others = others || c.Incomplete || c.Offset+len(c.Entries) > 1
		i := slices.IndexFunc(c.Entries, func(e driver.Entry) bool { return e.VersionID == id })
		if i < 0 {
			return t.Lister.Check(c, history.OrderUnknown)
		}
		target.Entry = c.Entries[i]
		target.Position = c.Offset + i + 1
		target.Oldest = c.Whole()
		isHead = c.IsHead(i)
		return history.ErrStop
	})
	switch {
	case err == nil:
		return store.ErrNothingStored
	case !errors.Is(err, history.ErrStop):
		return err
	case isHead && others && !target.Exposes:
		exposes := fmt.Errorf("version %s: %w", errs.Quote(id), errOlderExist)
		return store.Refuse(report.GuardOlder, exposes, "if that is meant, give WithExposeOlder")
	}
	return OfFile(t).Run(ctx, func(_ context.Context, feed *Feed) error { return feed.Choose(target) })
}
