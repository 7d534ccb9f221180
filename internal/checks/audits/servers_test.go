package audits

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs/report"
	"github.com/versofs/versofs/vfs/retention"
)

func TestHealthyBackupsOnARealServerShowNoDanger(t *testing.T) {
	for name, start := range map[string]func(*testing.T) stores.Store{
		"MinIO":     func(t *testing.T) stores.Store { return stores.OnRealS3(t, realserver.MinIO(t), "bucket", false) },
		"SeaweedFS": func(t *testing.T) stores.Store { return stores.OnRealS3(t, realserver.SeaweedFS(t), "bucket", false) },
		"versitygw": func(t *testing.T) stores.Store { return stores.OnRealS3(t, realserver.VersityGW(t), "bucket", false) },
		"Azurite":   func(t *testing.T) stores.Store { return stores.OnAzurite(t, realserver.Azurite(t), "bucket") },
	} {
		t.Run(name, func(t *testing.T) {
			db := start(t).Seed("db/" + dumpAt(time.Now().UTC()) + "=dump").Root.Join("db")
			found, err := retention.Audit(t.Context(), db, dumps, aMonth)
			require.NoError(t, err)
			assert.Zero(t, found.Count(danger))
			assert.NotZero(t, audited{found}.of(report.CodeLifecycle))
			res, err := retention.Run(t.Context(), db, dumps, aMonth)
			assert.NoError(t, err)
			assert.Empty(t, res.Findings)
		})
	}
}
