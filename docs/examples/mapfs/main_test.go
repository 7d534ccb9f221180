package main

import (
	"context"
	"strings"
	"testing"

	"github.com/versofs/versofs/testing/vfstest"
	"github.com/versofs/versofs/vfs/driver"
)

func Example() {
	main()
	// Output: removed 2 files, and left [map://store/logs.txt]
}

func TestConformance(t *testing.T) {
	store := &backend{files: map[string]file{}}
	vfstest.Run(t, vfstest.Store{
		Root: store.root(),
		// The suite judges each deletion by the map itself, not by the backend's List.
		List: func(_ context.Context, prefix string) (entries []driver.Entry, _ error) {
			store.mu.Lock()
			defer store.mu.Unlock()
			for key := range store.files {
				if strings.HasPrefix(key, prefix) {
					entries = append(entries, driver.Entry{Key: key, Current: true})
				}
			}
			return entries, nil
		},
	})
}
