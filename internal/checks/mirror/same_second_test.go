package mirror_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

// ownServer gives every tree the same bucket's name. In a bubble all their writes have one time.
func ownServer(t *testing.T, kind s3test.BucketKind) tree {
	own, _ := modelTree(t, "bucket", kind)
	return own
}

func TestACopyMadeWithinASecondIsNotTakenForItsSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := ownServer(t, s3test.Unversioned).put(contents{"k": "1"})
		dst := ownServer(t, s3test.Unversioned)
		dst.syncFrom(src.Path, mirror.Options{})
		dst.syncFrom(src.put(contents{"k2": "2"}).Path, mirror.Options{})
		dst.holds(contents{"k": "1", "k2": "2"})
		assert.Empty(t, differences(t, src.Path, dst.Path, proving))
	})
}

func TestAPlainCopyProvesAFileAlthoughAnOldVersionHasItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := ownServer(t, s3test.Unversioned).put(contents{"k": "new"})
		dst := ownServer(t, s3test.Versioned).put(contents{"k": "old"})
		time.Sleep(time.Minute)
		dst.syncFrom(src.Path, mirror.Options{})
		_, err := vfs.PurgeCopied(t.Context(), src.Path, dst.Path)
		require.NoError(t, err)
		src.holds(contents{})
	})
}
