package retention_test

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// generated lists a backup for every 15 minutes and stores nothing, so that all
// the memory measured is the library's.
type generated struct {
	vfs.Backend
	backups int
}

func (generated) Traits() vfs.Traits {
	return vfs.Traits{URL: "generated://bucket", Versioned: true, Markers: true, MaxBatch: 1000}
}

func (g generated) List(_ context.Context, req vfs.ListRequest) (vfs.Page, error) {
	from, _ := strconv.Atoi(req.Cursor)
	to := min(from+500, g.backups)
	var page vfs.Page
	for i := from; i < to; i++ {
		at := now.Add(time.Duration(i-g.backups) * 15 * time.Minute)
		for _, file := range []string{"_etcd_backup.meta", "etcd.backup.gz"} {
			page.Entries = append(page.Entries, vfs.Entry{
				Key:       fmt.Sprintf("%s%s-%06d/%s", req.Prefix, at.Format(time.RFC3339), i, file),
				VersionID: fmt.Sprintf("%032d", i), ETag: fmt.Sprintf("%032x", i), Size: 1, ModTime: at, Current: true,
			})
		}
	}
	if to < g.backups {
		page.Next = strconv.Itoa(to)
	}
	return page, nil
}

func (generated) Delete(_ context.Context, req vfs.DeleteRequest) ([]vfs.DeleteResult, error) {
	return make([]vfs.DeleteResult, len(req.Entries)), nil
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkRun reports the live heap at its fullest: when the plan has been made
// and the first version is reported.
func BenchmarkRun(b *testing.B) {
	policy, err := retention.EtcdManagerPolicy(nil)
	require.NoError(b, err)
	for _, n := range []int{10_000, 100_000, 1_000_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			root := vfs.NewPath(generated{backups: n}, "backups", func(c vfs.Core) *vfs.Core { return &c })
			before, fullest := liveHeap(), 0.0
			measure := vfs.WithEvents(func(vfs.Event) {
				if fullest == 0 {
					b.StopTimer()
					fullest = liveHeap()
					b.StartTimer()
				}
			})
			for range b.N {
				res, err := retention.Run(b.Context(), root, retention.EtcdManagerLayout(), policy, vfs.WithNow(now), measure)
				require.NoError(b, err)
				require.EqualValues(b, 2*n, res.Report.Removed.Versions+res.Report.Kept.Versions)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/backup")
			b.ReportMetric((fullest-before)/float64(n), "heap-B/backup")
		})
	}
}
