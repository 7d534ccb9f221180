//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASignalStopsAllThatACommandHasStarted(t *testing.T) {
	const heeds, ignores = `sleep 600 >&3 & echo $! >&3; wait`, `trap '' TERM; sleep 600 >&3 & echo $! >&3; wait`
	const save = "backup save s3://bkt/new --name %F.db -- sh -c"
	for name, c := range map[string]struct{ line, script string }{
		"a pipe":   {save, heeds},
		"a file":   {save, heeds + " # {}"},
		"stubborn": {save, ignores},
		"a check":  {"backup verify s3://bkt/d --pattern .+ --one-series --verify-command", heeds},
	} {
		t.Run(name, func(t *testing.T) {
			sh, cmd := process(t, 1, c.line)
			// The pipe ends once all who hold it have.
			pipe := sh.TempDir() + "/pipe"
			require.NoError(t, syscall.Mkfifo(pipe, 0o600))
			cmd.Args = append(cmd.Args, "exec 3>"+pipe+"; "+c.script)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // without a terminal
			require.NoError(t, cmd.Start())
			held, err := os.Open(pipe)
			require.NoError(t, err)
			defer held.Close()
			line, err := bufio.NewReader(held).ReadString('\n')
			require.NoError(t, err)
			grandchild, err := strconv.Atoi(strings.TrimSpace(line))
			require.NoError(t, err)

			require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
			require.Error(t, cmd.Wait())
			assert.Equal(t, 1, cmd.ProcessState.ExitCode())
			giveUp := time.AfterFunc(10*time.Second, func() { _ = syscall.Kill(grandchild, syscall.SIGKILL) })
			_, err = io.ReadAll(held)
			require.NoError(t, err)
			assert.True(t, giveUp.Stop(), "the grandchild has outlived verso")
			assert.Equal(t, 1, sh.countEntries())
		})
	}
}
