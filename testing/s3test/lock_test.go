package s3test_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

const denied = "403 AccessDenied"

func retained(mode types.ObjectLockMode) func(*s3.PutObjectInput) {
	return func(in *s3.PutObjectInput) {
		in.ObjectLockMode, in.ObjectLockRetainUntilDate = mode, aws.Time(epoch.Add(time.Hour))
	}
}

func held(in *s3.PutObjectInput) { in.ObjectLockLegalHoldStatus = "ON" }

func (f *fixture) bypass(key, id string) string {
	return outcome(f.c.DeleteObject(f.t.Context(), &s3.DeleteObjectInput{Bucket: bucket, Key: &key, VersionId: &id, BypassGovernanceRetention: aws.Bool(true)}))
}

func TestWhatLiftsEachLock(t *testing.T) {
	for _, tc := range []struct {
		name           string
		lock           func(*s3.PutObjectInput)
		bypass, expiry string
	}{
		{"governance", retained("GOVERNANCE"), "ok", "ok"},
		{"compliance", retained("COMPLIANCE"), denied, "ok"},
		{"hold", held, denied, denied},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := start(t, s3test.ObjectLock)
			f.put("a", "1", tc.lock)
			f.put("b", "1", tc.lock)
			a, b := f.versions()[0].ID, f.versions()[1].ID
			assert.Equal(t, denied, f.del("a", a))
			assert.Equal(t, "ok", f.del("a", ""), "a marker may cover a locked version")
			assert.Equal(t, "1", f.get("a", a))
			assert.Equal(t, tc.bypass, f.bypass("a", a))
			f.SetClock(func() time.Time { return epoch.Add(time.Hour) })
			assert.Equal(t, tc.expiry, f.del("b", b))
		})
	}
}

func TestLockErrorsComeInEachDialect(t *testing.T) {
	for dialect, want := range map[s3test.Dialect][3]string{
		s3test.AWS:       {denied, "Access Denied because object protected by object lock.", "404 NoSuchObjectLockConfiguration"},
		s3test.MinIO:     {"400 InvalidRequest", "Object is WORM protected and cannot be overwritten", "400 NoSuchObjectLockConfiguration"},
		s3test.SeaweedFS: {denied, "Access Denied.", "404 ObjectLockConfigurationNotFoundError"},
	} {
		f := start(t, s3test.ObjectLock)
		f.SetQuirks(s3test.Quirks{LockErrors: dialect})
		ids, err := f.Seed(bucketName, s3test.Version{Key: "k", LegalHold: true}, s3test.Version{Key: "k"})
		require.NoError(t, err)
		out, err := f.batch("k", ids...)
		require.NoError(t, err)
		require.Len(t, out.Errors, 1)
		assert.Equal(t, ids[0], *out.Errors[0].VersionId)
		assert.Len(t, f.versions(), 1)
		unset := outcome(f.c.GetObjectRetention(t.Context(), &s3.GetObjectRetentionInput{Bucket: bucket, Key: aws.String("k")}))
		assert.Equal(t, want, [3]string{f.del("k", ids[0]), *out.Errors[0].Message, unset})
	}
}

func TestRetentionCanBeExtendedButNotCutShort(t *testing.T) {
	f := start(t, s3test.ObjectLock)
	f.put("k", "1", retained("GOVERNANCE"))
	set := func(mode types.ObjectLockRetentionMode, d time.Duration, bypass bool) string {
		return outcome(f.c.PutObjectRetention(t.Context(), &s3.PutObjectRetentionInput{
			Bucket: bucket, Key: aws.String("k"), BypassGovernanceRetention: &bypass,
			Retention: &types.ObjectLockRetention{Mode: mode, RetainUntilDate: aws.Time(epoch.Add(d))},
		}))
	}
	assert.Equal(t, denied, set("GOVERNANCE", time.Minute, false))
	assert.Equal(t, "400 InvalidArgument", set("GOVERNANCE", -time.Minute, true))
	assert.Equal(t, "ok", set("COMPLIANCE", time.Minute, true))
	assert.Equal(t, denied, set("GOVERNANCE", time.Hour, true))
	assert.Equal(t, "ok", set("COMPLIANCE", time.Hour, false))
	head := f.head("k")
	assert.Equal(t, types.ObjectLockModeCompliance, head.ObjectLockMode)
	assert.Equal(t, epoch.Add(time.Hour), *head.ObjectLockRetainUntilDate)
}

func TestDefaultRetentionLocksNewVersions(t *testing.T) {
	f := start(t, s3test.ObjectLock)
	config := &types.ObjectLockConfiguration{
		ObjectLockEnabled: "Enabled",
		Rule:              &types.ObjectLockRule{DefaultRetention: &types.DefaultRetention{Mode: "GOVERNANCE", Days: aws.Int32(2)}},
	}
	_, err := f.c.PutObjectLockConfiguration(t.Context(), &s3.PutObjectLockConfigurationInput{Bucket: bucket, ObjectLockConfiguration: config})
	require.NoError(t, err)
	got, err := f.c.GetObjectLockConfiguration(t.Context(), &s3.GetObjectLockConfigurationInput{Bucket: bucket})
	require.NoError(t, err)
	assert.Equal(t, config, got.ObjectLockConfiguration)
	f.put("k", "1")
	assert.Equal(t, epoch.Add(48*time.Hour), f.versions()[0].RetainUntil)
	assert.Equal(t, "409 InvalidBucketState", f.setVersioning(types.BucketVersioningStatusSuspended))
}

func TestBucketWithoutObjectLockRefusesLockHeaders(t *testing.T) {
	f := start(t, s3test.Versioned)
	ids := f.seed("k=1")
	assert.Equal(t, "400 InvalidArgument", f.bypass("k", ids[0]))
	assert.Equal(t, "400 InvalidRequest", f.put("k", "2", held))
	assert.Equal(t, []string{"k=1"}, f.stored())
}

func TestLockRightsAreEnforced(t *testing.T) {
	f := start(t, s3test.ObjectLock)
	f.put("k", "1", retained("GOVERNANCE"))
	f.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObjectRetention", "s3:BypassGovernanceRetention"}})
	assert.Empty(t, f.head("k").ObjectLockMode)
	assert.Equal(t, denied, f.bypass("k", f.versions()[0].ID))
}
