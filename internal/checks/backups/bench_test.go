package backups

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// againstPurge times the retention of 10,000 backups under a cloud's delays, and a purge of the same tree.
func againstPurge(tb testing.TB) (retain, purge time.Duration) {
	timed := func(work func(vfs.Path) (vfs.Report, error)) time.Duration {
		server := s3test.New(tb, s3test.WithBucket("bucket", s3test.Versioned), s3test.WithoutSocket())
		seed := etcdBackups(10_000)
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
		res, err := retention.Run(tb.Context(), root, anyContent(retention.EtcdManagerLayout()), keepOne)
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
