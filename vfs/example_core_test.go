package vfs_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

// Remove hides a file, and RemoveAllVersions deletes it for good.
func Example() {
	ctx := context.Background()
	bucket := memfs.New("backups", memfs.WithVersions())
	file := bucket.Join("etcd", "snapshot.gz")
	if err := file.WriteFile(ctx, strings.NewReader("a snapshot")); err != nil {
		log.Fatal(err)
	}

	if err := file.Remove(ctx); err != nil {
		log.Fatal(err)
	}
	_, err := file.ReadFile(ctx)
	fmt.Println("missing:", os.IsNotExist(err))
	fmt.Println("stored after Remove:", len(bucket.Dump())) // the version and a delete marker

	if err := file.RemoveAllVersions(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println("stored after RemoveAllVersions:", len(bucket.Dump()))
	// Output:
	// missing: true
	// stored after Remove: 2
	// stored after RemoveAllVersions: 0
}

func ExampleMux() {
	var mux vfs.Mux
	memfs.Register(&mux) // likewise s3fs, gcsfs, azfs and localfs

	state, err := mux.Open(context.Background(), "memfs://bucket/state?versions=true")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(state.Join("prod", "config"), vfs.IsVersioned(state))
	// Output: memfs://bucket/state/prod/config?versions=true true
}

func ExampleWalk() {
	ctx := context.Background()
	bucket := memfs.New("state")
	for _, name := range []string{"prod/config", "prod/pki/ca.crt", "prod2/config"} {
		if err := bucket.Join(name).WriteFile(ctx, strings.NewReader("data")); err != nil {
			log.Fatal(err)
		}
	}

	err := vfs.Walk(ctx, bucket.Join("prod"), func(file vfs.Path, info vfs.Info) error {
		fmt.Println(file, info.Size)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// memfs://state/prod/config 4
	// memfs://state/prod/pki/ca.crt 4
}

func ExampleVersions() {
	ctx := context.Background()
	file := memfs.New("state", memfs.WithVersions()).Join("config")
	for _, content := range []string{"nodes: 3", "nodes: 30"} {
		if err := file.WriteFile(ctx, strings.NewReader(content)); err != nil {
			log.Fatal(err)
		}
	}

	for v, err := range vfs.Versions(ctx, file) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(v.Size, "bytes, current:", v.Current)
	}
	// Output:
	// 9 bytes, current: true
	// 8 bytes, current: false
}

// This frees what earlier deletes left behind, and leaves live files alone.
func ExamplePurgeTree() {
	ctx := context.Background()
	logs := memfs.New("bucket", memfs.WithVersions()).Join("logs")
	for _, name := range []string{"monday", "tuesday"} {
		if err := logs.Join(name).WriteFile(ctx, strings.NewReader("a log")); err != nil {
			log.Fatal(err)
		}
	}
	if err := logs.Join("monday").Remove(ctx); err != nil {
		log.Fatal(err)
	}

	report, err := vfs.PurgeTree(ctx, logs, vfs.WithOnlyDeleted(0))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("removed: %+v\nkept:    %+v\n", report.Removed, report.Kept)
	// Output:
	// removed: {Files:1 Versions:1 Markers:1 Bytes:5 Unsized:0 Uploads:0}
	// kept:    {Files:1 Versions:1 Markers:0 Bytes:5 Unsized:0 Uploads:0}
}

func ExamplePruneTree() {
	ctx := context.Background()
	bucket := memfs.New("state", memfs.WithVersions())
	for _, content := range []string{"v1", "v2", "v3", "v4"} {
		if err := bucket.Join("prod", "config").WriteFile(ctx, strings.NewReader(content)); err != nil {
			log.Fatal(err)
		}
	}

	// Keep counts the versions beneath the current one, which always stays.
	if _, err := vfs.PruneTree(ctx, bucket.Join("prod"), vfs.PrunePolicy{Keep: 1}); err != nil {
		log.Fatal(err)
	}
	for _, stored := range bucket.Dump() {
		fmt.Printf("%s\n", stored.Data)
	}
	// Output:
	// v4
	// v3
}

func ExampleLockedError() {
	ctx := context.Background()
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	file := memfs.New("audit", memfs.WithVersions(), memfs.WithClock(func() time.Time { return now })).Join("log")
	if err := file.WriteFile(ctx, strings.NewReader("entry"), vfs.WithRetention(vfs.Governance, now.AddDate(0, 0, 30))); err != nil {
		log.Fatal(err)
	}

	err := file.RemoveAllVersions(ctx)
	fmt.Println("try later:", errors.Is(err, vfs.ErrLocked))
	if locked, ok := errs.As[*vfs.LockedError](err); ok {
		fmt.Println(locked.Mode, "mode, until", locked.RetainUntil.Format(time.DateOnly))
	}

	now = now.AddDate(0, 0, 31)
	fmt.Println("a month on:", file.RemoveAllVersions(ctx))
	// Output:
	// try later: true
	// governance mode, until 2030-01-31
	// a month on: <nil>
}
