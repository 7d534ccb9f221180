package audits

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/report"
	"github.com/versofs/versofs/vfs/retention"
)

// dump stores a backup of some age, and returns its key.
func (b *bucket) dump(age time.Duration) string {
	key := "db/" + dumpAt(now.Add(-age))
	b.ago(age, key+"="+strings.Repeat("x", 32<<10))
	return key
}

func TestABackupThatWasEmptiedOrReplacedByANoteIsRewritten(t *testing.T) {
	b := onS3(t)
	b.dump(4 * day)
	b.Seed(b.dump(3*day)+"=pay me", b.dump(2*day)+"=")
	b.dump(day)
	found := b.auditBackups(dumps, aMonth)
	assert.EqualValues(t, 2, found.of(report.CodeRewritten).Count)
	assert.Contains(t, found.of(report.CodeHiddenData).Remedy, "Do not prune")
}

func TestAPinnedBackupMustOutlastTheRulesHoweverSmall(t *testing.T) {
	b := onS3(t)
	b.dump(3 * day)
	small := dumpAt(now.Add(-2 * day))
	b.ago(2*day, "db/"+small+"=")
	b.dump(day)
	b.expireAfter("db/", 40)
	assert.Equal(t, small, b.auditBackups(dumps, retention.Policy{Within: 30 * day, Pins: []string{small}}).of(report.CodeBackupExpiry).Example)
}

func TestOnGCSRenewedLocksHoldOnlyAsLongAsTheRuleByAge(t *testing.T) {
	b := newBucket(t, stores.Setup{Backend: stores.GCS, Locks: true})
	b.nightly(3)
	b.expireAfter("db/", 5)
	policy := retention.Policy{Within: 7 * day, LockMode: vfs.Governance, LockFor: 4 * day}
	_, err := b.retain(dumps, policy)
	require.NoError(t, err)
	policy.Daily.Count = 90
	_, err = b.retain(dumps, policy)
	require.ErrorIs(t, err, retention.ErrExpiring)
}

func TestARuleByCountIsFineOnlyAtAKnownPace(t *testing.T) {
	b := onS3(t)
	level := func(days int32) report.Level {
		b.expireAfter("db/", days)
		return b.auditBackups(dumps, retention.Policy{Last: 2}).of(report.CodeBackupExpiry).Level
	}
	b.dump(7*day + time.Hour)
	assert.Equal(t, report.LevelUnchecked, level(10))
	b.dump(time.Hour)
	assert.Equal(t, report.LevelDanger, level(10))
	assert.Equal(t, report.LevelFine, level(14))
}

func TestANodeThatIsAboutToExpireFailsNoJob(t *testing.T) {
	b := onS3(t)
	for node, ages := range map[string][]time.Duration{"a": {2 * day, day, time.Hour}, "b": {7 * day, 6 * day}} {
		for _, age := range ages {
			b.ago(age, fmt.Sprintf("db/%s-%s=dump", node, dumpAt(now.Add(-age))))
		}
	}
	b.expireAfter("db/", 32)
	layout := retention.Layout{Pattern: `(?P<node>[ab])-(?P<time>[^/]+)\.sql`, TimeFormat: dumps.TimeFormat}
	policy := retention.Policy{Daily: retention.Periods{Count: 30}}
	_, err := b.retain(layout, policy)
	require.ErrorIs(t, err, retention.ErrExpiring)
	policy.ExpireIdle = 7 * day
	res, err := b.retain(layout, policy)
	require.NoError(t, err)
	assert.Empty(t, res.Findings)
}

func TestDeletedBackupsThatThePolicyWantsAreADanger(t *testing.T) {
	b := onS3(t)
	b.Seed("-" + b.dump(40*day))
	b.dump(day)
	assert.Zero(t, b.auditBackups(dumps, aMonth).of("deleted-backups"))
	b.Seed("-" + b.dump(2*day))
	rule := expire("db/", 100)
	rule.NoncurrentVersionExpiration = &types.NoncurrentVersionExpiration{NoncurrentDays: aws.Int32(1)}
	b.s3Rules(rule)
	f := b.auditBackups(dumps, aMonth).of("deleted-backups")
	assert.Equal(t, []any{report.LevelDanger, int64(1), "tidy up"}, []any{f.Level, f.Count, f.Rule})
}

func TestGraceSparesWhatARuleHasHiddenAndThePolicyWants(t *testing.T) {
	for _, rules := range []string{"none", "readable", "denied"} {
		b := onS3(t)
		unwanted := b.dump(40 * day)
		wanted := b.dump(20 * day)
		b.ago(12*day, "-"+unwanted, "-"+wanted)
		b.dump(day)
		if rules != "none" {
			b.expireAfter("db/", 7)
		}
		if rules == "denied" {
			b.denyRules()
		}
		_, err := b.retain(dumps, retention.Policy{Within: 30 * day, Grace: day})
		assert.Equal(t, rules != "none", err != nil, "%s: %v", rules, err)
		assert.Equal(t, rules != "none", len(b.Dump()[wanted]) > 0, rules)
		assert.Empty(t, b.Dump()[unwanted], rules)
	}
}

func TestRetainSaysWhichRuleItCouldNotCheck(t *testing.T) {
	b := onS3(t)
	b.nightly(3)
	rule := expire("db/", 7)
	rule.Filter = &types.LifecycleRuleFilter{Tag: &types.Tag{Key: aws.String("k"), Value: aws.String("v")}}
	b.s3Rules(rule)
	b.S3.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObjectTagging"}})
	res, err := b.retain(dumps, aMonth)
	require.NoError(t, err)
	require.Len(t, res.Findings, 1)
	assert.Equal(t, report.LevelUnchecked, res.Findings[0].Level)
	assert.NotContains(t, res.Findings[0].Evidence, "tags=false")

	b.denyRules("s3:GetObject")
	res, err = b.retain(dumps, aMonth)
	require.NoError(t, err)
	assert.Empty(t, res.Findings)
}

func TestLocksAreFineOnlyIfARecentBackupHasOneThatLasts(t *testing.T) {
	for lasts, want := range map[time.Duration]report.Level{30 * time.Second: report.LevelDanger, day: report.LevelAdvice} {
		b := newBucket(t, stores.Setup{Backend: stores.S3, Locks: true})
		b.Put("db/"+dumpAt(now.Add(-9*day)), "dump", vfs.Lock{Mode: vfs.Governance, RetainUntil: now.Add(lasts)})
		b.nightly(4)
		assert.Equal(t, want, b.auditBackups(dumps, aMonth).of(report.CodeLocks).Level)
		assert.Equal(t, report.LevelAdvice, b.audit("db").of(report.CodeLocks).Level)
	}
}
