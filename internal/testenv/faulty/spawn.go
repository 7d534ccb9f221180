package faulty

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Spawn runs some of a test's schedules in a process of their own, beside other such
// tests. The test must take the flags -from, -schedules and -failures.
func Spawn(t *testing.T, test string, from uint64, schedules, failures int) {
	t.Parallel()
	out, err := exec.CommandContext(t.Context(), os.Args[0], "-test.run", test, "-test.v", "-test.cpu", "1",
		"-schedules", fmt.Sprint(schedules), "-from", fmt.Sprint(from), "-failures", fmt.Sprint(failures)).CombinedOutput()
	t.Logf("%s", out)
	assert.NoError(t, err)
}
