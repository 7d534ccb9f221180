package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

func (sh *shell) report(exit int, logs ...string) outcome {
	sh.Helper()
	sh.Stdin = strings.NewReader(strings.Join(logs, ""))
	return sh.run(exit, "report")
}

func (sh *shell) reportJSON(exit int, logs ...string) decoded {
	sh.Helper()
	sh.Stdin = strings.NewReader(strings.Join(logs, ""))
	return sh.runJSON(exit, "report")
}

// shardLog is the result of one of three shards, which has removed some versions.
func shardLog(index, exit, removed int) string {
	failure := ""
	if exit != 0 {
		failure = fmt.Sprintf(`"error":{"kind":"other","message":"trouble %d"},`, exit)
	}
	return fmt.Sprintf(`{"command":"purge","url":"s3://bkt/d","exitStatus":%d,%s"shard":{"index":%d,"count":3,"bounds":"b","work":"w"},`+
		`"dryRun":false,"versioned":true,"removed":{"versions":%d},"requests":1}`+"\n", exit, failure, index, removed)
}

func prefixed(prefix, log string) string {
	return regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(log, prefix+"$1")
}

func tail(n int, log string) string {
	lines := slices.Collect(strings.Lines(log))
	return strings.Join(lines[max(0, len(lines)-n):], "")
}

func TestAReportReadsLogsAsKubectlGivesThem(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seedFiles(60)
	job, _ := sh.job("--shards 3 -- purge -r s3://bkt/d --list --yes")
	logs := sh.runPods(job)
	require.Zero(t, sh.countEntries())
	for name, change := range map[string]func(log string) string{
		"as printed":  func(log string) string { return log },
		"with stderr": func(log string) string { return "2026-03-10T12:00:00Z 5 seen (0 B), 1/s, 10s\n\n" + log + "Note: {\n" },
		"prefixes": func(log string) string {
			return prefixed("[pod/p-0-x/verso] 2026-03-10T12:00:00.123456789+01:00 ", log)
		},
		"timestamps":    func(log string) string { return prefixed("2026-03-10T12:00:00.000000001Z ", log) },
		"a tail":        func(log string) string { return tail(10, log) },
		"from Windows":  func(log string) string { return "\ufeff" + strings.ReplaceAll(tail(1, log), "\n", "\r\n") },
		"after a kill":  func(log string) string { return log[:len(log)-40] + "\n" + log },
		"no line break": func(log string) string { return log[:100] + log },
		"compact":       func(log string) string { return strings.ReplaceAll(log, "\n", "") + "\n" },
		"torn": func(log string) string {
			return strings.Replace(log, `"removed":{`, "\"remo"+"verso: locks protect\n"+`ved":{`, 1)
		},
	} {
		got := sh.reportJSON(0, change(logs[2]), change(logs[0]), change(logs[1]))
		assert.Equal(t, vfs.Tally{Files: 60, Versions: 60, Bytes: 60 << 10}, got.Removed, name)
		assert.Equal(t, []int{0, 1, 2}, got.Sum.Done, name)
		assert.Empty(t, got.Sum.Repeated, name)
	}

	var files []string
	for i, log := range logs {
		files = append(files, filepath.Join(t.TempDir(), "shard.json"))
		writeFile(t, files[i], strings.TrimSpace(log))
	}
	assert.Contains(t, sh.run(0, "report", files...).out, "60 versions")
	assert.Contains(t, sh.run(1, "report", append(files, "typo.json")...).errOut, "cannot read typo.json")

	got := sh.report(1, logs[0], logs[1][:len(logs[1])-5]+"\n", "panic: oh\n")
	for _, want := range []string{"no result of shards 1-2", "1 result that broke off", "crashed"} {
		assert.Contains(t, got.errOut, want)
	}
}

func TestAReportCountsAShardOnceAndExitsAsTheWorst(t *testing.T) {
	sh := bareShell(t)
	const unplaced = `{"command":"purge","exitStatus":2,"error":{"kind":"usage","message":"unknown flag"}}` + "\n"
	for _, c := range []struct {
		logs          []string
		exit, removed int
		says          string
	}{
		{[]string{shardLog(0, 0, 1), shardLog(1, 1, 500), shardLog(1, 0, 10), shardLog(2, 0, 100)}, 0, 111, "shard 1 ran more than once"},
		{[]string{shardLog(0, 0, 1), shardLog(1, 0, 0), shardLog(1, 0, 10), shardLog(2, 0, 100)}, 0, 111, "shard 1 ran more than once"},
		{[]string{shardLog(0, 3, 1), shardLog(0, 1, 5), shardLog(1, 0, 10), shardLog(2, 3, 100)}, 3, 111, "locked entries remain in shards 0, 2"},
		{[]string{shardLog(0, 3, 1), shardLog(1, 1, 10), shardLog(2, 0, 100)}, 1, 111, "shard 1: trouble 1"},
		{[]string{shardLog(0, 2, 0), shardLog(1, 1, 10)}, 2, 10, "shards 0-1 failed"},
		{[]string{shardLog(0, 0, 1), shardLog(0, 0, 1), shardLog(2, 0, 100)}, 1, 101, "no result of shard 1 "},
		{[]string{shardLog(0, 3, 1), shardLog(1, 256, 10), shardLog(2, 0, 100)}, 1, 111, "shard 1 failed"},
		{[]string{shardLog(0, 3, 1)}, 1, 1, "no result of shards 1-2"},
		{[]string{shardLog(0, 0, 1), unplaced}, 2, 1, "unknown flag"},
	} {
		for range 2 {
			assert.Contains(t, sh.report(c.exit, c.logs...).errOut, c.says)
			assert.EqualValues(t, c.removed, sh.reportJSON(c.exit, c.logs...).Removed.Versions, c.says)
			slices.Reverse(c.logs)
		}
	}
	assert.Contains(t, sh.report(2, unplaced).errOut, "unknown flag")
}

func TestAReportRefusesWhatIsNotOneJob(t *testing.T) {
	sh := bareShell(t)
	for _, c := range [][3]string{
		{`"purge"`, `"prune"`, "purge and prune"},
		{`bkt/d`, `bkt/e`, "one on s3://bkt/e"},
		{`"b"`, `"c"`, "bounds differ"},
		{`"count":3`, `"count":4`, "bounds differ"},
		{`"w"`, `"x"`, "flags or times differ"},
		{`"dryRun":false`, `"dryRun":true`, "a dry run and a real one"},
		{`"index":2`, `"index":3`, "cannot be"},
		{`"shard":`, `"other":`, "no shard's"},
	} {
		got := sh.report(1, shardLog(0, 0, 1), shardLog(1, 0, 1), strings.Replace(shardLog(2, 0, 1), c[0], c[1], 1))
		assert.Contains(t, got.errOut, c[2])
		assert.Empty(t, got.out)
	}
	for input, cause := range map[string]string{"": "no shard's result", "\xff\xfe{\x00": "UTF-16", strings.Repeat("[", 16<<20+1): "over 16.0 MiB"} {
		assert.Contains(t, sh.report(1, input).errOut, cause)
	}

	sh = newShell(t, s3test.Versioned)
	sh.seed("d/a: m v1", "d/b: v1")
	all, _ := sh.job("--shards 2 -- purge -r s3://bkt/d")
	deleted, _ := sh.job("--shards 2 -- purge -r s3://bkt/d --deleted")
	assert.Contains(t, sh.report(1, sh.runPods(all)[0], sh.runPods(deleted)[1]).errOut, "flags or times differ")
}

func TestAReportOfDuEqualsOneRun(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seedFiles(40)
	for i := range 24 {
		sh.seed(fmt.Sprintf("e%02d/k: m v1", i), fmt.Sprintf("top%d: v2 v1", i))
	}
	whole := sh.runJSON(0, "du s3://bkt")
	whole.Usage.FreeWith = ""
	job, _ := sh.job("--shards 4 -- du s3://bkt")
	logs := sh.runPods(job)

	// With --follow, the pods' lines are mixed.
	var mixed []string
	for n := range 40 {
		for i, log := range logs {
			if lines := slices.Collect(strings.Lines(log)); n < len(lines) {
				mixed = append(mixed, prefixed(fmt.Sprintf("[pod/p-%d/verso] ", i), lines[n]))
			}
		}
	}
	got := sh.reportJSON(0, append(mixed, logs[0])...)
	assert.Equal(t, whole.Usage, got.Usage)
	assert.Equal(t, whole.Entries, got.Entries)
	table, _, _ := strings.Cut(sh.run(0, "du s3://bkt").out, "\nHidden")
	assert.Contains(t, sh.report(0, logs...).out, table)
	assert.Contains(t, sh.report(0, strings.ReplaceAll(strings.Join(logs, ""), "\n", " \n")).out, table)

	for i := range logs {
		logs[i] = tail(5, logs[i])
	}
	got = sh.reportJSON(0, logs...)
	assert.Equal(t, whole.Usage.Footprint, got.Usage.Footprint)
	assert.Empty(t, got.Entries)
	assert.Contains(t, sh.report(0, logs...).errOut, "--tail=-1")
}

func TestAReportRefusesShardsThatCopiedToDifferentFolders(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v1", "d/b: v1")
	file := sh.split("s3://bkt/d", 2)
	var logs []string
	for _, shard := range []string{"0", "1"} {
		t.Chdir(t.TempDir())
		logs = append(logs, sh.run(0, "sync s3://bkt/d out --yes --json --shard "+shard+" --shards", file).out)
	}
	assert.Contains(t, sh.report(1, logs...).errOut, "one to file://")
}

func TestAReportPointsOutOnlyAPatternThatNoShardMatched(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v1", "d/b: v1", "d/c: v1")
	job, _ := sh.job("--shards 3 -- purge -r s3://bkt/d --exclude b* --exclude typo*")
	notes := sh.report(0, sh.runPods(job)...).errOut
	assert.Contains(t, notes, "shards 0-2: the pattern 'typo*' matched no file")
	assert.NotContains(t, notes, "the pattern 'b*'")
}

func TestAReportTellsNothingToDoFromNothingDone(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v1", "d/b: v1", "e/a: v1", "e/b: v1")
	for _, line := range []string{"purge -r s3://bkt/d --deleted", "purge -r s3://bkt/d --deleted --yes", "sync s3://bkt/d s3://bkt/e --yes"} {
		job, _ := sh.job("--shards 2 -- " + line)
		logs := sh.runPods(job)
		out := sh.report(0, logs...).out
		assert.Contains(t, out, "Nothing to do", line)
		assert.NotContains(t, out, "No change was confirmed", line)
		assert.NotContains(t, sh.report(1, logs[0]).out, "Nothing to do", line)
	}
}
