//go:build unix

package localfs_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
)

func TestPathsPrintAsFileURLs(t *testing.T) {
	for given, want := range map[string]string{
		"/":                      "file:///",
		"//a//b/./":              "file:///a/b",
		"/a%20b#*":               "file:///a%20b#*",
		"/a?versions=true":       "file:///a%3Fversions=true?escaped=true",
		"FILE://localhost/a/b/":  "file:///a/b",
		"file:///a%3F?escaped=1": "file:///a%3F?escaped=true",
		"/ééé":                   "file:///ééé",
	} {
		p := open(t, given)
		require.Equal(t, want, p.String())
		require.Equal(t, p.Filename(), open(t, want).Filename())
	}
	require.True(t, vfs.IsFolder(open(t, "/")), "tree operations know / as a root")
	require.ErrorContains(t, errOf(localfs.Open(t.Context(), "file://backups/k")), "three slashes")
}

func TestDotDotIsReadAsTheSystemReadsIt(t *testing.T) {
	dir := given(t, "k", "link -> real/sub", "real/k", "real/sub/")
	t.Chdir(filepath.Join(dir, "link"))
	for _, name := range []string{"../k", dir + "/link/../k"} {
		require.Equal(t, "real/k", content(t, open(t, name).Filename()), name)
	}
	require.Error(t, errOf(localfs.Open(t.Context(), "missing/../k")))
}

func TestOverwriteKeepsModeAndOwner(t *testing.T) {
	dir := t.TempDir()
	p, name := open(t, dir, localfs.WithPermissions(0o600, 0o700)).Join("a/k"), dir+"/a/k"
	stat := func(name string) fs.FileInfo {
		fi, err := os.Stat(name)
		require.NoError(t, err)
		return fi
	}
	require.NoError(t, p.WriteFile(t.Context(), strings.NewReader("v1")))
	require.Equal(t, fs.FileMode(0o600), stat(name).Mode())
	require.Equal(t, fs.FileMode(0o700), stat(dir+"/a").Mode().Perm())

	owner := os.Getuid()
	if os.Chown(name, 12345, -1) == nil {
		owner = 12345
	}
	require.NoError(t, os.Chmod(name, 0o467))
	require.NoError(t, p.WriteFile(t.Context(), strings.NewReader("v2")))
	require.Equal(t, fs.FileMode(0o467), stat(name).Mode())
	require.EqualValues(t, owner, stat(name).Sys().(*syscall.Stat_t).Uid)
}

func TestReadsAndWritesFollowALink(t *testing.T) {
	dir := given(t, "dangling -> nowhere", "link -> real/k", "real/k")
	root := open(t, dir)
	info, err := root.Join("link").Stat(t.Context())
	require.NoError(t, err)
	require.NoError(t, root.Join("link").WriteFile(t.Context(), strings.NewReader("new"), vfs.WithIfUnchanged(info)))
	require.ErrorIs(t, root.Join("dangling").CreateFile(t.Context(), strings.NewReader("new")), fs.ErrInvalid)
	require.Equal(t, "new", content(t, dir, "real/k"))

	require.NoError(t, root.Join("link").RemoveAllVersions(t.Context()))
	require.Equal(t, []string{"dangling -> nowhere", "real/k"}, onDisk(t, dir))
}

func TestPipeIsNeitherReadNorReplaced(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, syscall.Mkfifo(dir+"/pipe", 0o666))
	p := open(t, dir).Join("pipe")
	require.ErrorIs(t, errOf(p.ReadFile(t.Context())), fs.ErrInvalid)
	require.ErrorIs(t, p.WriteFile(t.Context(), strings.NewReader("x")), fs.ErrInvalid)
	files, err := p.ReadTree(t.Context())
	require.NoError(t, err)
	require.Empty(t, files)
}

func TestLinksInATreeGoButNotWhatTheyPointTo(t *testing.T) {
	dir := given(t, "outside/k", "t/a", "t/b -> a", "t/dangling -> nowhere", "t/file -> ../outside/k", "t/loop -> .", "t/sub/folder -> ../../outside")
	r, err := vfs.PurgeTree(t.Context(), open(t, dir).Join("t"))
	require.NoError(t, err)
	require.EqualValues(t, 6, r.Removed.Files)
	require.Equal(t, []string{"outside/k"}, onDisk(t, dir))
}

func TestTreeThatIsALinkIsListedButNotDeleted(t *testing.T) {
	all := []string{"link -> real", "real/a/k", "real/k"}
	dir := given(t, all...)
	link := open(t, dir+"/link/")
	files, err := link.ReadTree(t.Context())
	require.NoError(t, err)
	require.Len(t, files, 2)
	for _, err := range []error{link.RemoveAll(t.Context()), errOf(vfs.PurgeTree(t.Context(), link))} {
		require.ErrorIs(t, err, fs.ErrInvalid)
		require.ErrorContains(t, err, "symbolic link")
	}
	require.Equal(t, all, onDisk(t, dir))

	require.NoError(t, link.Join("a").RemoveAll(t.Context()), "a link above the tree is part of its name")
	require.Equal(t, []string{"link -> real", "real/k"}, onDisk(t, dir))
}

func TestFolderSwappedForALinkIsNotEntered(t *testing.T) {
	for _, c := range []struct{ folder, target string }{
		{"t/a", "../outside/a"}, {"t/a", "spared"}, {"t", "outside"},
	} {
		dir := given(t, "outside/a/k", "t/a/k", "t/spared/k")
		swap := sync.OnceFunc(func() {
			if err := os.Rename(filepath.Join(dir, c.folder), dir+"/moved"); err != nil {
				t.Error(err)
			}
			if err := os.Symlink(c.target, filepath.Join(dir, c.folder)); err != nil {
				t.Error(err)
			}
		})
		// The filter runs between the listing and the delete.
		_, err := vfs.RemoveTree(t.Context(), open(t, dir).Join("t"), vfs.WithFilter(func(p vfs.Path) bool {
			swap()
			return !strings.HasSuffix(p.String(), "spared/k")
		}))
		require.Equal(t, c.folder == "t", err != nil, "%+v: %v", c, err)
		left := strings.Join(onDisk(t, dir), " ")
		require.Contains(t, left, "outside/a/k", c)
		require.Contains(t, left, "spared/k", c)
	}
}

func TestChangesWaitForTheFolderLock(t *testing.T) {
	dir := given(t, "k")
	other, err := os.Open(dir)
	require.NoError(t, err)
	defer other.Close()
	require.NoError(t, syscall.Flock(int(other.Fd()), syscall.LOCK_EX))
	synctest.Test(t, func(t *testing.T) {
		p := open(t, dir).Join("k")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, p.Remove(ctx), context.DeadlineExceeded)
		require.ErrorContains(t, p.WriteFile(t.Context(), strings.NewReader("x")), "another program has held a lock")
	})
	require.Equal(t, []string{"k"}, onDisk(t, dir))
	require.Equal(t, "k", content(t, dir, "k"))
}

func TestDenialNamesThePermissionAndStopsNothingElse(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root is denied nothing")
	}
	dir := given(t, "t/a/k", "t/b/k")
	require.NoError(t, os.Chmod(dir+"/t/a", 0o500))
	defer func() { require.NoError(t, os.Chmod(dir+"/t/a", 0o700)) }()
	tree := open(t, dir).Join("t")
	for _, err := range []error{tree.Join("a/k").WriteFile(t.Context(), strings.NewReader("x")), tree.RemoveAll(t.Context())} {
		require.ErrorIs(t, err, fs.ErrPermission)
		require.ErrorContains(t, err, "write and enter the folder")
	}
	require.Equal(t, []string{"t/a/k"}, onDisk(t, dir))
}

func TestTreeFolderThatHasToStayIsNoFailure(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root is denied nothing")
	}
	dir := given(t, "t/a/k")
	require.NoError(t, os.Chmod(dir, 0o500))
	defer func() { require.NoError(t, os.Chmod(dir, 0o700)) }()
	for range 2 {
		require.NoError(t, open(t, dir).Join("t").RemoveAll(t.Context()))
		require.Equal(t, []string{"t/"}, onDisk(t, dir))
	}
}

func TestALinkIsMarkedAsOne(t *testing.T) {
	root := open(t, given(t, "file", "sub/", "link -> file", "dangling -> gone", "folder -> sub"))
	listed := map[string]bool{}
	require.NoError(t, vfs.Walk(t.Context(), root, func(p vfs.Path, info vfs.Info) error {
		listed[p.Base()] = info.Link
		return nil
	}))
	require.Equal(t, map[string]bool{"file": false, "link": true, "dangling": true, "folder": true}, listed)
	for _, name := range []string{"file", "link"} {
		info, err := root.Join(name).Stat(t.Context())
		require.NoError(t, err)
		require.Equal(t, listed[name], info.Link)
		file, err := root.Join(name).Open(t.Context())
		require.NoError(t, err)
		require.Equal(t, info, file.Info())
		require.NoError(t, file.Close())
	}
}
