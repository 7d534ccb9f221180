package main

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/snapshots"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

const snapName = " --name snap-%Y%m%d.db "

var (
	goodSnapshot    = snapshots.Etcd(4, 1)
	damagedSnapshot = snapshots.Flip(goodSnapshot, 9000)
)

// daily stores a backup for each day up to today, oldest first, and returns their keys.
func (sh *shell) daily(contents ...[]byte) (keys []string) {
	for i, content := range contents {
		taken := testNow.Add(-time.Duration(len(contents)-1-i) * day)
		keys = append(keys, taken.Format("d/snap-20060102.db"))
		sh.store(s3test.Version{Key: keys[i], Body: content, ModTime: taken})
	}
	return keys
}

func TestRetainKeepsTheLastGoodBackupAndFailsAfterItsWork(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	keys := sh.daily(goodSnapshot, goodSnapshot, damagedSnapshot, goodSnapshot[:9000], damagedSnapshot)
	const line = "retain s3://bkt/d --keep-last 1" + snapName
	dry := sh.run(1, line)
	assert.Contains(t, dry.out, "Checked and good: snap-20260307.db (etcd)")
	assert.Regexp(t, `keep +snap-20260310.db .* damaged, so it does not count`, dry.out)
	assert.Contains(t, dry.out, "Damaged: 3 backups")
	require.Equal(t, keys, sh.keys())

	sh.paste(1, dry.out)
	assert.Equal(t, []string{keys[1], keys[4]}, sh.keys())

	file := t.TempDir() + "/verso.prom"
	got := sh.runJSON(1, line+"--max-age 26h --yes --metrics-file", file)
	assert.Equal(t, "damaged", got.Error.Kind)
	assert.Contains(t, got.Error.Message, "is 3d")
	assert.EqualValues(t, 1, got.Damaged)
	assert.Equal(t, &vfs.Verdict{Health: vfs.Good, Format: "etcd"}, got.Entries[0].Verdict)
	assert.Equal(t, "1", sampleOf(t, sh.read(file), "damaged_backups"))

	sh.run(0, line+"--verify none --yes")
	assert.Equal(t, keys[4:], sh.keys())
}

func TestApplyChecksTheBackupsOfAPlanThatDidNot(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	keys := sh.daily(goodSnapshot, goodSnapshot, damagedSnapshot)
	plan := t.TempDir() + "/plan.json"
	assert.Contains(t, lastLine(sh.run(0, "retain s3://bkt/d --keep-last 1 --verify none"+snapName+"--save-plan", plan).out), "--verify none")
	sh.run(1, "apply --yes", plan)
	assert.Equal(t, keys[1:], sh.keys())
}

func TestAPlanIsSavedAlthoughABackupIsDamaged(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	keys := sh.daily(goodSnapshot, goodSnapshot, damagedSnapshot)
	sh.paste(1, sh.run(1, "retain s3://bkt/d --keep-last 1"+snapName+"--save-plan", t.TempDir()+"/plan.json").out)
	assert.Equal(t, keys[1:], sh.keys())
}

func TestAPruneOfBackupsKeepsTheLastGoodVersion(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	var ids []string
	for i, content := range [][]byte{goodSnapshot, goodSnapshot, damagedSnapshot} {
		ids = append(ids, sh.store(s3test.Version{Key: "snap", Body: content, ModTime: testNow.Add(time.Duration(i-3) * day)})...)
	}
	sh.paste(1, sh.run(1, "prune s3://bkt/snap --keep-last 1").out)
	assert.Equal(t, 2, sh.countEntries())
	assert.Equal(t, ids[1], sh.id("snap", 1))
	assert.Contains(t, sh.run(2, "prune s3://bkt/snap --file --keep 1 --verify all").errOut, "only versions that are backups")
}

func TestAVerifyCommandJudgesBackupsUnlessItCannotRun(t *testing.T) {
	private := t.TempDir()
	t.Setenv("TMPDIR", private)
	const line = "retain s3://bkt/d --keep-last 1 --yes" + snapName + "--verify-command"
	for _, command := range []string{"grep -q done {}", "grep -q done '{}'", "grep -q done"} {
		sh := newShell(t, s3test.Versioned)
		keys := sh.daily([]byte("1 done"), []byte("2 done"), []byte("3 part"))
		assert.Contains(t, sh.run(1, line, command).out, "--verify-command ended with exit status 1")
		assert.Equal(t, keys[1:], sh.keys(), command)
	}
	for command, cause := range map[string]string{"no-such-program {}": "not found", "kill -9 $$": "killed"} {
		sh := newShell(t, s3test.Versioned)
		keys := sh.daily([]byte("1 done"), []byte("2 done"))
		got := sh.runJSON(1, line, command)
		assert.Equal(t, "other", got.Error.Kind)
		assert.Contains(t, got.Error.Message, cause)
		assert.Equal(t, keys, sh.keys())
	}
	left, err := os.ReadDir(private)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestADryRunShowsWhatComplianceModeCommitsTo(t *testing.T) {
	sh := newShell(t, s3test.ObjectLock)
	keys := sh.daily(goodSnapshot, damagedSnapshot, goodSnapshot)
	const line = "retain s3://bkt/d --keep-within 10d --lock-mode compliance --lock-for 9d" + snapName
	dry := sh.run(1, line)
	assert.Contains(t, dry.out, "Would lock in compliance mode: 2 backups, 32.1 KiB; the locks end from 2026-03-18T00:00:00Z to 2026-03-19T12:00:00Z")
	assert.Contains(t, dry.out, "nobody can delete them")
	ends := func() (all []string) {
		for _, key := range keys {
			versions, err := sh.server.Versions("bkt", key)
			require.NoError(t, err)
			all = append(all, fmt.Sprint(versions[0].LockMode, " ", versions[0].RetainUntil.UTC().Format("01-02T15")))
		}
		return all
	}
	assert.Equal(t, []string{" 01-01T00", " 01-01T00", " 01-01T00"}, ends())
	sh.paste(1, dry.out)
	assert.Equal(t, []string{"COMPLIANCE 03-18T00", " 01-01T00", "COMPLIANCE 03-19T12"}, ends())
	assert.Zero(t, sh.runJSON(1, line+"--yes").Backups.NewLocks)
}

func TestSlipsWithNamesChecksAndLocksAreNamed(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	keys := sh.daily(goodSnapshot, goodSnapshot)
	for flags, cause := range map[string]string{
		"--name snap.db":                                   "holds no time",
		"--name snap-%m%d.db":                              "needs the year",
		"--name %F --pattern x":                            "takes the place of --pattern",
		"--name %F --layout k3s":                           "takes no --name",
		"--name %F --verify none --verify-command true":    "would never run",
		"--name %F --lock-for 3d":                          "go together",
		"--name %F --lock-mode governance --lock-for 3d":   "nothing would be locked",
		"--name %F --lock-mode governance --lock-for 3sec": "3sec",
	} {
		assert.Contains(t, sh.run(2, "retain s3://bkt/d --keep-last 1 --yes "+flags).errOut, cause)
	}
	assert.Contains(t, sh.run(1, "retain s3://bkt/d --keep-last 1 --name db-%F").errOut, "check the URL and --name")
	assert.Contains(t, sh.run(1, "retain s3://bkt/d --keep-within 1h --lock-mode governance --lock-for 3d --yes"+snapName).errOut, "Object Lock")
	config := sh.file("targets:\n- {url: s3://bkt/d, name: 'snap-%Y%m%d.db', keep-last: 1, verify-command: 'true'}")
	assert.Contains(t, sh.run(2, "retain --config", config).errOut, "no place in a config")
	assert.Equal(t, keys, sh.keys())
}
