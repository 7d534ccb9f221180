package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

var deletingTrees = []string{"purge -r", "purge -r --deleted", "prune --keep 0", "rm -r"}

func TestAMistypedExcludeIsRefusedBeforeAnyChange(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v2 v1", "d/pki/ca: v2 v1", "d/pki/old: m v1")
	for _, line := range deletingTrees {
		for _, flags := range []string{"--exclude pky/", "--exclude pky/ --yes", "--exclude pky/* --yes", "--exclude a/ --yes", "--exclude /ca --yes", "--exclude pki/ --exclude b --yes", "--exclude pky --after a --yes"} {
			assert.Contains(t, sh.run(exitUsage, line+" s3://bkt/d "+flags).errOut, "matches nothing")
		}
	}
	sh.holds("d/a: v2 v1", "d/pki/ca: v2 v1", "d/pki/old: m v1")
	sh.run(exitDone, "purge -r s3://bkt/d --exclude pki/**")
	sh.run(exitDone, "prune s3://bkt/d --keep 0 --exclude pky/ --allow-empty --yes")
	sh.holds("d/a: v2", "d/pki/ca: v2")
	sh.run(exitDone, "purge -r s3://bkt/d --exclude *.tmp --yes")
	sh.holds()
	sh.run(exitDone, "purge -r s3://bkt/d --exclude pki/ --yes")
}

func TestAnExcludeMayMatchAnywhereInTheTreeOrItsHistory(t *testing.T) {
	for _, line := range deletingTrees {
		sh := newShell(t, s3test.Versioned)
		sh.seed("d/a: v2 v1", "d/x/y/pki/ca: v2 v1", "d/z/gone: m v1")
		for _, shard := range []string{" --up-to b", "", ""} {
			got := sh.run(exitDone, line+" s3://bkt/d --exclude pki/ --exclude gone --exclude x/y --yes"+shard)
			assert.NotContains(t, got.errOut, "matched no file")
		}
		assert.Subset(t, sh.keys(), []string{"d/x/y/pki/ca", "d/z/gone"})
	}
}

func TestAnExcludeAtTheTopIsFoundWithoutListingTheTree(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seedFiles(3000)
	sh.seed("d/pki/ca: v1", "d/x/config: v1")
	sh.server.ResetCounts()
	sh.run(exitDone, "purge -r s3://bkt/d --exclude pki/ --exclude x/config --after x")
	assert.Less(t, sh.server.Counts().Listed, 10)
}

func TestAnExcludeIsCheckedByARoleThatListsOnlyCurrentFiles(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v1", "d/x/pki/ca: v1")
	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:ListBucketVersions"}})
	sh.run(exitUsage, "rm -r s3://bkt/d --exclude pky/ --yes")
	sh.run(exitDone, "rm -r s3://bkt/d --exclude pki/ --yes")
	sh.server.SetQuirks(s3test.Quirks{})
	sh.holds("d/a: m v1", "d/x/pki/ca: v1")
}

func TestOnDiskAnEmptyFolderMatchesAnExclude(t *testing.T) {
	sh, dir := bareShell(t), t.TempDir()
	writeFile(t, filepath.Join(dir, "a"), "v1")
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "x", "spool"), 0o755))
	sh.run(exitUsage, "rm -r --exclude Spool/ --yes", dir)
	assert.FileExists(t, filepath.Join(dir, "a"))
	sh.run(exitDone, "rm -r --exclude spool/ --yes", dir)
	assert.NoFileExists(t, filepath.Join(dir, "a"))
}

func TestAnExcludeOfASyncThatDeletesMayMatchOnEitherSide(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("from/a: v1", "from/cache/x: v1", "to/a: v1", "to/uploads/x: v1")
	const line = "sync s3://bkt/from s3://bkt/to --yes --exclude cache/"
	sh.run(exitUsage, line+" --delete --exclude upload/")
	sh.run(exitDone, line+" --delete --exclude uploads/")
	sh.run(exitDone, line+" --exclude .DS_Store")
	sh.run(exitDone, line+" --delete --exclude uploads/ --exclude .DS_Store --allow-empty")
	sh.run(exitFailed, "sync s3://bkt/none s3://bkt/to --delete --allow-empty --yes")
	sh.holds("from/a: v1", "from/cache/x: v1", "to/a: v1", "to/uploads/x: v1")
}

func TestAMistypedExcludeAbortsNoUpload(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.beginUpload("d/a", 9*day)
	sh.beginUpload("d/slow/b", 9*day)
	const line = "purge -r s3://bkt/d --uploads --older-than 7d --yes --exclude "
	sh.run(exitUsage, line+"solw/")
	assert.Equal(t, []string{"d/a", "d/slow/b"}, sh.uploadKeys(""))
	sh.run(exitDone, line+"slow/")
	assert.Equal(t, []string{"d/slow/b"}, sh.uploadKeys(""))
}

func TestAnExcludeThatAShellCompletedIsRefused(t *testing.T) {
	sh, dir := bareShell(t), t.TempDir()
	t.Chdir(dir)
	writeFile(t, "logs/keep", "x")
	writeFile(t, "logs/old", "x")
	for _, folder := range []string{"logs", "./logs", filepath.Join(dir, "logs")} {
		assertOneSentence(t, sh.run(2, "rm -r --yes", folder, "--exclude", folder+"/keep"), "give /keep,")
	}
	sh.run(0, "rm -r . --exclude ./logs/keep --yes")
	assert.FileExists(t, "logs/keep")
	assert.NoFileExists(t, "logs/old")
}
