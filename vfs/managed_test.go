package vfs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

func TestGardenersHistoryIsThinnedOnlyOnRequest(t *testing.T) {
	const snapshots = 1200 // more than a page and a batch
	ctx, none, deleted := t.Context(), vfs.PrunePolicy{KeepNone: true}, vfs.WithOnlyDeleted(0)
	store := memfs.New("bucket", memfs.WithVersions())
	name := func(i int) string { return fmt.Sprintf("etcd/v2/Incr-%08d-%08d-1772582700.gz", i, i) }
	for i := range snapshots {
		require.NoError(t, store.Plant(name(i), []byte("data")))
		require.NoError(t, store.Join(name(i)).Remove(ctx))
	}
	tree, file := store.Join("etcd"), store.Join(name(0))
	for _, run := range []func(vfs.SweepOption) (vfs.Report, error){
		func(o vfs.SweepOption) (vfs.Report, error) { return vfs.PruneTree(ctx, tree, none, o) },
		func(o vfs.SweepOption) (vfs.Report, error) { return vfs.PruneTree(ctx, tree.Join("v2"), none, o) },
		func(o vfs.SweepOption) (vfs.Report, error) { return vfs.Prune(ctx, file, none, o) },
		func(o vfs.SweepOption) (vfs.Report, error) { return vfs.PurgeTree(ctx, tree, deleted, o) },
		func(o vfs.SweepOption) (vfs.Report, error) { return vfs.Purge(ctx, file, deleted, o) },
	} {
		for _, opt := range []vfs.SweepOption{vfs.WithDryRun(), nil} {
			_, err := run(opt)
			require.ErrorIs(t, err, vfs.ErrManaged)
			require.Equal(t, 2*snapshots, len(store.Dump()))
		}
	}

	_, err := vfs.PruneTree(ctx, tree, none, vfs.WithFilter(func(p vfs.Path) bool { return !strings.Contains(p.String(), "/v2/") }))
	require.NoError(t, err, "files that are spared anyway are no reason to refuse")
	_, err = vfs.Prune(ctx, file, none, vfs.WithAllowManaged())
	require.NoError(t, err)
	assert.Equal(t, 2*snapshots-2, len(store.Dump()))
	_, err = vfs.PurgeTree(ctx, tree)
	require.NoError(t, err)
	assert.Empty(t, store.Dump())
}

func TestGardenersFilesFailAloneInAMixedTree(t *testing.T) {
	const snapshot = "t/etcd/v2/Full-00000000-00000001-1772582700.gz"
	for name, run := range selectiveSweeps {
		f := newFake(t, tree{"t/a": {"m", "v1"}, snapshot: {"m", "v1"}, "t/z": {"m", "v1"}})
		report, err := run(t.Context(), f.path("t"))
		assert.ErrorIs(t, err, vfs.ErrManaged, name)
		assert.ErrorContains(t, err, "WithAllowManaged", name)
		assert.EqualValues(t, 1, report.Failed.Files, name)
		assert.Equal(t, tree{snapshot: {"m", "v1"}}, f.content(), name)
	}
}
