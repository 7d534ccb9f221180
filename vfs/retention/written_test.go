package retention_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
)

func TestAnUndeletedBackupKeepsItsTime(t *testing.T) {
	for name, pruned := range map[string]bool{"with its origin": false, "once its origin is pruned": true} {
		t.Run(name, func(t *testing.T) {
			b := newBucket(t).put("old", "new")
			for range 2 {
				_, err := vfs.Undelete(b.ctx, b.ago(day).softDelete("old").root.Join("old"))
				require.NoError(t, err)
			}
			if pruned {
				_, err := vfs.PruneTree(b.ctx, b.root, vfs.PrunePolicy{KeepNone: true})
				require.NoError(t, err)
			}
			b.mustRun(anyName, keepOne)
			b.holds("new")
		})
	}
}

func TestANameThatIsWrittenAgainIsANewBackup(t *testing.T) {
	b := newBucket(t).put("monday", "tuesday", "monday")
	b.mustRun(anyName, keepOne)
	b.holds("monday", "monday")
}
