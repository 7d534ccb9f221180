package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

// twoServers returns a shell whose server a flag must name. The variables name the other.
func twoServers(t *testing.T) (sh *shell, other *s3test.Server) {
	other = s3test.New(t, s3test.WithBucket("bkt", s3test.Versioned))
	t.Setenv("S3_ENDPOINT", other.URL)
	t.Setenv("S3_ACCESS_KEY_ID", s3test.AccessKey)
	t.Setenv("S3_SECRET_ACCESS_KEY", s3test.SecretKey)
	sh = bareShell(t)
	sh.server = s3test.New(t, s3test.WithBucket("bkt", s3test.Versioned))
	sh.client = sh.server.Client()
	sh.seed("d/2001: v", "d/2002: v", "gone: m v")
	return sh, other
}

func TestWhatARunWithEndpointPrintsOrSavesStaysOnThatServer(t *testing.T) {
	const kept = "d/2002: v"
	plan := filepath.Join(t.TempDir(), "plan.json")
	for name, run := range map[string]func(sh *shell, flag string){
		"before the command": func(sh *shell, flag string) { sh.run(0, flag+" purge s3://bkt/d/2001 --yes") },
		"go-ahead":           func(sh *shell, flag string) { sh.paste(0, sh.run(0, "purge s3://bkt/d/2001"+flag).out) },
		"config": func(sh *shell, flag string) {
			sh.paste(0, sh.run(0, "retain"+flag+" --config", sh.file(byNumberYAML+"- s3://bkt/d")).out)
		},
		"plan": func(sh *shell, flag string) {
			sh.run(0, "retain s3://bkt/d"+byNumber+flag+" --save-plan", plan)
			sh.run(0, "apply"+flag, plan)
			sh.run(0, "apply --yes", plan)
		},
		"job": func(sh *shell, flag string) {
			job, _ := sh.job(flag + " --shards 1 -- purge -r s3://bkt/d --include 2001 --yes")
			sh.runPods(job)
		},
	} {
		t.Run(name, func(t *testing.T) {
			sh, other := twoServers(t)
			run(sh, " --endpoint "+sh.server.URL)
			sh.holds(kept, "gone: m v")
			assert.Zero(t, other.Counts().Total())
		})
	}
	sh, other := twoServers(t)
	sh.paste(0, sh.paste(0, sh.run(0, "du s3://bkt --endpoint", sh.server.URL).out).out)
	sh.holds("d/2001: v", kept)
	assert.Zero(t, other.Counts().Total())
}

func TestAURLsOwnEndpointComesBeforeTheFlag(t *testing.T) {
	sh, other := twoServers(t)
	sh.run(0, "sync s3://bkt/d s3://bkt/e?endpoint="+other.URL+" --yes --endpoint", sh.server.URL)
	copies, err := other.Versions("bkt", "e/")
	require.NoError(t, err)
	assert.Len(t, copies, 2)
	sh.run(0, "cp s3://bkt/d/2001 --endpoint", sh.server.URL, t.TempDir())
}

func TestAnEndpointThatNoURLTakesIsRefused(t *testing.T) {
	sh, other := twoServers(t)
	file := sh.file("data")
	for _, url := range []string{"s3://bkt/d/2001?endpoint=" + other.URL, "memfs://bkt/k", file} {
		assert.Contains(t, sh.run(exitUsage, "rm --yes --endpoint", sh.server.URL, url).errOut, "--endpoint is for S3 URLs")
	}
	assert.FileExists(t, file)
	assert.Zero(t, other.Counts().Total())
	assert.Contains(t, sh.run(exitUsage, "ls s3://bkt --endpoint", "").errOut, "is empty")
	got := sh.run(exitUsage, "ls s3://bkt --json --endpoint", "http://me:hunter2@"+sh.server.URL[len("http://"):])
	assert.NotContains(t, got.out+got.errOut, "hunter2")
}

func TestProfileChoosesTheKeysAndTheServer(t *testing.T) {
	sh, other := twoServers(t)
	const profile = "[profile lab]\nendpoint_url = %s\naws_access_key_id = %s\naws_secret_access_key = %s\n"
	t.Setenv("AWS_CONFIG_FILE", sh.file(fmt.Sprintf(profile, sh.server.URL, s3test.AccessKey, s3test.SecretKey)))
	for _, name := range []string{"S3_ENDPOINT", "S3_ACCESS_KEY_ID", "S3_SECRET_ACCESS_KEY"} {
		t.Setenv(name, "")
	}
	sh.paste(0, sh.run(0, "purge -r s3://bkt/d --profile lab").out)
	sh.holds("gone: m v")
	assert.Zero(t, other.Counts().Total())
	assert.Contains(t, sh.run(exitFailed, "ls s3://bkt --profile typo").errOut, `"typo" does not exist`)
}
