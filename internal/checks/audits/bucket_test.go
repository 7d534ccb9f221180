package audits

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"
	raw "google.golang.org/api/storage/v1"

	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/report"
	"github.com/versofs/versofs/vfs/retention"
)

const day = 24 * time.Hour

// now is a Tuesday, at noon.
var now = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

// bucket has a clock that stands still, and that a test sets back to write the past.
type bucket struct {
	*testing.T
	stores.Store
	clock time.Time
	setup stores.Setup
}

func newBucket(t *testing.T, setup stores.Setup) *bucket {
	b := &bucket{T: t, clock: now, setup: setup}
	setup.Now = func() time.Time { return b.clock }
	b.Store = stores.New(t, setup)
	return b
}

func onS3(t *testing.T) *bucket  { return newBucket(t, stores.Setup{Backend: stores.S3}) }
func onGCS(t *testing.T) *bucket { return newBucket(t, stores.Setup{Backend: stores.GCS}) }

// ago takes the steps of Seed.
func (b *bucket) ago(age time.Duration, steps ...string) {
	b.clock = now.Add(-age)
	b.Seed(steps...)
	b.clock = now
}

func (b *bucket) seedS3(v s3test.Version) {
	_, err := b.S3.Seed("bucket", v)
	require.NoError(b, err)
}

func tagged(tags string) http.Header { return http.Header{"X-Amz-Tagging": {tags}} }

func putRules(t *testing.T, client *s3.Client, rules ...types.LifecycleRule) {
	_, err := client.PutBucketLifecycleConfiguration(t.Context(), &s3.PutBucketLifecycleConfigurationInput{
		Bucket: aws.String("bucket"), LifecycleConfiguration: &types.BucketLifecycleConfiguration{Rules: rules},
	})
	require.NoError(t, err)
}

func (b *bucket) s3Rules(rules ...types.LifecycleRule) { putRules(b.T, b.S3.Client(), rules...) }

func (b *bucket) gcsRules(rules ...*raw.BucketLifecycleRule) {
	b.GCS.SetBucket("bucket", gcstest.Bucket{Versioning: true, ObjectRetention: b.setup.Locks, Lifecycle: &raw.BucketLifecycle{Rule: rules}})
}

func expire(prefix string, days int32) types.LifecycleRule {
	return types.LifecycleRule{
		ID: aws.String("tidy up"), Status: types.ExpirationStatusEnabled,
		Filter: &types.LifecycleRuleFilter{Prefix: &prefix}, Expiration: &types.LifecycleExpiration{Days: &days},
	}
}

func gcsDelete(c raw.BucketLifecycleRuleCondition) *raw.BucketLifecycleRule {
	return &raw.BucketLifecycleRule{Action: &raw.BucketLifecycleRuleAction{Type: "Delete"}, Condition: &c}
}

// expireAfter gives either cloud a rule for current files.
func (b *bucket) expireAfter(prefix string, days int32) {
	if b.S3 != nil {
		b.s3Rules(expire(prefix, days))
		return
	}
	b.gcsRules(gcsDelete(raw.BucketLifecycleRuleCondition{Age: aws.Int64(int64(days)), IsLive: aws.Bool(true), MatchesPrefix: []string{prefix}}))
}

func (b *bucket) denyRules(more ...string) {
	if b.S3 != nil {
		b.S3.SetQuirks(s3test.Quirks{Deny: append(more, "s3:GetLifecycleConfiguration")})
		return
	}
	b.GCS.Deny("storage.buckets.get")
}

// audited finds findings by their codes.
type audited struct{ report.Audit }

// of is zero if there is no such finding.
func (a audited) of(code report.Code) report.Finding {
	for _, f := range a.Findings {
		if f.Code == code {
			return f
		}
	}
	return report.Finding{}
}

func (b *bucket) audit(folder string) audited {
	found, err := vfs.Audit(b.Context(), b.Root.Join(folder), vfs.WithNow(now))
	require.NoError(b, err)
	return audited{found}
}

var dumps = retention.Layout{Pattern: `(?P<time>[^/]+)\.sql`, TimeFormat: "2006-01-02T15"}

func dumpAt(t time.Time) string { return t.Format(dumps.TimeFormat) + ".sql" }

// nightly stores a dump for each of the last days, at 03:00.
func (b *bucket) nightly(days int) {
	for i := days - 1; i >= 0; i-- {
		age := time.Duration(i)*day + 9*time.Hour
		b.ago(age, "db/"+dumpAt(now.Add(-age))+"=dump")
	}
}

// etcd stores etcd-manager's control files, and a backup for each of the last days.
func (b *bucket) etcd(days int) {
	b.ago(time.Duration(days)*day, "db/control/etcd-cluster-created=x", "db/control/etcd-cluster-spec=x")
	for i := days - 1; i >= 0; i-- {
		age := time.Duration(i)*day + time.Minute
		folder := "db/" + now.Add(-age).Format(time.RFC3339) + "-000001/"
		b.ago(age, folder+"etcd.backup.gz="+strings.Repeat("x", 100), folder+"_etcd_backup.meta={}")
	}
}

func (b *bucket) auditBackups(layout retention.Layout, policy retention.Policy) audited {
	before := b.Dump()
	found, err := retention.Audit(b.Context(), b.Root.Join("db"), layout, policy, vfs.WithNow(now))
	require.NoError(b, err)
	require.Equal(b, before, b.Dump(), "an audit changes nothing")
	return audited{found}
}

func (b *bucket) retain(layout retention.Layout, policy retention.Policy) (retention.Result, error) {
	return retention.Run(b.Context(), b.Root.Join("db"), layout, policy, vfs.WithNow(now), vfs.WithVerify(vfs.VerifyNone))
}
