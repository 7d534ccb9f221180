//go:build linux || darwin

package mirror_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

func TestOnlyTinyFilesAreDownloadedWhileOthersWaitForTheDisk(t *testing.T) {
	const files = 12
	for _, c := range []struct{ concurrency, size, downloaded int }{
		{concurrency: 4, size: 100, downloaded: 8},
		{concurrency: 4, size: 100_000, downloaded: 4},
		{concurrency: 1, size: 100, downloaded: 1},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				src := stores.New(t, stores.Setup{Backend: stores.S3})
				content := strings.Repeat("x", c.size)
				for i := range files {
					src.Put("data/"+strconv.Itoa(i), content, vfs.Lock{})
				}
				dir := t.TempDir()
				dst, err := localfs.Open(t.Context(), dir)
				require.NoError(t, err)
				// No write ends while its folder is locked.
				lock, err := os.Open(dir)
				require.NoError(t, err)
				require.NoError(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))

				ctx, _, err := vfs.ShareBudget(t.Context(), vfs.WithConcurrency(c.concurrency))
				require.NoError(t, err)
				var running sync.WaitGroup
				running.Go(func() {
					_, err := mirror.Sync(ctx, src.Root.Join("data"), dst, mirror.Options{})
					assert.NoError(t, err)
				})
				time.Sleep(2 * time.Second)
				assert.Equal(t, c.downloaded, src.S3.Counts().Requests["GetObject"])
				soon, cancel := context.WithTimeout(ctx, time.Second)
				defer cancel()
				_, err = src.Root.Join("data", "0").Stat(soon)
				assert.NoError(t, err, "the writes leave the slots to requests")
				assert.NoError(t, lock.Close())
				running.Wait()

				for i := range files {
					data, err := os.ReadFile(filepath.Join(dir, strconv.Itoa(i)))
					require.NoError(t, err)
					assert.Equal(t, content, string(data))
				}
			})
		})
	}
}

func TestAStalledDiskDoesNotUseUpTheOpenFiles(t *testing.T) {
	const files = 300
	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual))
	for _, limit := range []uint64{256, 512, 1024} {
		t.Run(strconv.FormatUint(limit, 10), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				src := stores.New(t, stores.Setup{Backend: stores.S3})
				for i := range files {
					src.Put("data/"+strconv.Itoa(i), "x", vfs.Lock{})
				}
				dir := t.TempDir()
				dst, err := localfs.Open(t.Context(), dir)
				require.NoError(t, err)
				lock, err := os.Open(dir)
				require.NoError(t, err)
				require.NoError(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
				time.AfterFunc(100*time.Millisecond, func() { assert.NoError(t, lock.Close()) })

				require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: min(limit, usual.Max), Max: usual.Max}))
				_, err = mirror.Sync(t.Context(), src.Root.Join("data"), dst, mirror.Options{})
				require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual))
				require.NoError(t, err)
				copied, err := os.ReadDir(dir)
				require.NoError(t, err)
				assert.Len(t, copied, files)
			})
		})
	}
}
