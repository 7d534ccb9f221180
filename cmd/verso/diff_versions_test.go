package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/testing/s3test"
)

// changedLines returns the lines of a unified diff that are marked.
func changedLines(patch string) (lines []string) {
	for _, line := range strings.Split(patch, "\n")[2:] {
		if strings.HasPrefix(line, "-") || strings.HasPrefix(line, "+") {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestEachSideOfADiffIsATimeOrAVersion(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("k: v4 m v3 v2 v1 v1")
	v3, v1 := sh.id("k", 2), sh.id("k", 4)
	for flags, want := range map[string][]string{
		"--from-version previous":                      {"-v3", "+v4"},
		"--from-version previous --to-version " + v3:   {"-v2", "+v3"},
		"--from-version " + v1:                         {"-v1", "+v4"},
		"--from-version " + v3 + " --to-version " + v1: {"-v3", "+v1"},
		"--from-version " + v1 + " --to 60h":           {"-v1", "+v3"},
		"--from 84h --to-version " + v3:                {"-v2", "+v3"},
	} {
		assert.Equal(t, want, changedLines(sh.run(exitDifferent, "diff s3://bkt/k --exit-code "+flags).out), flags)
	}
	sh.run(exitDone, "diff s3://bkt/k --exit-code --from-version previous --to-version", v1)
	assert.Contains(t, sh.run(exitFailed, "diff s3://bkt/k --from-version", sh.id("k", 1)).errOut, "is a delete marker")
}

func TestOnMinIOADiffShowsTheFewChangesOfALargeState(t *testing.T) {
	sh := minioShell(t)
	const resource = "{\n  \"id\": \"i-%08d\",\n  \"tags\": {\n    \"team\": \"shop\"\n  },\n  \"type\": %q,\n  \"policy\": %q\n},\n"
	policy := strings.Repeat("p", 200)
	for _, changed := range []string{"small", "large"} {
		var state strings.Builder
		for i := range 100_000 {
			fmt.Fprintf(&state, resource, i, map[bool]string{true: changed, false: "small"}[i%500 == 0], policy)
		}
		sh.Stdin = strings.NewReader(state.String())
		sh.run(exitDone, "put - s3://bkt/terraform.tfstate")
	}
	lines := changedLines(sh.run(exitDone, "diff s3://bkt/terraform.tfstate --from-version previous").out)
	assert.Equal(t, strings.Repeat(`-  "type": "small",+  "type": "large",`, 200), strings.Join(lines, ""))
}
