package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/vaulttest"
	"github.com/versofs/versofs/testing/s3test"
)

// oneFileChanges are the commands that act at once, and can lose a file.
var oneFileChanges = []string{"rm", "put -"}

func TestAFileWithoutAHistoryIsLostOnlyWithYes(t *testing.T) {
	for _, line := range oneFileChanges {
		sh := newShell(t, s3test.Unversioned)
		sh.seed("k: v1")
		assert.Contains(t, sh.run(exitUsage, line+" s3://bkt/k").errOut, "no history would keep")
		sh.holds("k: v1")
		sh.run(exitDone, line+" s3://bkt/k --yes")
		if line == "rm" {
			sh.holds()
		} else {
			sh.holds("k: piped")
		}
	}
}

func TestWhileVersioningIsSuspendedOnlyANullVersionIsAtRisk(t *testing.T) {
	for line, result := range map[string]string{"rm": "m", "put -": "piped"} {
		sh := newShell(t, s3test.Unversioned)
		sh.seed("early: v1", "gone: v1")
		sh.setVersioning("bkt", types.BucketVersioningStatusEnabled)
		sh.seed("early: v2", "gone: m", "late: v1")
		sh.suspend()
		sh.run(exitUsage, line+" s3://bkt/early")
		sh.run(exitUsage, "put - s3://bkt/gone")
		sh.run(exitDone, line+" s3://bkt/late")
		sh.holds("early: v2 v1", "gone: m v1", "late: "+result+" v1")
	}
}

func TestARoleThatMayNotReadVersioningGoesByTheFilesVersions(t *testing.T) {
	for line, result := range map[string]string{"rm": "m", "put -": "piped"} {
		sh := newShell(t, s3test.Unversioned)
		sh.seed("early: v1")
		sh.setVersioning("bkt", types.BucketVersioningStatusEnabled)
		sh.seed("late: v1")
		sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetBucketVersioning", "s3:ListBucketVersions"}})
		assert.Contains(t, sh.run(exitUsage, line+" s3://bkt/late").errOut, "not known")
		sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetBucketVersioning"}})
		assert.Contains(t, sh.run(exitUsage, line+" s3://bkt/early").errOut, "s3:GetBucketVersioning")
		assert.Empty(t, sh.run(exitDone, line+" s3://bkt/late").errOut)
		sh.holds("early: v1", "late: "+result+" v1")
	}
}

func TestPutRefusesEmptyInput(t *testing.T) {
	sh, empty := newShell(t, s3test.Versioned), filepath.Join(t.TempDir(), "empty")
	sh.seed("k: v1")
	writeFile(t, empty, "")
	sh.Stdin = strings.NewReader("")
	for _, source := range []string{"-", empty} {
		assert.Contains(t, sh.run(exitUsage, "put --yes", source, "s3://bkt/k").errOut, "--allow-empty")
		sh.run(exitUsage, "put --if-absent", source, "s3://bkt/new")
	}
	sh.holds("k: v1")
	sh.run(exitDone, "put - s3://bkt/k --allow-empty")
	sh.holds("k:  v1")
}

func TestAFileOnDiskReplacesAnyFileWithoutYes(t *testing.T) {
	sh, name := newShell(t, s3test.Unversioned), filepath.Join(t.TempDir(), "dump")
	sh.seed("a: v1", "b: v1")
	writeFile(t, name, "v2")
	sh.run(exitDone, "put", name, "s3://bkt/a")
	redirected, err := os.Open(name)
	require.NoError(t, err)
	defer redirected.Close()
	sh.Stdin = redirected
	sh.run(exitDone, "put - s3://bkt/b")
	sh.holds("a: v2", "b: v2")
}

func TestOnDiskOnlyAPipeNeedsYes(t *testing.T) {
	sh, name := bareShell(t), filepath.Join(t.TempDir(), "dump")
	sh.run(exitDone, "put -", name)
	sh.Stdin = strings.NewReader("half")
	sh.run(exitUsage, "put -", name)
	assert.Equal(t, "piped", sh.read(name))
	sh.run(exitDone, "rm", name)
	assert.NoFileExists(t, name)
}

func TestAPipeToANewNameSparesAFileThatArrivesMeanwhile(t *testing.T) {
	sh := newShell(t, s3test.Unversioned)
	sh.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		if r.Op == "PutObject" {
			sh.seed("k: other")
		}
		return s3test.Fault{}
	}})
	sh.run(exitUsage, "put - s3://bkt/k")
	sh.holds("k: other")
}

func TestARoleThatOnlyWritesMayPipeToANewName(t *testing.T) {
	sh := newShell(t, s3test.Unversioned)
	sh.seed("old: v1")
	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetBucketVersioning", "s3:ListBucketVersions", "s3:ListBucket", "s3:GetObject"}})
	sh.run(exitDone, "put - s3://bkt/new")
	sh.run(exitUsage, "put - s3://bkt/old")
	sh.server.SetQuirks(s3test.Quirks{})
	sh.holds("new: piped", "old: v1")
}

func TestAPipeReachesANewNameOnAStoreThatRefusesConditions(t *testing.T) {
	sh := newShell(t, s3test.Unversioned)
	sh.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		if r.HTTP.Header.Get("If-None-Match") != "" {
			return s3test.Fault{Status: http.StatusNotImplemented, Code: "NotImplemented"}
		}
		return s3test.Fault{}
	}})
	sh.run(exitDone, "put - s3://bkt/k")
	sh.holds("k: piped")
}

func TestAPipeNeedsYesWhereVaultHoldsOneVersion(t *testing.T) {
	vault := vaulttest.New("the-token")
	vault.SetMaxVersions("secret", 1)
	server := httptest.NewServer(vault)
	defer server.Close()
	t.Setenv("VAULT_TOKEN", "the-token")
	sh, url := bareShell(t), "vault://"+server.Listener.Addr().String()+"/secret/k?tls=false"
	sh.run(exitDone, "put -", url)
	before := vault.Dump("secret")
	sh.run(exitUsage, "put -", url)
	assert.Equal(t, before, vault.Dump("secret"))
	sh.run(exitDone, "rm", url)
}

func TestRealServersLoseNoFileWithoutYes(t *testing.T) {
	for name, start := range map[string]func(realserver.TB) *realserver.Server{"MinIO": realserver.MinIO, "SeaweedFS": realserver.SeaweedFS} {
		t.Run(name, func(t *testing.T) {
			sh := serverShell(t, start(t))
			_, err := sh.client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String("plain")})
			require.NoError(t, err)
			etag := func(key string) string {
				head, err := sh.client.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: aws.String("plain"), Key: &key})
				require.NoError(t, err)
				return *head.ETag
			}
			sh.run(exitDone, "put - s3://plain/d/x/pki/k")
			before := etag("d/x/pki/k")
			assert.False(t, sh.runJSON(exitDone, "du s3://plain").Usage.Versioned)
			refusals := func() {
				sh.Stdin = strings.NewReader("half")
				sh.run(exitUsage, "put - s3://plain/d/x/pki/k")
				sh.run(exitUsage, "rm s3://plain/d/x/pki/k")
				sh.run(exitUsage, "purge -r s3://plain/d --exclude pky/ --yes")
				sh.run(exitDone, "purge -r s3://plain/d --exclude pki/ --yes")
				sh.run(exitFailed, "purge -r s3://plain/d/x/pki/k --yes")
				assert.Equal(t, before, etag("d/x/pki/k"))
			}
			refusals()
			sh.setVersioning("plain", types.BucketVersioningStatusEnabled)
			sh.setVersioning("plain", types.BucketVersioningStatusSuspended)
			refusals()

			sh.Stdin = nil
			for _, line := range []string{"put -", "put -", "lock --hold", "rm"} {
				sh.run(exitDone, line, "s3://bkt/k")
			}
			versions, markers := sh.listed("k")
			assert.Equal(t, []int{2, 1}, []int{len(versions), len(markers)})
			assert.EqualValues(t, 1, sh.runJSON(exitDone, "purge s3://bkt/k").Locked.Versions)
		})
	}
}
