package main

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func (sh *shell) suspend() { sh.setVersioning("bkt", types.BucketVersioningStatusSuspended) }

func (sh *shell) setVersioning(bucket string, status types.BucketVersioningStatus) {
	_, err := sh.client.PutBucketVersioning(sh.Context(), &s3.PutBucketVersioningInput{
		Bucket: aws.String(bucket), VersioningConfiguration: &types.VersioningConfiguration{Status: status},
	})
	require.NoError(sh, err)
}

func TestRmSaysWhenTheDataGoesForGood(t *testing.T) {
	suspended := newShell(t, s3test.Versioned)
	suspended.suspend()
	for _, sh := range []*shell{newShell(t, s3test.Unversioned), suspended} {
		for _, key := range []string{"a", "b", "c"} {
			sh.run(0, "put - s3://bkt/d/"+key)
		}
		assert.Contains(t, sh.run(0, "rm s3://bkt/d/a --yes").out, "Removed for good")
		assert.Contains(t, sh.run(0, "rm -r s3://bkt/d").out, "Would remove for good: 2 files")
		for _, line := range []string{"rm s3://bkt/d/b --yes", "rm -r s3://bkt/d", "rm -r s3://bkt/d --yes"} {
			r := sh.runJSON(0, line)
			assert.False(t, r.Versioned, line)
			assert.EqualValues(t, "lost", r.History, line)
		}
	}
}

func TestRmSaysWhenItCannotTellWhetherHistoryStays(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/k: v1")
	r := sh.runJSON(0, "rm -r s3://bkt/d")
	assert.EqualValues(t, "kept", r.History)
	assert.Empty(t, r.Notes)

	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetBucketVersioning"}})
	assert.EqualValues(t, "unknown", sh.runJSON(0, "rm -r s3://bkt/d").History)
	assert.Regexp(t, "may go for good.*s3:GetBucketVersioning", sh.run(0, "rm -r s3://bkt/d --yes").errOut)
	sh.holds("d/k: m v1")
}

func TestUndeleteSaysWhatASuspendedBucketLost(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/safe: m v1", "d/stale: v1")
	sh.suspend()
	sh.run(0, "put - s3://bkt/d/lost")
	sh.run(0, "put - s3://bkt/d/stale")
	sh.run(0, "rm -r s3://bkt/d --yes")

	got := sh.run(1, "undelete -r s3://bkt/d --yes")
	assert.Regexp(t, "d/lost: .*no version is left", got.out)
	assert.Regexp(t, "d/stale: .*--expose-older", got.out)
	sh.holds("d/lost: m", "d/safe: v1 m v1", "d/stale: m v1")
	sh.run(0, "undelete s3://bkt/d/stale --expose-older --yes")
	sh.holds("d/lost: m", "d/safe: v1 m v1", "d/stale: v1 v1")
}

func TestUndeleteSaysWhatStaysDeleted(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/bare: m", "d/k: m v1")
	assert.Contains(t, sh.run(0, "undelete -r s3://bkt/d --yes").errOut, "no version is left of 1 deleted file")

	sh = newShell(t, s3test.Unversioned)
	sh.seed("d/k: v1")
	assert.Contains(t, sh.run(0, "undelete -r s3://bkt/d --yes").errOut, "versioning is not enabled")
}

func TestBringingBackAMistypedTreeFails(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("k: v2 v1")
	for _, line := range []string{"undelete -r", "undelete -r --include x --yes", "restore -r --at 1h", "restore -r --at 1h --delete --yes"} {
		assert.Equal(t, "not-found", sh.runJSON(1, line+" s3://bkt/none").Error.Kind)
		assert.Contains(t, sh.run(1, line+" s3://bkt/k").errOut, "leave out -r")
	}
	sh.holds("k: v2 v1")
}

func TestARestoreThatWouldEmptyATreeIsRefusedUnlessAllowed(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v1", "d/b: v2 v1")
	const line = "restore -r s3://bkt/d --at 3d --delete"
	assertOneSentence(t, sh.run(1, line), "2026-03-08T12:00:00Z")
	assertOneSentence(t, sh.run(1, line+" --yes"), "--allow-empty")
	sh.holds("d/a: v1", "d/b: v2 v1")
	sh.run(0, line+" --allow-empty --yes")
	sh.holds("d/a: m v1", "d/b: m v2 v1")
}

func TestAResultIsVersionedOnlyOnEvidence(t *testing.T) {
	denied := newShell(t, s3test.Unversioned)
	denied.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetBucketVersioning"}})
	for want, sh := range map[string]*shell{"kept": newShell(t, s3test.Versioned), "lost": newShell(t, s3test.Unversioned), "unknown": denied} {
		sh.seed("d/k: v1")
		du := sh.runJSON(0, "du s3://bkt/d")
		assert.Equal(t, want, du.History)
		assert.Equal(t, want == "kept", du.Usage.Versioned, want)
		assert.Empty(t, du.Notes)
		for _, line := range []string{"purge -r s3://bkt/d", "prune s3://bkt/d --keep 0", "rm -r s3://bkt/d", "sync s3://bkt/d s3://bkt/e"} {
			r := sh.runJSON(0, line)
			assert.Equal(t, want, r.History, line)
			assert.Equal(t, want == "kept", r.Versioned, line)
		}
	}

	suspended := newShell(t, s3test.Versioned)
	suspended.seed("d/k: v2 v1")
	suspended.suspend()
	du := suspended.runJSON(0, "du s3://bkt/d")
	assert.Equal(t, "lost", du.History)
	assert.True(t, du.Usage.Versioned)
	assert.True(t, suspended.runJSON(0, "purge -r s3://bkt/d").Versioned)
}
