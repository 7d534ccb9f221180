package vfs_test

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

// histDeletedCluster is a tree that was written at 10:00 and removed at 11:00.
func histDeletedCluster(ctx context.Context) vfs.Path {
	now := time.Date(2020, 3, 4, 10, 0, 0, 0, time.UTC)
	cluster := memfs.New("state", memfs.WithVersions(), memfs.WithClock(func() time.Time { return now })).Join("prod")
	if err := cluster.Join("config").WriteFile(ctx, strings.NewReader("nodes: 3")); err != nil {
		panic(err)
	}
	now = now.Add(time.Hour)
	if err := cluster.RemoveAll(ctx); err != nil {
		panic(err)
	}
	return cluster
}

func ExampleUndeleteTree() {
	ctx := context.Background()
	cluster := histDeletedCluster(ctx)

	report, err := vfs.UndeleteTree(ctx, cluster)
	fmt.Println(report.Restored.Files, err)
	// Output: 1 <nil>
}

func ExampleRestoreTree() {
	ctx := context.Background()
	cluster := histDeletedCluster(ctx)

	for range 2 {
		report, err := vfs.RestoreTree(ctx, cluster, time.Date(2020, 3, 4, 10, 30, 0, 0, time.UTC))
		fmt.Println("restored", report.Restored.Files, "kept", report.Kept.Files, err)
	}
	// Output:
	// restored 1 kept 0 <nil>
	// restored 0 kept 1 <nil>
}

func ExampleAsOf() {
	ctx := context.Background()
	cluster := histDeletedCluster(ctx)

	then := vfs.AsOf(cluster, time.Date(2020, 3, 4, 10, 30, 0, 0, time.UTC))
	data, err := fs.ReadFile(vfs.FS(ctx, then), "config")
	fmt.Println(then)
	fmt.Println(string(data), err)
	// Output:
	// memfs://state/prod?versions=true&at=2020-03-04T10:30:00Z
	// nodes: 3 <nil>
}

func ExampleMeasureUsage() {
	ctx := context.Background()
	cluster := histDeletedCluster(ctx)

	usage, err := vfs.MeasureUsage(ctx, cluster)
	fmt.Println("live", usage.Total.Live.Bytes, "hidden", usage.Total.HiddenBytes(), err)
	// Output: live 0 hidden 8 <nil>
}
