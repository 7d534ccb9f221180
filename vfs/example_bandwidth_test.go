package vfs_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

func ExampleWithBandwidth() {
	// All calls with this context together transfer at most 20 MiB a second.
	ctx, budget, err := vfs.ShareBudget(context.Background(), vfs.WithBandwidth(20<<20))
	if err != nil {
		log.Fatal(err)
	}
	file := memfs.New("bucket").Join("dump.sql")
	if err := file.WriteFile(ctx, strings.NewReader("0123456789")); err != nil {
		log.Fatal(err)
	}
	if _, err := file.ReadFile(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(budget.Transferred(), "bytes")
	// Output: 20 bytes
}
