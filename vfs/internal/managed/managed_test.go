package managed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/vfs/internal/managed"
)

const hash = "3f786850e387550fdab836ed7e6dc881de23001b3f786850e387550fdab836ed"

func TestKeysGiveTheirToolAway(t *testing.T) {
	for name, keys := range map[string][]string{
		managed.Gardener.Name: {
			"v2/Full-00000000-00004100-1772582400", "v2/Incr-00004101-100004350-1772582700.gz", "v2/Full-00000000-00009000-1772668800.gz/0000000001",
			"v2/Full-00000000-00009000-1772668800.gz.chunk/0000000001", "v2/Full-00000000-00009000-1772668800.gz.final",
			"v1/Backup-1600000000/Full-00000000-00000900-1600000000",
		},
		"WAL-G":  {"basebackups_005/base_000000010000000000000004_backup_stop_sentinel.json", "wal_005/00000002.history.lz4"},
		"barman": {"base/20260304T050607/backup.info", "wals/0000000100000000/000000010000000000000004.gz"},
		"kopia":  {"kopia.repository", "kopia.repository.f", "p" + hash[:32] + "-s" + hash[:19], "q/3f7/" + hash[:29] + "-s" + hash[:19] + ".f"},
		"restic": {"data/3f/" + hash, "index/" + hash, "keys/" + hash, "snapshots/" + hash},
		"Velero": {"backups/daily-20260304050607/velero-backup.json", "restores/r1/restore-r1-logs.gz"},
	} {
		for _, key := range keys {
			for _, prefix := range []string{"", "a/b/"} {
				if tool, root := managed.Recognize(prefix + key); assert.NotNil(t, tool, key) {
					assert.Equal(t, []string{name, prefix}, []string{tool.Name, root}, key)
				}
			}
		}
	}
}

func TestOrdinaryBackupsRaiseNoAlarm(t *testing.T) {
	for key := range strings.FieldsSeq(`
		db/Full-20260101-20260131-1772582400.gz db/v2/Full-2026-03-04.bak db/rev2/Full-00000000-00004100-1772582400
		base/20260304T050607/data.tar.gz db/20260304T050607/backup.info wals/2026/03/04.gz mywal_005/x wal_005.tar
		kopia/dump-2026-03-04.sql kopia.repository.tar restic/2026-03-04.tar restic/config data/2026/03/04/db.sql.gz
		backups/daily-20260304050607/daily-20260304050607.tar.gz velero-backup.json restores/2026/restore-test.sql.gz
		etcd-snapshot-a-1772600400 blobs/sha256/` + hash + ` metadata/3f/` + hash + ` snapshots/` + hash + `.tar`) {
		tool, _ := managed.Recognize("d/" + key)
		assert.Nil(t, tool, key)
	}
}

func Example() {
	tool, root := managed.Recognize("pg/main/wal_005/000000010000000000000004.lz4")
	fmt.Println(tool.Name, root)
	// Output: WAL-G pg/main/
}
