package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func TestSyncIsADryRunWhoseCommandGoesAhead(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	before := []string{"dst/changed: old", "dst/extra: x", "dst/keep.key: k", "src/changed: newer", "src/new: n"}
	sh.seed(before...)
	dry := sh.run(0, "sync s3://bkt/src s3://bkt/dst --delete --max-remove 1 --exclude *.key")
	for _, line := range []string{"would copy changed (5 B)", "would remove extra (1 B)", "Would copy: 2 files, 6 B, overwriting 1", "Would remove: 1 file"} {
		assert.Contains(t, dry.out, line)
	}
	assert.Empty(t, dry.errOut)
	sh.holds(before...)
	sh.paste(0, dry.out)
	sh.holds("dst/changed: newer old", "dst/extra: m x", "dst/keep.key: k", "dst/new: n", "src/changed: newer", "src/new: n")
	assert.Contains(t, sh.run(0, "sync s3://bkt/src s3://bkt/dst").out, "Nothing to do")

	r := sh.runJSON(0, "sync s3://bkt/src s3://bkt/dst --delete --list --yes")
	assert.Equal(t, []string{"s3://bkt/src", "s3://bkt/dst"}, []string{strings.Split(r.URL, "?")[0], strings.Split(r.Target, "?")[0]})
	require.Len(t, r.Entries, 1)
	assert.Equal(t, []string{"keep.key", "removed"}, []string{r.Entries[0].Name, r.Entries[0].Outcome})
}

func TestSyncToADiskSaysWhatCannotBeUndone(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("src/a: now then", "src/b: m gone")
	dir := t.TempDir()
	t.Chdir(dir)
	writeFile(t, "out/a", "mine, and longer")
	writeFile(t, "out/extra", "x")
	dry := sh.run(0, "sync s3://bkt/src out --at 36h --delete")
	assert.Contains(t, dry.errOut, "overwriting 1 file and removing 1 file cannot be undone")
	t.Chdir(t.TempDir())
	sh.paste(0, dry.out)
	for name, want := range map[string]string{"a": "then", "b": "gone"} {
		data, err := os.ReadFile(filepath.Join(dir, "out", name))
		require.NoError(t, err)
		assert.Equal(t, want, string(data))
	}
	assert.NoFileExists(t, filepath.Join(dir, "out", "extra"))

	out := filepath.Join(dir, "out")
	sh.run(0, "sync s3://bkt/src --yes", out)
	sh.run(0, "diff s3://bkt/src --exit-code --exclude b", out)
	sh.run(0, "diff s3://bkt/src --exit-code --exclude b --checksum", out)
}

func TestDeleteBesideHistoryHidesAndDoesNotDestroy(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("src/lost: v1", "src/stays: v1")
	sh.run(0, "sync s3://bkt/src s3://bkt/dst --history --yes")
	sh.run(0, "purge s3://bkt/src/lost --yes")
	assert.Contains(t, sh.run(0, "sync s3://bkt/src s3://bkt/dst --history --yes").errOut, "--delete hides them")
	dry := sh.run(0, "sync s3://bkt/src s3://bkt/dst --history --delete")
	assert.Contains(t, sh.paste(0, dry.out).out, "Removed: 1 file")
	versions, markers := sh.listed("dst/lost")
	assert.Equal(t, []int{1, 1}, []int{len(versions), len(markers)})
	sh.run(0, "diff s3://bkt/src s3://bkt/dst --checksum --exit-code")
}

func TestSyncAndDiffRefuseSlips(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	before := []string{"dst/b: 1", "dst/c: 2", "file: 1", "src/a: 1"}
	sh.seed(before...)
	for _, c := range []struct {
		exit       int
		line, want string
	}{
		{1, "sync s3://bkt/scr s3://bkt/dst --delete --yes", "there is no file below s3://bkt/scr"},
		{1, "sync s3://bkt/src/* s3://bkt/dst --yes", "no wildcard"},
		{1, "sync s3://bkt/file s3://bkt/dst --yes", "verso cp"},
		{1, "sync s3://bkt/src s3://bkt/dst --at 1y --delete --yes", "no file was below"},
		{1, "sync s3://bkt/src s3://bkt/dst --delete --max-remove 1 --yes", "2, and the cap is 1"},
		{1, "sync s3://bkt/src s3://bkt/src/sub --yes", "overlaps"},
		{1, "sync s3://bkt/src s3://nobucket/dst --yes", "nobucket"},
		{1, "sync s3://bkt/src /tmp --history", "keeps no history"},
		{2, "sync s3://bkt/src s3://bkt/dst --at 2099-01-01 --yes", "in the future"},
		{2, "sync s3://bkt/src// s3://bkt/dst --yes", "two slashes"},
		{2, "sync s3://bkt/src//?at=2026-03-10T00:00:00Z s3://bkt/dst --yes", "two slashes"},
		{1, "sync s3://bkt/src s3://bkt/dst?at=2026-03-10T00:00:00Z --yes", "view"},
		{2, "sync s3://bkt/src s3://bkt/dst// --yes", "two slashes"},
		{2, "sync s3://bkt/src s3://bkt --delete --yes", "--allow-root"},
		{2, "sync s3://bkt/src s3://bkt/dst --delete --exclude dst/b --yes", "repeats the end"},
		{2, "sync s3://bkt/src s3://bkt/dst --max-remove 5 --yes", "--delete"},
		{2, "sync s3://bkt/src s3://bkt/dst --delete --max-remove 0 --yes", "1 or more"},
		{2, "sync s3://bkt/src s3://bkt/dst --history --checksum --yes", "leave out"},
		{2, "sync s3://bkt/src s3://bkt/dst --dry-run --yes", "contradict"},
		{2, "sync s3://bkt/src --yes", "a source and a target"},
		{1, "diff s3://bkt/x s3://bkt/y --exit-code", "nothing is stored"},
		{1, "diff s3://bkt/x --from 1h", "nothing is stored"},
		{1, "diff s3://bkt/src s3://bkt/src --history", "overlaps"},
		{1, "diff s3://bkt/src s3://bkt/dst --include nothing --exit-code", "no file to compare"},
		{2, "diff s3://bkt/src", "--from"},
		{2, "diff s3://bkt/src s3://bkt/dst --from 1h", "?at="},
		{2, "diff s3://bkt/src --from 1h --history", "two trees"},
		{2, "diff s3://bkt/file s3://bkt/x --history", "for trees"},
	} {
		assert.Contains(t, sh.run(c.exit, c.line).errOut, c.want, c.line)
	}
	sh.holds(before...)
}

func TestDiffPrintsALineForEachFile(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("t/added: 1", "t/changed: 2 1", "t/e\x1b[2J: m 1", "t/same: 1 1")
	const lines = "A\tadded\nM\tchanged\nD\t\"e\\x1b[2J\"\n"
	assert.Equal(t, lines, sh.run(0, "diff s3://bkt/t --from 36h").out)
	assert.Equal(t, lines, sh.run(4, "diff s3://bkt/t --from 36h --to 1h --exit-code").out)
	assert.Equal(t, "M\tchanged\n", sh.run(0, "diff s3://bkt/t?at=2026-03-09T00:00:00Z s3://bkt/t --include changed").out)
	assert.Equal(t, "A\tt/added\n", sh.run(0, "diff s3://bkt?at=2026-03-09T00:00:00Z s3://bkt --include /t/added").out)
	assert.Contains(t, sh.run(0, "diff s3://bkt/t --from 1h --exit-code").errOut, "No differences in 3 files")
	r := sh.runJSON(4, "diff s3://bkt/t --from 36h --exit-code")
	assert.Equal(t, &diffJSON{Same: 1, Added: 1, Changed: 1, Removed: 1}, r.Diff)
	assert.Len(t, r.Entries, 3)
}

func TestDiffOfOneFileIsUnifiedAndSafeForATerminal(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	for key, bodies := range map[string][2]string{
		"text":   {"same\nold\n", "same\n\tnew\x1b[2J\r\n"},
		"binary": {"\x00a", "\x00b"},
	} {
		sh.store(s3test.Version{Key: key, Body: []byte(bodies[0]), ModTime: testNow.Add(-2 * day)}, s3test.Version{Key: key, Body: []byte(bodies[1])})
	}
	sh.store(s3test.Version{Key: "large", Size: 256<<20 + 1})
	assert.Contains(t, sh.run(4, "diff s3://bkt/text --from 1d --exit-code").out, "@@ -1,2 +1,2 @@\n same\n-old\n+\tnew\\x1b[2J\r\n")
	assert.Contains(t, sh.run(0, "diff s3://bkt/text --from 3d").out, "--- /dev/null\n")
	sh.run(0, "diff s3://bkt/binary --from 0s --exit-code")
	for line, why := range map[string]string{"M\tbinary": "not UTF-8 text", "A\tlarge": "over 256.0 MiB"} {
		got := sh.run(4, "diff --from 1d --exit-code s3://bkt/"+line[2:])
		assert.Equal(t, line+"\n", got.out)
		assert.Contains(t, got.errOut, why)
	}
}

func TestAHistoryIsArchivedVerifiedAndPurged(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("src/a: 3 m 1", "src/b: m 1")
	const verify = "diff s3://bkt/src s3://bkt/dst --history --checksum --exit-code"
	assert.Equal(t, "D\ta\nD\tb\n", sh.run(4, verify).out)
	dry := sh.run(0, "sync s3://bkt/src s3://bkt/dst --history")
	assert.Contains(t, dry.out, "would copy 2 versions and 1 delete marker of a")
	assert.Contains(t, sh.paste(0, dry.out).out, "Copied: 3 versions and 2 delete markers of 2 files")
	assert.Equal(t, "No differences in 2 files.\n", sh.run(0, verify).errOut)
	sh.run(0, "rm -r s3://bkt/src --yes")
	sh.run(0, "purge -r s3://bkt/src --deleted --yes")
	assert.Equal(t, "1", sh.run(0, "cat s3://bkt/dst/b --at 36h").out)
	for key, want := range map[string]int{"src/": 0, "dst/a": 3, "dst/b": 2} {
		versions, err := sh.server.Versions("bkt", key)
		require.NoError(t, err)
		assert.Len(t, versions, want, key)
	}
}

func TestTheManualsPurgeSparesAFileThatMinIOHidFromTheArchive(t *testing.T) {
	sh := minioShell(t)
	for _, key := range []string{"old/f/x", "old/f", "old/gone/x", "old/gone"} {
		_, err := sh.client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: aws.String("bkt"), Key: &key, Body: strings.NewReader(key)})
		require.NoError(t, err)
	}
	sh.run(0, "rm s3://bkt/old/gone")
	for round, left := range [][]string{{"old/f/x", "old/gone/x"}, nil} {
		archive := fmt.Sprint("s3://bkt/archive", round)
		sh.run(0, "sync --history --yes s3://bkt/old", archive)
		sh.run(0, "diff --history --checksum --exit-code s3://bkt/old", archive)
		sh.run(0, "rm -r s3://bkt/old --yes")
		sh.run(0, "purge -r s3://bkt/old --deleted --yes")
		versions, markers := sh.listed("old/")
		assert.Equal(t, left, versions)
		assert.Empty(t, markers)
	}
	assert.Equal(t, "old/f/x", sh.run(0, "cat s3://bkt/archive1/f/x").out)
}

func TestSyncSaysWhenItWouldRemoveAllOfTheTarget(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("all/one/a: 1", "all/one/b: 1", "all/two/a: 1", "src/a: 2", "src/c: 1")
	const note = "no file in common"
	assert.Contains(t, sh.run(0, "sync s3://bkt/src s3://bkt/all/ --delete").errOut, note)
	for _, rest := range []string{"all/one --delete", "all/one --delete --after a", "all", "new --delete"} {
		assert.NotContains(t, sh.run(0, "sync s3://bkt/src s3://bkt/"+rest).errOut, note, rest)
	}
	assert.NotContains(t, sh.run(0, "sync s3://bkt/all/two s3://bkt/all/one --delete").errOut, note)
}

func TestSyncRefusesTheSlashThatAnUnsetVariableLeaves(t *testing.T) {
	// These trees overlap, so that nothing is listed whatever the first check does.
	sh, dir := bareShell(t), t.TempDir()
	for _, trees := range [][]string{{"/", dir}, {dir, "/"}} {
		assert.Contains(t, sh.run(2, "sync", trees...).errOut, "unset shell variable")
		assert.Contains(t, sh.run(1, "sync --allow-root", trees...).errOut, "overlaps")
	}
}

func TestAnUnfinishedHistoryCopyIsPointedOut(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("src/a: m 1", "src/b: 1")
	const line, note = "sync s3://bkt/src s3://bkt/dst --history --yes", "is unfinished"
	sh.server.SetHooks(s3test.Hooks{Delete: func(r s3test.Request) (f s3test.Fault) {
		if r.Key == "dst/a" {
			f.Code = "AccessDenied"
		}
		return f
	}})
	assert.True(t, sh.runJSON(1, line).Sync.Unfinished)
	assert.Contains(t, sh.run(1, line).errOut, note)
	readers := []string{"diff s3://bkt/src s3://bkt/dst --history", "diff s3://bkt/dst --from 1h", "sync s3://bkt/dst s3://bkt/third --history"}
	const current = "sync s3://bkt/dst s3://bkt/current --yes"
	assert.Contains(t, sh.run(1, current).errOut, note)
	for _, reader := range readers {
		assert.Contains(t, sh.run(0, reader).errOut, note, reader)
	}
	sh.server.SetHooks(s3test.Hooks{})
	for _, line := range append([]string{line, current}, readers...) {
		assert.NotContains(t, sh.run(0, line).errOut, note, line)
	}
}

func TestSyncAndDiffRunInShards(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seedFiles(30)
	verify, _ := sh.job("--shards 3 -- diff s3://bkt/d s3://bkt/copy --history --checksum --exit-code")
	early := sh.runPods(verify)
	assert.Equal(t, &diffJSON{Removed: 30}, sh.reportJSON(4, early...).Diff)

	job, _ := sh.job("--shards 3 -- sync s3://bkt/d s3://bkt/copy --history --yes")
	logs := sh.runPods(job)
	got := sh.reportJSON(0, logs...)
	assert.Equal(t, &syncJSON{History: true}, got.Sync)
	assert.Contains(t, got.Target, "s3://bkt/copy")
	assert.Contains(t, sh.report(0, logs...).out, "Copied: 30 versions of 30 files")
	copies, err := sh.server.Versions("bkt", "copy/0")
	require.NoError(t, err)
	assert.Len(t, copies, 30)
	for i := range logs {
		logs[i] = strings.Replace(logs[i], `"unfinished":false`, `"unfinished":true`, 1)
		assert.Equal(t, i == 2, strings.Contains(sh.report(0, logs...).errOut, "is unfinished"), "all shards have to say so")
	}

	late := sh.runPods(verify)
	assert.Contains(t, sh.report(0, late...).out, "30 the same")
	assert.Contains(t, sh.report(4, append(late, early[1])...).errOut, "shard 1 found differences")
	sh.report(4, append(early[1:2], late...)...)
	sh.report(1, late[:2]...)
	none, _ := sh.job("--shards 3 -- diff s3://bkt/d s3://bkt/copy --include typo --exit-code")
	assert.Contains(t, sh.report(1, sh.runPods(none)...).errOut, "no shard has compared a file")
	assert.Contains(t, sh.run(2, jobLine+"--shards 3 -- sync s3://bkt/d s3://bkt/copy --delete --max-remove 5").errOut, "each shard")
}

func TestSyncWritesMetrics(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("src/a: 1", "src/b: 1")
	file := filepath.Join(t.TempDir(), "verso.prom")
	sh.run(0, "sync s3://bkt/src s3://bkt/dst --yes --metrics-file", file)
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Regexp(t, `verso_last_run_copied_versions\{command="sync",target="s3://bkt/dst[^"]*"\} 2\n`, string(text))
}

func TestSyncNeedsNoRightsBeyondTheManuals(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("dst/extra: x", "src/a: 2 1", "src/b: m 1")
	allow := func(ops ...string) {
		deny := func(denied bool) (f s3test.Fault) {
			if denied {
				f.Code = "AccessDenied"
			}
			return f
		}
		ops = append(ops, "HeadObject", "GetObject", "PutObject", "CopyObject", "DeleteObject", "DeleteObjects")
		sh.server.SetHooks(s3test.Hooks{
			Before: func(r s3test.Request) s3test.Fault { return deny(!slices.Contains(ops, r.Op)) },
			Delete: func(r s3test.Request) s3test.Fault { return deny(r.VersionID != "") },
		})
	}
	allow("ListObjectsV2")
	sh.run(0, "sync s3://bkt/src s3://bkt/dst --delete --max-remove 9 --yes")
	sh.run(0, "diff s3://bkt/src s3://bkt/dst --checksum --exit-code")
	allow("ListObjectsV2", "ListObjectVersions")
	sh.holds("dst/a: 2", "dst/extra: m x", "src/a: 2 1", "src/b: m 1")
	assert.False(t, sh.runJSON(0, "sync s3://bkt/src s3://bkt/all --history --yes").Sync.Unfinished)
	assert.Regexp(t, `^No differences in 2 files.\nNote: locks could not be read.*\n$`, sh.run(0, "diff s3://bkt/src s3://bkt/all --history --checksum --exit-code").errOut)
}

func TestSyncSaysWhyExcludingEverythingCopiesNothing(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("a/x.sql: v", "a/x.log: v")
	assert.Contains(t, sh.run(exitUsage, "sync s3://bkt/a s3://bkt/b --exclude * --include *.sql --yes").errOut, "--include alone")
	sh.run(exitDone, "sync s3://bkt/a s3://bkt/b --include *.sql --yes")
	sh.holds("a/x.log: v", "a/x.sql: v", "b/x.sql: v")
}
