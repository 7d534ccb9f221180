package checks_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

func TestAViewShowsAFileOnlyWhileItExisted(t *testing.T) {
	histEach(t, func(s *histStore) {
		s.at(10).play("k=bytes")
		s.at(11).play("-k")
		for _, hour := range []float64{9, 11, 12} {
			s.True(os.IsNotExist(histErr(vfs.AsOf(s.root, histHour(hour)).Join("k").ReadFile(s.ctx))))
		}
		f, err := vfs.AsOf(s.root, histHour(10.5)).Join("k").Open(s.ctx, vfs.WithRange(1, 3))
		s.NoError(err)
		defer f.Close()
		data, err := io.ReadAll(f)
		s.NoError(err)
		s.Equal("yte", string(data))
	}, "memfs", "s3", "gcs")
}

func TestAViewHidesFoldersThatHeldNothing(t *testing.T) {
	histEach(t, func(s *histStore) {
		s.play("gone/k=1", "-gone/k", "was/a=1", "-was/a", "was/deep/k=1", "top=1")
		s.at(3).play("later/k=1", "-was/deep/k", "-top")
		then := vfs.AsOf(s.root, histHour(2))
		s.Equal([]string{"top", "was/"}, s.names(then.ReadDir(s.ctx)))
		s.Equal([]string{"top", "was/deep/k"}, s.names(then.ReadTree(s.ctx)))
	}, "memfs", "s3", "gcs")
}

func TestAViewChangesNothingAndReopensAsAView(t *testing.T) {
	s := histNew(t, "memfs")
	s.play("k?=1")
	s.at(3).play("k?=2")
	before := s.mem.Dump()
	var mux vfs.Mux
	memfs.Register(&mux, memfs.WithStore(s.mem))
	url := vfs.AsOf(s.root, histHour(2)).Join("k?").String()
	k, err := mux.Open(s.ctx, url)
	s.NoError(err)
	s.Equal(url, k.String())
	data, err := vfs.AsOf(k, histHour(4)).ReadFile(s.ctx)
	s.NoError(err)
	s.Equal("1", string(data))
	for _, err := range []error{
		k.WriteFile(s.ctx, strings.NewReader("x")), k.CreateFile(s.ctx, strings.NewReader("x")),
		k.Remove(s.ctx), k.RemoveAll(s.ctx), k.RemoveAllVersions(s.ctx), vfs.SetLegalHold(s.ctx, k, "", true),
		histErr(vfs.PurgeTree(s.ctx, k)), histErr(vfs.Undelete(s.ctx, k)), histErr(k.Open(s.ctx, vfs.WithVersion("v2"))),
	} {
		s.ErrorIs(err, errors.ErrUnsupported)
	}
	s.Equal(before, s.mem.Dump())

	zoned, err := mux.Open(s.ctx, "memfs://state/t?at=2020-03-04T04:00:00+02:00&versions=true")
	s.NoError(err)
	s.Equal("memfs://state/t?versions=true&at=2020-03-04T02:00:00Z", zoned.String())
	for _, options := range []string{"at=", "at=yesterday", "at", "at=0001-01-01T00:00:00Z", "at=2020-03-04T02:00:00Z&at=2020-03-04T02:00:00Z"} {
		s.ErrorIs(histErr(mux.Open(s.ctx, "memfs://state/t?"+options)), fs.ErrInvalid, options)
	}
	s.ErrorIs(histErr(vfs.AsOf(s.root, time.Time{}).ReadDir(s.ctx)), fs.ErrInvalid)
	s.ErrorIs(histErr(zoned.Join("..").ReadDir(s.ctx)), fs.ErrInvalid)
}

func TestWalkingAViewStopsWithoutListingTheRest(t *testing.T) {
	s := histOpen(t, "s3", 4)
	for i := range 40 {
		s.play(fmt.Sprintf("%02d=x", i))
	}
	own := errors.New("enough")
	for _, c := range []struct{ give, want error }{{fs.SkipAll, nil}, {own, own}, {io.EOF, io.EOF}, {nil, context.Canceled}} {
		ctx, cancel := context.WithCancel(s.ctx)
		before, calls := s.bucket.S3.Counts().Total(), 0
		err := vfs.Walk(ctx, vfs.AsOf(s.root, histHour(2)), func(vfs.Path, vfs.Info) error {
			if calls++; c.give == nil {
				cancel()
			}
			return c.give
		})
		cancel()
		s.ErrorIs(err, c.want)
		s.Equal(1, calls)
		s.LessOrEqual(s.bucket.S3.Counts().Total()-before, 2, "of ten pages")
	}
}

func TestAnObserverSeesTheOperationsOfAView(t *testing.T) {
	s := histNew(t, "memfs")
	s.play("k=1")
	past := vfs.AsOf(s.root, time.Now().AddDate(50, 0, 0))
	var seen []string
	ctx := vfs.Observe(s.ctx, func(ctx context.Context, step vfs.Step) (context.Context, func(error)) {
		if step.URL != "" {
			seen = append(seen, step.Name)
		}
		return ctx, func(error) {}
	})
	s.NoError(histErr(past.Join("k").Stat(ctx)))
	s.NoError(histErr(past.ReadDir(ctx)))
	s.NoError(histErr(past.ReadTree(ctx)))
	s.NoError(vfs.Walk(ctx, past, func(vfs.Path, vfs.Info) error { return nil }))
	s.Equal([]string{"stat", "list", "list", "list"}, seen)
}

func TestTimesThatContradictTheOrderDecideNoViewAndNoRestore(t *testing.T) {
	histEach(t, func(s *histStore) {
		s.at(1).play("k=1", "other=1")
		s.at(5).play("k=2")
		s.at(3).play("k=3") // the clock has been set back
		past := vfs.AsOf(s.root, histHour(4))
		s.ErrorContains(histErr(past.Join("k").ReadFile(s.ctx)), "dated out of order")
		paths, err := past.ReadTree(s.ctx)
		s.ErrorContains(err, "dated out of order")
		s.Len(paths, 1)
		report, _ := vfs.RestoreTree(s.ctx, s.root, histHour(4))
		s.EqualValues(1, report.Failed.Files)
		synced, _ := mirror.Sync(s.ctx, past, memfs.New("copy").Join("t"), mirror.Options{})
		s.EqualValues(1, synced.Failed.Files)
		s.EqualValues(1, synced.Copied.Files)

		// Either time may be the wrong one, so no other time is safe.
		for _, hour := range []float64{2, 6} {
			s.ErrorContains(histErr(vfs.AsOf(s.root, histHour(hour)).Join("k").ReadFile(s.ctx)), "dated out of order")
		}
	}, "memfs", "s3", "gcs")
}
