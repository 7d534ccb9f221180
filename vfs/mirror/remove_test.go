package mirror_test

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

func TestAKeyThatEndsInASlashIsNoFileToRemoveOrToGoBy(t *testing.T) {
	src := memfs.New("src")
	require.NoError(t, src.Plant("t/data/", []byte("1")))
	dst, server := modelTree(t, "dst", s3test.Unversioned)
	_, err := server.Seed("dst", s3test.Version{Key: "t/own/", Body: []byte("2")})
	require.NoError(t, err)
	dst.put(contents{"extra": "3"})
	_, err = mirror.Sync(t.Context(), src.Join("t"), dst.Path, deleting)
	assert.ErrorIs(t, err, fs.ErrInvalid)
	dst.holds(contents{"extra": "3", "own/": "2"})

	dst.syncFrom(memTree(t).put(contents{"a": "4"}).Path, deleting)
	dst.holds(contents{"a": "4", "own/": "2"})
}

func TestADeleteMarkerMakesNoWayForAFolderOnMinIO(t *testing.T) {
	dst, server := modelTree(t, "dst", s3test.Versioned)
	server.SetQuirks(s3test.Quirks{FileHidesFolder: true})
	dst.put(contents{"f": "old"})
	r, err := mirror.Sync(t.Context(), memTree(t).put(contents{"f/x": "1"}).Path, dst.Path, deleting)
	assert.ErrorIs(t, err, vfs.ErrConflict)
	assert.Equal(t, []string{"f/x"}, failedNames(r))
	server.SetQuirks(s3test.Quirks{})
	dst.holds(contents{})
}

func TestCopyingThatBreaksOffRemovesNothing(t *testing.T) {
	src, server := modelTree(t, "src", s3test.Versioned)
	src.put(contents{"renamed": "1"})
	server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		if r.Key == "t/renamed" {
			f.Code = "NoSuchBucket"
		}
		return f
	}})
	dst := memTree(t).put(contents{"name": "1"})
	_, err := mirror.Sync(t.Context(), src.Path, dst.Path, deleting)
	assert.ErrorIs(t, err, vfs.ErrNoBucket)
	dst.holds(contents{"name": "1"})
}
