package checks_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// asksFirst makes a request before each MiB that it gives, as a file may that is read in ranges.
type asksFirst struct {
	ask  func() error
	left int
}

func (r *asksFirst) Read(p []byte) (int, error) {
	const step = 1 << 20
	if r.left == 0 {
		return 0, io.EOF
	}
	if r.left%step == 0 {
		if err := r.ask(); err != nil {
			return 0, err
		}
	}
	n := min(len(p), (r.left-1)%step+1)
	clear(p[:n])
	r.left -= n
	return n, nil
}

func TestAWritesDataMayMakeRequestsInTheSameBudget(t *testing.T) {
	for _, backend := range []string{stores.Memfs, stores.Disk, stores.S3, stores.GCS, stores.Azure} {
		t.Run(backend, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				root := stores.New(t, stores.Setup{Backend: backend}).Seed("other=a").Root
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				ctx, _, err := vfs.ShareBudget(ctx, vfs.WithConcurrency(1))
				require.NoError(t, err)
				data := &asksFirst{left: 36 << 20, ask: func() error { return histErr(root.Join("other").Stat(ctx)) }}

				info, err := vfs.Write(ctx, root.Join("k"), data)
				require.NoError(t, err)
				assert.EqualValues(t, 36<<20, info.Size)
			})
		})
	}
}

func TestACallsLoggerIsHeardInABudgetWithoutOne(t *testing.T) {
	s := stores.New(t, stores.Setup{Backend: stores.S3})
	beforeFirst(s, "ListObjectVersions", s3test.Fault{Code: "InternalError"}, func() {})
	ctx, _, err := vfs.ShareBudget(t.Context())
	require.NoError(t, err)
	var log bytes.Buffer
	must(vfs.PurgeTree(ctx, s.Root.Join("dir"), vfs.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))))
	assert.Contains(t, log.String(), "InternalError")
}

func TestTheZeroBudgetHasCountedNothing(t *testing.T) {
	var none vfs.Budget
	assert.Zero(t, none.Requests())
	assert.Zero(t, none.Transferred())
	assert.Equal(t, vfs.DefaultConcurrency, none.Concurrency())
}
