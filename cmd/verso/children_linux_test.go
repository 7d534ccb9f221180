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

func TestAllThatACommandHasStartedDiesWithVerso(t *testing.T) {
	sh, cmd := process(t, 1, "backup save s3://bkt/new --name %F.db -- sh -c")
	// The pipe ends once all who hold it have.
	pipe := sh.TempDir() + "/pipe"
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	// head ends only once verso is reading.
	cmd.Args = append(cmd.Args, "exec 3>"+pipe+"; trap '' TERM IO; head -c 2000000 /dev/zero; sleep 600 >&3 2>&3 & echo $! >&3; wait")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // without a terminal
	require.NoError(t, cmd.Start())
	held, err := os.Open(pipe)
	require.NoError(t, err)
	defer held.Close()
	line, err := bufio.NewReader(held).ReadString('\n')
	require.NoError(t, err)
	grandchild, err := strconv.Atoi(strings.TrimSpace(line))
	require.NoError(t, err)

	require.NoError(t, cmd.Process.Kill())
	giveUp := time.AfterFunc(10*time.Second, func() { _ = syscall.Kill(grandchild, syscall.SIGKILL) })
	_, err = io.ReadAll(held)
	require.NoError(t, err)
	assert.True(t, giveUp.Stop(), "the grandchild has outlived verso")
	require.Error(t, cmd.Wait())
}

func TestWhatACommandLeavesRunningOutlivesASave(t *testing.T) {
	sh, cmd := process(t, 1, "backup save s3://bkt/new --name %F.db -- sh -c")
	asks, answers := sh.TempDir()+"/asks", sh.TempDir()+"/answers"
	var pipes []*os.File
	for _, name := range []string{asks, answers} {
		require.NoError(t, syscall.Mkfifo(name, 0o600))
		pipe, err := os.OpenFile(name, os.O_RDWR, 0)
		require.NoError(t, err)
		defer pipe.Close()
		pipes = append(pipes, pipe)
	}
	// It stands for a shared ssh connection.
	cmd.Args = append(cmd.Args, "exec 3<"+asks+"; cat <&3 >"+answers+" 2>/dev/null & echo data")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	require.NoError(t, cmd.Run())

	_, err := pipes[0].WriteString("there\n")
	require.NoError(t, err)
	require.NoError(t, pipes[1].SetReadDeadline(time.Now().Add(20*time.Second)))
	answer, err := bufio.NewReader(pipes[1]).ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "there\n", answer)
}
