package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func TestALineThatWouldNotDoWhatItSeemsToChangesNothing(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	stored := []string{"c/prod/config: v2 v1", "c/prod/pki/key: m v1"}
	sh.seed(stored...)
	for _, c := range []struct {
		exit       int
		line, want string
	}{
		{2, "purge -r s3://bkt/c// --yes", "if you mean all of s3://bkt/c/,"},
		{2, "purge -r s3://bkt/c//?region=us-east-1 --yes", "two slashes"},
		{2, "rm -r s3://bkt/c// --yes", "two slashes"},
		{2, "prune s3://bkt/c// --keep 0 --yes", "two slashes"},
		{2, "undelete -r s3://bkt/c// --yes", "two slashes"},
		{2, "retain s3://bkt/c// --pattern .* --keep-last 1 --yes", "two slashes"},
		{2, "purge -r s3://bkt/c/prod --exclude c/prod/pki/ --yes", "give /pki/, or /c/prod/pki/"},
		{2, "purge -r s3://bkt/c/prod/ --exclude prod/pki --yes", "give /pki,"},
		{2, "purge -r s3://bkt/c/prod --exclude bkt/c/prod/pki --yes", "give /pki,"},
		{2, "purge -r s3://bkt --allow-root --exclude bkt/c --yes", "give /c,"},
		{2, "purge -r s3://bkt/c --exclude {pki,config} --yes", "repeat the flag"},
		{2, "purge -r s3://bkt/c --dry-run --yes", "it is one without --yes"},
		{2, "help purg", "did you mean purge"},
		{1, "purge -r s3://bkt/c/* --yes", "no wildcard"},
		{1, "purge -r s3://bkt/c/*/ --exclude pki --yes", "no wildcard"},
		{1, "prune s3://bkt/c/p* --keep 0 --yes", "no wildcard"},
		{2, "rm -r s3://bkt/c --check-locks --yes", "add --version"},
		{2, "restore -r s3://bkt/c --at 1h --allow-empty --yes", "add --delete"},
		{1, "undelete -r s3://bkt/c/* --yes", "no wildcard"},
		{1, "retain s3://bkt/c/* --preset etcd-manager --yes", "no wildcard"},
		{1, "lock s3://bkt/c/prod/pki/key --release", "add --version"},
	} {
		assertOneSentence(t, sh.run(c.exit, c.line), c.want)
	}
	sh.holds(stored...)
}

func TestOddNamesThatAreMeantStillWork(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("*/x: v1", "a//x: v1", "a/y: v1", "d/d/keep: v1", "d/x: v1", "d/{a,b}: v1")
	sh.run(0, "purge -r s3://bkt/* --include nothing --yes")
	sh.run(0, "purge -r s3://bkt/* --yes")
	sh.run(0, "purge -r s3://bkt/%2A?escaped=true --yes")
	sh.run(0, "purge -r s3://bkt/a//?escaped=true --yes")
	sh.run(0, `purge -r s3://bkt/d/ --exclude /d/keep --exclude \{a,b} --yes`)
	sh.holds("a/y: v1", "d/d/keep: v1", "d/{a,b}: v1")
	sh.run(0, "help purge")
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

func TestADashIsNotTakenForALocalFile(t *testing.T) {
	t.Chdir(t.TempDir())
	assertOneSentence(t, bareShell(t).run(2, "put - -"), "not a URL")
	files, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Empty(t, files)
}

func TestALikelySlipGetsANote(t *testing.T) {
	t.Chdir(t.TempDir())
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/k: v1")
	assert.Contains(t, sh.run(0, "purge -r bkt --yes").errOut, "a path on the local disk")
	assert.Contains(t, sh.run(0, "purge -r --yes", "s3://bkt/d ").errOut, "part of the name")
	assert.Contains(t, sh.run(1, "purge -r s3://bkt/d/k --exclude x --yes").errOut, "is a file")
	assert.Contains(t, sh.run(0, "ls s3://bkt/d/*").errOut, "no wildcard")
	assert.Empty(t, sh.run(0, "prune s3://bkt/d --older-than 6d").errOut)
	sh.holds("d/k: v1")
}

func TestKeptVersionsAreNotCreditedToTheUntouchedFiles(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v2 v1", "d/b: v1")
	assert.Contains(t, sh.run(0, "prune s3://bkt/d --keep 0").out, "Would keep: 2 versions, 4 B\n")
}

func TestADurationThatCouldMeanMonthsIsRefused(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/gone: m v1", "d/k: v2 v1")
	for _, line := range []string{
		"purge -r s3://bkt/d --deleted --older-than 1m", "purge -r s3://bkt/d --uploads --older-than 1m",
		"prune s3://bkt/d --older-than 1y6m", "retain s3://bkt/d --preset etcd-manager --grace 6m",
		"retain s3://bkt/d --preset etcd-manager --max-age 1.5m", "restore -r s3://bkt/d --at 2m",
		"undelete -r s3://bkt/d --since 2m", "lock s3://bkt/d/k --mode compliance --for 6m",
	} {
		assert.Contains(t, sh.run(2, line+" --yes").errOut, "minutes or months")
	}
	sh.holds("d/gone: m v1", "d/k: v2 v1")
	sh.run(0, "purge -r s3://bkt/d --deleted --older-than 30m0s --yes")
	sh.run(0, "prune s3://bkt/d --older-than 1h30m --yes")
	sh.holds("d/k: v2")
}
