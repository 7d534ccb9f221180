package retention_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

func exampleFolder(ctx context.Context, files ...string) vfs.Path {
	root := memfs.New("bucket", memfs.WithVersions()).Join("backups")
	for _, name := range files {
		if err := root.Join(name).WriteFile(ctx, strings.NewReader("content")); err != nil {
			log.Fatal(err)
		}
	}
	return root
}

func Example() {
	ctx := context.Background()
	root := exampleFolder(ctx,
		"2026-03-04T05:00:00Z-000001/etcd.backup.gz", "2026-03-04T05:00:00Z-000001/_etcd_backup.meta",
		"2026-03-04T05:15:00Z-000002/etcd.backup.gz", "2026-03-04T05:15:00Z-000002/_etcd_backup.meta",
		"2026-03-04T11:45:00Z-000003/etcd.backup.gz", "2026-03-04T11:45:00Z-000003/_etcd_backup.meta",
		"control/etcd-cluster-spec")

	policy, err := retention.EtcdManagerPolicy(nil) // os.Getenv would read its two variables
	if err != nil {
		log.Fatal(err)
	}
	noon := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	unread := vfs.WithVerify(vfs.VerifyNone) // these are no real snapshots, so none would be removed
	result, err := retention.Run(ctx, root, retention.EtcdManagerLayout(), policy, vfs.WithNow(noon), unread)
	if err != nil {
		log.Fatal(err)
	}
	for _, d := range result.Plan.Decisions {
		fmt.Println(d.Name, d.Reason)
	}
	fmt.Println(result.Report.Removed.Files, "files removed,", result.Plan.Ignored.Files, "ignored")
	// Output:
	// 2026-03-04T05:00:00Z-000001 hourly
	// 2026-03-04T05:15:00Z-000002 expired
	// 2026-03-04T11:45:00Z-000003 within
	// 2 files removed, 1 ignored
}

// This keeps the newest snapshot of each node, and looks at the plan first.
func ExampleApply() {
	ctx := context.Background()
	root := exampleFolder(ctx, "etcd-snapshot-node-a-1767225600", "etcd-snapshot-node-a-1767229200", "etcd-snapshot-node-b-1767225600")

	layout := retention.Layout{Pattern: `etcd-snapshot-(?P<group>.+)-(?P<time>\d+)`, TimeFormat: retention.UnixSeconds}
	found, err := retention.Find(ctx, root, layout)
	if err != nil {
		log.Fatal(err)
	}
	plan, err := retention.Policy{Last: 1}.Plan(found, time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC))
	if err != nil {
		log.Fatal(err)
	}
	for _, d := range plan.Decisions {
		fmt.Println(d.Group, d.Time.Format(time.DateTime), d.Reason)
	}

	result, err := retention.Apply(ctx, root, plan)
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range result.Removals {
		fmt.Println(r.Name, r.Status)
	}
	// Output:
	// node-a 2026-01-01 00:00:00 expired
	// node-a 2026-01-01 01:00:00 last
	// node-b 2026-01-01 00:00:00 last
	// etcd-snapshot-node-a-1767225600 removed
}

// A snapshot goes with its metadata, and one that was taken by hand is left alone.
func ExampleK3sLayout() {
	ctx := context.Background()
	root := exampleFolder(ctx, "etcd-snapshot-a-1772514000", ".metadata/etcd-snapshot-a-1772514000", "etcd-snapshot-a-1772600400.zip", "on-demand-a-1772511234")

	unread := vfs.WithVerify(vfs.VerifyNone) // these are no real snapshots, so none would be removed
	result, err := retention.Run(ctx, root, retention.K3sLayout(), retention.Policy{Last: 1}, vfs.WithNow(time.Unix(1772604000, 0)), unread)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("removed", result.Removals[0].Name, "in", result.Report.Removed.Files, "files")
	fmt.Println("ignored", result.Plan.Ignored.Examples)
	fmt.Println("newest", result.Plan.Newest())
	// Output:
	// removed etcd-snapshot-a-1772514000 in 2 files
	// ignored [on-demand-a-1772511234]
	// newest map[a:2026-03-04 05:00:00 +0000 UTC]
}
