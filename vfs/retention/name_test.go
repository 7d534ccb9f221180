package retention_test

import (
	"errors"
	"io/fs"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs/retention"
)

func TestANameFindsWhatDateWouldWrite(t *testing.T) {
	for name, file := range map[string]string{
		"snap-%Y%m%dT%H%M%SZ.db": "snap-20260304T000000Z.db",
		"db_%d_%m_%Y.sql":        "db_04_03_2026.sql",
		"%Y/%m/db_%Y%m%d.sql":    "2026/03/db_20260304.sql",
		"%a_%F.sql":              "Wed_2026-03-04.sql",
		"*%F.db":                 "shop2026-03-04.db",
		"*-%F.db":                "my-shop-2026-03-04.db",
		"*%s.db":                 "shop1772582400.db",
		"100%%-%F+(a).db":        "100%-2026-03-04+(a).db",
	} {
		layout, err := retention.NameLayout(name)
		require.NoError(t, err, name)
		found, err := retention.Find(t.Context(), exampleFolder(t.Context(), file), layout)
		require.NoError(t, err, name)
		require.Len(t, found.Backups, 1, name)
		assert.Equal(t, time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC), found.Backups[0].Time.UTC(), name)
	}
}

func TestASwapOfDayAndMonthShowsByADateInTheFuture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)))
		root := exampleFolder(t.Context(), "01-12-2026", "02-12-2026", "03-12-2026", "01-01-2027", "02-01-2027")
		for name, isRefused := range map[string]bool{"%m-%d-%Y": true, "%d-%m-%Y": false} {
			layout, err := retention.NameLayout(name)
			require.NoError(t, err)
			res, err := retention.Run(t.Context(), root, layout, retention.Policy{Within: 60 * 24 * time.Hour})
			assert.Equal(t, isRefused, errors.Is(err, fs.ErrInvalid), name)
			assert.Empty(t, res.Removals, name)
		}
	})
}
