package localfs_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/vfs"
)

// leftover is named as every release has named its temporary files.
const leftover = ".versofs-J5XQ2ZK7M3RWA4BHT6NCDE7FGL"

// onEachDisk runs a test in a temporary folder, and on a disk without unnamed files.
func onEachDisk(t *testing.T, test func(t *testing.T, dir string)) {
	t.Run("temporary folder", func(t *testing.T) { test(t, t.TempDir()) })
	t.Run("exFAT", func(t *testing.T) { test(t, realserver.ExFAT(t)) })
}

func usedBytes(t *testing.T, p vfs.Path) int64 {
	u, err := vfs.MeasureUsage(t.Context(), p)
	require.NoError(t, err)
	return u.Total.Live.Bytes
}

func TestWriteUnderWayIsNotListedAndOutlivesAPurge(t *testing.T) {
	onEachDisk(t, func(t *testing.T, dir string) {
		tree := open(t, givenIn(t, dir, "t/a/old")).Join("t")
		err := tree.Join("a/new").WriteFile(t.Context(), io.MultiReader(streaming(), during(func() {
			files, err := tree.ReadTree(t.Context())
			require.NoError(t, err)
			require.Len(t, files, 1)
			require.EqualValues(t, len("t/a/old"), usedBytes(t, tree))
			for range 2 {
				require.NoError(t, errOf(vfs.PurgeTree(t.Context(), tree)))
			}
		})))
		require.NoError(t, err)
		require.Equal(t, []string{"t/a/new"}, onDisk(t, dir))
		require.Len(t, content(t, dir, "t/a/new"), 6<<20)
	})
}

func TestLeftoversAreCountedAndPurgedButAreNoFiles(t *testing.T) {
	onEachDisk(t, func(t *testing.T, dir string) {
		names := []string{"t/a/" + leftover, "t/a/k", "t/b/" + leftover}
		tree := open(t, givenIn(t, dir, names...)).Join("t")
		files, err := tree.ReadTree(t.Context())
		require.NoError(t, err)
		require.Len(t, files, 1)
		size := int64(len(strings.Join(names, "")))
		require.Equal(t, size, usedBytes(t, tree))
		for _, dry := range []vfs.SweepOption{vfs.WithDryRun(), nil} {
			require.Equal(t, names, onDisk(t, dir))
			r, err := vfs.PurgeTree(t.Context(), tree, dry)
			require.NoError(t, err)
			require.Equal(t, size, r.Removed.Bytes)
		}
		require.Empty(t, onDisk(t, dir))
	})
}

func TestUsersFilesThatStartLikeOursAreOrdinary(t *testing.T) {
	root := open(t, given(t, ".versofs-copy/notes", ".versofs-notes"))
	files, err := root.ReadTree(t.Context())
	require.NoError(t, err)
	require.Len(t, files, 2)
	for _, file := range files {
		require.NoError(t, errOf(file.ReadFile(t.Context())))
	}
}

const stuckDir = "LOCALFS_TEST_STUCK_DIR"

// TestStuckWriterProcess is the process that TestKilledWriteLeavesNothingUnseen kills.
func TestStuckWriterProcess(t *testing.T) {
	if os.Getenv(stuckDir) == "" {
		t.Skip("runs only as a child process")
	}
	body := io.MultiReader(streaming(), during(func() { fmt.Println("writing") }), os.Stdin)
	require.NoError(t, open(t, os.Getenv(stuckDir)).Join("t/k").WriteFile(t.Context(), body))
}

func TestKilledWriteLeavesNothingUnseen(t *testing.T) {
	onEachDisk(t, func(t *testing.T, dir string) {
		tree := open(t, givenIn(t, dir, "t/k")).Join("t")
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestStuckWriterProcess$")
		cmd.Env = append(os.Environ(), stuckDir+"="+dir)
		require.NoError(t, errOf(cmd.StdinPipe()))
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		line, err := bufio.NewReader(out).ReadString('\n')
		require.NoError(t, err)
		require.Equal(t, "writing\n", line)
		require.EqualValues(t, len("t/k"), usedBytes(t, tree), "its writer is alive")
		require.NoError(t, cmd.Process.Kill())
		require.Error(t, cmd.Wait())

		require.Equal(t, "t/k", content(t, dir, "t/k"))
		if runtime.GOOS == "linux" && !strings.HasSuffix(t.Name(), "exFAT") {
			require.Equal(t, []string{"t/k"}, onDisk(t, dir))
			return
		}
		require.EqualValues(t, len("t/k")+6<<20, usedBytes(t, tree))
		require.NoError(t, errOf(vfs.PurgeTree(t.Context(), tree)))
		require.Empty(t, onDisk(t, dir))
	})
}
