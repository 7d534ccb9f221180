//go:build unix

package vaultfs_test

import (
	"context"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

func TestASecretOnDiskIsItsOwnersAlone(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.given("app/db/password", "pw")
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(dir+"/old", nil, 0o644))
		disk, err := localfs.Open(ctx, dir)
		require.NoError(t, err)
		require.NoError(t, errOf(mirror.Sync(ctx, s.root.Join("app"), disk.Join("new/app"), mirror.Options{})))
		require.NoError(t, errOf(vfs.Copy(ctx, s.root.Join("app/db/password"), disk.Join("old"))))
		for name, want := range map[string]fs.FileMode{"new": 0o700, "new/app": 0o700, "new/app/db": 0o700, "new/app/db/password": 0o600, "old": 0o600} {
			fi, err := os.Stat(dir + "/" + name)
			require.NoError(t, err)
			require.Equal(t, want, fi.Mode().Perm(), name)
		}
	})
}
