package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

const saveLine = "backup save s3://bkt/d" + snapName

func TestSaveStoresNothingUnlessItsCommandSucceeds(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	temp := t.TempDir()
	good, damaged := sh.file(string(goodSnapshot)), sh.file(string(damagedSnapshot))
	t.Setenv("TMPDIR", temp)
	for script, want := range map[string]string{
		"cat " + good + "; exit 3 # secret":    "sh has failed (exit status 3), so nothing was stored",
		"cp " + good + " {}; exit 3 # secret":  "sh has failed (exit status 3), so nothing was stored",
		"head -c 12000000 /dev/urandom; false": "sh has failed (exit status 1)",
		"cat " + good + "; kill -9 $$":         "signal: killed",
		"cat " + damaged:                       "does not have the SHA-256",
		"cp " + damaged + " {}":                "does not have the SHA-256",
		"true {}":                              "has left no file",
		"true | gzip":                          "it is empty",
	} {
		got := sh.run(1, saveLine+"-- sh -c", script)
		assert.Contains(t, got.errOut, want)
		assert.NotContains(t, got.errOut, "secret")
	}
	assert.Empty(t, sh.keys())
	assert.Empty(t, sh.uploadKeys(""))

	got := sh.run(0, saveLine+"-- sh -c", "cp "+good+" {} && ls -ld $(dirname {}) {} >&2; echo secret")
	assert.NotContains(t, got.errOut, "secret")
	assert.Contains(t, got.errOut, "backup.db")
	assert.Contains(t, got.errOut, "drwx------")
	assert.Equal(t, "Saved s3://bkt/d/snap-20260310.db, 16.0 KiB. It is good (etcd).\n", got.out)
	assert.Equal(t, []string{"d/snap-20260310.db"}, sh.keys())
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
	assert.Equal(t, "conflict", sh.runJSON(1, saveLine, good).Error.Kind)
}

func TestSlipsWithSaveAreRefusedBeforeItsCommandRuns(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sign := filepath.Join(t.TempDir(), "ran")
	for flags, want := range map[string]string{
		"--pattern x":                     "give --name",
		"--layout k3s":                    "give --name",
		"--layout etcd-manager":           "--etcd-version",
		"--name %F --etcd-version 3.5.21": "only etcd-manager's",
	} {
		assert.Contains(t, sh.run(2, "backup save s3://bkt/d "+flags+" -- touch", sign).errOut, want)
	}
	assert.NoFileExists(t, sign)
	assert.Contains(t, sh.run(2, saveLine+"-").errOut, "give that program after --")
	assert.Contains(t, sh.run(2, saveLine+"--", "pg_dump shop").errOut, "each argument as a word")
}

func TestVerifyIsARestoreDrillForAFleet(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.daily(damagedSnapshot, goodSnapshot)
	sh.store(s3test.Version{Key: "e/snap-20260301.db", Body: goodSnapshot, ModTime: testNow})
	config := sh.file("defaults: {name: snap-%Y%m%d.db, keep-last: 1}\ntargets:\n- url: s3://bkt/d\n- url: s3://bkt/e\n")
	metrics := t.TempDir() + "/verso.prom"
	assert.Contains(t, sh.run(0, "backup verify --config", config).out, "2 good, 0 damaged")
	assert.Equal(t, "damaged", sh.runJSON(1, "backup verify --all --config", config, "--metrics-file", metrics).Error.Kind)
	assert.Regexp(t, `damaged_backups\{.*target="s3://bkt/d/?"\S* 1\n`, sh.read(metrics))
	assert.Len(t, sh.runJSON(0, "backup list --config", config).Entries, 3)

	assert.Contains(t, sh.run(1, "backup verify s3://bkt/e"+snapName+"--verify-command false").out, "--verify-command ended")
	assert.Contains(t, sh.run(1, "backup verify s3://bkt/typo"+snapName).errOut, "nothing is stored")
	assert.Contains(t, sh.run(1, "backup verify s3://bkt/d --name db-%F").errOut, "check the URL and --name")
}

func TestFetchAsksWhichSeries(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.store(s3test.Version{Key: "d/a-2026-03-01", Body: []byte("a")}, s3test.Version{Key: "d/b-2026-03-02", Body: []byte("b")})
	dst := t.TempDir() + "/new/"
	assert.Contains(t, sh.run(2, "backup fetch s3://bkt/d --name *-%F", dst).errOut, "--series takes a, b")
	got := sh.run(0, "backup fetch s3://bkt/d --name *-%F --series a", dst)
	assert.True(t, strings.HasSuffix(got.out, "is unchecked: its format is not known.\n"), got.out)
	assert.Equal(t, "a", sh.read(dst+"a-2026-03-01"))
}

func TestSaveLocksInTheSameWrite(t *testing.T) {
	sh := newShell(t, s3test.ObjectLock)
	sh.run(0, saveLine+"--lock-mode compliance --lock-for 400d", sh.file(string(goodSnapshot)))
	stored, err := sh.server.Versions("bkt", "")
	require.NoError(t, err)
	assert.Equal(t, testNow.Add(400*day), stored[0].RetainUntil.UTC())
	assert.Zero(t, sh.server.Counts().Requests["PutObjectRetention"])
}
