package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func TestACommandThatChangesSomethingRefusesAnEmptyElement(t *testing.T) {
	sh := newShell(t, s3test.ObjectLock)
	stored := []string{"c/d/gone: m v1", "c/d/k: v2 v1"}
	sh.seed(stored...)
	for _, line := range []string{
		"purge -r s3://bkt/c//d/ --yes", "purge -r s3://bkt//c --yes", "purge -r s3://bkt// --allow-root --yes",
		"purge s3://bkt/c/d//k --yes", "purge s3://bkt/c/d//k?escaped=false --yes", "purge -r s3://bkt/c//d",
		"rm s3://bkt/c//d/k", "rm -r s3://bkt/c//d --yes", "rm s3://bkt/c//d/k --yes --version " + sh.id("c/d/k", 1),
		"prune s3://bkt/c//d --keep 0 --yes", "retain s3://bkt/c//d --pattern .* --keep-last 1 --yes",
		"put - s3://bkt/c//d/k", "undelete s3://bkt/c//d/gone --yes", "restore -r s3://bkt/c//d --at 36h --yes",
		"lock s3://bkt/c//d/k --hold", "lock s3://bkt/c//d/k --release", "lock s3://bkt/c//d/k --mode governance --for 1d",
	} {
		assertOneSentence(t, sh.run(2, line), "two slashes")
	}
	sh.holds(stored...)
	assert.Equal(t, "v2", sh.run(0, "cat s3://bkt/c//d/k").out)
	assert.Contains(t, sh.run(0, "lock s3://bkt/c//d/k").out, "not locked")
}

func TestAnEmptyElementOfALocalPathIsRefused(t *testing.T) {
	sh, dir := bareShell(t), t.TempDir()
	t.Chdir(dir)
	writeFile(t, "c/d/k", "x")
	for _, path := range []string{"c//d", ".//c", dir + "//c", "file:///" + filepath.ToSlash(dir)[1:] + "//c"} {
		assertOneSentence(t, sh.run(2, "rm -r --yes", path), "two slashes")
	}
	assert.FileExists(t, "c/d/k")
}

func TestAKeyWithAnEmptyElementIsReachedByItsPrintedURL(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("/d/k: v1", "d//k: v1", "d/k: v1", "e//k: v1", "e/k: v1")
	entries := sh.runJSON(0, "ls -r s3://bkt").Entries
	for _, e := range entries[:2] {
		sh.paste(0, sh.run(0, "purge", e.URL).out)
	}
	sh.run(0, "purge -r --yes", sh.runJSON(0, "du s3://bkt/e").Entries[1].URL)
	sh.holds("d/k: v1", "e/k: v1")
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
