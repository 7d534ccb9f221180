package audits

import (
	"bytes"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	raw "google.golang.org/api/storage/v1"

	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
	"github.com/versofs/versofs/vfs/report"
	"github.com/versofs/versofs/vfs/retention"
)

const (
	danger    = report.LevelDanger
	unchecked = report.LevelUnchecked
	advice    = report.LevelAdvice
	fine      = report.LevelFine
)

var (
	aMonth      = retention.Policy{Within: 30 * day}
	etcd        = retention.EtcdManagerLayout()
	twoYears, _ = retention.EtcdManagerPolicy(nil)
)

func onBothClouds(t *testing.T, test func(b *bucket)) {
	t.Run("S3", func(t *testing.T) { test(onS3(t)) })
	t.Run("GCS", func(t *testing.T) { test(onGCS(t)) })
}

func TestEachStoreSaysWhatItCannotTell(t *testing.T) {
	for backend, want := range map[string][3]report.Level{
		stores.Memfs: {fine, fine, fine},
		stores.S3:    {fine, fine, fine},
		stores.GCS:   {fine, fine, fine},
		stores.Azure: {unchecked, unchecked, ""},
		stores.Vault: {fine, unchecked, ""},
		stores.Disk:  {danger, fine, ""},
	} {
		t.Run(backend, func(t *testing.T) {
			b := newBucket(t, stores.Setup{Backend: backend})
			b.ago(day, "d/f=1")
			found := b.audit("d")
			assert.Equal(t, want, [3]report.Level{found.of(report.CodeVersioning).Level, found.of(report.CodeLifecycle).Level, found.of(report.CodeUndo).Level})
		})
	}
}

func TestVersioningThatIsOffIsADanger(t *testing.T) {
	onBothClouds(t, func(b *bucket) {
		b.ago(day, "d/f=1")
		assert.Zero(b, b.audit("d").Count(danger))
		b.SetVersioning(false)
		assert.Equal(b, danger, b.audit("d").of(report.CodeVersioning).Level)
	})
}

func TestARuleThatTakesAnOldFileAsSoonAsItIsDeletedIsADanger(t *testing.T) {
	b := onGCS(t)
	b.ago(40*day, "d/old=1")
	b.ago(day, "d/new=1")
	b.gcsRules(gcsDelete(raw.BucketLifecycleRuleCondition{Age: aws.Int64(30), IsLive: aws.Bool(false)}))
	got := b.audit("d").of(report.CodeUndo)
	assert.Equal(t, danger, got.Level)
	assert.Equal(t, "old", got.Example)

	b.gcsRules(gcsDelete(raw.BucketLifecycleRuleCondition{DaysSinceNoncurrentTime: 30}))
	got = b.audit("d").of(report.CodeUndo)
	assert.Equal(t, advice, got.Level)
	assert.Contains(t, got.Evidence, "30 days")
}

func TestRetainThinsAndThenFailsUnderARuleThatTakesItsBackups(t *testing.T) {
	onBothClouds(t, func(b *bucket) {
		b.nightly(6)
		b.expireAfter("db/", 3)
		res, err := b.retain(dumps, retention.Policy{Within: 5 * day})
		assert.ErrorIs(b, err, retention.ErrExpiring)
		assert.Len(b, b.Dump(), 5)
		assert.Equal(b, report.CodeBackupExpiry, res.Findings[0].Code)

		for _, harmless := range []struct {
			prefix string
			days   int32
		}{{"db/", 5}, {"db/logs/", 1}, {"dbx", 1}} {
			b.expireAfter(harmless.prefix, harmless.days)
			res, err = b.retain(dumps, retention.Policy{Within: 5 * day})
			assert.NoError(b, err, harmless)
			assert.Empty(b, res.Findings)
		}
	})
}

func TestARuleThatSuitsThePolicyStillTakesPinsAndTheLastBackup(t *testing.T) {
	b := onS3(t)
	b.nightly(3)
	b.expireAfter("", 30)
	found := b.auditBackups(dumps, aMonth)
	assert.Zero(t, found.Count(danger))
	assert.Equal(t, time.Date(2026, 4, 10, 0, 0, 0, 0, time.UTC), found.of(report.CodeLastBackup).Time)

	pinned := retention.Policy{Within: 30 * day, Pins: []string{"2026-03-09T03.sql"}}
	got := b.auditBackups(dumps, pinned).of(report.CodeBackupExpiry)
	assert.True(t, got.Certain)
	assert.Equal(t, "2026-03-09T03.sql", got.Example)
}

func TestAWritersClockThatIsAheadMakesNoRuleTooShort(t *testing.T) {
	b := onGCS(t)
	b.ago(2*day, "db/"+dumpAt(now.Add(-2*day+5*time.Hour))+"=dump")
	b.expireAfter("db/", 30)
	_, err := b.retain(dumps, aMonth)
	assert.NoError(t, err)
}

func TestControlFilesMustOutlastEveryRule(t *testing.T) {
	onBothClouds(t, func(b *bucket) {
		b.etcd(3)
		b.ago(time.Hour, "db/control/2026-03-10T11:00:00Z-000000/_command.json={}")
		assert.Zero(b, b.auditBackups(etcd, twoYears).Count(danger))

		b.expireAfter("db/", 1000)
		found := b.auditBackups(etcd, twoYears)
		assert.Equal(b, fine, found.of(report.CodeBackupExpiry).Level)
		assert.EqualValues(b, 2, found.of(report.CodeControlExpiry).Count)
		assert.Equal(b, danger, b.audit("db").of(report.CodeControlExpiry).Level, "without a layout")
		_, err := b.retain(etcd, twoYears)
		assert.ErrorIs(b, err, retention.ErrExpiring)

		b.expireAfter("db/2", 1000)
		_, err = b.retain(etcd, twoYears)
		assert.NoError(b, err)
	})
}

func TestAMissingControlFileIsADangerBesideBackups(t *testing.T) {
	b := onS3(t)
	b.etcd(2)
	b.ago(time.Hour, "-db/control/etcd-cluster-created")
	got := b.auditBackups(etcd, twoYears).of(report.CodeControlFiles)
	assert.Equal(t, danger, got.Level)
	assert.Equal(t, "control/etcd-cluster-created", got.Example)
	assert.Contains(t, got.Remedy, "Undelete")
}

func TestWithoutTheRightToTheRulesS3IsAskedAboutEachFile(t *testing.T) {
	b := onS3(t)
	b.etcd(6)
	b.expireAfter("db/", 7)
	known := b.auditBackups(etcd, twoYears)
	b.denyRules()
	told := b.auditBackups(etcd, twoYears)
	assert.Equal(t, unchecked, told.of(report.CodeLifecycle).Level)
	assert.Zero(t, told.of(report.CodeUndo))
	for _, code := range []report.Code{report.CodeBackupExpiry, report.CodeControlExpiry} {
		want, got := known.of(code), told.of(code)
		want.Evidence = got.Evidence
		assert.Equal(t, want, got)
		assert.Equal(t, "tidy up", got.Rule)
	}
	_, err := b.retain(etcd, twoYears)
	assert.ErrorIs(t, err, retention.ErrExpiring)

	b.denyRules("s3:GetObject")
	blind := b.auditBackups(etcd, twoYears)
	assert.Equal(t, unchecked, blind.of(report.CodeBackupExpiry).Level)
	assert.Equal(t, unchecked, blind.of(report.CodeControlExpiry).Level)
	_, err = b.retain(etcd, twoYears)
	assert.NoError(t, err)
}

func TestLookingForRulesCostsRetainFewRequests(t *testing.T) {
	b := onS3(t)
	b.etcd(100)
	free, err := b.retain(etcd, twoYears)
	require.NoError(t, err)
	b.denyRules()
	denied, err := b.retain(etcd, twoYears)
	require.NoError(t, err)
	assert.Empty(t, denied.Findings)
	assert.LessOrEqual(t, denied.Report.Requests, free.Report.Requests+8)
}

func TestUnreadRulesOnGCSAreNotFine(t *testing.T) {
	b := onGCS(t)
	b.nightly(2)
	b.ago(time.Hour, "db/x=1", "-db/x")
	b.denyRules()
	found := b.auditBackups(dumps, aMonth)
	for _, code := range []report.Code{report.CodeVersioning, report.CodeLifecycle, report.CodeLocks} {
		assert.Equal(t, unchecked, found.of(code).Level, code)
	}
	assert.Zero(t, found.of(report.CodeBackupExpiry))
	assert.Empty(t, found.Unfreed)
}

func TestARuleByTagsTakesOnlyTheBackupsThatHaveThem(t *testing.T) {
	b := onS3(t)
	b.nightly(2)
	rule := expire("", 7)
	rule.Filter = &types.LifecycleRuleFilter{Tag: &types.Tag{Key: aws.String("keep"), Value: aws.String("no")}}
	b.s3Rules(rule)
	assert.Equal(t, fine, b.auditBackups(dumps, aMonth).of(report.CodeBackupExpiry).Level)

	b.seedS3(s3test.Version{Key: "db/" + dumpAt(now), Size: 4, Header: tagged("keep=no")})
	assert.EqualValues(t, 1, b.auditBackups(dumps, aMonth).of(report.CodeBackupExpiry).Count)
	b.S3.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObjectTagging"}})
	assert.Equal(t, unchecked, b.auditBackups(dumps, aMonth).of(report.CodeBackupExpiry).Level)
}

func TestOnGCSAHoldOrACustomTimeMakesNoRuleCertain(t *testing.T) {
	b := onGCS(t)
	b.Put("db/"+dumpAt(now), "dump", vfs.Lock{LegalHold: true})
	b.expireAfter("db/", 7)
	assert.Equal(t, fine, b.auditBackups(dumps, aMonth).of(report.CodeBackupExpiry).Level)

	b.nightly(1)
	b.gcsRules(gcsDelete(raw.BucketLifecycleRuleCondition{DaysSinceCustomTime: 1}))
	assert.Equal(t, unchecked, b.auditBackups(dumps, aMonth).of(report.CodeBackupExpiry).Level)
	_, err := b.retain(dumps, aMonth)
	assert.NoError(t, err)
}

// rewording changes the text of the rules on their way.
type rewording struct {
	http.RoundTripper
	from, to string
}

func (w rewording) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := w.RoundTripper.RoundTrip(req)
	if err != nil || !req.URL.Query().Has("lifecycle") {
		return resp, err
	}
	body, err := io.ReadAll(resp.Body)
	body = bytes.ReplaceAll(body, []byte(w.from), []byte(w.to))
	resp.Body = io.NopCloser(bytes.NewReader(body))
	resp.ContentLength = int64(len(body))
	return resp, err
}

func TestRulesThatAreNotUnderstoodAreNotFine(t *testing.T) {
	for from, to := range map[string]string{
		"</Rule>":                  "<DelMarkerExpiration><Days>1</Days></DelMarkerExpiration></Rule>",
		"<Status>Enabled</Status>": "<Action><Delete/></Action>",
		"LifecycleConfiguration":   "ListBucketResult",
	} {
		b := newBucket(t, stores.Setup{Backend: stores.S3, Through: func(server http.RoundTripper) http.RoundTripper { return rewording{server, from, to} }})
		b.ago(day, "d/f=1")
		b.expireAfter("d/", 100)
		found := b.audit("d")
		assert.Equal(t, unchecked, found.of(report.CodeLifecycle).Level, to)
		assert.Zero(t, found.of(report.CodeUndo), to)
	}
}

func TestInAHistoryCopyRulesGoByTheTimeOfCopying(t *testing.T) {
	source := onS3(t)
	source.nightly(20)
	b := onS3(t)
	b.clock = time.Now()
	_, err := mirror.Sync(t.Context(), source.Root.Join("db"), b.Root.Join("db"), mirror.Options{History: true})
	require.NoError(t, err)

	// By the original times, this rule would be too short.
	b.expireAfter("db/2", 25)
	_, err = b.retain(dumps, aMonth)
	assert.NoError(t, err)
	assert.Equal(t, fine, b.audit("db").of(report.CodeRecordExpiry).Level)

	b.expireAfter("db/", 25)
	assert.Equal(t, danger, b.audit("db").of(report.CodeRecordExpiry).Level)
	res, err := b.retain(dumps, aMonth)
	assert.ErrorIs(t, err, retention.ErrExpiring)
	require.Len(t, res.Findings, 1)
	assert.Equal(t, report.CodeRecordExpiry, res.Findings[0].Code)
}

func TestABucketWithLocksNeedsALockedBackup(t *testing.T) {
	for _, backend := range []string{stores.S3, stores.GCS} {
		t.Run(backend, func(t *testing.T) {
			plain := newBucket(t, stores.Setup{Backend: backend})
			plain.nightly(2)
			assert.Equal(t, advice, plain.auditBackups(dumps, aMonth).of(report.CodeLocks).Level)

			b := newBucket(t, stores.Setup{Backend: backend, Locks: true})
			b.nightly(20)
			assert.Equal(t, danger, b.auditBackups(dumps, aMonth).of(report.CodeLocks).Level)
			b.Put("db/"+dumpAt(now.Add(-25*day)), "dump", vfs.Lock{Mode: vfs.Governance, RetainUntil: now.Add(day)})
			assert.Equal(t, advice, b.auditBackups(dumps, aMonth).of(report.CodeLocks).Level)
			b.Put("db/"+dumpAt(now.Add(-2*day)), "dump", vfs.Lock{Mode: vfs.Governance, RetainUntil: now.Add(day)})
			assert.Equal(t, fine, b.auditBackups(dumps, aMonth).of(report.CodeLocks).Level)
			if b.S3 != nil {
				b.S3.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObjectRetention"}})
				assert.Equal(t, unchecked, b.auditBackups(dumps, aMonth).of(report.CodeLocks).Level)
			}
		})
	}
}

func TestABackupThatWasWrittenOverIsADangerUntilItIsRestored(t *testing.T) {
	onBothClouds(t, func(b *bucket) {
		level := func() report.Level { return b.auditBackups(dumps, aMonth).of(report.CodeRewritten).Level }
		b.nightly(2)
		key := "db/2026-03-09T03.sql"
		b.ago(3*time.Hour, key+"=dump")
		assert.Equal(b, fine, level(), "the same bytes again")
		b.ago(2*time.Hour, key+"=evil")
		assert.Equal(b, danger, level())
		_, err := vfs.RestoreTree(b.Context(), b.Root.Join("db"), now.Add(-150*time.Minute))
		require.NoError(b, err)
		assert.Equal(b, fine, level())
	})
}

func TestBackupsHaveStoppedOnceTheyMissTheirSchedule(t *testing.T) {
	for name, c := range map[string]struct {
		hours  []time.Duration
		maxAge time.Duration
		want   report.Level
	}{
		"hourly, and a short outage": {[]time.Duration{22, 21, 20}, 0, fine},
		"hourly, and a day missed":   {[]time.Duration{28, 27, 26}, 0, danger},
		"weekdays, on a Monday":      {[]time.Duration{238, 166, 142, 118, 94, 70}, 0, fine},
		"weekly":                     {[]time.Duration{500, 332, 164}, 0, fine},
		"nightly, thinned to months": {[]time.Duration{1700, 1000, 224, 200}, 0, danger},
		"past the policy's limit":    {[]time.Duration{22, 21, 20}, 2 * time.Hour, danger},
		"within the policy's limit":  {[]time.Duration{28, 27, 26}, 2 * day, fine},
		"none":                       {nil, 0, danger},
	} {
		t.Run(name, func(t *testing.T) {
			b := onS3(t)
			for _, hours := range c.hours {
				b.ago(hours*time.Hour, "db/"+dumpAt(now.Add(-hours*time.Hour))+"=dump")
			}
			assert.Equal(t, c.want, b.auditBackups(dumps, retention.Policy{Last: 10, MaxAge: c.maxAge}).of(report.CodeBackupAge).Level)
		})
	}
}

func TestHiddenDataIsCountedByClassAndAge(t *testing.T) {
	b := onS3(t)
	b.seedS3(s3test.Version{Key: "d/a", Size: 5, ModTime: now.Add(-500 * day), Header: http.Header{"X-Amz-Storage-Class": {"GLACIER"}}})
	b.ago(400*day, "d/a=22", "d/logs/b=1")
	b.ago(30*day, "d/a=333", "-d/logs/b")
	b.ago(day, "-d/a")
	rule := expire("d/logs/", 1)
	rule.Expiration = nil
	rule.NoncurrentVersionExpiration = &types.NoncurrentVersionExpiration{NoncurrentDays: aws.Int32(90)}
	b.s3Rules(rule)
	assert.Equal(t, []report.Unfreed{
		{Class: "GLACIER", Age: "over 1y", Versions: 1, Bytes: 5},
		{Class: "STANDARD", Age: "under 30d", Versions: 1, Bytes: 3},
		{Class: "STANDARD", Age: "30d to 90d", Versions: 1, Bytes: 2},
	}, b.audit("d").Unfreed)
}
