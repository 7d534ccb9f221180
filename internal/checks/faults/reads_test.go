package faults

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/testenv/faulty"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
)

func keyOf(p vfs.Path) string { return p.(interface{ Key() string }).Key() }

func unchanged(h stores.History) (stores.History, failure) { return h, none }

// checkListing compares a listing with what want selects of each file, but for a
// file that was written meanwhile.
func (s *schedule) checkListing(versions iter.Seq2[vfs.Version, error], keys []string, want func(stores.History) stores.History) error {
	got := stores.State{}
	for v, err := range versions {
		if err != nil {
			return err
		}
		key := keyOf(v.Path)
		got[key] = append(got[key], stores.Entry{ID: v.ID, Current: v.Current, Marker: v.DeleteMarker})
	}
	for _, key := range stores.KeysOf(s.now, got) {
		var wanted stores.History
		if slices.Contains(keys, key) {
			wanted = want(s.now[key])
		}
		same := func(a, b stores.Entry) bool { return a.ID == b.ID && a.Current == b.Current && a.Marker == b.Marker }
		if key != s.watch.intruded && !s.mayMissFolder() && !slices.EqualFunc(wanted, got[key], same) {
			s.fail("a false listing: %q is %v, and should be %v", key, got[key], wanted)
		}
	}
	return nil
}

func (s *schedule) versionsOp() operation {
	all := func(h stores.History) stores.History { return h }
	if s.chance(3) {
		key, p := s.pickFile()
		return operation{
			text: fmt.Sprintf("Versions %q", key), file: key, expect: onFile(key, s.stored(unchanged)),
			run: silent(func(ctx context.Context) error { return s.checkListing(vfs.Versions(ctx, p), []string{key}, all) }),
		}
	}
	tree, p := s.pickTree()
	name, list, want := "TreeVersions", vfs.TreeVersions, all
	if s.chance(3) {
		name, list, want = "DeletedFiles", vfs.DeletedFiles, func(h stores.History) stores.History {
			data := h.Without(func(e stores.Entry) bool { return e.Marker || e.Snapshot || h.View() != "" })
			return data[:min(len(data), 1)]
		}
	}
	return operation{
		text: fmt.Sprintf("%s %q", name, tree), expect: onTree(tree, unchanged),
		run: silent(func(ctx context.Context) error { return s.checkListing(list(ctx, p), below(s.now, tree), want) }),
	}
}

func (s *schedule) usageOp() operation {
	tree, p := s.pickTree()
	concurrency := faulty.Pick(s.dice, 1, 2, 8)
	return operation{
		text: fmt.Sprintf("MeasureUsage %q (concurrency %d)", tree, concurrency), expect: onTree(tree, unchanged),
		run: silent(func(ctx context.Context) error {
			usage, err := vfs.MeasureUsage(ctx, p, vfs.WithConcurrency(concurrency))
			if want := s.footprint(tree); err == nil && usage.Total != want && !strings.HasPrefix(s.watch.intruded, tree+"/") && !s.mayMissFolder() {
				s.fail("a false listing: the usage is %+v, and should be %+v", usage.Total, want)
			}
			return err
		}),
	}
}

func (s *schedule) footprint(tree string) (sum vfs.Footprint) {
	count := func(t *vfs.Tally, h stores.History) {
		t.Files += int64(min(len(h), 1))
		for _, e := range h {
			if t.Bytes += int64(len(e.Data)); e.Marker {
				t.Markers++
			} else {
				t.Versions++
			}
		}
	}
	for _, key := range below(s.now, tree) {
		if h := s.now[key]; h.View() == "" {
			count(&sum.Deleted, h)
		} else {
			count(&sum.Live, h[:1])
			count(&sum.Old, h[1:])
		}
	}
	return sum
}
