package main

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/testing/s3test"
)

func TestOnMinIOEveryWayOfWritingHonoursTheWriteFlags(t *testing.T) {
	sh := serverShell(t, realserver.MinIOWithKMS(t))
	const flags = " --metadata Owner=ann --metadata query=a=b,c --tag team=shop --storage-class REDUCED_REDUNDANCY" +
		" --kms-key " + realserver.KMSKey + " --lock-mode governance --lock-for 30d --legal-hold"
	dir := t.TempDir()
	file := filepath.Join(dir, "k")
	writeFile(t, file, "data")
	large := sh.file(strings.Repeat(rand.Text(), 800_000))
	sh.run(0, "put --metadata owner=bob --sse", file, "s3://bkt/src/k")
	source, err := sh.client.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: aws.String("bkt"), Key: aws.String("src/k")})
	require.NoError(t, err)
	assert.Equal(t, types.ServerSideEncryptionAes256, source.ServerSideEncryption)

	for key, args := range map[string][]string{
		"put":       {"put", file, "s3://bkt/put"},
		"parts":     {"put", large, "s3://bkt/parts"},
		"pipe":      {"put", "-", "s3://bkt/pipe"},
		"cp-pipe":   {"cp", "-", "s3://bkt/cp-pipe"},
		"cp-up":     {"cp", file, "s3://bkt/cp-up"},
		"cp":        {"cp", "s3://bkt/src/k", "s3://bkt/cp"},
		"sync-up/k": {"sync", dir, "s3://bkt/sync-up", "--yes"},
		"sync/k":    {"sync", "s3://bkt/src", "s3://bkt/sync", "--yes"},
		"history/k": {"sync", "s3://bkt/src", "s3://bkt/history", "--history", "--yes"},
	} {
		sh.run(0, args[0]+flags, args[1:]...)
		head, err := sh.client.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: aws.String("bkt"), Key: &key})
		require.NoError(t, err, key)
		assert.Subset(t, head.Metadata, map[string]string{"owner": "ann", "query": "a=b,c"}, key)
		assert.Equal(t, types.StorageClassReducedRedundancy, head.StorageClass, key)
		assert.Contains(t, aws.ToString(head.SSEKMSKeyId), realserver.KMSKey, key)
		assert.Equal(t, types.ObjectLockModeGovernance, head.ObjectLockMode, key)
		assert.WithinDuration(t, time.Now().Add(30*day), aws.ToTime(head.ObjectLockRetainUntilDate), time.Minute, key)
		assert.Equal(t, types.ObjectLockLegalHoldStatusOn, head.ObjectLockLegalHoldStatus, key)
		tags, err := sh.client.GetObjectTagging(t.Context(), &s3.GetObjectTaggingInput{Bucket: aws.String("bkt"), Key: &key})
		require.NoError(t, err, key)
		assert.Equal(t, []types.Tag{{Key: aws.String("team"), Value: aws.String("shop")}}, tags.TagSet, key)
	}
	assert.Regexp(t, `(?s)owner=ann.*team=shop.*REDUCED_REDUNDANCY.*`+realserver.KMSKey+`.*governance mode until.*legal hold`, sh.run(0, "stat s3://bkt/cp").out)

	again := sh.runJSON(0, "sync s3://bkt/src s3://bkt/sync --checksum --yes"+flags)
	assert.Zero(t, again.Copied)
	assert.Equal(t, []string{"only-new-copies"}, again.NoteCodes)
	sh.run(0, "sync s3://bkt/src s3://bkt/history --history --yes"+flags)
	versions, _ := sh.listed("history/.versofs-copy/")
	for _, key := range versions {
		assert.Contains(t, sh.run(0, "lock s3://bkt/"+key).out, "not locked", "a copy's own records")
	}
}

func TestALockNeedsNoRequestAfterTheWrite(t *testing.T) {
	sh := newShell(t, s3test.ObjectLock)
	sh.seed("src/k: v")
	const flags = " --lock-mode compliance --lock-for 2d --legal-hold"
	sh.run(0, "put - s3://bkt/new/put"+flags)
	sh.run(0, "cp s3://bkt/src/k s3://bkt/new/cp"+flags)
	sh.paste(0, sh.run(0, "sync s3://bkt/src s3://bkt/new"+flags).out)
	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:ListBucket", "s3:ListBucketVersions", "s3:GetBucketObjectLockConfiguration"}})
	sh.run(0, "put - s3://bkt/new/blind --yes"+flags)

	versions, err := sh.server.Versions("bkt", "new/")
	require.NoError(t, err)
	require.Len(t, versions, 4)
	for _, v := range versions {
		assert.Equal(t, types.ObjectLockModeCompliance, v.LockMode, v.Key)
		assert.WithinDuration(t, testNow.Add(2*day), v.RetainUntil, 2*time.Second, v.Key)
		assert.True(t, v.LegalHold, v.Key)
	}
	assert.Zero(t, sh.server.Counts().Requests["PutObjectRetention"]+sh.server.Counts().Requests["PutObjectLegalHold"])
}

func TestWriteFlagsThatCannotBeHonouredWriteNothing(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("src/k: v")
	for _, command := range []string{"put - %s/k", "cp s3://bkt/src/k %s/k", "sync s3://bkt/src %s", "sync s3://bkt/src %s --yes"} {
		toBucket := strings.Replace(command, "%s", "s3://bkt/new", 1)
		for flags, why := range map[string]string{
			"--tag team":                       "NAME=VALUE",
			"--tag =shop":                      "NAME=VALUE",
			"--metadata a=1 --metadata A=2":    "given twice",
			"--metadata versofs-origin=1":      "reserved",
			"--sse --kms-key k":                "keep one",
			"--lock-for 1d":                    "no default mode",
			"--lock-mode governance":           "needs an end",
			"--lock-mode strict --lock-for 1d": "governance or compliance",
		} {
			assert.Contains(t, sh.run(exitUsage, toBucket+" "+flags).errOut, why)
		}
		assert.Contains(t, sh.run(exitFailed, toBucket+" --legal-hold").errOut, "cannot be locked")

		dir := filepath.Join(t.TempDir(), "new")
		for _, flag := range []string{"--tag a=b", "--metadata a=b", "--sse", "--kms-key k", "--storage-class COLD", "--legal-hold"} {
			sh.run(exitFailed, strings.Replace(command, "%s", "file://"+filepath.ToSlash(dir), 1)+" "+flag)
			assert.NoDirExists(t, dir, flag)
		}
	}
	sh.holds("src/k: v")
}
