package retention_test

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/retention"
)

// generated lists a backup for every 15 minutes and stores nothing, so that all
// the memory measured is the library's.
type generated struct {
	driver.Backend
	backups int
}

func (generated) Traits() driver.Traits {
	return driver.Traits{URL: "generated://bucket", Versioned: true, Markers: true, MaxBatch: 1000}
}

func (g generated) List(_ context.Context, req driver.ListRequest) (driver.Page, error) {
	from, _ := strconv.Atoi(req.Cursor)
	to := min(from+500, g.backups)
	var page driver.Page
	for i := from; i < to; i++ {
		at := now.Add(time.Duration(i-g.backups) * 15 * time.Minute)
		for _, file := range []string{"_etcd_backup.meta", "etcd.backup.gz"} {
			page.Entries = append(page.Entries, driver.Entry{
				Key:       fmt.Sprintf("%s%s-%06d/%s", req.Prefix, at.Format(time.RFC3339), i, file),
				VersionID: fmt.Sprintf("v._%029d", i), ETag: fmt.Sprintf(`"%032x"`, i), StorageClass: "STANDARD", Size: 50 << 20, ModTime: at, Current: true,
			})
		}
	}
	if to < g.backups {
		page.Next = strconv.Itoa(to)
	}
	return page, nil
}

func (generated) Delete(_ context.Context, req driver.DeleteRequest) ([]driver.DeleteResult, error) {
	return make([]driver.DeleteResult, len(req.Entries)), nil
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkHeap reports the largest live heap: at the first event, when the plan has
// been made; after every tenth of the events; and with the result.
func BenchmarkHeap(b *testing.B) {
	const n = 1_000_000
	policy, err := retention.EtcdManagerPolicy(nil)
	require.NoError(b, err)
	root := vfs.NewPath(generated{backups: n}, "backups", func(c vfs.Core) *vfs.Core { return &c })
	before, during, after, events := liveHeap(), 0.0, 0.0, 0
	measure := vfs.WithEvents(func(vfs.Event) {
		if events++; events%(2*n/10) == 1 {
			during = max(during, liveHeap())
		}
	})
	for b.Loop() {
		res, err := retention.Run(b.Context(), root, retention.EtcdManagerLayout(), policy, vfs.WithNow(now), measure)
		require.NoError(b, err)
		after = liveHeap()
		require.EqualValues(b, 2*n, res.Report.Removed.Versions+res.Report.Kept.Versions)
		runtime.KeepAlive(res)
	}
	b.ReportMetric((during-before)/1e6, "MB-running")
	b.ReportMetric((after-before)/1e6, "MB-result")
}

// againstPurge times the retention of 10,000 backups under a cloud's delays, and a purge of the same tree.
func againstPurge(tb testing.TB) (retain, purge time.Duration) {
	timed := func(work func(vfs.Path) (vfs.Report, error)) time.Duration {
		server := s3test.New(tb, s3test.WithBucket("bucket", s3test.Versioned), s3test.WithoutSocket())
		_, seed := etcdBackups(10_000)
		_, err := server.Seed("bucket", seed...)
		require.NoError(tb, err)
		server.SetDelays(s3test.Delays{Request: 20 * time.Millisecond, PerListed: 130 * time.Microsecond, PerDeleted: 380 * time.Microsecond})
		root, start := s3fs.New(server.Client(), "bucket").Join("backups"), time.Now()
		report, err := work(root)
		took := time.Since(start)
		require.NoError(tb, err)
		require.Greater(tb, report.Removed.Versions, int64(19_990))
		tb.Log(took, server.Counts().Requests)
		return took
	}
	retain = timed(func(root vfs.Path) (vfs.Report, error) {
		res, err := retention.Run(tb.Context(), root, retention.EtcdManagerLayout(), keepOne)
		return res.Report, err
	})
	return retain, timed(func(root vfs.Path) (vfs.Report, error) { return vfs.PurgeTree(tb.Context(), root) })
}

func BenchmarkAgainstPurge(b *testing.B) {
	var retain, purge time.Duration
	for b.Loop() {
		r, p := againstPurge(b)
		retain, purge = retain+r, purge+p
	}
	b.ReportMetric(retain.Seconds()/float64(b.N), "s-retain")
	b.ReportMetric(purge.Seconds()/float64(b.N), "s-purge")
	b.ReportMetric(float64(retain)/float64(purge), "ratio")
}

// On the fake clock only round trips count, so a busy machine changes nothing.
func TestRetentionWaitsLittleLongerThanAPurge(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(now))
		retain, purge := againstPurge(t)
		require.Less(t, float64(retain)/float64(purge), 1.5)
	})
}
