package vfs_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
)

func TestAnAgeThatCanNeverBeMetFailsItsFile(t *testing.T) {
	content := tree{"t/deleted": {"m", "v2", "v1"}, "t/live": {"v2", "v1"}}
	late := vfs.WithNow(epoch.Add(9 * day))
	for _, dryRun := range []vfs.SweepOption{vfs.WithDryRun(), nil} {
		f := newFake(t, content).likeGCS()
		report, err := vfs.PurgeTree(t.Context(), f.path("t"), vfs.WithOnlyDeleted(day), late, dryRun)
		assert.ErrorIs(t, err, errors.ErrUnsupported)
		assert.ErrorContains(t, err, "t/deleted: the store does not record when the file was deleted")
		assert.EqualValues(t, 1, report.Failed.Files)
		assert.Empty(t, f.deletes)

		report, err = vfs.PruneTree(t.Context(), f.path("t"), vfs.PrunePolicy{KeepFor: day}, late, dryRun)
		assert.ErrorIs(t, err, errors.ErrUnsupported)
		assert.Equal(t, vfs.Tally{Files: 1, Versions: 1, Bytes: 10}, report.Failed)
		assert.EqualValues(t, 2, report.Removed.Versions, "the versions that were replaced have a date")
		if dryRun == nil {
			assert.Equal(t, tree{"t/deleted": {"v2"}, "t/live": {"v2"}}, f.content())
		}
	}
}

func TestAnUndatedDeleteIsNoFailureWhereItsDateDecidesNothing(t *testing.T) {
	ctx := t.Context()
	f := newFake(t, tree{"t/k": {"m", "v1"}}).likeGCS()
	soon := vfs.WithNow(epoch.Add(day - time.Second))
	must(vfs.PurgeTree(ctx, f.path("t"), vfs.WithOnlyDeleted(day), soon))
	must(vfs.PruneTree(ctx, f.path("t"), vfs.PrunePolicy{KeepFor: day}, soon))
	must(vfs.PruneTree(ctx, f.path("t"), vfs.PrunePolicy{KeepFor: day, Keep: 1}))
	must(vfs.PruneTree(ctx, f.path("t"), vfs.PrunePolicy{KeepFor: day, Last: 1}))
	assert.Equal(t, tree{"t/k": {"v1"}}, f.content())

	must(vfs.PurgeTree(ctx, f.path("t"), vfs.WithOnlyDeleted(0)))
	assert.Empty(t, f.content())
}

func TestDeletedFilesHaveTheirNewestDataAndTheTimeOfTheirFirstMarker(t *testing.T) {
	f := newFake(t, tree{"t/": {"m", "v1"}, "t/gone": {"m2", "m1", "v2", "v1"}, "t/live": {"v2", "m", "v1"}, "t/nothing": {"m"}})
	var got []string
	for v, err := range vfs.DeletedFiles(t.Context(), f.path("t")) {
		require.NoError(t, err)
		got = append(got, fmt.Sprint(v.Path.Base(), " ", v.ID, " ", v.Replaced.Sub(epoch)))
	}
	assert.Equal(t, []string{"gone v2 48h0m0s"}, got)
}
