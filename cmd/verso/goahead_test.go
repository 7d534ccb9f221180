package main

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/testing/s3test"
)

// bash runs a line in which $0 is verso.
func bash(t *testing.T, line string, env ...string) (string, error) {
	if _, err := exec.LookPath("bash"); err != nil || runtime.GOOS == "windows" || testing.Short() {
		t.Skip("this starts bash")
	}
	cmd := exec.Command("bash", "-c", line, os.Args[0])
	cmd.Env = append(append(os.Environ(), asCommand+"=1"), env...)
	out, err := cmd.Output()
	t.Logf("$ %s\n%s", line, out)
	return string(out), err
}

func goAheadOf(t *testing.T, line string, env ...string) string {
	out, err := bash(t, line+" --json", env...)
	require.NoError(t, err)
	var r decoded
	require.NoError(t, json.Unmarshal([]byte(out), &r))
	return r.GoAhead
}

func TestTheGoAheadCommandReachesTheSameS3Server(t *testing.T) {
	for _, name := range []string{"S3_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"} {
		var servers [2]*s3test.Server
		for i := range servers {
			servers[i] = s3test.New(t, s3test.WithBucket("bkt", s3test.Versioned))
			_, err := servers[i].Seed("bkt", s3test.Version{Key: "k"})
			require.NoError(t, err)
		}
		env := []string{"AWS_ACCESS_KEY_ID=" + s3test.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s3test.SecretKey}
		goAhead := goAheadOf(t, `"$0" purge s3://bkt/k`, append(env, name+"="+servers[0].URL)...)
		assert.NotContains(t, goAhead, s3test.SecretKey)
		_, err := bash(t, goAhead, append(env, "S3_ENDPOINT="+servers[1].URL)...)
		if name != "S3_ENDPOINT" { // which overrides the others
			require.ErrorContains(t, err, "exit status 2")
			_, err = bash(t, goAhead, append(env, name+"="+servers[1].URL)...)
		}
		require.NoError(t, err)
		for want, server := range servers {
			versions, err := server.Versions("bkt", "")
			require.NoError(t, err)
			assert.Len(t, versions, want, name)
		}
	}
}

func TestTheGoAheadCommandNeedsTheSameAzureAccountAndShowsNoKey(t *testing.T) {
	azure := aztest.New()
	azure.SetContainer("bkt", aztest.Settings{})
	server := httptest.NewServer(azure)
	defer server.Close()
	setting := "AZURE_STORAGE_CONNECTION_STRING=" + strings.Replace(aztest.ConnectionString, "http://127.0.0.1:0", server.URL, 1)
	_, err := bash(t, `echo v1 | "$0" put - azureblob://bkt/k`, setting)
	require.NoError(t, err)
	goAhead := goAheadOf(t, `"$0" purge azureblob://bkt/k`, setting)
	require.Contains(t, goAhead, `AZURE_STORAGE_CONNECTION_STRING="${AZURE_STORAGE_CONNECTION_STRING:?}"`)
	assert.NotContains(t, goAhead, "AccountKey")

	_, err = bash(t, goAhead, strings.ReplaceAll(setting, aztest.Account, "other"))
	assert.ErrorContains(t, err, "exit status 2")
	assert.Len(t, azure.Dump("bkt"), 1)
	_, err = bash(t, goAhead, setting)
	require.NoError(t, err)
	assert.Empty(t, azure.Dump("bkt"))
}

func TestASuggestedCommandRepeatsTheVariablesOfItsStoreOnly(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/k: v2 v1")
	env := map[string]string{
		"AWS_PROFILE": "my prod", "S3_REGION": "eu-1", "S3_ENDPOINT": "http://a.test", "AWS_ENDPOINT_URL": "http://me:hunter2@b.test",
		"AWS_SECRET_ACCESS_KEY": "hunter2", "STORAGE_EMULATOR_HOST": "c.test",
	}
	sh.Getenv = func(name string) string { return env[name] }
	const want = `S3_ENDPOINT=http://a.test S3_REGION=eu-1 AWS_PROFILE='my prod' verso `
	assert.Equal(t, want+"purge -r s3://bkt/d --yes", lastLine(sh.run(0, "purge -r s3://bkt/d").out))
	assert.Equal(t, want+"prune s3://bkt/d --keep 0 --older-than 30d", lastLine(sh.run(0, "du s3://bkt/d").out))

	delete(env, "S3_ENDPOINT")
	env["S3_REGION"] = "us-east-1"
	assert.Regexp(t, `^AWS_ENDPOINT_URL="\${AWS_ENDPOINT_URL:\?}" AWS_PROFILE='my prod' verso purge -r s3://bkt/d --expect \w+ --yes$`,
		lastLine(sh.run(0, "purge -r s3://bkt/d").out))
}

func TestTheGoAheadCommandOfARelativePathWorksInAnotherFolder(t *testing.T) {
	sh, first := bareShell(t), t.TempDir()
	t.Chdir(first)
	writeFile(t, "d/k", "x")
	goAhead := sh.runJSON(0, "rm -r d").GoAhead
	t.Chdir(t.TempDir())
	writeFile(t, "d/k", "x")
	sh.paste(0, goAhead)
	assert.FileExists(t, "d/k")
	_, err := os.Stat(filepath.Join(first, "d", "k"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestAShellReadsTheGoAheadCommandAsItWasGiven(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil || runtime.GOOS == "windows" {
		t.Skip("there is no bash")
	}
	sh := newShell(t, s3test.Versioned)
	const key = "it's $HOME; `x` \\ * \t~"
	sh.store(s3test.Version{Key: key + "/k"}, s3test.Version{Key: key + "/it's"})
	r := sh.runJSON(0, "purge -r --exclude *.key --exclude it's", "s3://bkt/"+key)
	out, err := exec.Command(bash, "-c", `verso() { printf '%s|' "$@"; }; `+r.GoAhead).Output()
	require.NoError(t, err)
	words, _, _ := strings.Cut(string(out), "--expect")
	assert.Equal(t, "purge|-r|s3://bkt/"+key+"|--exclude|*.key|--exclude|it's|--json|", words)
}

func TestTheGoAheadCommandIsRefusedWhereAVariableThatTheDryRunLackedTakesMore(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	for _, age := range []time.Duration{0, 100 * day, 800 * day} {
		for _, key := range backupKeys(testNow.Add(-age)) {
			sh.seed(key + ": v")
		}
	}
	goAhead := strings.TrimPrefix(lastLine(sh.run(0, "retain s3://bkt/etcd --preset etcd-manager --verify none").out), "verso ")
	t.Setenv("ETCD_MANAGER_DAILY_BACKUPS_RETENTION", "30d")
	assertOneSentence(t, sh.run(2, goAhead), "other rules than in the dry run")
	assert.Equal(t, 6, sh.countEntries())
	t.Setenv("ETCD_MANAGER_DAILY_BACKUPS_RETENTION", "")
	sh.run(0, goAhead)
	assert.Equal(t, 4, sh.countEntries())
}

func TestTheGoAheadCommandKnowsTheServerOfAViewOfThePast(t *testing.T) {
	var servers [2]*s3test.Server
	for i := range servers {
		servers[i] = s3test.New(t, s3test.WithBucket("bkt", s3test.Versioned))
		_, err := servers[i].Seed("bkt", s3test.Version{Key: "d/k", Size: 1, ModTime: testNow.Add(-day)})
		require.NoError(t, err)
	}
	t.Setenv("S3_ACCESS_KEY_ID", s3test.AccessKey)
	t.Setenv("S3_SECRET_ACCESS_KEY", s3test.SecretKey)
	t.Setenv("AWS_ENDPOINT_URL", servers[0].URL)
	sh, dir := bareShell(t), t.TempDir()
	_, goAhead, _ := strings.Cut(lastLine(sh.run(0, "sync s3://bkt/d?at=2026-03-10T00:00:00Z", dir).out), "verso ")
	goAhead = strings.ReplaceAll(goAhead, "'", "")
	t.Setenv("S3_ENDPOINT", servers[1].URL)
	assert.Contains(t, sh.run(2, goAhead).errOut, "another store")
	t.Setenv("S3_ENDPOINT", servers[0].URL)
	sh.run(0, goAhead)
	assert.FileExists(t, filepath.Join(dir, "k"))
}

func TestTheGoAheadCommandRefusesAListThatHasChanged(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	for _, key := range []string{"d/a", "d/b"} {
		sh.store(s3test.Version{Key: key}, s3test.Version{Key: key, DeleteMarker: true})
	}
	t.Chdir(t.TempDir())
	writeFile(t, "list", "a\n")
	goAhead := sh.runJSON(0, "undelete -r s3://bkt/d --files-from list").GoAhead
	writeFile(t, "list", "a\nb\n")
	sh.paste(2, goAhead)
	writeFile(t, "list", "./a\n")
	sh.paste(0, goAhead)
}

func TestAListFromAPipeGetsNoGoAheadCommand(t *testing.T) {
	server := s3test.New(t, s3test.WithBucket("bkt", s3test.Versioned))
	_, err := server.Seed("bkt", s3test.Version{Key: "d/a"}, s3test.Version{Key: "d/a", DeleteMarker: true})
	require.NoError(t, err)
	env := []string{"AWS_ACCESS_KEY_ID=" + s3test.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s3test.SecretKey, "S3_ENDPOINT=" + server.URL}
	out, err := bash(t, `echo a | "$0" undelete -r s3://bkt/d --files-from /dev/stdin --json`, env...)
	require.NoError(t, err)
	assert.Contains(t, out, "list-read-once")
	assert.NotContains(t, out, "goAhead")
}
