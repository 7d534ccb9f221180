//go:build linux || darwin

package localfs_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/vfs"
)

func TestStampShowsAChangeWhoseTimeWasPutBack(t *testing.T) {
	dir := given(t, "t/k")
	tree := open(t, dir).Join("t")
	listed := func() (stamp string) {
		require.NoError(t, vfs.Walk(t.Context(), tree, func(_ vfs.Path, info vfs.Info) error {
			stamp = info.Stamp
			return nil
		}))
		return stamp
	}
	before, err := tree.Join("k").Stat(t.Context())
	require.NoError(t, err)
	require.NoError(t, errOf(vfs.Copy(t.Context(), tree.Join("k"), open(t, dir).Join("copy"))))
	require.Equal(t, before.Stamp, listed(), "reading changes nothing")

	require.NoError(t, os.WriteFile(dir+"/t/k", []byte("new"), 0))
	require.NoError(t, os.Chtimes(dir+"/t/k", before.ModTime, before.ModTime))
	after, err := tree.Join("k").Stat(t.Context())
	require.NoError(t, err)
	require.Equal(t, before.ETag, after.ETag)
	require.NotEqual(t, before.Stamp, after.Stamp)
	require.Equal(t, after.Stamp, listed())
}

func TestChmodAndHardLinkFailNoCondition(t *testing.T) {
	dir := given(t, "k")
	p := open(t, dir).Join("k")
	info, err := p.Stat(t.Context())
	require.NoError(t, err)
	require.NoError(t, os.Chmod(dir+"/k", 0o600))
	require.NoError(t, os.Link(dir+"/k", dir+"/first"))
	require.NoError(t, p.WriteFile(t.Context(), strings.NewReader("new"), vfs.WithIfUnchanged(info)))

	require.NoError(t, errOf(vfs.Purge(t.Context(), p, vfs.WithFilter(func(vfs.Path) bool { return os.Link(dir+"/k", dir+"/second") == nil }))))
	require.Equal(t, []string{"first", "second"}, onDisk(t, dir))
}

func TestDiskWithoutATimeOfChangeGivesNoStamp(t *testing.T) {
	info, err := open(t, givenIn(t, realserver.ExFAT(t), "k")).Join("k").Stat(t.Context())
	require.NoError(t, err)
	require.Empty(t, info.Stamp)
}
