package main

import (
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func TestDeletingATreeFailsIfItsURLIsAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "k", "v1")
	sh := newShell(t, s3test.Versioned)
	sh.seed("gone: m v1", "k: v2 v1")
	for _, line := range deletingTrees {
		for _, url := range []string{"s3://bkt/k", "s3://bkt/gone", "k"} {
			assert.Contains(t, sh.run(exitFailed, line+" --yes", url).errOut, "is a file")
			sh.run(exitFailed, line+" --allow-empty", url)
		}
	}
	sh.holds("gone: m v1", "k: v2 v1")
	assert.FileExists(t, "k")
}

func TestASecondRemovalOfATreeSucceedsBesideAFileOfItsName(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d: v1", "d/k: v1")
	for _, line := range []string{"rm -r s3://bkt/d", "purge -r s3://bkt/d/"} {
		sh.run(exitDone, line+" --yes")
		sh.run(exitDone, line+" --yes")
	}
	sh.holds("d: v1")
}

func TestAPruneOfAnEmptyTreeFailsButNotThatOfAnEmptyShard(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/k: v2 v1")
	for _, flags := range []string{"", " --yes", " --after x --yes"} {
		assert.Equal(t, "not-found", sh.runJSON(exitFailed, "prune s3://bkt/typo --keep 0"+flags).Error.Kind)
		sh.run(exitDone, "prune s3://bkt/typo --keep 0 --allow-empty"+flags)
	}
	sh.run(exitDone, "prune s3://bkt/d --keep 0 --after x --yes")
	sh.run(exitDone, "prune s3://bkt/d --keep 0 --include *.tmp --yes")
	sh.holds("d/k: v2 v1")
}

func TestAnEmptyTreeOnDiskFailsUnlessAnEarlierRunMayHaveLeftIt(t *testing.T) {
	t.Chdir(t.TempDir())
	sh := bareShell(t)
	writeFile(t, "top/d/k", "v1")
	require.NoError(t, os.Mkdir("unmounted", 0o755))
	for _, line := range []string{"purge -r my-bucket/secrets", "rm -r minio:bucket", "purge -r --deleted unmounted", "prune --keep 0 unmounted"} {
		sh.run(exitFailed, line+" --yes")
		sh.run(exitDone, line+" --allow-empty --yes")
	}
	sh.run(exitDone, "purge -r top/d --yes")
	sh.run(exitDone, "purge -r top/d --yes")
	assert.NoFileExists(t, "top/d/k")
}

func TestABarePathMakesNoMissingParent(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	sh := bareShell(t)
	writeFile(t, "t/dump", "v1")
	for _, line := range []string{
		"put t/dump my-bucket/backups/db.sql", "cp t/dump my-bucket/db.sql", "cp t/dump my-bucket/", "sync t my-bucket/t --yes", "sync t my-bucket/t",
		"sync t minio:first/t2 --yes", "sync t minio:first --yes", "put t/dump s3b:db.sql", "cp t/dump user@host:",
	} {
		assert.Contains(t, sh.run(exitUsage, line).errOut, "a path on the local disk")
	}
	made, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Len(t, made, 1)

	sh.run(exitDone, "sync t out --yes")
	sh.run(exitDone, "cp t/dump .")
	sh.run(exitDone, "put t/dump", sh.runJSON(exitDone, "ls .").URL+"/new/folder/dump")
	for _, name := range []string{"out/dump", "dump", "new/folder/dump"} {
		assert.FileExists(t, name)
	}
}

func TestALocalNameMayHaveAColon(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no name has a colon here")
	}
	sh, dir := bareShell(t), t.TempDir()
	t.Chdir(dir)
	writeFile(t, "dumps/k", "x")
	for _, name := range []string{"./minio:first", dir + "/minio:second", "dump-2026-03-04T05:06:07Z.sql", "dumps/a:b"} {
		sh.run(0, "put dumps/k", name)
		assert.FileExists(t, name)
	}
}
