package faults

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/versofs/versofs/vfs"
)

// wouldDestroy says that a restore must leave the file alone, as the store is not
// known to keep what it replaces. Azure tells only where versions can be locked.
func (m *model) wouldDestroy(h history) bool {
	if m.backend == "gcs" {
		return !m.versioning && h.view() != ""
	}
	known := m.versioning && (m.backend != "azure" || m.locks)
	return !known && slices.ContainsFunc(h, func(e entry) bool { return e.null() && !e.marker })
}

func (m *model) bringBack(h history, e entry) (history, failure) {
	switch {
	case h.view() == e.data:
		return h, none
	case m.wouldDestroy(h):
		return h, broken
	}
	return m.write(e.data)(h)
}

func (m *model) restore(id string) rule {
	return func(h history) (history, failure) {
		switch i := slices.IndexFunc(h, func(e entry) bool { return e.id == id }); {
		case i < 0:
			return h, notExist
		case h[i].marker:
			return h, invalid
		default:
			return m.bringBack(h, h[i])
		}
	}
}

// undelete has the given results for a live file, and for one with no version left.
func (m *model) undelete(ifLive, ifEmpty failure) rule {
	return func(h history) (history, failure) {
		switch i := slices.IndexFunc(h, func(e entry) bool { return !e.marker && !e.snapshot }); {
		case h.view() != "":
			return h, ifLive
		case i < 0:
			return h, ifEmpty
		default:
			return m.bringBack(h, h[i])
		}
	}
}

func (m *model) restoreTo(at time.Time, removeNewer bool) rule {
	return func(h history) (history, failure) {
		i := slices.IndexFunc(h, func(e entry) bool { return !e.snapshot && !e.written.After(at) })
		switch {
		case i < 0 || h[i].marker:
		case m.markers() || h[i].current || h.replacedAt(i).After(at):
			return m.bringBack(h, h[i])
		case h.replacedAt(i).IsZero():
			return h, broken
		}
		switch {
		case !removeNewer || h.view() == "":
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
	id := pick(s.dice, s.now[key]...).id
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
	stored := at.Add(s.quirks.ClockSkew)
	return s.sweep(false, func(_ bool, opts ...vfs.SweepOption) operation {
		opts = append(opts, func(o *vfs.SweepOptions) { o.RemoveNewer, o.AllowEmpty, o.ExposeOlder = removeNewer, true, true })
		return operation{
			text: fmt.Sprintf("RestoreTree %q to %s, remove newer %t", tree, at.UTC().Format(time.Stamp), removeNewer), restores: true,
			expect: onTree(tree, s.restoreTo(at, removeNewer)),
			run:    func(ctx context.Context) (vfs.Report, error) { return vfs.RestoreTree(ctx, p, stored, opts...) },
		}
	})
}
