package localfs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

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

func TestFoldersGoWithTheirTreeAndNoFurther(t *testing.T) {
	dir := given(t, "top/t/a/b/k", "top/t/a/empty/deeper/", "top/t/k", "top/u/", "one/k")
	root := open(t, dir)
	require.NoError(t, root.Join("top/t").RemoveAll(t.Context()))
	require.NoError(t, root.Join("top/u").RemoveAll(t.Context()))
	require.NoError(t, root.Join("one/k").Remove(t.Context()))
	require.Equal(t, []string{"one/", "top/"}, onDisk(t, dir))
}

func TestSparedFileKeepsItsFolders(t *testing.T) {
	dir := given(t, "t/a/b/keep", "t/a/c/k", "t/k")
	_, err := vfs.PurgeTree(t.Context(), open(t, dir).Join("t"), vfs.WithFilter(func(p vfs.Path) bool { return p.Base() != "keep" }))
	require.NoError(t, err)
	require.Equal(t, []string{"t/a/b/keep"}, onDisk(t, dir))
}

func TestRemainsOfACrashGoWithTheirTree(t *testing.T) {
	dir := given(t, "t/a/.versofs-crashed", "t/a/k")
	old := time.Now().Add(-2 * time.Hour)
	require.NoError(t, os.Chtimes(filepath.Join(dir, "t/a/.versofs-crashed"), old, old))
	require.NoError(t, open(t, dir).Join("t").RemoveAll(t.Context()))
	require.Empty(t, onDisk(t, dir))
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
