package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/internal/testenv/vaulttest"
)

// smoke takes a file through its life. stored counts what the server holds.
func smoke(t *testing.T, bucket string, stored func() int) {
	sh := bareShell(t)
	plain, versioned := bucket+"/d/k", bucket+"/d/k?versions=true"
	for _, content := range []string{"v1", "v2"} {
		sh.Stdin = strings.NewReader(content)
		sh.run(0, "put - --metadata of="+content, plain)
	}
	assert.Regexp(t, `(?s)\(current\).*of=v2.*not locked`, sh.run(0, "stat", plain).out)
	assert.Equal(t, []string{"-v1", "+v2"}, changedLines(sh.run(0, "diff --from-version previous", plain).out))
	assert.Contains(t, sh.run(0, "purge --yes", plain+"?versions=false").errOut, "?versions=true")
	assert.Equal(t, 2, stored())
	assert.Equal(t, []string{"-v2"}, changedLines(sh.run(0, "diff --from-version previous", plain).out))
	assert.Equal(t, "d/k\n", sh.run(0, "ls -r --deleted", bucket+"?versions=true").out)
	config := sh.file("targets: [{pattern: k, one-series: true, keep-last: 1, url: '" + bucket + "/*?versions=true'}]")
	assert.Equal(t, bucket+"/d?versions=true", sh.runJSON(0, "retain --config", config).Targets[0].URL)
	sh.run(0, "undelete --yes", versioned)
	assert.Equal(t, "v2", sh.run(0, "cat", plain).out)
	assert.Contains(t, sh.run(0, "purge -r --yes", bucket+"/d?versions=true").errOut, "soft delete")
	assert.Zero(t, stored())
	assert.Equal(t, "no-bucket", sh.runJSON(1, "ls", bucket+"-none").Error.Kind)
}

func TestGCSURLsWork(t *testing.T) {
	gcs := gcstest.New()
	gcs.SetBucket("bkt", gcstest.Bucket{Versioning: true})
	server := httptest.NewServer(gcs)
	defer server.Close()
	t.Setenv("STORAGE_EMULATOR_HOST", server.URL)
	smoke(t, "gs://bkt", func() int { return len(gcs.Dump("bkt")) })
}

func TestAzureURLsWork(t *testing.T) {
	azure := aztest.New()
	azure.SetVersioning(true)
	azure.SetContainer("bkt", aztest.Settings{})
	server := httptest.NewServer(azure)
	defer server.Close()
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", strings.Replace(aztest.ConnectionString, "http://127.0.0.1:0", server.URL, 1))
	smoke(t, "azureblob://bkt", func() int { return len(azure.Dump("bkt")) })
}

func TestVaultURLsWork(t *testing.T) {
	vault := vaulttest.New("the-token")
	server := httptest.NewServer(vault)
	defer server.Close()
	t.Setenv("VAULT_TOKEN", "the-token")
	at := func(path string) string {
		return "vault://" + server.Listener.Addr().String() + "/" + path + "?tls=false"
	}
	sh := bareShell(t)
	for _, content := range []string{"v1", "v2"} {
		sh.Stdin = strings.NewReader(content)
		sh.run(0, "put -", at("secret/d/k"))
	}
	assert.Contains(t, sh.run(0, "stat --version 1", at("secret/d/k")).out, "1 (old)")
	assert.Equal(t, []string{"-v1", "+v2"}, changedLines(sh.run(0, "diff --from-version previous", at("secret/d/k")).out))
	sh.run(0, "rm", at("secret/d/k"))
	assert.True(t, vault.Dump("secret")["d/k"][1].Deleted)
	assert.Equal(t, "d/k\n", sh.run(0, "ls -r --deleted", at("secret")).out)
	config := sh.file("targets: [{pattern: k, one-series: true, keep-last: 1, url: '" + at("secret/*") + "'}]")
	assert.Equal(t, at("secret/d"), sh.runJSON(0, "retain --config", config).Targets[0].URL)
	assert.Nil(t, sh.runJSON(0, "du", at("secret")).Usage.Uploads)
	sh.run(0, "undelete --yes", at("secret/d/k"))
	assert.Equal(t, "v2", sh.run(0, "cat", at("secret/d/k")).out)
	sh.run(2, "purge -r --yes", at("secret"))
	assert.Len(t, vault.Dump("secret")["d/k"], 2)
	sh.run(0, "purge -r --yes", at("secret/d"))
	assert.Empty(t, vault.Dump("secret"))
	assert.Equal(t, "no-bucket", sh.runJSON(1, "ls", at("none")).Error.Kind)

	t.Setenv("VAULT_TOKEN", "a-wrong-token")
	denied := sh.run(1, "ls --verbose", at("secret")).errOut
	assert.Contains(t, denied, "token")
	assert.NotContains(t, denied, "a-wrong-token")
	assert.Equal(t, "credentials", sh.runJSON(1, "ls", at("secret")).Error.Kind)
	withTLS := sh.runJSON(1, "ls", strings.TrimSuffix(at("secret"), "?tls=false")).Error
	assert.Equal(t, "unreachable", withTLS.Kind)
	assert.NotContains(t, withTLS.Message, "http://")
}

func TestASizeThatATokenMayNotSeeIsNotShownAsZero(t *testing.T) {
	vault := vaulttest.New("the-token")
	var blind atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if blind.Load() && strings.Contains(r.URL.Path, "/data/") {
			http.Error(w, `{"errors":["permission denied"]}`, http.StatusForbidden)
			return
		}
		vault.ServeHTTP(w, r)
	}))
	defer server.Close()
	t.Setenv("VAULT_TOKEN", "the-token")
	sh, at := bareShell(t), "vault://"+server.Listener.Addr().String()+"/secret/d"
	tree := at + "?tls=false"
	sh.run(0, "put -", at+"/k?tls=false")
	sh.run(0, "put -", at+"/k?tls=false")
	assert.NotContains(t, sh.run(0, "du", tree).out, "unknown")

	blind.Store(true)
	assert.Contains(t, sh.run(0, "du", tree).out, "Live:     1 file, size unknown")
	for _, line := range []string{"purge -r", "purge -r --list", "prune --keep 0", "rm -r", "ls -l", "versions -r"} {
		out := sh.run(0, line, tree).out
		assert.Contains(t, out, "unknown", line)
		assert.NotContains(t, out, "0 B", line)
	}
	assert.EqualValues(t, 1, sh.runJSON(0, "du", tree).Usage.Old.Unsized)
	assert.EqualValues(t, 2, sh.runJSON(0, "purge -r", tree).Removed.Unsized)
	assert.NotContains(t, sh.run(0, "ls --json", tree).out, `"size":`)
}
