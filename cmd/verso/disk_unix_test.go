//go:build unix

package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
)

// withLostAndFound returns a tree of dumps with a folder that cannot be read.
func withLostAndFound(t *testing.T) string {
	if os.Geteuid() == 0 { // root is denied nothing
		if err := syscall.Seteuid(65534); err != nil {
			t.Skip(err)
		}
		t.Cleanup(func() { require.NoError(t, syscall.Seteuid(0)) })
	}
	dir := t.TempDir()
	for _, name := range []string{"db-1.tar", "db-2.tar", "lost+found/x", "z/db-3.tar"} {
		writeFile(t, dir+"/"+name, "data")
	}
	require.NoError(t, os.Chmod(dir+"/lost+found", 0))
	t.Cleanup(func() { require.NoError(t, os.Chmod(dir+"/lost+found", 0o700)) })
	return dir
}

func TestAnUnreadableFolderStopsNothingBesideIt(t *testing.T) {
	sh, dir := bareShell(t), withLostAndFound(t)
	du := sh.runJSON(exitFailed, "du", dir)
	require.EqualValues(t, 3, du.Usage.Live.Files)
	require.Contains(t, du.Error.Message, "--exclude /lost+found/")
	sh.run(exitDone, "du --exclude /lost+found/", dir)
	sh.run(exitFailed, "ls -r", dir)
	sh.run(exitFailed, "retain --keep-last 1 --last-file x --one-series --pattern .+", dir)
	sh.run(exitFailed, `retain --keep-last 1 --one-series --pattern db-\d\.tar --required-companion lost+found/*`, dir)
	retained := sh.runJSON(exitDone, `retain --keep-last 1 --one-series --pattern db-\d\.tar --yes`, dir)
	require.Len(t, retained.Unreadable, 1)
	require.NoFileExists(t, dir+"/db-1.tar")
	sh.run(exitFailed, "purge -r --include *.tar", dir)
	sh.run(exitDone, "purge -r --exclude lost+found --exclude z/ --yes", dir)
	require.NoFileExists(t, dir+"/db-2.tar")
	require.NotContains(t, sh.run(exitFailed, "purge -r --yes", dir).out, "version null")
	require.NoDirExists(t, dir+"/z")
}

func TestSyncPassesOverAnUnreadableFolderOnlyIfItIsExcluded(t *testing.T) {
	sh, dir, out := bareShell(t), withLostAndFound(t), t.TempDir()
	sh.run(exitFailed, "sync --include *.tar --yes", dir, out)
	require.NoFileExists(t, out+"/db-1.tar")
	sh.run(exitDone, "sync --exclude lost+found/ --yes", dir, out)
	require.FileExists(t, out+"/z/db-3.tar")
}

func TestAStarPassesOverLostAndFoundButNoOtherUnreadableFolder(t *testing.T) {
	sh, dir := bareShell(t), withLostAndFound(t)
	const retain = `retain --each --keep-last 1 --one-series --pattern db-\d\.tar`
	require.Equal(t, &targetCounts{Done: 1}, sh.runJSON(exitDone, retain, dir+"/*").TargetCounts)
	require.NoError(t, os.Mkdir(dir+"/y", 0))
	require.Equal(t, &targetCounts{Done: 1, Failed: 1}, sh.runJSON(exitFailed, retain, dir+"/*").TargetCounts)
}

func TestAnUnreadableFolderFailsOnlyTheKeyRangesThatReachIt(t *testing.T) {
	sh, dir := bareShell(t), withLostAndFound(t)
	for keys, exit := range map[string]int{"--up-to e": exitDone, "--after m": exitDone, "--up-to lost+found/a": exitFailed, "--after lost+found/a": exitFailed} {
		sh.run(exit, "du "+keys, dir)
		sh.run(exit, "purge -r --yes "+keys, dir)
	}
}

func TestAnUnreadableFolderMakesNoGroupIdle(t *testing.T) {
	sh, dir := bareShell(t), withLostAndFound(t)
	for _, name := range []string{"x/a-2001", "y/a-2009", "z/b-2009"} {
		writeFile(t, dir+"/"+name, "data")
	}
	const retain = `retain --keep-last 1 --expire-idle 1d --one-series --depth 2 --pattern ./(?P<node>.)-(?P<time>\d+) --time-format 2006`
	sh.run(exitDone, retain, dir)
	require.NoError(t, os.Chmod(dir+"/y", 0))
	t.Cleanup(func() { require.NoError(t, os.Chmod(dir+"/y", 0o700)) })
	require.Contains(t, sh.run(exitFailed, retain+" --yes", dir).errOut, "permission denied")
	require.FileExists(t, dir+"/x/a-2001")
}

func TestDryRunRefusesALinkedTreeAsTheRealRunDoes(t *testing.T) {
	sh, dir := bareShell(t), t.TempDir()
	writeFile(t, dir+"/real/k", "data")
	writeFile(t, dir+"/other/new", "data")
	require.NoError(t, os.Symlink("real", dir+"/link"))
	for _, line := range []string{"purge -r", "rm -r", "retain --keep-last 1 --one-series --pattern k", "sync --delete " + dir + "/other", "purge -r --yes"} {
		require.Contains(t, sh.run(exitFailed, line, dir+"/link").errOut, "symbolic link")
	}
	require.FileExists(t, dir+"/real/k")
}

func TestABarePathIsSaidToBeOnTheDisk(t *testing.T) {
	sh, dir := bareShell(t), t.TempDir()
	writeFile(t, dir+"/db-1.tar", "data")
	const retain = `retain --keep-last 1 --one-series --pattern db-\d\.tar`
	require.Contains(t, sh.run(exitDone, retain, dir).errOut, "local disk")
	require.NotContains(t, sh.run(exitDone, retain, "file://"+dir).errOut, "local disk")
	require.Contains(t, sh.run(exitDone, "sync", "file://"+dir, t.TempDir()).errOut, "local disk")

	writeFile(t, dir+"/a/db-1.tar", "data")
	for _, url := range []string{dir + "/a", dir + "/*", "file://" + dir + "/*"} {
		want := strings.Count(url[:1], "/")
		config := sh.file(`targets: [{url: '` + url + `', keep-last: 1, one-series: true, pattern: 'db-\d\.tar'}]`)
		require.Equal(t, want, strings.Count(sh.run(exitDone, retain+" --each", url).errOut, "local disk"))
		require.Equal(t, want, strings.Count(sh.run(exitDone, "retain --config", config).errOut, "local disk"))
	}
}

func TestApplyFailsABackupInAnUnreadableFolder(t *testing.T) {
	sh, dir := bareShell(t), withLostAndFound(t)
	plan := t.TempDir() + "/plan.json"
	for _, name := range []string{"w/2001", "x/2002", "y/2003", "z/2009"} {
		writeFile(t, dir+"/"+name, "data")
	}
	sh.run(exitDone, `retain --keep-last 1 --one-series --depth 2 --pattern ./(?P<time>\d+) --time-format 2006 --save-plan`, plan, dir)
	require.NoError(t, os.RemoveAll(dir+"/w"))
	require.NoError(t, os.Chmod(dir+"/x", 0))

	got := sh.runJSON(exitFailed, "apply --yes", plan)
	require.NoError(t, os.Chmod(dir+"/x", 0o700))
	require.Equal(t, &backupCounts{Kept: 1, Removed: 2, Failed: 1, IgnoredFiles: 3}, got.Backups)
	require.FileExists(t, dir+"/x/2002")
	require.NoFileExists(t, dir+"/y/2003")
	sh.run(exitDone, "apply --yes", plan)
	require.NoFileExists(t, dir+"/x/2002")
}

func TestPutKeepsAPrivateFilePrivate(t *testing.T) {
	sh, dir := bareShell(t), t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/key", []byte("secret"), 0o600))
	require.NoError(t, os.WriteFile(dir+"/old", nil, 0o644))
	for name, line := range map[string]string{"new": "put", "old": "put", "created": "put --if-absent"} {
		sh.run(exitDone, line, dir+"/key", dir+"/"+name)
		fi, err := os.Stat(dir + "/" + name)
		require.NoError(t, err)
		require.Equal(t, "-rw-------", fi.Mode().String(), name)
	}
}

func TestSyncSaysWhatItRenames(t *testing.T) {
	sh, src, dst := bareShell(t), t.TempDir(), realserver.ExFAT(t)
	writeFile(t, src+"/Readme", "data")
	writeFile(t, dst+"/README", "data")
	require.Contains(t, sh.run(exitFailed, "sync --yes", src, dst).errOut, `does not tell "Readme" from "README"`)
	require.Contains(t, sh.run(exitDone, "sync --delete", src, dst).out, "Would rename: 1 name")
	require.Contains(t, sh.run(exitDone, "sync --delete --yes", src, dst).out, "Renamed: 1 name")
	sh.run(exitDone, "diff --checksum --exit-code", src, dst)
}

func TestASavedPlanSparesABackupWhoseSpellingHasChanged(t *testing.T) {
	sh, dir, plan := bareShell(t), realserver.ExFAT(t), t.TempDir()+"/plan.json"
	for _, name := range []string{"db-2020-01-01.tar", "db-2020-01-02.tar", "db-2020-01-03.tar"} {
		writeFile(t, dir+"/"+name, "data")
	}
	sh.run(exitDone, `retain --keep-last 1 --pattern db-(?P<time>.+)\.tar --time-format 2006-01-02 --save-plan`, plan, dir)
	require.NoError(t, os.Rename(dir+"/db-2020-01-01.tar", dir+"/DB-2020-01-01.tar"))
	require.NoError(t, os.Chmod(dir+"/db-2020-01-02.tar", 0o777))
	sh.run(exitDone, "apply --yes", plan)
	require.FileExists(t, dir+"/DB-2020-01-01.tar")
	require.NoFileExists(t, dir+"/db-2020-01-02.tar")
}
