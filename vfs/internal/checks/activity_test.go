package checks_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
	"time"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/activity"
)

func (s *histStore) log(q activity.Query, opts ...vfs.SweepOption) activity.Log {
	log, err := activity.Read(s.ctx, s.root, q, opts...)
	s.NoError(err)
	return log
}

func TestALogCountsNewOverwrittenAndDeletedFiles(t *testing.T) {
	histEach(t, func(s *histStore) {
		s.at(1.5).play("a=1", "b=1", "c=1")
		s.at(2.5).play("a=2", "-b", "-c")
		s.at(3.5).play("-b", "c=2")
		log := s.log(activity.Query{Step: time.Hour})
		want := []activity.Span{
			{Start: histHour(1), Counts: activity.Counts{New: 3}},
			{Start: histHour(2), Counts: activity.Counts{Overwritten: 1, Deleted: 2}},
			{Start: histHour(3), Counts: activity.Counts{New: 1}},
		}
		if s.kind == "azure" {
			// It dates no delete, and one that a write followed leaves no trace.
			want[1].Deleted = 0
			want[2].Counts = activity.Counts{Overwritten: 1}
			s.EqualValues(1, log.Undated)
		} else {
			s.Zero(log.Undated)
		}
		s.Equal(want, log.Spans)
		s.Equal(want[1].Counts, s.log(activity.Query{Since: histHour(2), Until: histHour(3)}).Total)
		onlyA := vfs.WithFilter(func(p vfs.Path) bool { return p.Base() == "a" })
		s.Equal(activity.Counts{New: 1, Overwritten: 1}, s.log(activity.Query{}, onlyA).Total)
	})
}

func TestABurstIsManyFilesAndNotOneBusyFileOrAnImport(t *testing.T) {
	histEach(t, func(s *histStore) {
		for i := range 30 {
			s.at(1).play(fmt.Sprint(i, "=good"))
		}
		for i := range 30 {
			s.at(2 + float64(i)/3600).play(fmt.Sprint("lock=", i))
		}
		s.Empty(s.log(activity.Query{}).Bursts)
		for i := range 30 {
			s.at(3).play(fmt.Sprint(i, "=bad"))
		}
		s.Len(s.log(activity.Query{}).Bursts, 1)
	})
}

func TestABurstEndsWithTheWriteThatFollowsItsLastDelete(t *testing.T) {
	histEach(t, func(s *histStore) {
		second := func(n int) *histStore {
			s.clock.Store(histHour(2).Add(time.Duration(n) * time.Second).UnixNano())
			return s
		}
		for i := range 30 {
			s.at(1).play(fmt.Sprint(i, "=good"))
		}
		for i := range 30 {
			second(3 * i).play(fmt.Sprint("-", i))
			second(3*i + 2).play(fmt.Sprint(i, "=bad"))
		}
		burst := s.log(activity.Query{}).Bursts[0]
		s.EqualValues(30, s.ok(vfs.RestoreTree(s.ctx, s.root, burst.At, vfs.WithUntil(burst.Until))).Restored.Files)
	})
}

func TestALogNeedsAHistoryAndAPossibleQuery(t *testing.T) {
	s := histNew(t, "s3")
	s.play("k=1")
	s.ErrorIs(histErr(activity.Read(s.ctx, s.root, activity.Query{Step: time.Millisecond})), fs.ErrInvalid)
	s.ErrorContains(histErr(activity.Read(s.ctx, s.root, activity.Query{Since: histHour(2), Until: histHour(1)})), "before its start")
	s.ErrorIs(histErr(activity.Read(s.ctx, memfs.New("plain"), activity.Query{})), errors.ErrUnsupported)
	s.bucket.S3.SetQuirks(s3test.Quirks{NoVersionListing: true})
	s.ErrorIs(histErr(activity.Read(s.ctx, s.root, activity.Query{})), errors.ErrUnsupported)
}
