package copies

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/versofs/versofs/internal/pool"
	"github.com/versofs/versofs/internal/retry"
)

// Unfinished returns the URL of a copy among those Met that a run has not finished.
// It is empty if there is none.
func (r *Reader) Unfinished() string {
	for folder, record := range r.Met() {
		if len(record.Runs) > 0 {
			return r.Lister.URL(folder)
		}
	}
	return ""
}

// UnfinishedAround returns the unfinished copies that a tree is in or holds. The
// tree has been listed. It needs no right to list versions.
func (r *Reader) UnfinishedAround(ctx context.Context, prefix string) (Roots, error) {
	folders := map[string]bool{}
	// A copy that a key range starts or ends in may have its record outside the range.
	keys := r.Lister.Keys()
	for _, key := range []string{prefix, keys.After, keys.UpTo} {
		for folder := range foldersAbove(key) {
			folders[folder] = true
		}
	}
	for _, folder := range r.Lister.SightedFolders() {
		folders[folder] = true
	}

	var mu sync.Mutex
	unfinished := Roots{}
	names := slices.Collect(maps.Keys(folders))
	err := pool.Each(ctx, retry.Concurrency(ctx), len(names), func(ctx context.Context, i int) error {
		folder := names[i]
		record, err := r.Record(ctx, folder)
		if err != nil && !r.Lister.Sighted(folder) && meansNoRecord(ctx, err) {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		if len(record.Runs) > 0 {
			unfinished[folder] = record
		}
		return err
	})
	return unfinished, err
}
