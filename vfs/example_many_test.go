package vfs_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

func bucketOf(ctx context.Context, keys ...string) *memfs.Path {
	bucket := memfs.New("bucket", memfs.WithVersions())
	for _, key := range keys {
		if err := bucket.Join(key).WriteFile(ctx, strings.NewReader("content")); err != nil {
			log.Fatal(err)
		}
	}
	return bucket
}

func ExampleWithPatterns() {
	ctx := context.Background()
	bucket := bucketOf(ctx, "logs/a.gz", "logs/a.txt", "logs/audit/b.gz")

	patterns, err := vfs.ParsePatterns([]string{"*.gz", "*.zip"}, []string{"audit/"})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := vfs.PurgeTree(ctx, bucket.Join("logs"), vfs.WithPatterns(patterns)); err != nil {
		log.Fatal(err)
	}
	for _, left := range bucket.Dump() {
		fmt.Println(left.Key)
	}
	fmt.Println("matched nothing:", patterns.Unmatched())

	_, err = vfs.Purge(ctx, bucket.Join("logs/a.txt"), vfs.WithPatterns(patterns))
	fmt.Println(err)
	// Output:
	// logs/a.txt
	// logs/audit/b.gz
	// matched nothing: [*.zip]
	// purge memfs://bucket/logs/a.txt?versions=true: WithPatterns chooses among a tree's files, and does not apply to one file
}

// Two purges keep to one rate cap, and their requests are counted together.
func ExampleShareBudget() {
	ctx := context.Background()
	bucket := bucketOf(ctx, "a/1", "b/1")

	ctx, budget, err := vfs.ShareBudget(ctx, vfs.WithRequestRate(1000))
	if err != nil {
		log.Fatal(err)
	}
	var sum vfs.Report
	for _, folder := range []string{"a", "b"} {
		report, err := vfs.PurgeTree(ctx, bucket.Join(folder))
		if err != nil {
			log.Fatal(err)
		}
		sum.Add(report)
	}
	fmt.Println(sum.Removed.Files, budget.Requests() == sum.Requests)
	// Output: 2 true
}

// A split is stored once, and each machine reads its own range from it.
func ExampleSplit_MarshalJSON() {
	ctx := context.Background()
	bucket := bucketOf(ctx, "logs/a", "logs/b")

	split, err := vfs.SplitTree(ctx, bucket.Join("logs"), 2)
	if err != nil {
		log.Fatal(err)
	}
	stored, err := json.Marshal(split)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(stored))

	var read vfs.Split
	if err := json.Unmarshal(stored, &read); err != nil {
		log.Fatal(err)
	}
	report, err := vfs.PurgeTree(ctx, bucket.Join("logs"), vfs.WithKeyRange(read.Range(1)))
	fmt.Println(report.Removed.Files, err)
	// Output:
	// {"format":1,"url":"memfs://bucket/logs?versions=true","shards":2,"bounds":["a0"]}
	// 1 <nil>
}

func ExampleRefusal() {
	ctx := context.Background()
	_, err := vfs.PurgeTree(ctx, bucketOf(ctx, "a"))

	var refusal *vfs.Refusal
	if errors.As(err, &refusal) {
		fmt.Printf("%v: see %s\n", refusal, refusal.Guard)
	}
	// Output: it is the root of its store: see WithAllowRoot
}
