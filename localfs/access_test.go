//go:build unix

package localfs_test

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

func usualUmask(t *testing.T) {
	old := syscall.Umask(0o022)
	t.Cleanup(func() { syscall.Umask(old) })
}

func modeOf(t *testing.T, name string) string {
	fi, err := os.Stat(name)
	require.NoError(t, err)
	return fi.Mode().Perm().String()[1:]
}

func TestCopyIsNoWiderThanItsSourceNorThanWhatItReplaces(t *testing.T) {
	usualUmask(t)
	for _, c := range []struct {
		source, old fs.FileMode
		want        string
	}{
		{0o600, 0, "rw-------"}, {0o400, 0, "r--------"}, {0o640, 0, "rw-r-----"}, {0o777 | fs.ModeSetuid, 0, "rwxr-xr-x"},
		{0o600, 0o644, "rw-------"}, {0o644, 0o600, "rw-------"}, {0o664, 0o664, "rw-rw-r--"},
	} {
		dir := given(t, "from")
		require.NoError(t, os.Chmod(dir+"/from", c.source))
		if c.old != 0 {
			require.NoError(t, os.Chmod(givenIn(t, dir, "to")+"/to", c.old))
		}
		done, err := vfs.Copy(t.Context(), open(t, dir+"/from"), open(t, dir+"/to"))
		require.NoError(t, err)
		require.Empty(t, done.Dropped)
		require.Equal(t, c.want, modeOf(t, dir+"/to"), "%o over %o", c.source, c.old)
	}
}

func TestFoldersThatACopyMakesAreNoWiderThanTheSources(t *testing.T) {
	usualUmask(t)
	dir := given(t, "from/private/open/k", "from/fixed/k")
	require.NoError(t, os.Chmod(dir+"/from", 0o750))
	require.NoError(t, os.Chmod(dir+"/from/private", 0o700))
	require.NoError(t, os.Chmod(dir+"/from/fixed", 0o555))
	defer func() { require.NoError(t, os.Chmod(dir+"/from/fixed", 0o700)) }()
	require.NoError(t, errOf(mirror.Sync(t.Context(), open(t, dir+"/from"), open(t, dir+"/to"), mirror.Options{})))
	for name, want := range map[string]string{"": "rwxr-x---", "private": "rwx------", "private/open": "rwxr-xr-x", "fixed": "rwxr-xr-x"} {
		require.Equal(t, want, modeOf(t, dir+"/to/"+name), name)
	}
}

func TestAnotherGroupGainsNothingByACopy(t *testing.T) {
	usualUmask(t)
	dir := given(t, "from/k")
	for name, mode := range map[string]fs.FileMode{"/from": 0o750, "/from/k": 0o640} {
		if os.Chown(dir+name, -1, 12345) != nil {
			t.Skip("this user may not give a file to another group")
		}
		require.NoError(t, os.Chmod(dir+name, mode))
	}
	for range 2 {
		require.NoError(t, errOf(vfs.Copy(t.Context(), open(t, dir+"/from/k"), open(t, dir+"/to/k"))))
		require.Equal(t, "rw-------", modeOf(t, dir+"/to/k"))
		require.NoError(t, os.Chmod(dir+"/to/k", 0o644))
	}
	require.Equal(t, "rwx------", modeOf(t, dir+"/to"))
}

func TestAccessListsMaskDoesNotBecomeTheGroups(t *testing.T) {
	dir := given(t, "k")
	require.NoError(t, os.Chmod(dir+"/k", 0o600))
	if out, err := exec.Command("setfacl", "-m", "u:12345:r", dir+"/k").CombinedOutput(); err != nil {
		t.Skipf("this test needs setfacl: %v %s", err, out)
	}
	require.NoError(t, errOf(vfs.Copy(t.Context(), open(t, dir+"/k"), open(t, dir+"/copy"))))
	require.NoError(t, open(t, dir+"/k").WriteFile(t.Context(), streaming()))
	require.Equal(t, "rw-------", modeOf(t, dir+"/copy"))
	require.Equal(t, "rw-------", modeOf(t, dir+"/k"))
}

func TestTemporaryFileIsAsPrivateAsItsSource(t *testing.T) {
	usualUmask(t)
	dir := given(t, "key", "to/old")
	require.NoError(t, os.Chmod(dir+"/key", 0o600))
	to := open(t, dir+"/to", localfs.WithAccessOf(dir+"/key"))
	for _, name := range []string{"new", "old"} {
		var modes []string
		require.NoError(t, to.Join(name).WriteFile(t.Context(), io.MultiReader(streaming(), during(func() {
			descriptors, err := os.ReadDir("/dev/fd")
			require.NoError(t, err)
			for _, fd := range descriptors {
				if fi, err := os.Stat("/dev/fd/" + fd.Name()); err == nil && fi.Size() == 6<<20 {
					modes = append(modes, fi.Mode().String())
				}
			}
		}))))
		require.Equal(t, []string{"-rw-------"}, modes, name)
	}
}

func TestDiskWithoutModesTakesAPrivateFileAndSaysSo(t *testing.T) {
	from, to := given(t, "key", "public"), open(t, realserver.ExFAT(t))
	require.NoError(t, os.Chmod(from+"/key", 0o600))
	require.NoError(t, os.Chmod(from+"/public", 0o644))
	for name, want := range map[string][]string{"key": {"permissions"}, "public": nil} {
		done, err := vfs.Copy(t.Context(), open(t, from).Join(name), to.Join(name))
		require.NoError(t, err)
		require.Equal(t, want, done.Dropped)
	}
}
