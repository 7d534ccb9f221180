package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

// saved writes a file of bounds, and returns its name.
func (sh *shell) saved(text string) string {
	name := filepath.Join(sh.TempDir(), "shards.json")
	writeFile(sh.T, name, text)
	return name
}

func (sh *shell) split(url string, n int) string {
	return sh.saved(sh.run(0, "split --shards "+strconv.Itoa(n), url).out)
}

func (sh *shell) setIndex(text string) {
	sh.Getenv = func(name string) string { return map[string]string{indexVariable: text}[name] }
}

func TestEachCommandStaysInItsRange(t *testing.T) {
	for line, want := range map[string][]string{
		"purge -r":                     {"d/a: m v2 v1", "d/d: m v2 v1"},
		"prune --keep 0":               {"d/a: m v2 v1", "d/c: v2", "d/d: m v2 v1"},
		"rm -r":                        {"d/a: m v2 v1", "d/b: m v2 v1", "d/c: m v2 v1", "d/d: m v2 v1"},
		"undelete -r":                  {"d/a: m v2 v1", "d/b: v2 m v2 v1", "d/c: v2 v1", "d/d: m v2 v1"},
		"restore -r --at 60h --delete": {"d/a: m v2 v1", "d/b: v1 m v2 v1", "d/c: m v2 v1", "d/d: m v2 v1"},
	} {
		t.Run(line, func(t *testing.T) {
			sh := newShell(t, s3test.Versioned)
			sh.seed("d/a: m v2 v1", "d/b: m v2 v1", "d/c: v2 v1", "d/d: m v2 v1")
			assert.Len(t, sh.runJSON(0, "versions -r s3://bkt/d --after a --up-to c").Entries, 5)
			assert.EqualValues(t, 1, sh.runJSON(0, "du s3://bkt/d --after a --up-to c").Usage.Deleted.Files)
			sh.paste(0, sh.run(0, line+" s3://bkt/d --after a --up-to c").out)
			sh.holds(want...)
		})
	}
}

func TestAGoAheadRepeatsTheShardThatTheVariableChose(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v1", "d/b: v1", "d/c: v1")
	t.Chdir(filepath.Dir(sh.split("s3://bkt/d/", 3)))
	sh.setIndex("1")
	dry := sh.run(0, "purge -r s3://bkt/d --shards shards.json")
	t.Chdir(t.TempDir())
	sh.paste(0, dry.out)
	sh.holds("d/a: v1", "d/c: v1")
}

func TestAResultNamesItsShardAlsoOnFailure(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v1", "d/b: v1")
	file, other := sh.split("s3://bkt/d", 2), sh.split("s3://bkt/e", 2)
	first := sh.runJSON(0, "du s3://bkt/d --shard 0 --shards", file).Shard
	assert.NotEqual(t, first.Bounds, sh.runJSON(0, "du s3://bkt/e --shard 0 --shards", other).Shard.Bounds)
	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:ListBucketVersions"}})
	sh.setIndex("0") // the flag wins
	assert.Equal(t, &shardJSON{Index: 1, Count: 2, Bounds: first.Bounds, Work: first.Work}, sh.runJSON(1, "du s3://bkt/d --shard 1 --shards", file).Shard)
	assert.Nil(t, sh.runJSON(1, "du s3://bkt/d --after a").Shard)
}

func TestAnEmptyShardSucceedsWhereAnEmptyTreeFails(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d: v1", "d/a: m v1", "e*/a: v1")
	for _, line := range []string{"undelete -r --yes", "restore -r --at 36h --delete --yes", "purge -r --yes", "du", "versions -r"} {
		got := sh.run(0, line+" --after x s3://bkt/d")
		assert.Contains(t, got.out+got.errOut, "in this key range of s3://bkt/d")
		assert.NotContains(t, got.errOut, "is a file")
	}
	sh.run(0, "purge -r --after x s3://bkt/e*")
	sh.run(1, "purge -r --after x s3://bkt/f*")
	sh.run(1, "undelete -r --after x s3://bkt/mistyped")
	sh.holds("d: v1", "d/a: m v1", "e*/a: v1")
}

func TestGuardsOnTheWholeTreeDecideAlikeInEveryRange(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v3 v2 v1", "d/new: v1", "f: v1", "f/hidden: v1")
	assert.Contains(t, sh.run(1, "restore -r s3://bkt/d --delete --at 9d --yes --after x").errOut, "--allow-empty")
	sh.run(0, "restore -r s3://bkt/d --delete --at 36h --yes --after b")
	sh.holds("d/a: v3 v2 v1", "d/new: m v1", "f: v1", "f/hidden: v1")
	sh.server.SetQuirks(s3test.Quirks{FileHidesFolder: true})
	for _, line := range []string{"purge -r", "purge -r --after a", "rm -r --after a --up-to z", "split --shards 2"} {
		assert.Contains(t, sh.run(1, line+" s3://bkt/f").errOut, "MinIO")
	}
}

func TestSlipsWithRangesChangeNothing(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v1", "d/d/b: v1")
	good := sh.split("s3://bkt/d", 2)
	file := func(rest string) string { return sh.saved(`{"format":1,"url":"s3://bkt/d",` + rest + `}`) }
	for want, args := range map[string][]string{
		"--after: the value is empty": {"--after", ""},
		"--up-to: the value is empty": {"--up-to="},
		"got the flag --json":         {"--after", "--json"},
		"is a shell variable unset":   {"--after", "./"},
		"give a, or ./d/a":            {"--after", "d/a"},
		"give a, or ./s3://bkt/d/a":   {"--up-to", "s3://bkt/d/a"},
		"is the tree itself":          {"--after", "d/"},
		"s3://other/a is not one":     {"--after", "s3://other/a"},
		"/a is not one":               {"--after", "/a"},
		"takes the lower bound":       {"--after", "b", "--up-to", "b"},
		"add --shards FILE":           {"--shard", "0"},
		"add --shard I":               {"--shards", good},
		"there is no shard 2":         {"--shards", good, "--shard", "2"},
		"leave out --after":           {"--shards", good, "--shard", "0", "--after", "a"},
		"cannot read 16":              {"--shards", "16", "--shard", "0"},
		"was made for s3://bkt/d2":    {"--shard", "0", "--shards", sh.split("s3://bkt/d2", 1)},
		"it is empty":                 {"--shard", "0", "--shards", sh.saved("\r\n")},
		"UTF-8":                       {"--shard", "0", "--shards", sh.saved("\xff\xfe{\x00")},
		"larger than 4.0 MiB":         {"--shard", "0", "--shards", sh.saved(strings.Repeat("[", 5<<20))},
		"is not JSON":                 {"--shard", "0", "--shards", file(`"shards":2,"bounds":["a"`)},
		"escape":                      {"--shard", "0", "--shards", file(`"shards":2,"bounds":["100%"]`)},
		"lacks the format":            {"--shard", "0", "--shards", sh.saved(sh.run(2, "split s3://bkt/d --json").out)},
		"needs a newer verso":         {"--shard", "0", "--shards", sh.saved(`{"format":2,"bounds":{}}`)},
		"do not make 2 shards":        {"--shard", "0", "--shards", file(`"shards":2,"bound":["a"]`)},
		"bound 2":                     {"--shard", "0", "--shards", file(`"shards":3,"bounds":["b","a"]`)},
		"bound 1":                     {"--shard", "0", "--shards", file(`"shards":2,"bounds":[null]`)},
	} {
		assert.Contains(t, sh.run(2, "purge -r s3://bkt/d --yes", args...).errOut, want)
	}
	for _, index := range []string{"-1", "one", " "} {
		sh.setIndex(index)
		assert.Contains(t, sh.run(2, "purge -r s3://bkt/d --yes --shards", good).errOut, indexVariable)
	}
	for _, line := range []string{"purge --yes", "rm", "prune --file --keep 0 --yes", "versions", "undelete --yes"} {
		assert.Contains(t, sh.run(2, line+" s3://bkt/d/a --after 0").errOut, "divides a tree")
	}
	sh.holds("d/a: v1", "d/d/b: v1")
	sh.run(0, "purge -r s3://bkt/d --yes --after ./d/a")
	sh.holds("d/a: v1")
}

func TestTheJSONResultOfSplitIsAFileOfBoundsToo(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: m v1", "d/b: v2 v1")
	text := sh.run(0, "split s3://bkt/d --shards 2 --json").out
	var got struct{ Probes probesJSON }
	require.NoError(t, json.Unmarshal([]byte(text), &got))
	assert.Equal(t, probesJSON{Requests: 1, Listed: 4, Estimate: 4}, got.Probes)
	sh.run(0, "purge -r s3://bkt/d --yes --shard 1 --shards", sh.saved(text))
	sh.holds("d/a: m v1")
}

func TestShardsOfADiskLeaveNoFolderBehind(t *testing.T) {
	sh, dir := bareShell(t), filepath.Join(t.TempDir(), "d")
	for i := range 12 {
		writeFile(t, filepath.Join(dir, fmt.Sprintf("%d/deep/%d", i%2, i)), "x")
	}
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "2/empty"), 0o755))
	file := sh.split(dir, 5)
	for _, shard := range []string{"3", "0", "4", "1"} {
		sh.run(0, "rm -r --yes --shard "+shard, dir, "--shards", file)
	}
	assert.NoDirExists(t, filepath.Join(dir, "2"))
	assert.DirExists(t, dir)
	sh.run(0, "rm -r --yes --shard 2", dir, "--shards", file)
	assert.NoDirExists(t, dir)
}

func TestAShardRefusesAnAgeThatTheOthersWouldReadAsAnotherTime(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v2 v1", "d/b: v2 v1")
	file := sh.split("s3://bkt/d", 2)
	for _, line := range []string{"restore -r --yes --at 36h", "undelete -r --yes --since 36h", "sync s3://bkt/d s3://bkt/e --yes --at 36h", "diff --from 36h"} {
		if !strings.HasPrefix(line, "sync") {
			line += " s3://bkt/d"
		}
		assert.Contains(t, sh.run(2, line+" --shard 0 --shards", file).errOut, "2026-03-09T00:00:00Z")
	}
	sh.holds("d/a: v2 v1", "d/b: v2 v1")
	sh.run(0, "restore -r s3://bkt/d --yes --at 2026-03-09T00:00:00Z --shard 0 --shards", file)
	sh.holds("d/a: v1 v2 v1", "d/b: v2 v1")
}
