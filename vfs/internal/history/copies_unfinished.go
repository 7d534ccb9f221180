package history

import (
	"context"
	"errors"
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/retry"
)

// UnfinishedAround returns, by their roots, the unfinished copies that a tree is
// in or holds. The tree has been listed. It needs no right to list versions.
func (l *Lister) UnfinishedAround(ctx context.Context, prefix string) (map[string]Record, error) {
	l.copies.mu.RLock()
	sighted := map[string]bool{"": false}
	// A copy that a key range starts or ends in may have its record outside the range.
	for _, key := range []string{prefix, l.keys.after, l.keys.upTo} {
		for end := range len(key) {
			if key[end] == '/' {
				sighted[key[:end+1]] = false
			}
		}
	}
	maps.Copy(sighted, l.copies.sighted)
	l.copies.mu.RUnlock()

	var mu sync.Mutex
	unfinished := map[string]Record{}
	var group errgroup.Group
	group.SetLimit(retry.DefaultConcurrency)
	for folder, sure := range sighted {
		group.Go(func() error {
			record, err := l.Record(ctx, folder)
			if err != nil && !sure && meansNoRecord(ctx, err) {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			if len(record.Runs) > 0 {
				unfinished[folder] = record
			}
			return err
		})
	}
	return unfinished, group.Wait()
}

// meansNoRecord is for a failed look for a record that no listing has shown. A
// caller may have no right to list above its own tree, and a store may refuse the
// name. Neither can be told from a folder without a record.
func meansNoRecord(ctx context.Context, err error) bool {
	return ctx.Err() == nil && !retry.Retryable(err) && !errors.Is(err, origin.ErrFormat)
}
