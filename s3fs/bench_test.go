package s3fs_test

import (
	"crypto/sha256"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/s3fs"
)

// BenchmarkWriteAndReadGiB uses MinIO, so that the server's memory is not counted.
func BenchmarkWriteAndReadGiB(b *testing.B) {
	const size = 1 << 30
	sdk := s3client.New(realserver.MinIO(b))
	require.NoError(b, errOf(sdk.CreateBucket(b.Context(), &s3.CreateBucketInput{Bucket: aws.String("bench")})))
	p := s3fs.New(sdk, "bench").Join("large")
	peak := watchMemory()
	b.SetBytes(2 * size)
	for b.Loop() {
		written, read := sha256.New(), sha256.New()
		require.NoError(b, p.WriteFile(b.Context(), io.TeeReader(io.LimitReader(rand.NewChaCha8([32]byte{}), size), written)))
		file, err := p.Open(b.Context())
		require.NoError(b, err)
		require.NoError(b, errOf(io.Copy(read, file)))
		require.NoError(b, file.Close())
		require.Equal(b, written.Sum(nil), read.Sum(nil))
	}
	b.ReportMetric(float64(peak())/mib, "peak-MiB")
}

// watchMemory samples all that the Go runtime holds from the system, until the
// function that it returns is called for the peak.
func watchMemory() func() uint64 {
	debug.FreeOSMemory()
	result := make(chan uint64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		var peak uint64
		for tick := time.Tick(5 * time.Millisecond); ; {
			metrics.Read(samples)
			peak = max(peak, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case <-tick:
			case result <- peak:
				return
			}
		}
	}()
	return func() uint64 { return <-result }
}
