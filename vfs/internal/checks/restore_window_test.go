package checks_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

func outcomesInto(outcomes map[string]vfs.Outcome) vfs.SweepOption {
	return vfs.WithEvents(func(e vfs.Event) { outcomes[e.Version.Path.Base()] = e.Outcome })
}

func TestAWindowIsUndoneAndLaterWorkStays(t *testing.T) {
	histEach(t, func(s *histStore) {
		s.at(1).play("hit=1", "both=1", "later=1", "idle=1")
		s.at(3).play("hit=bad", "both=bad", "note=bad", "draft=1")
		s.at(5).play("both=mended", "later=2", "new=1", "draft=2")
		s.at(6)
		outcomes := map[string]vfs.Outcome{}
		report := s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithUntil(histHour(4)), outcomesInto(outcomes)))
		s.Equal(map[string]vfs.Outcome{
			"hit": vfs.Restored, "both": vfs.ChangedSince, "draft": vfs.ChangedSince,
			"later": vfs.Kept, "idle": vfs.Kept, "note": vfs.Kept, "new": vfs.Kept,
		}, outcomes)
		s.EqualValues(1, report.Newer)
		s.Equal(histHour(3), report.LastUndone)

		again := s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithUntil(histHour(4)), vfs.WithRemoveNewer()))
		s.Equal([]int64{0, 1, 2}, []int64{again.Restored.Files, again.Removed.Files, again.ChangedSince.Files})
		s.holds("hit=1", "both=mended", "later=2", "idle=1", "new=1", "draft=2")
	})
}

func TestUndoingARandomWindowEqualsItsModel(t *testing.T) {
	for _, kind := range []string{"memfs", "s3", "gcs"} {
		t.Run(kind, rapid.MakeCheck(func(t *rapid.T) {
			s := histOpen(t, kind, rapid.SampledFrom([]int{0, 3}).Draw(t, "page"))
			s.at(0).play("old=0")
			at := rapid.IntRange(0, 6).Draw(t, "at")
			until := rapid.IntRange(at+1, 8).Draw(t, "until")
			then := s.live()
			lastChange := map[string]int{}
			for hour := 1; hour <= 8; hour++ {
				name := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name")
				if _, exists := s.live()[name]; exists && rapid.Bool().Draw(t, "delete") {
					s.at(float64(hour)).play("-" + name)
				} else {
					s.at(float64(hour)).play(fmt.Sprint(name, "=", hour))
				}
				lastChange[name] = hour
				if hour == at {
					then = s.live()
				}
			}
			want := maps.Clone(s.live())
			for name, hour := range lastChange {
				if data, existed := then[name]; hour <= until && existed {
					want[name] = data
				} else if hour <= until {
					delete(want, name)
				}
			}
			s.at(9).ok(vfs.RestoreTree(s.ctx, s.root, histHour(float64(at)), vfs.WithUntil(histHour(float64(until))), vfs.WithRemoveNewer()))
			s.Equal(want, s.live())
		}))
	}
}

func TestAWindowBringsBackNoFileWhoseDeleteMayBeLater(t *testing.T) {
	s := histNew(t, "azure")
	s.at(1).play("k=1")
	s.at(3).play("k=bad")
	s.at(5).play("-k")
	s.ErrorIs(histErr(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithUntil(histHour(4)))), errors.ErrUnsupported)
	s.holds()
}

func TestAnEmptyWindowIsRefused(t *testing.T) {
	s := histNew(t, "memfs")
	s.ErrorContains(histErr(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithUntil(histHour(2)))), "not after its start")
	s.ErrorIs(histErr(vfs.UndeleteTree(s.ctx, s.root, vfs.WithUntil(histHour(2)))), fs.ErrInvalid)
}

func TestOnlyTheNamedFilesAreBroughtBack(t *testing.T) {
	histEach(t, func(s *histStore) {
		s.at(1).play("a=1", "ab=1", "d/a=1", "gone=1", "lost=1")
		s.at(3).play("a=2", "ab=2", "d/a=2", "-gone", "-lost")
		s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithFiles()))
		s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithFiles("a"), vfs.WithFiles("ab")))
		s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithFiles("a"), vfs.WithKeyRange("a", "")))
		s.holds("a=2", "ab=2", "d/a=2")

		s.EqualValues(2, s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithFiles("d/a", "a", "a"))).Restored.Files)
		report, err := vfs.UndeleteTree(s.ctx, s.root, vfs.WithFiles("gone", "typo"))
		s.ErrorContains(err, "typo")
		s.Equal([]int64{1, 1}, []int64{report.Restored.Files, report.Failed.Files})
		s.holds("a=1", "ab=2", "d/a=1", "gone=1")

		s.ErrorIs(histErr(vfs.UndeleteTree(s.ctx, s.root, vfs.WithFiles("lost", "d/"))), fs.ErrInvalid)
		s.ErrorIs(histErr(vfs.Undelete(s.ctx, s.root.Join("lost"), vfs.WithFiles("gone"))), fs.ErrInvalid)
		s.ErrorIs(histErr(vfs.PurgeTree(s.ctx, s.root, vfs.WithFiles("gone"))), fs.ErrInvalid)
		s.holds("a=1", "ab=2", "d/a=1", "gone=1")
	})
}

func TestThePlanOfARestoreCountsTheLocksThatItsCopiesLack(t *testing.T) {
	for _, kind := range histKinds {
		s := stores.New(t, stores.Setup{Backend: kind, Locks: true})
		s.Put("t/locked", "1", vfs.Lock{Mode: vfs.Governance, RetainUntil: time.Now().Add(time.Hour)})
		s.Seed("t/open=1")
		first := s.Dump()
		s.Seed("t/locked=2", "t/open=2")
		for name, want := range map[string]int64{"locked": 1, "open": 0} {
			plan, err := vfs.Restore(t.Context(), s.Root.Join("t", name), first["t/"+name][0].ID, vfs.WithDryRun())
			require.NoError(t, err, kind)
			require.Equal(t, want, plan.LocksNotCopied, kind)
		}
		if kind == stores.S3 {
			s.S3.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObjectRetention", "s3:GetObjectLegalHold"}})
			plan, err := vfs.Restore(t.Context(), s.Root.Join("t", "locked"), first["t/locked"][0].ID, vfs.WithDryRun())
			require.NoError(t, err)
			require.True(t, plan.LocksUnread)
		}
	}
}

func TestAnAttackInWavesIsUndoneWaveByWaveOrAtOnce(t *testing.T) {
	for _, until := range []float64{4, 6} {
		histEach(t, func(s *histStore) {
			s.at(1).play("a=1", "b=1", "mended=1")
			s.at(3).play("a=bad", "b=bad", "mended=bad")
			s.at(5).play("a=worse", "b=worse", "mended=worse")
			s.at(7).ok(vfs.RestoreTree(s.ctx, s.root, histHour(4), vfs.WithUntil(histHour(6))))
			s.holds("a=bad", "b=bad", "mended=bad")
			s.at(8).play("mended=new")
			done := s.at(9).ok(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithUntil(histHour(until))))
			s.holds("a=1", "b=1", "mended=new")
			s.EqualValues(1, done.ChangedSince.Files)
		})
	}
}

func TestAWindowFailsAFileThatItsDeleteDestroyed(t *testing.T) {
	s := histNew(t, "s3")
	s.bucket.SetVersioning(false)
	s.at(1).play("k=1")
	s.at(3).play("-k")
	s.at(5).ok(vfs.RestoreTree(s.ctx, s.root, histHour(1.5), vfs.WithUntil(histHour(2))))
	s.ErrorContains(histErr(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithUntil(histHour(4)))), "no version is left")
}
