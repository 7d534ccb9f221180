package main

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func TestFilesAreListedAndReadAsTheyAreOrWere(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed(histories...)
	for line, want := range map[string]string{
		"ls s3://bkt":                    "d\nd/\n",
		"ls -r s3://bkt/d":               "live\nsub/a.key\n",
		"ls -l s3://bkt/d/live":          "2026-03-09T12:00:00Z         2 B  live\n",
		"ls -l s3://bkt/d/sub":           "2026-03-09T12:00:00Z         2 B  a.key\n",
		"ls s3://bkt/none":               "",
		"ls s3://bkt --deleted":          "d/\ndd/\n",
		"ls -r s3://bkt --deleted":       "d/gone\ndd/x\n",
		"ls s3://bkt/d --at 36h":         "gone\nlive\n",
		"ls -r s3://bkt --at 2026-03-08": "d/gone\nd/live\n",
		"cat s3://bkt/d/live":            "v3",
		"cat s3://bkt/d/gone --at 36h":   "v2",

		"cat s3://bkt/d/gone --version " + sh.id("d/gone", 2): "v1",
		"versions s3://bkt/dd/x": "* 2026-03-09T12:00:00.000Z     deleted  " + sh.id("dd/x", 0) + "  x\n" +
			"  2026-03-08T12:00:00.000Z         2 B  " + sh.id("dd/x", 1) + "  x\n",
	} {
		assert.Equal(t, want, sh.run(0, line).out, line)
	}
	assert.Len(t, sh.runJSON(0, "versions -r s3://bkt/d").Entries, 7)
	assert.Equal(t, testNow.Add(-day), sh.runJSON(0, "ls s3://bkt/d --deleted").Entries[0].DeletedAt)
	assert.NotNil(t, sh.runJSON(0, "ls s3://bkt/none").Entries)
}

func TestATimeIsEchoedWithItsZone(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.Zone = time.FixedZone("CET", 3600)
	assert.Contains(t, sh.run(0, "ls s3://bkt --at 2026-03-08").errOut, "2026-03-08 00:00:00 +01:00 (CET)")
}

func TestUndeleteAndRestoreOnlyAddToHistory(t *testing.T) {
	before := []string{"d/gone: m v2 v1", "d/live: v3 v2 v1", "d/new: v1"}
	for line, want := range map[string][]string{
		"undelete s3://bkt/d/gone":                {"d/gone: v2 m v2 v1", "d/live: v3 v2 v1", "d/new: v1"},
		"undelete -r s3://bkt/d --since 2d":       {"d/gone: v2 m v2 v1", "d/live: v3 v2 v1", "d/new: v1"},
		"restore s3://bkt/d/live --at 60h":        {"d/gone: m v2 v1", "d/live: v1 v3 v2 v1", "d/new: v1"},
		"restore -r s3://bkt/d --at 36h":          {"d/gone: v2 m v2 v1", "d/live: v2 v3 v2 v1", "d/new: v1"},
		"restore -r s3://bkt/d --at 36h --delete": {"d/gone: v2 m v2 v1", "d/live: v2 v3 v2 v1", "d/new: m v1"},
	} {
		t.Run(line, func(t *testing.T) {
			sh := newShell(t, s3test.Versioned)
			sh.seed(before...)
			dry := sh.run(0, line)
			sh.holds(before...)
			// The command must mean the same when it is pasted later.
			sh.Now = func() time.Time { return testNow.Add(5 * day) }
			sh.paste(0, dry.out)
			sh.holds(want...)
		})
	}
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/k: m v2 v1")
	assert.Contains(t, sh.run(0, "undelete -r s3://bkt/d --since 2h --yes").out, "Nothing to do")
	sh.run(0, "restore s3://bkt/d/k --yes --version", sh.id("d/k", 2))
	sh.holds("d/k: v1 m v2 v1")
}

func TestDuEndsWithTheCommandThatFreesTheHiddenBytes(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed(histories...)
	r := sh.runJSON(0, "du s3://bkt")
	assert.EqualValues(t, 10, r.Usage.HiddenBytes)
	require.Len(t, r.Entries, 3)
	assert.EqualValues(t, 4, r.Entries[1].Old.Bytes)

	out := sh.run(0, "du s3://bkt").out
	assert.Regexp(t, `4 B +4 B +4 B  █+▒+░+ +d/\n`, out)
	assert.Contains(t, sh.paste(0, out).out, "Nothing to do")
	sh.paste(0, sh.paste(0, strings.ReplaceAll(out, "30d", "1h")).out)
	sh.holds("d: v1", "d/live: v3", "d/sub/a.key: v1")
	assert.NotContains(t, sh.run(0, "du s3://bkt").out, "verso")
}

func TestALockIsSetExtendedAndShown(t *testing.T) {
	sh := newShell(t, s3test.ObjectLock)
	sh.seed("k: v1")
	locked := func() s3test.Version {
		versions, err := sh.server.Versions("bkt", "k")
		require.NoError(t, err)
		return versions[len(versions)-1]
	}
	assert.Contains(t, sh.run(0, "lock s3://bkt/k").out, "not locked")
	sh.run(0, "lock s3://bkt/k --hold")
	assert.True(t, locked().LegalHold)
	assert.True(t, sh.runJSON(0, "lock s3://bkt/k").Lock.Active)
	sh.run(0, "lock s3://bkt/k --release")
	assert.False(t, locked().LegalHold)

	sh.run(0, "lock s3://bkt/k --mode governance --for 100y")
	assert.Equal(t, testNow.Add(100*365*day), locked().RetainUntil.UTC())
	assert.Contains(t, sh.run(1, "lock s3://bkt/k --mode governance --for 1d").errOut, "--bypass-governance")
	sh.paste(0, sh.run(0, "lock s3://bkt/k --mode governance --for 1d --bypass-governance").out)
	assert.Equal(t, testNow.Add(day), locked().RetainUntil.UTC())

	dry := sh.run(0, "lock s3://bkt/k --mode compliance --until 2031-01-01 --bypass-governance")
	assert.Equal(t, types.ObjectLockModeGovernance, locked().LockMode)
	sh.Stdin = strings.NewReader("v2")
	sh.run(0, "put - s3://bkt/k")
	sh.paste(0, dry.out)
	assert.Equal(t, types.ObjectLockModeCompliance, locked().LockMode, "the version that the dry run showed")

	for _, change := range []string{"governance --until 2040-01-01 --bypass-governance", "compliance --for 1d"} {
		assert.Contains(t, sh.run(1, "lock s3://bkt/k --version "+sh.id("k", 1)+" --mode "+change).errOut, "keep its mode, and give a later end")
	}
}

func TestALongListingCostsARequestForEachPage(t *testing.T) {
	files := 10_000
	if testing.Short() {
		files = 1000
	}
	sh := newShell(t, s3test.Versioned)
	sh.seedFiles(files)
	var requests atomic.Int64
	sh.server.SetHooks(s3test.Hooks{Before: func(s3test.Request) (_ s3test.Fault) {
		requests.Add(1)
		return
	}})
	var out strings.Builder
	sh.Stdout = &out
	sh.run(0, "ls -l s3://bkt/d")
	assert.Equal(t, files, strings.Count(out.String(), "1.0 KiB"))
	assert.EqualValues(t, files/1000, requests.Load())
}

func TestOneFileOnMinIO(t *testing.T) {
	sh := minioShell(t)
	for _, key := range []string{"d/snap", "d/snap", "d/snap", "d/gone"} {
		sh.Stdin = strings.NewReader("data")
		sh.run(exitDone, "put - s3://bkt/"+key)
	}
	sh.run(exitDone, "rm s3://bkt/d/gone")
	sh.run(exitUsage, "put - s3://bkt/d")
	sh.beginUpload("d/snap", 0)

	require.Equal(t, "gone\n", sh.run(exitDone, "ls --deleted s3://bkt/d/gone").out)
	require.Len(t, sh.runJSON(exitDone, "versions -r s3://bkt/d/snap").Entries, 3)
	file := sh.runJSON(exitDone, "du s3://bkt/d/snap").Usage
	require.Equal(t, []int64{4, 8, 1}, []int64{file.Live.Bytes, file.Old.Bytes, *file.Uploads.Count})
	require.Contains(t, sh.run(exitDone, "du s3://bkt/d --verbose").out, "Uploads:  not known: MinIO cannot list")
	require.Equal(t, "unsupported", sh.runJSON(exitFailed, "purge -r s3://bkt/d --uploads --older-than 1d --yes").Error.Kind)
	require.Len(t, sh.uploadKeys("d/snap"), 1)
	sh.beginUpload("d/first", 0)
	require.Contains(t, sh.run(exitDone, "du s3://bkt/d/first").out, "Uploads:  1 unfinished")

	sh.run(exitDone, "prune s3://bkt/d/snap --keep-last 2 --yes")
	require.Equal(t, 4, sh.countEntries())
}
