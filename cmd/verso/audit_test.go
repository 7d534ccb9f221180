package main

import (
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

// setLifecycle gives the bucket one rule. Zero days leave an action out.
func (sh *shell) setLifecycle(prefix string, current, old int32) {
	rule := types.LifecycleRule{ID: aws.String("tidy"), Status: types.ExpirationStatusEnabled, Filter: &types.LifecycleRuleFilter{Prefix: &prefix}}
	if current > 0 {
		rule.Expiration = &types.LifecycleExpiration{Days: &current}
	}
	if old > 0 {
		rule.NoncurrentVersionExpiration = &types.NoncurrentVersionExpiration{NoncurrentDays: &old}
	}
	_, err := sh.client.PutBucketLifecycleConfiguration(sh.ctx, &s3.PutBucketLifecycleConfigurationInput{
		Bucket: aws.String("bkt"), LifecycleConfiguration: &types.BucketLifecycleConfiguration{Rules: []types.LifecycleRule{rule}},
	})
	require.NoError(sh, err)
}

func TestAnAuditThatFindsADangerHasStillSucceededInItsMetrics(t *testing.T) {
	sh := newShell(t, s3test.Unversioned)
	sh.seed("a/x/f: v1", "a/y/f: v1")
	file := filepath.Join(t.TempDir(), "audit.prom")
	sh.run(4, "audit s3://bkt/a/* --each --exit-code --metrics-file", file)
	text := sh.read(file)
	assert.Contains(t, text, `verso_audit_findings{command="audit",config="s3://bkt/a/*",target="s3://bkt/a/y",level="danger"} 1`)
	assert.Contains(t, text, `verso_last_run_exit_code{command="audit",config="s3://bkt/a/*"} 4`)
	assert.Contains(t, text, `verso_last_success_timestamp_seconds{command="audit",config="s3://bkt/a/*"}`)
}

func TestAnAuditNeedsNoRightToChangeAnything(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("db/2026-03-09.sql: v1", "db/2026-03-10.sql: v1")
	sh.setLifecycle("db/", 400, 30)
	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:PutObject", "s3:DeleteObject", "s3:DeleteObjectVersion", "s3:GetObject", "s3:ListBucket"}})
	sh.run(0, "audit s3://bkt/db --name %Y-%m-%d.sql --keep-last 1 --exit-code")
	assert.Equal(t, 2, sh.countEntries())
}
