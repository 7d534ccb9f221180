package main

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func (sh *shell) seedVersion(v s3test.Version) {
	v.Body = []byte("data")
	_, err := sh.server.Seed("bkt", v)
	require.NoError(sh, err)
}

func TestALossIsRefusedWithTheFlagThatAllowsIt(t *testing.T) {
	sh := newShell(t, s3test.ObjectLock)
	require.NoError(t, sh.server.CreateBucket("plain", s3test.Versioned))
	sh.seedVersion(s3test.Version{Key: "d/secret", Header: http.Header{"X-Amz-Server-Side-Encryption": {"aws:kms"}}})
	sh.seedVersion(s3test.Version{Key: "d/strict", LockMode: types.ObjectLockModeCompliance, RetainUntil: testNow.AddDate(50, 0, 0)})

	assert.Contains(t, sh.run(1, "cp s3://bkt/d/secret s3://plain/one").errOut, "--allow-loss encryption")
	assert.Equal(t, "unprotected", sh.runJSON(1, "cp s3://bkt/d/secret s3://plain/one").Error.Kind)
	assert.Contains(t, sh.run(0, "cp s3://bkt/d/secret s3://plain/one --allow-loss encryption").errOut, "encryption")
	assert.Equal(t, "data", sh.run(0, "cat s3://bkt/d/secret").out)

	foretold := sh.run(1, "sync s3://bkt/d s3://plain/d --history").out
	assert.Contains(t, foretold, "--allow-loss encryption")
	assert.Contains(t, foretold, "--allow-loss locks")
	sh.run(1, "sync s3://bkt/d s3://plain/d --history --allow-loss locks")
	const allowed = "sync s3://bkt/d s3://plain/d --history --allow-loss locks --allow-loss encryption"
	assert.Contains(t, sh.run(0, allowed).out, "--allow-loss locks --allow-loss encryption")
	assert.Equal(t, map[string]int64{"encryption": 1, "lock": 1}, sh.runJSON(0, allowed+" --yes").Sync.Dropped)

	assert.Contains(t, sh.run(1, "sync s3://bkt/d s3://bkt/e --history --yes").errOut, "--copy-compliance")
	sh.run(0, "sync s3://bkt/d s3://bkt/e --history --copy-compliance --yes")
	sh.run(0, "diff s3://bkt/d s3://bkt/e --history --checksum --exit-code")

	assert.Contains(t, sh.run(2, "sync s3://bkt/d s3://bkt/e --copy-compliance").errOut, "--history")
	assert.Contains(t, sh.run(2, "sync s3://bkt/d s3://bkt/e --allow-loss all").errOut, "encryption or locks")
}

func TestSyncSaysThatItAddsALaterLock(t *testing.T) {
	sh := newShell(t, s3test.ObjectLock)
	sh.seedVersion(s3test.Version{Key: "d/k"})
	const sync, verify = "sync s3://bkt/d s3://bkt/e --history", "diff s3://bkt/d s3://bkt/e --history --checksum --exit-code"
	sh.run(0, sync+" --yes")
	sh.run(0, "lock s3://bkt/d/k --hold --yes")
	assert.Contains(t, sh.run(4, verify+" -v").errOut, "lacks a legal hold")
	sh.run(0, verify+" --allow-loss locks")
	assert.Contains(t, sh.run(0, sync).out, "Would add the source's newer locks to 1 version")
	assert.NotContains(t, sh.run(0, sync+" --yes").out, "Nothing to do")
	sh.run(0, verify)
}

func TestDiffOfTwoFilesComparesTheirPropertiesWithChecksum(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seedVersion(s3test.Version{Key: "a", Header: http.Header{"Content-Type": {"text/html"}}})
	sh.seedVersion(s3test.Version{Key: "b"})
	sh.run(0, "diff s3://bkt/a s3://bkt/b --exit-code")
	assert.Contains(t, sh.run(4, "diff s3://bkt/a s3://bkt/b --exit-code --checksum").errOut, "content type")
	sh.run(0, "cp s3://bkt/a s3://bkt/b")
	sh.run(0, "diff s3://bkt/a s3://bkt/b --exit-code --checksum")
}

func TestPutGivesAFileTheTypeOfItsExtension(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	page := filepath.Join(t.TempDir(), "index.html")
	require.NoError(t, os.WriteFile(page, []byte("<p>"), 0o600))
	sh.run(0, "put", page, "s3://bkt/guessed")
	sh.run(0, "put --content-type text/plain", page, "s3://bkt/named")
	sh.run(0, "put", page, page+".copy")
	versions, err := sh.server.Versions("bkt", "")
	require.NoError(t, err)
	assert.Equal(t, "text/html", versions[0].Header.Get("Content-Type"))
	assert.Equal(t, "text/plain", versions[1].Header.Get("Content-Type"))
}
