package backups

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/snapshots"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/backup"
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
// A purge deletes while it lists, and retention must list and check first.
func TestRetentionWaitsUnderTwiceAsLongAsAPurge(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(now))
		retain, purge := againstPurge(t)
		require.Less(t, float64(retain)/float64(purge), 2.0)
	})
}

func TestThinningTenThousandCheckedBackupsTakesUnder200Requests(t *testing.T) {
	server := s3test.New(t, s3test.WithBucket("bucket", s3test.Versioned), s3test.WithoutSocket())
	seed := etcdBackups(10_000)
	packed := snapshots.Gzip(snapshots.Etcd(2, 1))
	for i := range seed {
		if strings.HasSuffix(seed[i].Key, ".gz") {
			seed[i].Body = packed
			seed[i].Size = 0
		}
	}
	_, err := server.Seed("bucket", seed...)
	require.NoError(t, err)
	res, err := retention.Run(t.Context(), s3fs.New(server.Client(), "bucket").Join("backups"), retention.EtcdManagerLayout(), keepOne)
	require.NoError(t, err)
	require.Greater(t, res.Counts().Removed, int64(9_990))
	require.Equal(t, 1, server.Counts().Requests["GetObject"])
	require.Less(t, server.Counts().Total(), 200)
}

// BenchmarkVerify checks a snapshot of 1 GiB in a real MinIO, beside its download and its SHA-256.
func BenchmarkVerify(b *testing.B) {
	root := stores.OnRealS3(b, realserver.MinIO(b), "bucket", false).Root.Join("d")
	snapshot := snapshots.Etcd(1<<18, 1)
	began := time.Now()
	sha256.Sum256(snapshot)
	hashing := time.Since(began)
	saved, err := backup.Save(b.Context(), root, bytes.NewReader(snapshot), byDay(b))
	require.NoError(b, err)
	debug.FreeOSMemory()

	var download, check time.Duration
	var peak uint64
	for b.Loop() {
		began = time.Now()
		file, err := root.Join(saved.Name).Open(b.Context())
		require.NoError(b, err)
		_, err = io.Copy(io.Discard, file)
		require.NoError(b, errors.Join(err, file.Close()))
		download += time.Since(began)

		began = time.Now()
		peak = max(peak, peakHeap(func() { _, err = backup.Verify(b.Context(), root, byDay(b).Layout) }))
		require.NoError(b, err)
		check += time.Since(began)
	}
	b.ReportMetric(download.Seconds()/float64(b.N), "s-download")
	b.ReportMetric(hashing.Seconds(), "s-sha256")
	b.ReportMetric(check.Seconds()/max(download.Seconds(), hashing.Seconds()*float64(b.N)), "ratio")
	b.ReportMetric(float64(peak>>20), "MiB-heap")
}

func peakHeap(work func()) (peak uint64) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		peak = max(peak, stats.HeapInuse)
		select {
		case <-done:
			return peak
		case <-time.After(20 * time.Millisecond):
		}
	}
}
