package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/internal/testenv/realserver"
)

// cloudShell has the bucket "bkt" on a model of GCS or Azure.
type cloudShell struct {
	*shell
	bucket        string
	setVersioning func(on bool)
	// hideSettings takes away the right to read the bucket's settings.
	hideSettings func()
	// stored asks the server for the content of every version.
	stored func() []string
}

func onGCSAndAzure(t *testing.T, test func(sh cloudShell)) {
	t.Run("GCS", func(t *testing.T) {
		gcs := gcstest.New()
		gcs.SetBucket("bkt", gcstest.Bucket{})
		server := httptest.NewServer(gcs)
		defer server.Close()
		t.Setenv("STORAGE_EMULATOR_HOST", server.URL)
		test(cloudShell{
			shell: bareShell(t), bucket: "gs://bkt",
			setVersioning: func(on bool) { gcs.SetVersioning("bkt", on) },
			hideSettings:  func() { gcs.Deny("storage.buckets.get") },
			stored: func() (contents []string) {
				for _, o := range gcs.Dump("bkt") {
					contents = append(contents, string(o.Data))
				}
				return contents
			},
		})
	})
	t.Run("Azure", func(t *testing.T) {
		azure := aztest.New()
		azure.SetContainer("bkt", aztest.Settings{})
		server := httptest.NewServer(azure)
		defer server.Close()
		t.Setenv("AZURE_STORAGE_CONNECTION_STRING", strings.Replace(aztest.ConnectionString, "http://127.0.0.1:0", server.URL, 1))
		test(cloudShell{
			shell: bareShell(t), bucket: "azureblob://bkt", setVersioning: azure.SetVersioning,
			hideSettings: func() {}, // nobody may read them
			stored: func() (contents []string) {
				for _, b := range azure.Dump("bkt") {
					contents = append(contents, string(b.Data))
				}
				return contents
			},
		})
	})
}

// do runs a line in which @ stands for the bucket.
func (sh cloudShell) do(exit int, line string) outcome {
	sh.Helper()
	return sh.run(exit, strings.ReplaceAll(line, "@", sh.bucket))
}

func (sh cloudShell) write(key string, contents ...string) {
	for _, content := range contents {
		sh.Stdin = strings.NewReader(content)
		sh.do(exitDone, "put - --yes @/"+key)
	}
}

func (sh cloudShell) has(want ...string) {
	sh.Helper()
	require.ElementsMatch(sh, want, sh.stored())
}

var deletingForGood = []string{
	"purge -r @/d", "purge @/d/k", "purge -r @/d --deleted", "prune @/d --keep 0", "prune @/d/k --keep-last 1",
	"rm @/d/k --version null", "retain @/d --pattern k --one-series --keep-last 1",
}

func TestACommandThatDestroysNothingReachesTheHistory(t *testing.T) {
	onGCSAndAzure(t, func(sh cloudShell) {
		sh.Now = time.Now
		sh.setVersioning(true)
		sh.write("d/k", "v1")
		then := time.Now().UTC().Format(time.RFC3339Nano)
		sh.write("d/k", "v2")

		assert.Equal(sh, "v1", sh.do(exitDone, "cat @/d/k --at "+then).out)
		assert.Equal(sh, "v1", sh.do(exitDone, "cat @/d/k?at="+then).out)
		assert.Equal(sh, "M\tk\n", sh.do(exitDone, "diff @/d --from "+then).out)
		versions := sh.runJSON(exitDone, "versions", sh.bucket+"/d/k").Entries
		require.Len(sh, versions, 2)
		assert.Equal(sh, sh.bucket+"/d/k", versions[1].URL)
		assert.Equal(sh, "v1", sh.do(exitDone, "cat @/d/k --version "+versions[1].VersionID).out)
		sh.do(exitFailed, "rm @/d/k --yes --version "+versions[1].VersionID)

		sh.do(exitDone, "rm @/d/k")
		assert.Equal(sh, "k\n", sh.do(exitDone, "ls @/d --deleted").out)
		sh.do(exitFailed, "ls @/d?versions=false --deleted")
		assert.NotContains(sh, sh.do(exitDone, "undelete -r @/d").out, "versions=")
		sh.do(exitDone, "undelete -r @/d --yes")
		sh.has("v1", "v2", "v2")

		sh.do(exitDone, "sync @/d @/copy --history --yes")
		sh.do(exitDone, "diff @/d @/copy --history --exit-code")
	})
}

func TestDuSaysThatItsCommandsReachFurtherThanItsURL(t *testing.T) {
	onGCSAndAzure(t, func(sh cloudShell) {
		sh.setVersioning(true)
		sh.write("d/k", "v1", "v2")
		du := sh.runJSON(exitDone, "du", sh.bucket+"/d")
		assert.EqualValues(sh, 2, du.Usage.HiddenBytes)
		assert.Equal(sh, sh.bucket+"/d", du.URL)
		assert.Contains(sh, du.Usage.FreeWith, "?versions=true")
		assert.NotContains(sh, du.Usage.FreeWith, "--yes")
		require.Len(sh, du.Notes, 1)
		assert.Contains(sh, du.Notes[0], "add versions=true")
	})
}

func TestDeletingForGoodIsRefusedUntilTheURLDecidesOnTheHistory(t *testing.T) {
	onGCSAndAzure(t, func(sh cloudShell) {
		refusals := func() {
			for _, line := range deletingForGood {
				assert.Regexp(sh, "versions=true.*versions=false", sh.do(exitUsage, line).errOut)
				sh.do(exitUsage, line+" --yes")
			}
		}
		sh.setVersioning(true)
		sh.write("d/k", "v1")
		refusals()
		sh.write("d/k", "v2")
		sh.setVersioning(false)
		refusals()
		sh.hideSettings()
		refusals()
		sh.has("v1", "v2")

		sh.do(exitDone, "purge -r @/d?versions=false --yes")
		assert.Contains(sh, sh.stored(), "v1")
		sh.do(exitDone, "purge -r @/d?versions=true --yes")
		sh.has()
	})
}

func TestABucketWithoutAHistoryNeedsNoDecision(t *testing.T) {
	onGCSAndAzure(t, func(sh cloudShell) {
		sh.hideSettings()
		for _, line := range deletingForGood {
			sh.write("d/k", "v1")
			sh.do(exitDone, line+" --yes")
		}
		assert.False(sh, sh.runJSON(exitDone, "du", sh.bucket).Usage.Versioned)
		sh.do(exitDone, "purge -r @/d --yes")
		sh.has()
	})
}

func TestAPurgeFailsIfTheBucketTurnsOutToKeepWhatItDeleted(t *testing.T) {
	onGCSAndAzure(t, func(sh cloudShell) {
		sh.write("d/k", "v1")
		sh.setVersioning(true)
		sh.hideSettings()
		assert.Contains(sh, sh.do(exitFailed, "purge -r @/d --yes").errOut, "?versions=true")
		sh.has("v1")
	})
}

func TestGCSAndAzureLoseNoFileWithoutYes(t *testing.T) {
	onGCSAndAzure(t, func(sh cloudShell) {
		sh.do(exitDone, "put - @/k")
		sh.do(exitUsage, "put - @/k")
		sh.do(exitUsage, "rm @/k")
		sh.has("piped")
		sh.setVersioning(true)
		sh.write("new", "v1")
		sh.do(exitDone, "rm @/new?versions=false")
		sh.has("piped", "v1")
	})
}

func TestRetainFailsIfTheBucketTurnsOutToKeepWhatItDeleted(t *testing.T) {
	onGCSAndAzure(t, func(sh cloudShell) {
		sh.Now = time.Now
		sh.write("d/2001", "v1")
		sh.write("d/2002", "v2")
		sh.setVersioning(true)
		sh.hideSettings()
		assert.Contains(sh, sh.do(exitFailed, "retain @/d --yes"+byNumber).errOut, "has kept what was deleted")
		sh.has("v1", "v2")
	})
}

func TestBoundsAndPlansOutliveTheDecisionOnTheHistory(t *testing.T) {
	onGCSAndAzure(t, func(sh cloudShell) {
		sh.Now = time.Now
		sh.setVersioning(true)
		sh.write("d/db-2026-01-01", "v1")
		sh.write("d/db-2026-01-02", "v2")
		plan := filepath.Join(sh.TempDir(), "plan.json")
		sh.do(exitDone, "retain @/d?versions=false --pattern db-(?P<time>.+) --time-format 2006-01-02 --keep-last 1 --save-plan "+plan)
		sh.run(exitDone, "apply --yes", plan)
		assert.Equal(sh, "db-2026-01-02\n", sh.do(exitDone, "ls @/d").out)
		sh.has("v1", "v2")

		bounds := sh.file(sh.do(exitDone, "split @/d --shards 1").out)
		sh.do(exitDone, "purge -r @/d?versions=true --yes --shard 0 --shards "+bounds)
		sh.has()
	})
}

func TestAzuriteHasNoHistoryToDecideOn(t *testing.T) {
	for _, pair := range realserver.Azurite(t).Env() {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	client, err := azblob.NewClientFromConnectionString(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"), aztest.Options(http.DefaultClient))
	require.NoError(t, err)
	_, err = client.CreateContainer(t.Context(), "bkt", nil)
	require.NoError(t, err)
	blobs := func() int {
		page, err := client.NewListBlobsFlatPager("bkt", nil).NextPage(t.Context())
		require.NoError(t, err)
		return len(page.Segment.BlobItems)
	}
	sh := bareShell(t)
	sh.run(exitDone, "put - azureblob://bkt/d/k")
	sh.run(exitUsage, "put - azureblob://bkt/d/k")
	sh.run(exitUsage, "rm azureblob://bkt/d/k")
	sh.run(exitDone, "prune azureblob://bkt/d --keep 0 --yes")
	du := sh.runJSON(exitDone, "du azureblob://bkt")
	assert.Equal(t, "unknown", du.History)
	assert.False(t, du.Usage.Versioned)
	assert.Equal(t, 1, blobs())
	sh.run(exitDone, "purge -r azureblob://bkt/d --yes")
	assert.Zero(t, blobs())
}
