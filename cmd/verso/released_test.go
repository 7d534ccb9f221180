package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// The files here were written by a release. Every later one must open them, so
// they are never written again.
const released = "testdata/released/"

// releasedShell has a bucket with the versions of a released sample, which are oldest first.
func releasedShell(t *testing.T, sample string) *shell {
	sh := newShell(t, s3test.Versioned)
	var versions []s3test.Version
	require.NoError(t, json.Unmarshal([]byte(sh.read(released+sample)), &versions))
	sh.store(versions...)
	return sh
}

func TestAReleasedHistoryCopyShowsItsOriginalTimes(t *testing.T) {
	sh := releasedShell(t, "history-copy-1.json")
	assert.Equal(t, "v1", sh.run(0, "cat s3://bkt/copy/conf --at 2026-03-06T13:00:00Z").out)
	sh.run(1, "cat s3://bkt/copy/conf --at 2026-03-07T13:00:00Z")
	assert.Equal(t, "v2", sh.run(0, "cat s3://bkt/copy/conf --at 2026-03-08T13:00:00Z").out)
	deleted := sh.runJSON(0, "ls -r s3://bkt/copy --deleted").Entries
	require.Len(t, deleted, 1)
	assert.Equal(t, testNow.Add(-day), deleted[0].DeletedAt)
}

func TestAReleasedHistoryCopyIsCarriedOn(t *testing.T) {
	sh := releasedShell(t, "history-copy-1.json")
	sh.store(s3test.Version{Key: "source/conf", Body: []byte("v4")})
	assert.EqualValues(t, 1, sh.runJSON(0, "sync s3://bkt/source s3://bkt/copy --history --yes").Copied.Versions)
	sh.run(0, "diff s3://bkt/source s3://bkt/copy --history --exit-code")
}

func TestAReleasedHistoryCopyThatWasKilledIsFinished(t *testing.T) {
	synctest.Test(t, checkKilledCopy) // it waits for the killed run's turn to end
}

func checkKilledCopy(t *testing.T) {
	sh := releasedShell(t, "history-copy-1-killed.json")
	assert.Equal(t, "v1", sh.run(0, "cat s3://bkt/copy/sub/gone").out)
	sh.run(1, "purge -r s3://bkt/source --copied-to s3://bkt/copy --yes")
	r := sh.runJSON(0, "sync s3://bkt/source s3://bkt/copy --history --yes")
	assert.Equal(t, vfs.Tally{Files: 2, Versions: 1, Markers: 1, Bytes: 2}, r.Copied)
	assert.False(t, r.Sync.Unfinished)
	sh.run(0, "diff s3://bkt/source s3://bkt/copy --history --exit-code")
}

func TestAReleasedPlanIsApplied(t *testing.T) {
	sh := releasedShell(t, "plan-2-bucket.json")
	sh.run(0, "apply --yes --other-endpoint", released+"plan-2.json")
	assert.Equal(t, []string{"dumps/db-2026-03-09.sql", "k3s/etcd-snapshot-live-1773057600"}, sh.keys())
}

func TestReleasedBoundsStillDivideATree(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seedFiles(90)
	var files []int64
	for _, shard := range []string{"0", "1", "2"} {
		files = append(files, sh.runJSON(0, "du s3://bkt/d --shard", shard, "--shards", released+"bounds-1.json").Usage.Live.Files)
	}
	assert.Equal(t, []int64{30, 30, 30}, files)
}

func TestAReleasedMetricsFileKeepsItsLastSuccess(t *testing.T) {
	sh, name := newShell(t, s3test.Versioned), filepath.Join(t.TempDir(), "verso.prom")
	require.NoError(t, os.WriteFile(name, []byte(sh.read(released+"metrics.prom")), 0o600))
	sh.run(1, "retain s3://bkt/k3s --layout k3s --keep-last 1 --max-age 1d --yes --metrics-file", name)
	assert.Equal(t, "1", sampleOf(t, sh.read(name), "last_run_exit_code", `target="s3://bkt/k3s"`))
	assert.Equal(t, "1773144000", sampleOf(t, sh.read(name), "last_success_timestamp_seconds", `target="s3://bkt/k3s"`))
}

func TestEndpointsHaveTheNamesThatReleasedPlansHold(t *testing.T) {
	t.Setenv("VAULT_TOKEN", "token")
	t.Setenv("VAULT_NAMESPACE", "team/")
	t.Setenv("STORAGE_EMULATOR_HOST", "gcs.test:4443")
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", aztest.ConnectionString)
	mux := cli.NewMux()
	defer mux.Close()
	for url, want := range map[string]string{
		"s3://bkt/d": "default",
		"s3://bkt/d?endpoint=https://s3.eu-west-1.amazonaws.com":             "default",
		"s3://bkt/d?endpoint=https://MinIO.test:443/":                        "minio.test",
		"s3://bkt/d?endpoint=http://minio.test:9000&at=2026-03-04T05:06:07Z": "minio.test:9000",
		"gs://bkt/d":                       "gcs.test:4443",
		"azureblob://bkt/d":                "account " + aztest.Account,
		"vault://vault.test:8200/secret/d": "namespace team",
		t.TempDir():                        "default",
	} {
		p, err := mux.Open(t.Context(), url) // which sends no request
		require.NoError(t, err)
		assert.Equal(t, want, vfs.EndpointOf(p), url)
	}
}
