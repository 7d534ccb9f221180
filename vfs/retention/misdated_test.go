package retention_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

func TestTimesThatContradictTheOrderRemoveNoBackup(t *testing.T) {
	for name, later := range map[string]s3test.Version{
		"deleted":       {DeleteMarker: true},
		"written again": {Body: []byte("bbb")},
	} {
		for _, setBack := range []bool{false, true} {
			b := newS3(t, s3test.Versioned).seed("backups/", "old=aaa")
			later.Key, later.ModTime = "backups/old", now.Add(-29*day)
			if setBack {
				later.ModTime = now.Add(-40 * day)
			}
			_, err := b.Seed("bucket", later, s3test.Version{Key: "backups/new", Body: []byte("ccc"), ModTime: now.Add(-day)})
			require.NoError(t, err)

			_, err = retention.Run(t.Context(), b.root, anyName, retention.Policy{Last: 1, Grace: day}, vfs.WithNow(now))
			require.Equal(t, setBack && later.DeleteMarker, err != nil, "a grace period that cannot end is a failure: %v", err)
			left, err := b.Versions("bucket", "backups/old")
			require.NoError(t, err)
			require.Equal(t, setBack, len(left) == 2, "%s, with the clock set back: %t", name, setBack)
		}
	}
}
