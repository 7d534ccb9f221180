package vfstest_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/testing/vfstest"
	"github.com/versofs/versofs/vfs/driver"
)

func Example() {
	bucket := memfs.New("test", memfs.WithVersions())
	store := vfstest.Store{
		Root:    bucket,
		History: true,
		// For a real store, use the provider's own client here.
		List: func(_ context.Context, prefix string) (entries []driver.Entry, _ error) {
			for _, s := range bucket.Dump() {
				if strings.HasPrefix(s.Key, prefix) {
					entries = append(entries, s.Entry)
				}
			}
			return entries, nil
		},
	}
	// This is the body of a TestConformance.
	_ = func(t *testing.T) { vfstest.Run(t, store) }

	// The suite judges by what List shows, such as the marker that a Remove leaves.
	ctx := context.Background()
	fmt.Println(store.Root.Join("k").Remove(ctx))
	entries, _ := store.List(ctx, "k")
	fmt.Println(entries[0].Key, entries[0].DeleteMarker)
	// Output:
	// <nil>
	// k true
}
