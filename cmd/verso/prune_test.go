package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func TestKeptVersionsAreNotCreditedToTheUntouchedFiles(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v2 v1", "d/b: v1")
	assert.Contains(t, sh.run(0, "prune s3://bkt/d --keep 0").out, "Would keep: 2 versions, 4 B\n")
}

func TestPruneThinsTheOneKeyThatItsURLNames(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("both: v2 v1", "both/k: v2 v1", "snap: v4 v3 v2 v1", "snap2: v2 v1")
	for _, slip := range []string{"snap --keep-daily 0", "snap --keep 0 --keep-daily 0", "snap --keep 1 --oldest", "snap --keep-within 6m", "both --keep-last 1"} {
		sh.run(exitUsage, "prune --yes s3://bkt/"+slip)
	}
	require.Contains(t, sh.run(exitFailed, "prune s3://bkt/snpa --keep-daily 2 --yes").errOut, "no file is stored below")
	plan := sh.run(exitDone, "prune s3://bkt/snap --keep-daily 2").out
	require.Contains(t, plan, "--file")
	sh.paste(exitDone, plan)
	sh.run(exitDone, "prune s3://bkt/both/ --keep-last 1 --yes")
	sh.holds("both: v2 v1", "both/k: v2", "snap: v4 v3", "snap2: v2 v1")
}

func TestThinningGoesByTheOriginalTimesOfACopy(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	for key, ages := range map[string][]time.Duration{"a/good": {97, 96, 48, 24}, "a/reset": {96, 72, 9000, 24}} {
		for i, hours := range ages {
			sh.store(s3test.Version{Key: key, Body: []byte{'v', byte('1' + i)}, ModTime: testNow.Add(-hours * time.Hour)})
		}
	}
	sh.run(exitDone, "sync s3://bkt/a s3://bkt/b --history --yes")
	require.Contains(t, sh.run(exitFailed, "prune s3://bkt/b --keep-daily 30 --yes").out, "out of order")
	for key, want := range map[string]int{"b/good": 3, "b/reset": 4} {
		left, err := sh.server.Versions("bkt", key)
		require.NoError(t, err)
		require.Len(t, left, want, key)
	}
}

func TestThinningRefusesGardenersSnapshots(t *testing.T) {
	const full = "g/v2/Full-00000000-00004100-1772582400.gz"
	sh := newShell(t, s3test.Versioned)
	sh.seed(full + ": v2 v1")
	for _, url := range []string{"s3://bkt/g", "s3://bkt/" + full} {
		require.Equal(t, "managed", sh.runJSON(exitFailed, "prune --keep-last 1 --yes", url).Error.Kind)
	}
	sh.holds(full + ": v2 v1")
}
