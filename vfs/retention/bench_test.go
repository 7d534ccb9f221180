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
		res, err := retention.Run(b.Context(), root, anyContent(retention.EtcdManagerLayout()), policy, vfs.WithNow(now), measure)
		require.NoError(b, err)
		after = liveHeap()
		require.EqualValues(b, 2*n, res.Report.Removed.Versions+res.Report.Kept.Versions)
		runtime.KeepAlive(res)
	}
	b.ReportMetric((during-before)/1e6, "MB-running")
	b.ReportMetric((after-before)/1e6, "MB-result")
}
