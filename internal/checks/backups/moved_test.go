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

func TestUndeletedBackupsKeepTheirDaysInAHistoryCopy(t *testing.T) {
	bucket := stores.New(t, stores.Setup{Backend: stores.S3})
	for day, name := range []string{"c", "b", "a"} {
		_, err := bucket.S3.Seed("bucket", s3test.Version{Key: "old/db-" + name, Body: []byte(strings.Repeat(name, 9)), ModTime: firstDay.AddDate(0, 0, day)})
		require.NoError(t, err)
	}
	source, moved := bucket.Root.Join("old"), bucket.Root.Join("new")
	require.NoError(t, source.RemoveAll(t.Context()))
	_, err := vfs.UndeleteTree(t.Context(), source)
	require.NoError(t, err)
	_, err = mirror.Sync(t.Context(), source, moved, mirror.Options{History: true})
	require.NoError(t, err)

	res, err := retention.Run(t.Context(), moved, retention.Layout{Pattern: `db-.`, OneSeries: true}, retention.Policy{Daily: retention.Periods{Count: 3}})
	require.NoError(t, err)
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
