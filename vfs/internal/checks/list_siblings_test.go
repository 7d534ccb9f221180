package checks_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
)

// MinIO ends a listing early that starts inside "db/" while "db-old/" has over a page of files.
func TestAFolderBesideOneWithALongerNameIsListedWholeOnMinIO(t *testing.T) {
	s := stores.OnRealS3(t, realserver.MinIO(t), "siblings", false)
	var writes errgroup.Group
	writes.SetLimit(8)
	const files = 2100 + 1200 + 100
	for folder, n := range map[string]int{"db-old": 2100, "db": 1200, "logs": 100} {
		for i := range n {
			writes.Go(func() error {
				s.Put(fmt.Sprintf("u/%s/%08x", folder, uint32(i)*2654435761), "x", vfs.Lock{})
				return nil
			})
		}
	}
	require.NoError(t, writes.Wait())
	tree := s.Root.Join("u")

	paths, err := tree.ReadTree(t.Context())
	require.NoError(t, err)
	assert.Equal(t, files, len(paths)) //nolint:testifylint // Len would print them all
	for _, concurrency := range []int{1, 16} {
		dry, err := vfs.PurgeTree(t.Context(), tree, vfs.WithDryRun(), vfs.WithConcurrency(concurrency))
		require.NoError(t, err)
		assert.EqualValues(t, files, dry.Removed.Versions, concurrency)
	}
	part, err := vfs.PurgeTree(t.Context(), tree, vfs.WithDryRun(), vfs.WithKeyRange("db/", ""))
	require.NoError(t, err)
	assert.EqualValues(t, 1200+100, part.Removed.Versions)

	pruned, err := vfs.PurgeTree(t.Context(), tree, vfs.WithFilter(func(p vfs.Path) bool { return vfs.Key(p)[:5] != "u/db-" }))
	require.NoError(t, err)
	assert.EqualValues(t, 1200+100, pruned.Removed.Versions)
}
