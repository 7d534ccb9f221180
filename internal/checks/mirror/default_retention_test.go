package mirror_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

const aDay = 24 * time.Hour

func lockFor30Days(t *testing.T, client *s3.Client, bucket string, mode types.ObjectLockRetentionMode) {
	rule := &types.ObjectLockRule{DefaultRetention: &types.DefaultRetention{Mode: mode, Days: aws.Int32(30)}}
	_, err := client.PutObjectLockConfiguration(t.Context(), &s3.PutObjectLockConfigurationInput{
		Bucket: &bucket, ObjectLockConfiguration: &types.ObjectLockConfiguration{ObjectLockEnabled: types.ObjectLockEnabledEnabled, Rule: rule},
	})
	require.NoError(t, err)
}

func TestACarriedPeriodDoesNotTurnOffTheTargetsDefault(t *testing.T) {
	const governance, compliance = types.ObjectLockRetentionModeGovernance, types.ObjectLockRetentionModeCompliance
	type period struct {
		mode vfs.LockMode
		days time.Duration
	}
	for name, test := range map[string]struct {
		source    period
		byDefault types.ObjectLockRetentionMode
		hidden    bool
		opts      mirror.Options
		want      period // zero for a refusal
		dropped   map[string]int64
	}{
		"shorter":                 {source: period{vfs.Governance, 1}, byDefault: governance, opts: wholeHistory, want: period{vfs.Governance, 30}},
		"shorter and weaker":      {source: period{vfs.Governance, 1}, byDefault: compliance, opts: wholeHistory, want: period{vfs.Compliance, 30}},
		"longer":                  {source: period{vfs.Governance, 90}, byDefault: governance, opts: wholeHistory, want: period{vfs.Governance, 90}},
		"shorter than a hidden":   {source: period{vfs.Governance, 1}, byDefault: governance, hidden: true, opts: wholeHistory, want: period{vfs.Governance, 30}},
		"longer than a hidden":    {source: period{vfs.Governance, 90}, byDefault: governance, hidden: true, opts: wholeHistory, want: period{vfs.Governance, 90}},
		"longer and weaker":       {source: period{vfs.Governance, 90}, byDefault: compliance, opts: wholeHistory},
		"longer and made as good": {source: period{vfs.Governance, 90}, byDefault: compliance, opts: withCompliance, want: period{vfs.Compliance, 90}},
		"longer and given up": {
			source: period{vfs.Governance, 90}, byDefault: compliance, opts: losingLocks,
			want: period{vfs.Compliance, 30}, dropped: map[string]int64{"lock": 1},
		},
		"shorter and stricter": {
			source: period{vfs.Compliance, 1}, byDefault: governance, opts: withCompliance,
			want: period{vfs.Compliance, 1}, dropped: map[string]int64{"default retention of the target": 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				from, to := newStrongroom(t, stores.S3, true), newStrongroom(t, stores.S3, true)
				lockFor30Days(t, to.s3.Client(), "bkt", test.byDefault)
				if test.hidden {
					to.s3.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetBucketObjectLockConfiguration"}})
				}
				from.write(t, "k", "v1", vfs.WithRetention(test.source.mode, time.Now().Add(test.source.days*aDay)))
				report, err := from.copyTo(t, to, test.opts)
				if test.want == (period{}) {
					require.ErrorIs(t, err, vfs.ErrUnprotected)
					assert.Empty(t, to.locks())
					return
				}
				require.NoError(t, err)
				assert.Equal(t, test.want.mode, to.locks()["v1"].Mode)
				assert.WithinDuration(t, time.Now().Add(test.want.days*aDay), to.locks()["v1"].RetainUntil, time.Hour)
				assert.Equal(t, test.dropped, report.Dropped)
			})
		})
	}
}

func TestACopyOnMinIOKeepsTheLongerOfItsPeriodAndTheDefault(t *testing.T) {
	server := realserver.MinIO(t)
	client := s3client.New(server)
	from := strongroom{Path: stores.OnRealS3(t, server, "one", true).Root}
	to := strongroom{Path: stores.OnRealS3(t, server, "two", true).Root}
	lockFor30Days(t, client, "two", types.ObjectLockRetentionModeGovernance)
	periods := map[string]time.Duration{"short": aDay, "long": 90 * aDay}
	for name, period := range periods {
		lock := vfs.WithRetention(vfs.Governance, time.Now().Add(period))
		require.NoError(t, from.Join("from", name).WriteFile(t.Context(), strings.NewReader(name), lock))
	}
	from.mustCopyTo(t, to, wholeHistory)
	for name, period := range periods {
		out, err := client.GetObjectRetention(t.Context(), &s3.GetObjectRetentionInput{Bucket: aws.String("two"), Key: aws.String("to/" + name)})
		require.NoError(t, err)
		assert.WithinDuration(t, time.Now().Add(max(period, 30*aDay)), *out.Retention.RetainUntilDate, time.Hour, name)
	}
}

func TestAGivenModeAndACarriedEndMakeNoLongComplianceLock(t *testing.T) {
	service := stores.Start(t, stores.Setup{Backend: stores.S3, Locks: true})
	from, to := service.Bucket("one"), service.Bucket("two")
	from.Put("d/k", "x", vfs.Lock{Mode: vfs.Governance, RetainUntil: time.Now().Add(3650 * aDay)})
	options := mirror.Options{History: true, Write: []vfs.WriteOption{vfs.WithRetention(vfs.Compliance, time.Now().Add(aDay))}}
	_, err := mirror.Sync(t.Context(), from.Root.Join("d"), to.Root.Join("d"), options)
	require.ErrorIs(t, err, vfs.ErrUnprotected)
	assert.Empty(t, to.Dump()["d/k"])

	options.AllowLoss = vfs.LossLocks
	_, err = mirror.Sync(t.Context(), from.Root.Join("d"), to.Root.Join("d"), options)
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now().Add(aDay), to.Dump()["d/k"][0].Lock.RetainUntil, time.Hour)
}

func TestEncryptionThatVersityGWIgnoresIsAFailure(t *testing.T) {
	root := stores.OnRealS3(t, realserver.VersityGW(t), "one", false).Root
	require.ErrorIs(t, root.Join("a").WriteFile(t.Context(), strings.NewReader("x"), vfs.WithKMSKey("key")), vfs.ErrUnprotected)
	_, err := vfs.Copy(t.Context(), root.Join("a"), root.Join("b"), vfs.WithEncryption())
	require.ErrorIs(t, err, vfs.ErrUnprotected)
}

func TestAClassThatTheServerIgnoresFailsAWriteAndIsNamedByACopy(t *testing.T) {
	for name, start := range map[string]func(realserver.TB) *realserver.Server{
		"MinIO": realserver.MinIO, "SeaweedFS": realserver.SeaweedFS, "versitygw": realserver.VersityGW,
	} {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			root := stores.OnRealS3(t, server, "one", false).Root
			require.NoError(t, root.Join("plain").WriteFile(t.Context(), strings.NewReader("x"), vfs.WithStorageClass("STANDARD")))
			class := vfs.WithStorageClass("REDUCED_REDUNDANCY")
			hasClass := func(key string) bool {
				out, err := s3client.New(server).HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: aws.String("one"), Key: &key})
				require.NoError(t, err)
				return out.StorageClass == types.StorageClassReducedRedundancy
			}
			err := root.Join("written").WriteFile(t.Context(), strings.NewReader("x"), class)
			assert.Equal(t, hasClass("written"), err == nil, err)
			done, err := vfs.Copy(t.Context(), root.Join("plain"), root.Join("copied"), class)
			require.NoError(t, err)
			assert.Equal(t, hasClass("copied"), !slices.Contains(done.Dropped, "storage class"))
		})
	}
}
