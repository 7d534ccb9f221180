package realserver_test

import (
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
)

func TestChildDiesWithAParentThatDoesNotCleanUp(t *testing.T) {
	const env = "REALSERVER_TEST_PARENT"
	if os.Getenv(env) != "" {
		child := exec.Command("sleep", "30")
		child.Stdout = os.Stdout
		_, err := realserver.StartProcess(child)
		require.NoError(t, err)
		os.Exit(7)
	}
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer r.Close()
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env, parent.Stdout = append(os.Environ(), env+"=1"), w
	require.EqualError(t, parent.Run(), "exit status 7")
	require.NoError(t, w.Close())

	// The pipe ends when its last holder, the child, is gone.
	require.NoError(t, r.SetReadDeadline(time.Now().Add(20*time.Second)))
	_, err = io.ReadAll(r)
	require.NoError(t, err)
}
