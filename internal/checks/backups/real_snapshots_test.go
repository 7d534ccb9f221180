package backups

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/snapshots"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/backup"
)

// Each file that is called good goes to etcdctl, and so do some of the others.
func TestGoodIsSaidOnlyOfWhatEtcdRestores(t *testing.T) {
	etcd, dir := realserver.NewEtcd(t), t.TempDir()
	file := filepath.Join(dir, "snapshot.db")
	etcd.Ctl("put", "key", "value")
	etcd.Ctl("snapshot", "save", file)
	whole, err := os.ReadFile(file)
	require.NoError(t, err)

	var restores, good int
	restorable := func(data []byte) bool {
		restores++
		require.NoError(t, os.WriteFile(file, data, 0o600))
		to := filepath.Join(dir, strconv.Itoa(restores))
		defer os.RemoveAll(to)
		return exec.CommandContext(t.Context(), realserver.Program(t, "etcdctl"), "snapshot", "restore", file, "--data-dir", to).Run() == nil
	}
	options := byDay(t)
	dice := rand.New(rand.NewPCG(1, 2))
	judge := func(data []byte) {
		saved, err := backup.Save(t.Context(), memfs.New("b").Join("d"), bytes.NewReader(data), options, on(1))
		switch {
		case saved.Verdict.Health == vfs.Good:
			good++
			require.True(t, restorable(data), "%d bytes", len(data))
		case errors.Is(err, vfs.ErrDamaged) && dice.IntN(2000) == 0:
			require.False(t, restorable(data), "%d bytes", len(data))
		}
	}
	for end := range len(whole) + 1 {
		judge(whole[:end])
	}
	for at := 0; at < len(whole); at += 1 + min(at/100, 6) {
		judge(snapshots.Flip(whole, at))
	}
	require.Equal(t, 1, good)
}
