package mirror_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

func TestTheReportsOfKeyRangesAddUpToThatOfOneRun(t *testing.T) {
	bucket := memfs.New("bucket", memfs.WithVersions())
	for _, key := range []string{"src/a", "src/b", "src/c", "dst/a", "dst/c"} {
		require.NoError(t, bucket.Join(key).WriteFile(t.Context(), strings.NewReader(key)))
	}
	var sum mirror.Report
	for _, keys := range [][2]string{{"", "a"}, {"a", ""}} {
		part, err := mirror.Sync(t.Context(), bucket.Join("src"), bucket.Join("dst"), mirror.Options{}, vfs.WithKeyRange(keys[0], keys[1]))
		require.NoError(t, err)
		part.Dropped = map[string]int64{"tags": 1}
		sum.Add(part)
	}
	assert.EqualValues(t, 3, sum.Copied.Files)
	assert.Equal(t, mirror.Counts{Overwritten: 2, Dropped: map[string]int64{"tags": 2}}, sum.Counts)
}
