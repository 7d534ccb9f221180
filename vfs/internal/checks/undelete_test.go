package checks_test

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/versofs/versofs/vfs"
)

func TestUndeleteBringsBackTheNewestVersion(t *testing.T) {
	histEach(t, func(s *histStore) {
		s.play("k=1", "k=2", "-k", "k2=x", "-k2", "d/live=1")
		s.ok(vfs.Undelete(s.ctx, s.root.Join("k")))
		s.holds("k=2", "d/live=1")
		s.ErrorContains(histErr(vfs.Undelete(s.ctx, s.root.Join("k"))), "not deleted")
		s.True(os.IsNotExist(histErr(vfs.Undelete(s.ctx, s.root.Join("never")))))
		s.EqualValues(2, s.ok(vfs.UndeleteTree(s.ctx, s.root)).Kept.Files)
		s.holds("k=2", "k2=x", "d/live=1")
	})
}

func TestUndeleteSaysThatOnlyMarkersRemain(t *testing.T) {
	s := histNew(t, "memfs")
	s.play("-k")
	s.ErrorContains(histErr(vfs.Undelete(s.ctx, s.root.Join("k"))), "only delete markers")
	s.EqualValues(1, s.ok(vfs.UndeleteTree(s.ctx, s.root)).Kept.Files)
}

func TestUndeleteSinceGoesByTheFirstDelete(t *testing.T) {
	histEach(t, func(s *histStore) {
		s.play("early=1", "twice=1", "late=1")
		s.at(2).play("-early", "-twice")
		s.at(4).play("-twice", "-late")
		s.ok(vfs.UndeleteTree(s.ctx, s.root, vfs.WithDeletedSince(histHour(3)), vfs.WithDeletedSince(histHour(1))))
		s.holds("late=1")
	}, "memfs", "s3", "gcs")
}

func TestUndeleteSinceAllowsForWholeSecondStamps(t *testing.T) {
	s := histNew(t, "s3")
	s.play("k=1")
	s.at(2).clock.Add(int64(700 * time.Millisecond))
	s.play("-k")
	s.ok(vfs.UndeleteTree(s.ctx, s.root, vfs.WithDeletedSince(histHour(2).Add(500*time.Millisecond))))
	s.holds("k=1")
}

func TestAzuresUndatedDeletesAreNotGuessed(t *testing.T) {
	s := histNew(t, "azure")
	s.play("k=1")
	s.at(3).play("k=2", "-k", "young=2", "-young")
	s.ErrorIs(histErr(vfs.AsOf(s.root.Join("k"), histHour(4)).Stat(s.ctx)), errors.ErrUnsupported)
	s.ErrorIs(histErr(vfs.AsOf(s.root, histHour(4)).ReadDir(s.ctx)), errors.ErrUnsupported)
	s.ErrorIs(histErr(vfs.RestoreTree(s.ctx, s.root, histHour(4))), errors.ErrUnsupported)
	s.ErrorIs(histErr(vfs.UndeleteTree(s.ctx, s.root, vfs.WithDeletedSince(histHour(4)))), errors.ErrUnsupported)
	s.holds()
	s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(2)))
	s.holds("k=1")
	s.ok(vfs.UndeleteTree(s.ctx, s.root, vfs.WithDeletedSince(histHour(2))))
	s.holds("k=1", "young=2")
}
