package localfs_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
)

// streaming is enough data for a write to have reached the disk.
func streaming() io.Reader { return strings.NewReader(strings.Repeat("x", 6<<20)) }

// during is an empty reader that acts when it is reached.
type during func()

func (d during) Read([]byte) (int, error) {
	d()
	return 0, io.EOF
}

func TestFileAndFolderCannotShareAName(t *testing.T) {
	dir := given(t, "empty/", "file", "folder/k")
	for name, cause := range map[string]string{
		"file/k": "a file stands where", "file/a/b/k": "a file stands where", "folder": "a folder has that name", "empty": "a folder has that name",
	} {
		p := open(t, dir).Join(name)
		for _, err := range []error{p.WriteFile(t.Context(), strings.NewReader("x")), p.CreateFile(t.Context(), strings.NewReader("x"))} {
			require.ErrorIs(t, err, fs.ErrInvalid, name)
			require.ErrorContains(t, err, cause)
			require.False(t, os.IsExist(err) || os.IsNotExist(err), name)
		}
	}
	require.Equal(t, []string{"empty/", "file", "folder/k"}, onDisk(t, dir))
}

func TestFailedWriteLeavesNoFolderBehind(t *testing.T) {
	dir := given(t, "a/")
	broken := errors.New("broken")
	err := open(t, dir).Join("a/b/c/k").WriteFile(t.Context(), io.MultiReader(streaming(), iotest.ErrReader(broken)))
	require.ErrorIs(t, err, broken)
	require.Equal(t, []string{"a/"}, onDisk(t, dir))
}

func TestOptionsThatADiskLacksAreRefused(t *testing.T) {
	dir := t.TempDir()
	for i, opt := range []vfs.WriteOption{
		vfs.WithContentType("a/b"), vfs.WithMetadata(map[string]string{"a": "b"}), vfs.WithACL("private"), vfs.WithEncryption(),
		vfs.WithKMSKey("k"), vfs.WithStorageClass("cold"), vfs.WithLegalHold(), vfs.WithRetention(vfs.Governance, time.Now()),
	} {
		require.ErrorIs(t, open(t, dir).Join("k").WriteFile(t.Context(), strings.NewReader("x"), opt), errors.ErrUnsupported, i)
	}
	require.Empty(t, onDisk(t, dir))
}

const (
	workerDir = "LOCALFS_TEST_WORKER_DIR"
	workers   = 4
	rounds    = 25
)

// TestWorkerProcess is one of the processes of TestConditionsHoldAcrossProcesses.
func TestWorkerProcess(t *testing.T) {
	if os.Getenv(workerDir) == "" {
		t.Skip("runs only as a child process")
	}
	ctx, root := t.Context(), open(t, os.Getenv(workerDir))
	fmt.Println("ready")
	require.NoError(t, errOf(io.ReadAll(os.Stdin)))
	for round := range rounds {
		if err := root.Join("claims", strconv.Itoa(round)).CreateFile(ctx, strings.NewReader(strconv.Itoa(os.Getpid()))); err == nil {
			fmt.Println("won", round)
		} else {
			require.True(t, os.IsExist(err), err)
		}
		for increment(t, root.Join("counter")) != nil {
		}
	}
}

func increment(t *testing.T, p vfs.Path) error {
	f, err := p.Open(t.Context())
	require.NoError(t, err)
	defer f.Close()
	var n int
	require.NoError(t, errOf(fmt.Fscan(f, &n)))
	if err = p.WriteFile(t.Context(), strings.NewReader(strconv.Itoa(n+1)), vfs.WithIfUnchanged(f.Info())); err != nil {
		require.ErrorIs(t, err, vfs.ErrConflict)
	}
	return err
}

func TestConditionsHoldAcrossProcesses(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/counter", []byte("0"), 0o666))
	start, gate, err := os.Pipe()
	require.NoError(t, err)
	defer start.Close()
	outputs := map[*exec.Cmd]*bufio.Scanner{}
	for range workers {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestWorkerProcess$")
		cmd.Env, cmd.Stdin = append(os.Environ(), workerDir+"="+dir), start
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		outputs[cmd] = bufio.NewScanner(out)
		require.True(t, outputs[cmd].Scan(), "the worker is ready")
	}
	gate.Close()

	wins := 0
	for cmd, out := range outputs {
		for out.Scan() {
			if round, ok := strings.CutPrefix(out.Text(), "won "); ok {
				wins++
				require.Equal(t, strconv.Itoa(cmd.Process.Pid), content(t, dir, "claims", round))
			} else {
				t.Log(out.Text())
			}
		}
		require.NoError(t, cmd.Wait())
	}
	require.Equal(t, rounds, wins)
	require.Equal(t, strconv.Itoa(workers*rounds), content(t, dir, "counter"), "no update is lost")
	require.Len(t, onDisk(t, dir), rounds+1)
}
