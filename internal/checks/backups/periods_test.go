package backups

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/snapshots"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

var byHour = retention.Layout{Pattern: `(?P<time>.+)\.db`, TimeFormat: "2006-01-02T15"}

func TestADamagedBackupDoesNotTakeItsDayFromAGoodOne(t *testing.T) {
	good := snapshots.Etcd(4, 1)
	damaged := snapshots.Flip(good, 9000)
	for name, open := range map[string]func(*testing.T) stores.Store{
		"s3test": func(t *testing.T) stores.Store { return stores.New(t, stores.Setup{Backend: stores.S3}) },
		"MinIO":  func(t *testing.T) stores.Store { return stores.OnRealS3(t, realserver.MinIO(t), "bucket", false) },
	} {
		t.Run(name, func(t *testing.T) {
			bucket := open(t)
			for folder, oldest := range map[string]bool{"newest/": false, "oldest/": true} {
				for hour, content := range [][]byte{damaged, good, good, damaged} {
					bucket.Put(fmt.Sprintf("%s2020-03-01T%02d.db", folder, hour), string(content), vfs.Lock{})
				}
				bucket.Put(folder+"2020-03-02T00.db", string(good), vfs.Lock{})
				policy := retention.Policy{Daily: retention.Periods{Count: 5, Oldest: oldest}}
				for range 2 {
					_, err := retention.Run(t.Context(), bucket.Root.Join(folder), byHour, policy)
					assert.ErrorIs(t, err, vfs.ErrDamaged, folder)
				}
			}
			assert.Contains(t, bucket.Dump(), "newest/2020-03-01T02.db")
			assert.Contains(t, bucket.Dump(), "oldest/2020-03-01T01.db")
		})
	}
}

func TestOnlyAPeriodThatLosesABackupCostsARead(t *testing.T) {
	bucket := stores.New(t, stores.Setup{Backend: stores.S3})
	put := func(day, hour int) {
		bucket.Put(fmt.Sprintf("d/2020-%02d-%02dT%02d.db", 1+day/25, 1+day%25, hour), string(snapshots.Etcd(4, 1)), vfs.Lock{})
	}
	reads := func() int {
		bucket.S3.ResetCounts()
		_, err := retention.Run(t.Context(), bucket.Root.Join("d"), byHour, retention.Policy{Last: 2, Daily: retention.Periods{Count: 100}})
		require.NoError(t, err)
		return bucket.S3.Counts().Requests["GetObject"]
	}
	for day := range 50 {
		put(day, 1)
		put(day, 2)
	}
	assert.Equal(t, 1+32, reads(), "a backlog")
	put(50, 1)
	assert.Equal(t, 1+1, reads())
	assert.Zero(t, reads())
}
