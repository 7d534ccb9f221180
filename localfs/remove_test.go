package localfs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
)

func TestRemoveOfAFolderDeletesNothing(t *testing.T) {
	dir := given(t, "empty/", "full/k")
	for _, name := range []string{"empty", "full"} {
		p := open(t, dir).Join(name)
		require.NoError(t, p.Remove(t.Context()))
		require.True(t, os.IsNotExist(p.RemoveAllVersions(t.Context())))
		require.True(t, os.IsNotExist(errOf(vfs.Purge(t.Context(), p))))
	}
	require.Equal(t, []string{"empty/", "full/k"}, onDisk(t, dir))
}

func TestRemoveAllOfAFileDeletesNothing(t *testing.T) {
	dir := given(t, "file")
	require.NoError(t, open(t, dir).Join("file").RemoveAll(t.Context()))
	require.Equal(t, []string{"file"}, onDisk(t, dir))
}

func TestEmptiedFoldersGoUpToThePathThatWasOpened(t *testing.T) {
	dir := given(t, "r/top/t/a/b/k", "r/top/t/a/empty/deeper/", "r/top/t/k", "r/top/u/", "r/one/two/k", "r/one/spared")
	root := open(t, dir+"/r")
	require.NoError(t, root.Join("top/t").RemoveAll(t.Context()))
	require.NoError(t, root.Join("top/u").RemoveAll(t.Context()))
	require.NoError(t, root.Join("one/two/k").Remove(t.Context()))
	require.Equal(t, []string{"r/one/spared"}, onDisk(t, dir))
	require.NoError(t, root.Join("one/spared").Remove(t.Context()))
	require.Equal(t, []string{"r/"}, onDisk(t, dir))
}

func TestFoldersInThePathThatWasOpenedStay(t *testing.T) {
	dir := given(t, "a/k", "b/k", "c/t/k", "d/k")
	require.NoError(t, open(t, dir+"/a/k").Remove(t.Context()))
	require.NoError(t, open(t, dir+"/b").Join("k").Remove(t.Context()))
	require.NoError(t, open(t, dir+"/c/t").RemoveAll(t.Context()))
	volume := filepath.VolumeName(dir)
	require.NoError(t, open(t, volume+"/").Join(filepath.ToSlash(dir[len(volume):]), "d/k").Remove(t.Context()))
	require.Equal(t, []string{"a/", "b/", "c/", "d/"}, onDisk(t, dir))
}

func TestSparedFileKeepsItsFolders(t *testing.T) {
	dir := given(t, "t/a/b/keep", "t/a/c/k", "t/k")
	_, err := vfs.PurgeTree(t.Context(), open(t, dir).Join("t"), vfs.WithFilter(func(p vfs.Path) bool { return p.Base() != "keep" }))
	require.NoError(t, err)
	require.Equal(t, []string{"t/a/b/keep"}, onDisk(t, dir))
}

func TestPurgeSparesAFileWrittenSinceItWasListed(t *testing.T) {
	dir := given(t, "k")
	r, err := vfs.Purge(t.Context(), open(t, dir).Join("k"), vfs.WithFilter(func(p vfs.Path) bool {
		return p.WriteFile(t.Context(), strings.NewReader("n")) == nil
	}))
	require.NoError(t, err)
	require.Zero(t, r.Removed)
	require.Equal(t, "n", content(t, dir, "k"))
}
