package backups

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
	"github.com/versofs/versofs/vfs/retention"
)

// movedAfterAnAccident has three daily backups that were removed, brought back, and copied with their history.
func movedAfterAnAccident(t *testing.T, bringBack func(bucket stores.Store, key, data string)) (retention.Result, error) {
	bucket := stores.New(t, stores.Setup{Backend: stores.S3})
	for day, name := range []string{"c", "b", "a"} {
		key, data := "old/db-"+name, strings.Repeat(name, 9)
		_, err := bucket.S3.Seed("bucket", s3test.Version{Key: key, Body: []byte(data), ModTime: firstDay.AddDate(0, 0, day)})
		require.NoError(t, err)
		require.NoError(t, bucket.Root.Join(key).Remove(t.Context()))
		bringBack(bucket, key, data)
	}
	moved := bucket.Root.Join("new")
	_, err := mirror.Sync(t.Context(), bucket.Root.Join("old"), moved, mirror.Options{History: true})
	require.NoError(t, err)
	policy := retention.Policy{Daily: retention.Periods{Count: 3}, MaxAge: 2 * day}
	return retention.Run(t.Context(), moved, retention.Layout{Pattern: `db-.`, OneSeries: true}, policy)
}

func TestUndeletedBackupsKeepTheirDaysInAHistoryCopy(t *testing.T) {
	res, err := movedAfterAnAccident(t, func(bucket stores.Store, _, _ string) {
		_, err := vfs.UndeleteTree(t.Context(), bucket.Root.Join("old"))
		require.NoError(t, err)
	})
	require.ErrorIs(t, err, retention.ErrStale)
	assert.Empty(t, res.Removals)
	assert.WithinDuration(t, firstDay, res.Plan.Decisions[0].Time, 0)
}

func TestBackupsThatAnotherToolBroughtBackPushNoneOutOfAHistoryCopy(t *testing.T) {
	res, _ := movedAfterAnAccident(t, func(bucket stores.Store, key, data string) { bucket.Put(key, data, vfs.Lock{}) })
	assert.Len(t, res.Plan.Decisions, 3)
	assert.Empty(t, res.Removals)
}

func TestACopyOfABackupFromTheFutureIsNoSignOfLife(t *testing.T) {
	bucket := stores.New(t, stores.Setup{Backend: stores.S3})
	_, err := bucket.S3.Seed("bucket", s3test.Version{Key: "old/2999-01-01T00.db", Body: []byte("data"), ModTime: firstDay})
	require.NoError(t, err)
	moved := bucket.Root.Join("new")
	_, err = mirror.Sync(t.Context(), bucket.Root.Join("old"), moved, mirror.Options{History: true})
	require.NoError(t, err)

	// Without that right, the listing has the times of the copy.
	bucket.S3.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObjectVersion"}})
	_, err = retention.Run(t.Context(), moved, byHour, retention.Policy{Last: 1, MaxAge: 2 * day})
	assert.ErrorIs(t, err, retention.ErrStale)
}
