package memfs_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

func Example() {
	ctx := context.Background()
	bucket := memfs.New("backups", memfs.WithVersions())
	db := bucket.Join("db")
	if err := db.WriteFile(ctx, strings.NewReader("secret")); err != nil {
		log.Fatal(err)
	}

	if err := db.Remove(ctx); err != nil {
		log.Fatal(err)
	}
	for _, s := range bucket.Dump() {
		fmt.Printf("%s marker=%t %q\n", s.Key, s.DeleteMarker, s.Data)
	}

	if err := db.RemoveAllVersions(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(bucket.Dump()), "left")
	// Output:
	// db marker=true ""
	// db marker=false "secret"
	// 0 left
}

func ExampleWithClock() {
	ctx := context.Background()
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	db := memfs.New("backups", memfs.WithVersions(), memfs.WithClock(func() time.Time { return now })).Join("db")
	if err := db.WriteFile(ctx, strings.NewReader("data"), vfs.WithRetention(vfs.Compliance, now.AddDate(0, 0, 30))); err != nil {
		log.Fatal(err)
	}

	if locked, ok := errs.As[*vfs.LockedError](db.RemoveAllVersions(ctx)); ok {
		fmt.Println("locked until", locked.RetainUntil.Format(time.DateOnly))
	}
	now = now.AddDate(0, 0, 31)
	fmt.Println(db.RemoveAllVersions(ctx))
	// Output:
	// locked until 2030-01-31
	// <nil>
}

func ExampleWithStore() {
	bucket := memfs.New("state", memfs.WithVersions())
	if err := bucket.Plant("prod/config", []byte("nodes: 3")); err != nil {
		log.Fatal(err)
	}
	var mux vfs.Mux
	memfs.Register(&mux, memfs.WithStore(bucket))

	ctx := context.Background()
	config, err := mux.Open(ctx, "memfs://state/prod/config?versions=true")
	if err != nil {
		log.Fatal(err)
	}
	data, err := config.ReadFile(ctx)
	fmt.Println(string(data), err)
	// Output: nodes: 3 <nil>
}
