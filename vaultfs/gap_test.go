package vaultfs_test

import (
	"context"
	"errors"
	"io/fs"
	"testing"
	"time"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

func TestAFileWhoseVersionOfThatTimeIsGoneDoesNotPassForANewerOne(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.post("metadata/t/dropped", object{"max_versions": 2})
		s.given("t/dropped", "then")
		s.given("t/pruned", "then")
		s.given("t/destroyed", "before", "then")
		s.given("t/whole", "then")
		tree := s.root.Join("t")
		s.NoError(errOf(mirror.Sync(ctx, tree, s.root.Join("copy"), mirror.Options{})))
		then := s.versions(tree.Join("whole"))[0].ModTime
		for _, name := range []string{"dropped", "pruned", "destroyed", "newer"} {
			s.given("t/"+name, "later", "now")
		}
		s.post("destroy/t/pruned", object{"versions": []int{1}})
		s.post("destroy/t/destroyed", object{"versions": []int{2}})

		for _, remove := range []vfs.SweepOption{nil, vfs.WithRemoveNewer()} {
			report, err := vfs.RestoreTree(ctx, tree, then, remove)
			s.ErrorContains(err, "no longer has")
			s.NotErrorIs(err, fs.ErrNotExist)
			s.Len(report.Failures, 3)
			s.Equal(int64(1), report.Newer+report.Removed.Files)
		}
		s.has("t/dropped", "2", "3")
		s.has("t/pruned", "1 destroyed", "2", "3")
		s.has("t/destroyed", "1", "2 destroyed", "3", "4")
		s.has("t/newer", "1", "2 deleted")

		report, err := mirror.Sync(ctx, vfs.AsOf(tree, then), s.root.Join("copy"), mirror.Options{Delete: true})
		s.ErrorContains(err, "no longer has")
		s.Len(report.Failures, 3)
		s.Zero(report.HeldBack)
		for _, name := range []string{"dropped", "pruned", "destroyed"} {
			s.Equal([]string{"1"}, s.key("copy/"+name).states())
		}
	})
}

func TestAnUndeleteDoesNotBringBackWhatADestroyedVersionReplaced(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.given("t/k", "leaked", "rotated", removed)
		s.post("destroy/t/k", object{"versions": []int{2}})
		s.ErrorIs(errOf(vfs.Undelete(ctx, s.root.Join("t/k"))), vfs.ErrConflict)
		s.ErrorContains(errOf(vfs.UndeleteTree(ctx, s.root.Join("t"))), "may be out of date")
		s.has("t/k", "1", "2 destroyed")
		s.NoError(errOf(vfs.UndeleteTree(ctx, s.root.Join("t"), vfs.WithExposeOlder())))
		s.reads(s.root.Join("t/k"), "leaked")
	})
}

func TestAViewFailsForAFileWhoseVersionIsGoneAndShowsTheOthers(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.post("metadata/t/dropped", object{"max_versions": 2})
		s.given("t/dropped", "then")
		s.given("t/destroyed", "before", "then")
		s.given("t/lost/pruned", "then")
		s.given("t/sub/whole", "then")
		s.given("t/whole", "then")
		tree := s.root.Join("t")
		past := vfs.AsOf(tree, s.versions(tree.Join("whole"))[0].ModTime)
		for _, name := range []string{"dropped", "destroyed", "lost/pruned", "newer"} {
			s.given("t/"+name, "later", "now")
		}
		s.post("destroy/t/lost/pruned", object{"versions": []int{1}})
		s.post("destroy/t/destroyed", object{"versions": []int{2}})
		isGone := func(err error) {
			s.t.Helper()
			s.ErrorIs(err, errors.ErrUnsupported)
			s.ErrorContains(err, "no longer has")
			s.NotErrorIs(err, fs.ErrNotExist)
		}

		for _, name := range []string{"dropped", "destroyed", "lost/pruned"} {
			isGone(errOf(past.Join(name).ReadFile(ctx)))
			isGone(errOf(past.Join(name).Stat(ctx)))
		}
		s.ErrorIs(errOf(past.Join("newer").ReadFile(ctx)), fs.ErrNotExist)
		s.reads(past.Join("whole"), "then")

		for _, walk := range []func(context.Context, vfs.Path, func(vfs.Path, vfs.Info) error) error{vfs.Walk, vfs.WalkLevel} {
			shown := 0
			err := walk(ctx, past, func(vfs.Path, vfs.Info) error {
				shown++
				return nil
			})
			isGone(err)
			s.ErrorContains(err, "3 files or folders cannot be shown")
			s.Equal(2, shown)
		}
		paths, err := past.ReadTree(ctx)
		isGone(err)
		s.Len(paths, 2)

		kinds := map[string]vfs.DiffKind{}
		for d, err := range vfs.Diff(ctx, past, tree, vfs.DiffOptions{}) {
			s.NoError(err)
			kinds[d.Name] = d.Kind
		}
		s.Equal(map[string]vfs.DiffKind{
			"dropped": vfs.DiffUnknown, "destroyed": vfs.DiffUnknown, "lost/pruned": vfs.DiffUnknown, "newer": vfs.DiffAdded,
		}, kinds)
	})
}

func TestAViewFailsForAKeyWhoseVersionsAreAllDestroyed(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.given("destroyed", "v1", "v2")
		s.given("deleted", "v1", removed)
		written := s.versions(s.root.Join("deleted"))[0]
		first := s.versions(s.root.Join("destroyed"))[1]
		s.post("destroy/destroyed", object{"versions": []int{1, 2}})
		s.post("destroy/deleted", object{"versions": []int{1}})
		read := func(name string, at time.Time) error { return errOf(vfs.AsOf(s.root, at).Join(name).ReadFile(ctx)) }

		s.ErrorContains(read("destroyed", first.ModTime), "no longer has")
		s.ErrorContains(read("destroyed", written.ModTime), "no longer has")
		s.ErrorContains(read("deleted", written.ModTime), "no longer has")
		s.ErrorIs(read("deleted", written.Replaced), fs.ErrNotExist)
	})
}

func TestAViewOfAHistoryCopyDoesNotShowWhatADestroyedVersionReplaced(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		source, _ := inMemory(s.t, map[string][]string{"middle": {"v1", "v2", "v3"}, "last": {"v1", "v2"}})
		tree := s.root.Join("t")
		s.NoError(errOf(mirror.Sync(ctx, source, tree, withHistory)))
		for _, name := range []string{"middle", "last"} {
			s.post("destroy/t/"+name, object{"versions": []int{2}})
			s.ErrorContains(errOf(vfs.AsOf(tree, day(2)).Join(name).ReadFile(ctx)), "no longer has", name)
			s.reads(vfs.AsOf(tree, day(1)).Join(name), "v1")
		}
		s.reads(vfs.AsOf(tree, day(3)).Join("middle"), "v3")

		s.NoError(source.Join("middle").WriteFile(ctx, text("v4")))
		s.NoError(errOf(mirror.Sync(ctx, source, tree, withHistory, vfs.WithKeyRange("last", ""))))
		s.ErrorContains(errOf(vfs.AsOf(tree, day(2)).Join("middle").ReadFile(ctx)), "no longer has", "after a later run")
	})
}
