package retention_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/report"
	"github.com/versofs/versofs/vfs/retention"
)

func ExampleAudit() {
	ctx := context.Background()
	dumps := memfs.New("backups", memfs.WithVersions()).Join("dumps")
	if err := dumps.Join("shop-2020-03-01.sql").WriteFile(ctx, strings.NewReader("dump")); err != nil {
		panic(err)
	}
	layout, err := retention.NameLayout("shop-%Y-%m-%d.sql")
	if err != nil {
		panic(err)
	}
	today := vfs.WithNow(time.Date(2020, 3, 4, 0, 0, 0, 0, time.UTC))
	found, err := retention.Audit(ctx, dumps, layout, retention.Policy{Last: 7, MaxAge: 26 * time.Hour}, today)
	if err != nil {
		panic(err)
	}
	for _, f := range found.Findings {
		if f.Code == report.CodeVersioning || f.Code == report.CodeBackupAge {
			fmt.Println(f.Level, f.Evidence)
		}
	}
	// Output:
	// danger Backups have stopped. The newest complete backup is 3d old.
	// fine Versioning is on.
}
