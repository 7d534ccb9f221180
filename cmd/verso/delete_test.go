package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

var histories = []string{"d: v1", "d/gone: m v2 v1", "d/live: v3 v2 v1", "d/sub/a.key: v1", "dd/x: m v1"}

func TestADryRunChangesNothingAndItsCommandDeletesWhatWasNamed(t *testing.T) {
	for line, want := range map[string][]string{
		"purge s3://bkt/d":                              {"d/gone: m v2 v1", "d/live: v3 v2 v1", "d/sub/a.key: v1", "dd/x: m v1"},
		"purge -r s3://bkt/d":                           {"d: v1", "dd/x: m v1"},
		"purge -r s3://bkt/d/ --deleted":                {"d: v1", "d/live: v3 v2 v1", "d/sub/a.key: v1", "dd/x: m v1"},
		"purge -r s3://bkt --allow-root --deleted":      {"d: v1", "d/live: v3 v2 v1", "d/sub/a.key: v1"},
		"purge -r s3://bkt/d --exclude sub/ --rate 1e6": {"d: v1", "d/sub/a.key: v1", "dd/x: m v1"},
		"purge -r s3://bkt/d --include a.key":           {"d: v1", "d/gone: m v2 v1", "d/live: v3 v2 v1", "dd/x: m v1"},
		"prune s3://bkt/d --keep 0":                     {"d: v1", "d/live: v3", "d/sub/a.key: v1", "dd/x: m v1"},
		"prune s3://bkt/d --keep 1 --concurrency 1":     {"d: v1", "d/gone: m v2", "d/live: v3 v2", "d/sub/a.key: v1", "dd/x: m v1"},
		"prune s3://bkt/d --keep 0 --older-than 36h":    {"d: v1", "d/gone: m v2", "d/live: v3 v2", "d/sub/a.key: v1", "dd/x: m v1"},
		"prune s3://bkt/d/live --file --keep 0":         {"d: v1", "d/gone: m v2 v1", "d/live: v3", "d/sub/a.key: v1", "dd/x: m v1"},
		"rm -r s3://bkt/d":                              {"d: v1", "d/gone: m v2 v1", "d/live: m v3 v2 v1", "d/sub/a.key: m v1", "dd/x: m v1"},
	} {
		t.Run(line, func(t *testing.T) {
			sh := newShell(t, s3test.Versioned)
			sh.seed(histories...)
			dry := sh.run(0, line)
			sh.holds(histories...)
			assert.Contains(t, dry.out, "would remove")
			assert.Contains(t, sh.paste(0, dry.out).out, "Removed")
			sh.holds(want...)
		})
	}
}

func TestOlderThanCountsFromTheDeletion(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/k: m v2 v1")
	assert.Contains(t, sh.run(0, "purge -r s3://bkt/d --deleted --older-than 2d --yes").out, "Nothing to do")
	sh.holds("d/k: m v2 v1")
	r := sh.runJSON(0, "purge -r s3://bkt/d --deleted --older-than 23h --yes")
	assert.Equal(t, vfs.Tally{Files: 1, Versions: 2, Markers: 1, Bytes: 4}, r.Removed)
	sh.holds()
}

func TestRmOfOneFileJustActs(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("a: v1", "b: v1")
	sh.run(0, "rm s3://bkt/a")
	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObject"}})
	sh.run(0, "rm s3://bkt/b")
	sh.run(1, "rm s3://bkt/c")
	sh.holds("a: m v1", "b: m v1")
}

func TestRmOfAVersionSparesWhatReadersSeeUnlessAsked(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("k: v3 v2 v1")
	dry := sh.run(0, "rm s3://bkt/k --version", sh.id("k", 1))
	sh.holds("k: v3 v2 v1")
	sh.paste(0, dry.out)
	assert.Contains(t, sh.run(1, "rm s3://bkt/k --yes --version", sh.id("k", 0)).errOut, "add --expose-older")
	sh.holds("k: v3 v1")
	sh.run(0, "rm s3://bkt/k --yes --expose-older --version", sh.id("k", 0))
	sh.holds("k: v1")
}

func TestOnlyLocksGiveStatus3(t *testing.T) {
	sh := newShell(t, s3test.ObjectLock)
	until := testNow.Add(100 * 365 * day)
	sh.store(s3test.Version{Key: "d/a", Body: []byte("v1"), LockMode: types.ObjectLockModeGovernance, RetainUntil: until})
	sh.seed("d/a: m", "d/b: v1")

	sh.server.SetHooks(s3test.Hooks{Delete: func(r s3test.Request) (f s3test.Fault) {
		if r.Key == "d/b" {
			f.Code = "AccessDenied"
		}
		return f
	}})
	assert.Equal(t, "permission", sh.runJSON(1, "purge -r s3://bkt/d --yes").Error.Kind)
	sh.server.SetHooks(s3test.Hooks{})

	got := sh.run(3, "purge -r s3://bkt/d --yes")
	assert.Contains(t, got.out, "Held back: 1 delete marker")
	assert.Contains(t, got.errOut, until.Format(time.RFC3339))
	assert.Contains(t, got.errOut, "--bypass-governance")
	sh.holds("d/a: m v1")
	sh.run(0, "purge -r s3://bkt/d --yes --bypass-governance")
	sh.holds()
}

func TestAnEmptyTreeIsNothingToDo(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("k: v2 v1")
	for _, line := range []string{"purge -r", "purge -r --deleted", "rm -r", "prune --keep 0 --allow-empty"} {
		assert.Contains(t, sh.run(0, line+" s3://bkt/none --yes").out, "Nothing to do")
	}
	sh.holds("k: v2 v1")
}

func TestALargeDryRunStaysShortUnlessListed(t *testing.T) {
	if testing.Short() {
		t.Skip("this lists thousands of files")
	}
	sh := newShell(t, s3test.Versioned)
	sh.seedFiles(2500)
	out := sh.run(0, "purge -r s3://bkt/d").out
	assert.Less(t, strings.Count(out, "\n"), 30)
	assert.True(t, strings.HasPrefix(out, "would remove 1 version of 00000 (1.0 KiB)\n"))
	assert.Contains(t, out, "2,480 more")
	assert.Contains(t, out, "2,500 versions of 2,500 files, 2.4 MiB")
	assert.Equal(t, 100, strings.Count(sh.run(0, "purge -r s3://bkt/d --list --include 001??").out, "would remove"))
	assert.Len(t, sh.runJSON(0, "purge -r s3://bkt/d --list --include 001??").Entries, 100)
}

func TestAPatternThatMatchesNothingIsPointedOut(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/keep/a: v1")
	assert.Contains(t, sh.run(0, "purge -r s3://bkt/d --include kept").errOut, "kept matched no file")
}

func TestAPlainDeleteSaysThatHistoryMayRemain(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.run(0, "put - memfs://b/k")
	assert.Contains(t, sh.run(0, "purge memfs://b/k --yes").errOut, "may still hold old versions")
	sh.seed("k: v1")
	sh.server.SetQuirks(s3test.Quirks{NoVersionListing: true})
	assert.Contains(t, sh.run(0, "purge s3://bkt/k").errOut, "may still hold old versions")
}

func TestTheLocalDiskIsAStore(t *testing.T) {
	sh, dir := bareShell(t), t.TempDir()
	t.Chdir(dir)
	writeFile(t, "source", "data")
	require.NoError(t, os.Mkdir("d", 0o755))
	sh.run(0, "put source d/a")
	sh.run(0, "put source d/b.key")
	assert.Equal(t, "data", sh.run(0, "cat d/a").out)
	assert.Equal(t, "d/\nsource\n", sh.run(0, "ls .").out)
	sh.run(2, "rm source/")
	assert.Contains(t, sh.run(1, "rm d").errOut, "is a folder")
	assert.Contains(t, sh.run(1, "cat d").errOut, "is a folder")
	assert.Empty(t, sh.run(0, "purge -r d --exclude *.key --yes").errOut)
	assert.NoFileExists(t, filepath.Join(dir, "d", "a"))
	assert.FileExists(t, filepath.Join(dir, "d", "b.key"))
	assert.FileExists(t, filepath.Join(dir, "source"))
}

func TestVersionsOfAPartlyLockedFileAreNotCreditedToOthers(t *testing.T) {
	sh := newShell(t, s3test.ObjectLock)
	sh.seed("d/a: v", "d/b: v2 v1")
	sh.run(0, "lock s3://bkt/d/b --hold")
	assert.Contains(t, sh.run(3, "purge -r s3://bkt/d --yes").out, "Removed for good: 2 versions, 3 B")
	sh.holds("d/b: v2")
}

func TestADryRunChecksLocksUnlessToldNotTo(t *testing.T) {
	sh := newShell(t, s3test.ObjectLock)
	sh.store(s3test.Version{Key: "d/a", Body: []byte("v1"), ModTime: testNow.Add(-9 * day), LegalHold: true})
	sh.seed("d/a: v2", "d/b: v2 v1")
	for line, removable := range map[string]bool{
		"purge -r s3://bkt/d": true, "prune s3://bkt/d --keep 0": true,
		"purge s3://bkt/d/a": false, "rm s3://bkt/d/a --version " + sh.id("d/a", 1): false,
	} {
		assert.Zero(t, sh.runJSON(0, line+" --check-locks=false").Locked, line)
		assert.EqualValues(t, 1, sh.runJSON(0, line+" --check-locks").Locked.Versions, line)
		r := sh.runJSON(0, line)
		assert.EqualValues(t, 1, r.Locked.Versions, line)
		assert.Empty(t, r.Notes, line)
		assert.Equal(t, removable, r.GoAhead != "", line)
		assert.NotContains(t, sh.run(0, line).out, "Nothing to do")
	}
	sh.holds("d/a: v2 v1", "d/b: v2 v1")
	sh.paste(3, sh.run(0, "purge -r s3://bkt/d --check-locks").out)
	sh.holds("d/a: v2 v1")

	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObjectRetention", "s3:GetObjectLegalHold"}})
	assert.Equal(t, "permission", sh.runJSON(1, "purge -r s3://bkt/d --check-locks").Error.Kind)
	unread := sh.runJSON(0, "purge -r s3://bkt/d")
	assert.True(t, unread.LocksUnread)
	assert.NotEmpty(t, unread.GoAhead)
}

func TestADryRunAsksOnceWhetherTheBucketHasLocks(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seedFiles(50)
	without := sh.runJSON(0, "purge -r s3://bkt/d --check-locks=false")
	with := sh.runJSON(0, "purge -r s3://bkt/d")
	assert.Equal(t, without.Requests+1, with.Requests)
	assert.False(t, with.LocksUnread)
	assert.Empty(t, with.Notes)
}

func TestAJobsPodsSkipTheLockCheckIfItsCommandDoes(t *testing.T) {
	sh := newShell(t, s3test.ObjectLock)
	sh.store(s3test.Version{Key: "d/a", Body: []byte("v1"), LegalHold: true})
	job, _ := sh.job("--shards 2 -- purge -r s3://bkt/d --check-locks=false")
	assert.Contains(t, sh.report(0, sh.runPods(job)...).out, "Would remove for good: 1 version")
}
