package mirror_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

func link(t *testing.T, to, name string) {
	if os.Symlink(to, name) != nil {
		t.Skip("this system makes no links")
	}
}

func TestNothingIsRemovedBelowALinkInTheSource(t *testing.T) {
	src, dir := diskTree(t)
	src.put(contents{"sub/a": "1"})
	link(t, filepath.Join(dir, "..", "not mounted"), filepath.Join(dir, "sub", "broken"))
	link(t, t.TempDir(), filepath.Join(dir, "e"))
	link(t, filepath.Join(dir, "sub", "a"), filepath.Join(dir, "file"))
	dst := memTree(t).put(contents{"e/x": "2", "file/x": "3", "sub/broken/deep/x": "4", "sub/gone/x": "5"})
	for _, dry := range []vfs.SweepOption{vfs.WithDryRun(), nil} {
		r, _ := mirror.Sync(t.Context(), src.Path, dst.Path, deleting, dry)
		assert.Equal(t, []string{"e", "sub/broken"}, failedNames(r))
		for _, failure := range r.Failures {
			assert.ErrorContains(t, failure.Err, "symbolic link")
		}
	}
	_, err := mirror.Sync(t.Context(), src.Path, dst.Path, deleting, vfs.WithKeyRange("e", "f"))
	assert.ErrorContains(t, err, "symbolic link", "the link is in another range")
	assert.Subset(t, dst.look(), contents{"e/x": "2", "file": "1", "sub/a": "1", "sub/broken/deep/x": "4"})
}

func TestATargetOnDiskThatCannotBeUsedIsRefusedFirst(t *testing.T) {
	src := memTree(t).put(contents{"new": "1"})
	parent, dir := diskTree(t)
	before := contents{"file": "2", "real/extra": "3"}
	parent.put(before)
	link(t, "real", filepath.Join(dir, "link"))
	for _, name := range []string{"file", "link"} {
		for _, dry := range []vfs.SweepOption{vfs.WithDryRun(), nil} {
			r, err := mirror.Sync(t.Context(), src.Path, parent.Join(name), deleting, dry)
			assert.ErrorIs(t, err, fs.ErrInvalid, name)
			assert.Zero(t, r.Failed)
		}
	}
	parent.holds(before)
}

func TestAnUnreadableFolderInTheSourceChangesNothing(t *testing.T) {
	src, dir := diskTree(t)
	src.put(contents{"a": "1", "private/b": "2"})
	private := filepath.Join(dir, "private")
	require.NoError(t, os.Chmod(private, 0))
	t.Cleanup(func() { require.NoError(t, os.Chmod(private, 0o700)) })
	if _, err := os.ReadDir(private); err == nil {
		t.Skip("this user may read everything")
	}
	dst := memTree(t).put(contents{"private/b": "2"})
	_, err := mirror.Sync(t.Context(), src.Path, dst.Path, deleting)
	assert.ErrorIs(t, err, fs.ErrPermission)
	dst.holds(contents{"private/b": "2"})
}

func TestALargeFileWhoseTimeWasPutBackIsCopiedAgain(t *testing.T) {
	for name, disk := range map[string]func(*testing.T) (tree, string){"temporary folder": diskTree, "exFAT": exFATTree} {
		t.Run(name, func(t *testing.T) {
			src, dir := disk(t)
			src.put(contents{"a": ""})
			dst := memTree(t)
			for _, letter := range []string{"1", "2"} {
				data := strings.Repeat(letter, 9<<20)
				require.NoError(t, os.WriteFile(filepath.Join(dir, "a"), []byte(data), 0o600))
				require.NoError(t, os.Chtimes(filepath.Join(dir, "a"), longAgo, longAgo))
				dst.syncFrom(src.Path, mirror.Options{})
				require.True(t, dst.look()["a"] == data, letter)
			}
			assert.Zero(t, dst.syncFrom(src.Path, mirror.Options{}).Copied)
		})
	}
}
