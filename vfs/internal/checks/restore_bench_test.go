package checks_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// histDelayed is a store of deleted files, with a cloud's delays.
func histDelayed(b *testing.B, files int) *histStore {
	s := histOpen(b, "s3", 0)
	for i := range files {
		key := fmt.Sprintf("t/%03d/%06d", i/100, i)
		s.NoError(histErr(s.bucket.S3.Seed("state", s3test.Version{Key: key, Body: []byte(key)}, s3test.Version{Key: key, DeleteMarker: true, ModTime: histHour(3)})))
	}
	s.at(4).bucket.S3.SetDelays(s3test.Delays{Request: 20 * time.Millisecond, PerListed: 130 * time.Microsecond, PerDeleted: 380 * time.Microsecond})
	return s
}

func histHeap() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc) / (1 << 20)
}

// BenchmarkRestoreTree compares with samples of 100 files: restored one after
// another, and given one bare CopyObject each, with no listing and no check.
// peak-MiB leaves out the copies, which the server keeps in the same heap.
func BenchmarkRestoreTree(b *testing.B) {
	const sample = 100
	for _, files := range []int{10_000, 30_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				s := histDelayed(b, sample)
				start := time.Now()
				s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithConcurrency(1)))
				serial, client := time.Since(start)/sample, s.bucket.S3.Client()
				start = time.Now()
				for _, v := range s.dump()[:sample] {
					s.NoError(histErr(client.CopyObject(s.ctx, &s3.CopyObjectInput{
						Bucket: aws.String("state"), Key: &v.key, CopySource: aws.String("state/" + v.key + "?versionId=" + v.id),
					})))
				}
				bare := time.Since(start) / sample

				s = histDelayed(b, files)
				heaps, done := []float64{histHeap()}, 0
				b.StartTimer()
				start = time.Now()
				s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithEvents(func(vfs.Event) {
					if done++; done%(files/10) == 0 {
						heaps = append(heaps, histHeap())
					}
				})))
				each := time.Since(start) / time.Duration(files)
				grown, peak := histHeap()-heaps[0], 0.0
				for i, heap := range heaps {
					peak = max(peak, heap-heaps[0]-grown*float64(i)/10)
				}
				s.Len(s.live(), files)
				b.ReportMetric(float64(serial)/float64(each), "x-serial")
				b.ReportMetric(float64(bare)/float64(each), "x-bare-copies")
				b.ReportMetric(peak, "peak-MiB")
			}
		})
	}
}
