//go:build unix

package main

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/testing/s3test"
)

// process prepares verso as a process of its own, on a bucket of n files.
func process(t *testing.T, n int, line string) (*shell, *exec.Cmd) {
	if testing.Short() {
		t.Skip("this starts a process")
	}
	sh := bareShell(t)
	sh.server = s3test.New(t, s3test.WithBucket("bkt", s3test.Versioned))
	sh.client = sh.server.Client()
	sh.seedFiles(n)
	cmd := exec.CommandContext(t.Context(), os.Args[0], strings.Fields(line)...)
	cmd.Env = append(append(os.Environ(), sh.server.Env()...), asCommand+"=1")
	return sh, cmd
}

func TestASignalStopsASweepWithItsReport(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		sh, cmd := process(t, 2500, "purge -r s3://bkt/d --concurrency 1 --yes")
		var batches atomic.Int32
		held := make(chan struct{})
		hold := sync.OnceFunc(func() { close(held) })
		sh.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
			if r.Op != "DeleteObjects" || batches.Add(1) == 1 {
				return s3test.Fault{}
			}
			hold()
			<-r.HTTP.Context().Done()
			return s3test.Fault{Code: "InternalError"}
		}})
		var out, errOut strings.Builder
		cmd.Stdout, cmd.Stderr = &out, &errOut
		require.NoError(t, cmd.Start())
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		select {
		case <-held:
		case err := <-ended:
			t.Fatalf("it ended early: %v\n%s", err, &errOut)
		}
		require.NoError(t, cmd.Process.Signal(signal))
		<-ended
		assert.Equal(t, 1, cmd.ProcessState.ExitCode())
		assert.Contains(t, errOut.String(), "interrupted")
		assert.Contains(t, out.String(), "Removed for good: "+ui.Counted(2500-sh.countEntries(), "version"))
	}
}

func TestAClosedPipeGivesStatus1AndIsNewsOnlyAfterAChange(t *testing.T) {
	assert.Empty(t, intoClosedPipe(t, "versions -r s3://bkt"))
	assert.Empty(t, intoClosedPipe(t, "purge -r s3://bkt/d --list"))
	assert.Contains(t, intoClosedPipe(t, "purge -r s3://bkt/d --yes"), "broken pipe")
}

// intoClosedPipe returns what a command writes to stderr.
func intoClosedPipe(t *testing.T, line string) string {
	_, cmd := process(t, 200, line)
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer w.Close()
	require.NoError(t, r.Close())
	var errOut strings.Builder
	cmd.Stdout, cmd.Stderr = w, &errOut
	require.Error(t, cmd.Run())
	assert.Equal(t, 1, cmd.ProcessState.ExitCode())
	return errOut.String()
}
