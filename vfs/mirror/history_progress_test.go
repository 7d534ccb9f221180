package mirror_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

func TestProgressShowsEachVersionOfALongHistory(t *testing.T) {
	bucket := memfs.New("bucket", memfs.WithVersions())
	for _, content := range []string{"1", "2", "3", "4"} {
		require.NoError(t, bucket.Join("src/k").WriteFile(t.Context(), strings.NewReader(content)))
	}
	var copied []int64
	r, err := mirror.Sync(t.Context(), bucket.Join("src"), bucket.Join("dst"), mirror.Options{History: true},
		vfs.WithProgress(func(r vfs.Report) { copied = append(copied, r.Copied.Versions) }))
	require.NoError(t, err)
	assert.Equal(t, []int64{0, 1, 2, 3, 4}, slices.Compact(copied))
	assert.EqualValues(t, 4, r.Copied.Versions)
}
