package mirror_test

import (
	"io/fs"
	"maps"
	"net/http"
	"slices"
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
	dst.holds(contents{"f": "old"})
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

func TestMostOfATargetGoesForGoodOnlyWithACap(t *testing.T) {
	three := contents{"a": "1", "b": "2", "c": "3"}
	src := memTree(t).put(contents{"a": "1"})
	unknown, server := modelTree(t, "dst", s3test.Versioned)
	server.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetBucketVersioning"}})
	disk, _ := diskTree(t)
	for _, dst := range []tree{disk.put(three), unknown.put(three)} {
		for _, opt := range []vfs.SweepOption{vfs.WithDryRun(), nil} {
			_, err := mirror.Sync(t.Context(), src.Path, dst.Path, mirror.Options{Delete: true}, opt)
			require.ErrorIs(t, err, mirror.ErrTooMany)
		}
		dst.holds(three)
		dst.syncFrom(src.Path, mirror.Options{Delete: true, MaxRemove: 2})
		dst.holds(contents{"a": "1"})
		dst.put(contents{"b": "2"}).syncFrom(src.Path, mirror.Options{Delete: true})
		dst.holds(contents{"a": "1"})
	}
	versioned := memTree(t, memfs.WithVersions()).put(three)
	versioned.syncFrom(src.Path, mirror.Options{Delete: true})
	versioned.holds(contents{"a": "1"})
}

func TestNothingIsRemovedAfterAFailedCopy(t *testing.T) {
	dst, server := modelTree(t, "dst", s3test.Unversioned)
	dst.put(contents{"monday": "dump"})
	server.SetQuirks(s3test.Quirks{Deny: []string{"s3:PutObject"}})
	r, err := mirror.Sync(t.Context(), memTree(t).put(contents{"tuesday": "dump"}).Path, dst.Path, deleting)
	require.ErrorIs(t, err, fs.ErrPermission)
	assert.EqualValues(t, 1, r.HeldBack.Files)
	dst.holds(contents{"monday": "dump"})
}

func TestAFileMakesWayForAFolderAndIsKeptUntilAllIsCopied(t *testing.T) {
	dst, _ := diskTree(t)
	dst.put(contents{"a": "file", "old": "dump"})
	_, err := mirror.Sync(t.Context(), memTree(t).put(contents{"a/b": "1", "no//name": "2"}).Path, dst.Path, deleting)
	require.Error(t, err)
	assert.ElementsMatch(t, []string{"1", "dump", "file"}, slices.Collect(maps.Values(dst.look())))

	dst.syncFrom(memTree(t).put(contents{"a/b": "1"}).Path, mirror.Options{Delete: true, MaxRemove: 2})
	dst.holds(contents{"a/b": "1"})
}

func TestAFolderMakesNoWayForAFileThatCannotBeCopied(t *testing.T) {
	src, server := modelTree(t, "src", s3test.Unversioned)
	dst, _ := diskTree(t)
	src.put(contents{"dump": "new", "x": "1"})
	dst.put(contents{"dump/db": "old", "x": "1"})
	server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		if r.Key == "t/dump" {
			return s3test.Fault{Status: http.StatusForbidden, Code: "AccessDenied"}
		}
		return s3test.Fault{}
	}})
	_, err := mirror.Sync(t.Context(), src.Path, dst.Path, deleting)
	require.ErrorIs(t, err, fs.ErrPermission)
	dst.holds(contents{"dump/db": "old", "x": "1"})

	server.SetHooks(s3test.Hooks{})
	dst.syncFrom(src.Path, deleting)
	dst.holds(contents{"dump": "new", "x": "1"})
}
