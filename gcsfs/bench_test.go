package gcsfs_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/gcsfs"
)

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// sink takes resumable uploads and keeps nothing, so that the memory measured is the client's.
func sink(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	switch {
	case !isChunk(r):
		w.Header().Set("Location", "http://"+r.Host+r.URL.Path+"?upload_id=1")
	case !isLastChunk(r):
		w.Header().Set("X-Http-Status-Code-Override", "308")
	default:
		_, _ = io.WriteString(w, `{"name":"k","generation":"1"}`)
	}
}

// B/op is all that a write allocates, and so bounds what it holds at once.
func BenchmarkLargeWrite(b *testing.B) {
	b.Setenv("STORAGE_EMULATOR_HOST", serve(b, http.HandlerFunc(sink)))
	p, err := gcsfs.Open(b.Context(), "gs://state/k")
	require.NoError(b, err)
	defer p.Close()
	for _, size := range []int64{64 << 20, 1 << 30} {
		b.Run(fmt.Sprintf("%dMiB", size>>20), func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(size)
			for b.Loop() {
				require.NoError(b, p.WriteFile(b.Context(), io.LimitReader(zeros{}, size)))
			}
		})
	}
}
