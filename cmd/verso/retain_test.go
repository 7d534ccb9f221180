package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func backupKeys(taken time.Time) []string {
	name := "etcd/" + taken.UTC().Format(time.RFC3339) + "-000001/"
	return []string{name + "etcd.backup.gz", name + "_etcd_backup.meta"}
}

func TestThePresetsPlanStaysShortAndIsCarriedOut(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many backups")
	}
	sh := newShell(t, s3test.Versioned)
	sh.Getenv = func(name string) string {
		return map[string]string{"ETCD_MANAGER_HOURLY_BACKUPS_RETENTION": "24h", "ETCD_MANAGER_DAILY_BACKUPS_RETENTION": "5d"}[name]
	}
	versions := []s3test.Version{{Key: "etcd/control/spec", Size: 1}}
	for i := range 1000 {
		for _, key := range backupKeys(testNow.Add(-time.Minute - time.Duration(i)*15*time.Minute)) {
			versions = append(versions, s3test.Version{Key: key, Size: 1 << 20})
		}
	}
	sh.store(versions...)
	dry := sh.run(0, "retain s3://bkt/etcd --preset etcd-manager --verify none")
	assert.Less(t, strings.Count(dry.out, "\n"), 20)
	for _, want := range []string{`keep +4 .*younger than 1h`, `keep +23 .*oldest of its hour`, `keep +5 .*oldest of its day`, `remove +968 +1.9 GiB`, `control/spec`} {
		assert.Regexp(t, want, dry.out)
	}
	assert.Contains(t, dry.out, "one for each hour for 1d, and one for each day for 5d")
	assert.Equal(t, "too-many", sh.runJSON(1, "retain s3://bkt/etcd --preset etcd-manager --verify none --max-remove 50% --yes").Error.Kind)
	require.Equal(t, 2001, sh.countEntries())
	sh.paste(0, dry.out)
	assert.Equal(t, 1+2*32, sh.countEntries())
	assert.Contains(t, sh.run(0, "retain s3://bkt/etcd --preset etcd-manager --verify none --yes").out, "Nothing to do")
}

func TestThePresetsVariablesAreRefusedIfTheyCouldMeanMonths(t *testing.T) {
	for _, variable := range []string{"ETCD_MANAGER_HOURLY_BACKUPS_RETENTION", "ETCD_MANAGER_DAILY_BACKUPS_RETENTION"} {
		sh := newShell(t, s3test.Versioned)
		sh.Getenv = func(name string) string { return map[string]string{variable: "6m\n"}[name] }
		assert.Regexp(t, variable+".*minutes or months", sh.run(2, "retain s3://bkt/etcd --preset etcd-manager --yes").errOut)
	}
}

func TestHidingABackupIsReportedAsAChange(t *testing.T) {
	sh := newShell(t, s3test.ObjectLock)
	sh.seed("d/old: v")
	sh.store(s3test.Version{Key: "d/new", Body: []byte("w"), ModTime: testNow})
	sh.run(0, "lock s3://bkt/d/old --hold")
	out := sh.run(0, "retain s3://bkt/d --one-series --pattern .* --keep-last 1 --hide-locked --grace 1d --yes").out
	assert.Contains(t, out, "Hidden: 1 backup")
	assert.NotContains(t, out, "No change")
	sh.holds("d/new: w", "d/old: m v")
}

func TestRetainTakesALayoutGroupsPinsAndGrace(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("k3s/a-1767225600: v", "k3s/a-1767229200: v", "k3s/a-1767232800: v", "k3s/a-1767236400: m v", "k3s/b-1767225600: v", "k3s/notes: v")
	const line = `retain s3://bkt/k3s --pattern (?P<group>.)-(?P<time>\d+) --time-format unix --keep-last 1 --pin a-1767225600 --yes`
	sh.run(0, line)
	sh.holds("k3s/a-1767225600: v", "k3s/a-1767232800: v", "k3s/a-1767236400: m v", "k3s/b-1767225600: v", "k3s/notes: v")
	r := sh.runJSON(0, line+" --grace 1h")
	assert.Equal(t, backupCounts{Kept: 3, Removed: 1, IgnoredFiles: 1}, *r.Backups)
	assert.Equal(t, "pinned", r.Entries[0].Reason)
	sh.holds("k3s/a-1767225600: v", "k3s/a-1767232800: v", "k3s/b-1767225600: v", "k3s/notes: v")
}

func TestRetainNamesTheFlagThatSettlesADoubt(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a-1767225600: v", "d/b-1767225700: v", "d/a-1767225800: v")
	sh.store(s3test.Version{Key: "d/a-1767225900"})
	const line = `retain s3://bkt/d --pattern .-(?P<time>\d+) --time-format unix --keep-last 1 --yes`
	assert.Regexp(t, "b-1767225700.*two series.*add --one-series", sh.run(2, line).errOut)
	require.Equal(t, 4, sh.countEntries())
	assert.Contains(t, sh.run(0, line+" --one-series").errOut, "1 empty backup, such as a-1767225900")
	assert.Equal(t, 2, sh.countEntries())

	sh.seed("iso/2026-02-10: v", "iso/2026-02-28: v")
	assert.Regexp(t, "day and month swapped.*--time-format", sh.run(2, "retain s3://bkt/iso --pattern (?P<time>.+) --time-format 2006-02-01 --keep-last 1 --yes").errOut)
}

func TestRetainOfNothingFailsUnlessThatIsExpected(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("new/control/spec: v", "file: v")
	const line = "retain --preset etcd-manager --yes"
	assert.Contains(t, sh.run(0, line, "s3://bkt/new").out, "no backup has been taken yet")
	for _, url := range []string{"s3://bkt/typo", t.TempDir(), t.TempDir() + "/unmounted"} {
		assert.Contains(t, sh.run(1, line, url).errOut, "--allow-empty")
		sh.run(0, line+" --allow-empty", url)
	}
	assert.Contains(t, sh.run(1, line+" --allow-empty", "s3://bkt/file").errOut, "is a file")
}

func TestWaitingForALockThatEndsIsASuccess(t *testing.T) {
	locked := s3test.Version{Key: "d/2001", Size: 1, LockMode: "COMPLIANCE", RetainUntil: testNow.Add(7 * day)}
	held := locked
	held.LegalHold = true
	for name, c := range map[string]struct {
		old    s3test.Version
		denied []string
		exit   int
	}{
		"a period":       {locked, nil, exitDone},
		"a hold too":     {held, nil, exitLocked},
		"an unknown end": {locked, []string{"s3:GetObjectRetention", "s3:GetObjectLegalHold"}, exitLocked},
	} {
		t.Run(name, func(t *testing.T) {
			sh, file := newShell(t, s3test.ObjectLock), t.TempDir()+"/verso.prom"
			sh.store(c.old, s3test.Version{Key: "d/2002", Size: 1})
			sh.server.SetQuirks(s3test.Quirks{Deny: c.denied})
			out := sh.run(c.exit, "retain s3://bkt/d --yes --metrics-file "+file+byNumber).out
			waits := c.exit == exitDone
			assert.Equal(t, waits, strings.Contains(out, "Waiting for a lock to end: 1 backup"))
			assert.Equal(t, waits, strings.Contains(sh.read(file), "verso_last_success_timestamp_seconds"))
			assert.Equal(t, waits, sampleOf(t, sh.read(file), "backups_waiting") == "1")
			assert.Equal(t, waits, sh.runJSON(c.exit, "retain s3://bkt/d --each --yes"+byNumber).TargetCounts.Done == 1)
			assert.Equal(t, 2, sh.countEntries())
		})
	}
}

func TestATargetCanTurnADefaultOff(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/2001: v", "d/2002: m v", "d/2003: v")
	config := "defaults: {pattern: '(?P<time>.+)', time-format: '2006', keep-last: 1, keep-yearly: 9, grace: 1h, max-age: 1h}\n" +
		"targets: [{url: s3://bkt/d, keep-yearly: off, grace: off, max-age: false}]"
	sh.run(0, "retain --yes --config", sh.file(config))
	sh.holds("d/2002: m v", "d/2003: v")
	sh.run(0, "retain s3://bkt/d --yes --grace off --max-age off --expire-idle off"+byNumber)
}

func TestRetainWarnsOfACollapseInSize(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.store(s3test.Version{Key: "d/1767225600", Size: 100_000})
	sh.store(s3test.Version{Key: "d/1767225700", Size: 20})
	const line = `retain s3://bkt/d --pattern (?P<time>\d+) --time-format unix --keep-last 1 --yes`
	assert.Regexp(t, "under a tenth.*1767225700.*--allow-shrink", sh.run(0, line).errOut)
	require.Equal(t, 2, sh.countEntries())
	sh.run(0, line+" --allow-shrink")
	assert.Equal(t, 1, sh.countEntries())
}

func TestRetainOnMinIOWaitsUntilTheLocksHaveEnded(t *testing.T) {
	sh, ctx := minioShell(t), t.Context()
	var lockedKeys []string
	for i, taken := range []time.Time{testNow.Add(-3 * day), testNow.Add(-2 * day), testNow.Add(-day)} {
		for _, key := range backupKeys(taken) {
			in := &s3.PutObjectInput{Bucket: aws.String("bkt"), Key: &key, Body: strings.NewReader("data")}
			if i == 0 {
				in.ObjectLockMode, in.ObjectLockRetainUntilDate = types.ObjectLockModeGovernance, aws.Time(time.Now().Add(time.Hour))
				lockedKeys = append(lockedKeys, key)
			}
			_, err := sh.client.PutObject(ctx, in)
			require.NoError(t, err)
		}
	}
	const line = "retain s3://bkt/etcd --layout etcd-manager --keep-last 1 --verify none"
	assert.Contains(t, sh.run(0, line).out, "locked in governance mode")
	assert.Equal(t, backupCounts{Kept: 1, Removed: 1, Locked: 1, Waiting: 1}, *sh.runJSON(0, line+" --yes").Backups)
	require.Equal(t, 4, sh.countEntries())

	// The locks are cut short only now, so that a slow machine cannot outlast them.
	var end time.Time
	for _, key := range lockedKeys {
		for lead := time.Second; ; lead *= 2 {
			end = time.Now().Add(lead).Truncate(time.Second).Add(time.Second)
			_, err := sh.client.PutObjectRetention(ctx, &s3.PutObjectRetentionInput{
				Bucket: aws.String("bkt"), Key: &key, BypassGovernanceRetention: aws.Bool(true),
				Retention: &types.ObjectLockRetention{Mode: types.ObjectLockRetentionModeGovernance, RetainUntilDate: &end},
			})
			if err == nil {
				break
			}
			require.True(t, time.Now().After(end), fmt.Sprint(err))
		}
	}
	<-time.After(time.Until(end) + 100*time.Millisecond) // a real server has the real clock
	sh.run(0, line+" --yes")
	assert.Equal(t, 2, sh.countEntries())
}
