package checks_test

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

const (
	mebibyte = 1 << 20
	// oneConnection is what a MiB takes on one.
	oneConnection = 40 * time.Millisecond
)

func noise(size int, seed byte) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// cappedFile is a file on a server that caps each connection. It needs a bubble.
type cappedFile struct {
	*s3test.Server
	path vfs.Path
	data []byte

	mu     sync.Mutex
	ranges []string
}

func newCappedFile(t *testing.T, kind s3test.BucketKind, size int) *cappedFile {
	f := &cappedFile{Server: s3test.New(t, s3test.WithoutSocket(), s3test.WithBucket("bucket", kind)), data: noise(size, 0)}
	f.path = s3fs.New(f.Client(), "bucket").Join("k")
	f.write(f.data)
	f.SetDelays(s3test.Delays{Request: 20 * time.Millisecond, PerMiBRead: oneConnection})
	f.onRange(func(int, s3test.Request) s3test.Fault { return s3test.Fault{} })
	return f
}

func (f *cappedFile) write(data []byte) { must(f.Seed("bucket", s3test.Version{Key: "k", Body: data})) }

// onRange counts the requests for ranges from 1.
func (f *cappedFile) onRange(fault func(n int, r s3test.Request) s3test.Fault) {
	f.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		asked := r.HTTP.Header.Get("Range")
		if asked == "" {
			return s3test.Fault{}
		}
		f.mu.Lock()
		f.ranges = append(f.ranges, asked)
		n := len(f.ranges)
		f.mu.Unlock()
		return fault(n, r)
	}})
}

func (f *cappedFile) stream(ctx context.Context, t *testing.T, opts ...vfs.ReadOption) []byte {
	file := must(f.path.Open(ctx, opts...))
	defer file.Close()
	got := bytes.NewBuffer(make([]byte, 0, len(f.data)+bytes.MinRead))
	_, err := io.Copy(got, file)
	require.NoError(t, err)
	return got.Bytes()
}

func (f *cappedFile) readsWhole(ctx context.Context, t *testing.T) {
	require.True(t, bytes.Equal(f.data, f.stream(ctx, t)))
}

func TestALargeFileArrivesManyTimesFasterThanOneConnectionAllows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 128
		f := newCappedFile(t, s3test.Versioned, size*mebibyte)
		began := time.Now()
		f.readsWhole(t.Context(), t)
		require.Less(t, time.Since(began), size*oneConnection/8)
		require.Equal(t, size/4, f.Counts().Total())

		began = time.Now()
		must(vfs.Copy(t.Context(), f.path, stores.OnDisk(t, t.TempDir()).Root.Join("k")))
		require.Less(t, time.Since(began), size*oneConnection/20, "a copy reads ahead from the start")
	})
}

func TestACopyBetweenServersLeavesMemoryForItsUpload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 256
		from := newCappedFile(t, s3test.Versioned, size*mebibyte)
		to := newCappedFile(t, s3test.Versioned, 0)
		to.SetDelays(s3test.Delays{Request: 20 * time.Millisecond, PerMiBSent: oneConnection})
		began := time.Now()
		must(vfs.Copy(t.Context(), from.path, to.path))
		t.Log(time.Since(began))
		require.Less(t, time.Since(began), size*oneConnection/6)
	})
}

func TestASmallFileAndAConcurrencyOfOneTakeOneRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		small := newCappedFile(t, s3test.Versioned, 8*mebibyte)
		must(small.path.ReadFile(t.Context()))
		require.Equal(t, 1, small.Counts().Total())

		large := newCappedFile(t, s3test.Versioned, 20*mebibyte)
		ctx, _, _ := vfs.ShareBudget(t.Context(), vfs.WithConcurrency(1))
		large.readsWhole(ctx, t)
		require.Equal(t, 1, large.Counts().Total())
	})
}

func TestAReaderThatStopsEarlyHasAskedForLittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newCappedFile(t, s3test.Versioned, 40*mebibyte)
		for taken, ranges := range map[int64]int{512 << 10: 0, 3 * mebibyte / 2: 2} {
			f.ResetCounts()
			file := must(f.path.Open(t.Context()))
			must(io.CopyN(io.Discard, file, taken))
			synctest.Wait()
			require.NoError(t, file.Close())
			require.Equal(t, 1+ranges, f.Counts().Total())
		}
	})
}

func TestALargeRangeIsReadSideBySideAndEndsWhereItWasAskedTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newCappedFile(t, s3test.Versioned, 24*mebibyte)
		const offset, length = 1234, 17*mebibyte + 7
		require.True(t, bytes.Equal(f.data[offset:offset+length], f.stream(t.Context(), t, vfs.WithRange(offset, length))))
		require.Equal(t, 5, f.Counts().Total())
	})
}

func TestARangeThatIsCutOrStallsIsReadAgainAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newCappedFile(t, s3test.Versioned, 24*mebibyte)
		f.onRange(func(n int, r s3test.Request) s3test.Fault {
			switch n {
			case 2:
				return s3test.Fault{Reply: s3test.Cut}
			case 3:
				<-r.HTTP.Context().Done()
			}
			return s3test.Fault{}
		})
		f.readsWhole(t.Context(), t)
		require.Equal(t, 6+2, f.Counts().Total())
	})
}

func TestADamagedRangeFailsTheWholeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newCappedFile(t, s3test.Versioned, 20*mebibyte)
		f.onRange(func(int, s3test.Request) s3test.Fault { return s3test.Fault{Reply: s3test.Garbled} })
		file := must(f.path.Open(t.Context()))
		defer file.Close()
		n, err := io.Copy(io.Discard, file)
		require.ErrorIs(t, err, vfs.ErrDamaged)
		require.Less(t, n, int64(len(f.data)))
	})
}

func TestALargeReadOutlastsAnOverwrite(t *testing.T) {
	for name, c := range map[string]struct {
		kind s3test.BucketKind
		deny []string
	}{
		"by the version's ID":       {kind: s3test.Versioned},
		"without the right to that": {kind: s3test.Versioned, deny: []string{"s3:GetObjectVersion"}},
		"without versions":          {kind: s3test.Unversioned},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newCappedFile(t, c.kind, 24*mebibyte)
				f.SetQuirks(s3test.Quirks{Deny: c.deny})
				f.onRange(func(n int, r s3test.Request) s3test.Fault {
					if r.VersionID == "" && r.HTTP.Header.Get("If-Match") == "" {
						t.Error("a range is not pinned")
					}
					r.HTTP.Header.Del("If-Match") // as a server may ignore it
					if n == 3 {
						f.write(noise(len(f.data), 1))
					}
					return s3test.Fault{}
				})
				f.readsWhole(t.Context(), t)
			})
		})
	}
}

func TestARangeThatIsRefusedLeavesTheReadToTheFirstTransfer(t *testing.T) {
	for _, fault := range []s3test.Fault{{Code: "PreconditionFailed"}, {Code: "BadRequest", Status: 400}, {Code: "InternalError"}} {
		synctest.Test(t, func(t *testing.T) {
			f := newCappedFile(t, s3test.Versioned, 24*mebibyte)
			f.onRange(func(int, s3test.Request) s3test.Fault { return fault })
			f.readsWhole(t.Context(), t)
		})
	}
}

func TestAServerThatIgnoresRangesIsReadInOnePiece(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 40
		f := newCappedFile(t, s3test.Versioned, size*mebibyte)
		f.onRange(func(_ int, r s3test.Request) s3test.Fault {
			r.HTTP.Header.Del("Range")
			return s3test.Fault{}
		})
		began := time.Now()
		f.readsWhole(t.Context(), t)
		require.Less(t, time.Since(began), (size+1)*oneConnection)
	})
}

func TestDownloadsWithinOneBudgetShareItsMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newCappedFile(t, s3test.Versioned, 64*mebibyte)
		ctx, _, _ := vfs.ShareBudget(t.Context())
		var last vfs.File
		for range 4 {
			last = must(f.path.Open(ctx))
			defer last.Close()
			must(io.CopyN(io.Discard, last, 7*mebibyte))
		}
		time.Sleep(time.Minute)
		require.Len(t, f.ranges, 128/4)

		require.Equal(t, int64(57*mebibyte), must(io.Copy(io.Discard, last)), "a file that gets none is still read")
		must(vfs.Copy(ctx, f.path, stores.OnDisk(t, t.TempDir()).Root.Join("k")))
	})
}

func TestBandwidthCapsDownloadsUploadsAndCopiesTogether(t *testing.T) {
	for _, perSecond := range []int64{100 << 10, 16 * mebibyte} {
		synctest.Test(t, func(t *testing.T) {
			f := newCappedFile(t, s3test.Versioned, 16*mebibyte)
			disk := stores.OnDisk(t, t.TempDir()).Root.Join("k")
			ctx, budget, _ := vfs.ShareBudget(t.Context(), vfs.WithBandwidth(perSecond))
			f.SetDelays(s3test.Delays{})
			began := time.Now()
			f.readsWhole(ctx, t)
			require.NoError(t, f.path.WriteFile(ctx, bytes.NewReader(f.data)))
			must(vfs.Copy(ctx, f.path, disk))
			must(vfs.Copy(ctx, disk, f.path))
			total := int64(4 * len(f.data))
			require.InEpsilon(t, total, budget.Transferred(), 0.05)
			require.InEpsilon(t, float64(total)/float64(perSecond), time.Since(began).Seconds(), 0.1)
		})
	}
	_, _, err := vfs.ShareBudget(t.Context(), vfs.WithBandwidth(-1))
	require.ErrorContains(t, err, "bandwidth")
}

func TestEveryCloudTakesOneRequestForEachFurtherRange(t *testing.T) {
	data := noise(20*mebibyte, 0)
	for backend, first := range map[string]int64{stores.S3: 1, stores.GCS: 2, stores.Azure: 1} {
		t.Run(backend, func(t *testing.T) {
			s := stores.New(t, stores.Setup{Backend: backend})
			require.Equal(t, first+4, requestsToRead(t, s, data))
		})
	}
}

func requestsToRead(t *testing.T, s stores.Store, data []byte) int64 {
	s.Put("k", string(data), vfs.Lock{})
	ctx, budget, _ := vfs.ShareBudget(t.Context())
	require.True(t, bytes.Equal(data, must(s.Root.Join("k").ReadFile(ctx))))
	return budget.Requests()
}

func TestRealServersServeRangesSideBySideAcrossAnOverwrite(t *testing.T) {
	data := noise(20*mebibyte, 0)
	onS3 := func(start func(realserver.TB) *realserver.Server) func(*testing.T) stores.Store {
		return func(t *testing.T) stores.Store { return stores.OnRealS3(t, start(t), "ranges", false) }
	}
	for name, open := range map[string]func(*testing.T) stores.Store{
		"MinIO": onS3(realserver.MinIO), "SeaweedFS": onS3(realserver.SeaweedFS), "versitygw": onS3(realserver.VersityGW),
		"Azurite": func(t *testing.T) stores.Store { return stores.OnAzurite(t, realserver.Azurite(t), "ranges") },
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t)
			require.GreaterOrEqual(t, requestsToRead(t, s, data), int64(5))
			if name == "MinIO" {
				return // it has a write wait for the readers
			}
			ctx, budget, _ := vfs.ShareBudget(t.Context())
			file := must(s.Root.Join("k").Open(ctx))
			defer file.Close()
			s.Put("k", strings.Repeat("x", len(data)), vfs.Lock{})
			require.True(t, bytes.Equal(data, must(io.ReadAll(file))))
			require.Equal(t, int64(len(data)), budget.Transferred(), "no byte is read twice")
		})
	}
}
