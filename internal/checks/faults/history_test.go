package faults

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/testenv/faulty"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
)

// wouldDestroy says that a restore must leave the file alone, as the store is not
// known to keep what it replaces. Azure tells only where versions can be locked.
func (m *model) wouldDestroy(h stores.History) bool {
	if m.Backend == "gcs" {
		return !m.versioning && h.View() != ""
	}
	known := m.versioning && (m.Backend != "azure" || m.Locks)
	return !known && slices.ContainsFunc(h, func(e stores.Entry) bool { return e.Null() && !e.Marker })
}

func (m *model) bringBack(h stores.History, e stores.Entry) (stores.History, failure) {
	switch {
	case h.View() == e.Data:
		return h, none
	case m.wouldDestroy(h):
		return h, broken
	}
	return m.write(e.Data)(h)
}

func (m *model) restore(id string) rule {
	return func(h stores.History) (stores.History, failure) {
		switch i := slices.IndexFunc(h, func(e stores.Entry) bool { return e.ID == id }); {
		case i < 0:
			return h, notExist
		case h[i].Marker:
			return h, invalid
		default:
			return m.bringBack(h, h[i])
		}
	}
}

// undelete has the given results for a live file, and for one with no version left.
func (m *model) undelete(ifLive, ifEmpty failure) rule {
	return func(h stores.History) (stores.History, failure) {
		switch i := slices.IndexFunc(h, func(e stores.Entry) bool { return !e.Marker && !e.Snapshot }); {
		case h.View() != "":
			return h, ifLive
		case i < 0:
			return h, ifEmpty
		default:
			return m.bringBack(h, h[i])
		}
	}
}

func (m *model) restoreTo(at time.Time, removeNewer bool) rule {
	return func(h stores.History) (stores.History, failure) {
		i := slices.IndexFunc(h, func(e stores.Entry) bool { return !e.Snapshot && !e.Written.After(at) })
		switch {
		case i < 0 || h[i].Marker:
		case m.markers() || h[i].Current || h.ReplacedAt(i).After(at):
			return m.bringBack(h, h[i])
		case h.ReplacedAt(i).IsZero():
			return h, broken
		}
		switch {
		case !removeNewer || h.View() == "":
			return h, none
		case m.wouldDestroy(h):
			return h, broken
		}
		return m.remove(h)
	}
}

func (s *schedule) restoreOp() operation {
	key, p := s.pickFile()
	if len(s.now[key]) == 0 {
		return s.writeOp()
	}
	id := faulty.Pick(s.dice, s.now[key]...).ID
	return s.sweep(false, func(_ bool, opts ...vfs.SweepOption) operation {
		return operation{
			text: fmt.Sprintf("Restore %q %s", key, id), file: key, restores: true, once: id == vfs.NullVersion, expect: onFile(key, s.restore(id)),
			run: func(ctx context.Context) (vfs.Report, error) { return vfs.Restore(ctx, p, id, opts...) },
		}
	})
}

func (s *schedule) undeleteOp() operation {
	return s.sweep(false, func(_ bool, opts ...vfs.SweepOption) operation {
		opts = append(opts, vfs.WithExposeOlder())
		op := s.fileOrTree("Undelete", s.undelete(none, none),
			func(ctx context.Context, p vfs.Path) (vfs.Report, error) { return vfs.Undelete(ctx, p, opts...) },
			func(ctx context.Context, p vfs.Path) (vfs.Report, error) { return vfs.UndeleteTree(ctx, p, opts...) })
		if op.restores = true; op.file != "" {
			op.expect = onFile(op.file, s.stored(s.undelete(conflict, broken)))
		}
		return op
	})
}

func (s *schedule) restoreTreeOp() operation {
	tree, p := s.pickTree()
	at, removeNewer := time.Now().Add(-s.pickAge()), s.chance(2)
	stored := at.Add(s.Quirks.ClockSkew)
	return s.sweep(false, func(_ bool, opts ...vfs.SweepOption) operation {
		opts = append(opts, vfs.WithAllowEmpty(), vfs.WithExposeOlder())
		if removeNewer {
			opts = append(opts, vfs.WithRemoveNewer())
		}
		return operation{
			text: fmt.Sprintf("RestoreTree %q to %s, remove newer %t", tree, at.UTC().Format(time.Stamp), removeNewer), restores: true,
			expect: onTree(tree, s.restoreTo(at, removeNewer)),
			run:    func(ctx context.Context) (vfs.Report, error) { return vfs.RestoreTree(ctx, p, stored, opts...) },
		}
	})
}
