package main

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func TestAgesGoByTheStoresClock(t *testing.T) {
	for _, skew := range []time.Duration{40 * day, -40 * day} {
		sh := newShell(t, s3test.ObjectLock)
		sh.Now = func() time.Time { return testNow.Add(skew) }
		sh.seed("d/gone: m v1", "d/k: v2 v1")
		sh.run(0, "purge -r s3://bkt/d --deleted --older-than 30d --yes")
		sh.run(0, "prune s3://bkt/d --older-than 30d --yes")
		sh.holds("d/gone: m v1", "d/k: v2 v1")

		assert.Equal(t, "v1", sh.run(0, "cat s3://bkt/d/k --at 36h").out)
		assert.Equal(t, "gone\nk\n", sh.run(0, "ls s3://bkt/d --at 36h").out)
		sh.run(0, "undelete -r s3://bkt/d --since 2h --yes")
		sh.holds("d/gone: m v1", "d/k: v2 v1")
		sh.run(0, "undelete -r s3://bkt/d --since 30h --yes")
		assert.Contains(t, sh.run(0, "restore -r s3://bkt/d --at 36h").out, "--at 2026-03-09T00:00:00Z")
		sh.run(0, "restore s3://bkt/d/k --at 36h --yes")
		sh.holds("d/gone: v1 m v1", "d/k: v1 v2 v1")

		assert.True(t, sh.runJSON(0, "lock s3://bkt/d/k --mode governance --for 7d").Lock.Active)
		versions, err := sh.server.Versions("bkt", "d/k")
		require.NoError(t, err)
		assert.Equal(t, testNow.Add(7*day), versions[0].RetainUntil.UTC())
	}
}

func TestAStoreWhoseClockIsAheadLosesNothingByAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(testNow.Add(-40 * day)))
		sh := newShell(t, s3test.Versioned)
		sh.seed("d/2001: v2 v1", "d/2002: v")
		sh.beginUpload("d/k", 2*time.Hour)
		for _, line := range []string{
			`retain s3://bkt/d --each --pattern \d+ --keep-within 1h`, "prune s3://bkt/d --keep-within-daily 1h", "purge -r s3://bkt/d --uploads --older-than 1h",
		} {
			assert.Contains(t, sh.run(1, line+" --yes").errOut, "the store's clock says")
		}
		sh.holds("d/2001: v2 v1", "d/2002: v")
		assert.Len(t, sh.uploadKeys(""), 1)
	})
}

func TestLockingNeedsNoRightToList(t *testing.T) {
	sh := newShell(t, s3test.ObjectLock)
	sh.seed("k: v1")
	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:ListBucketVersions"}})
	assert.Contains(t, sh.run(0, "lock s3://bkt/k --mode governance --for 7d").errOut, "this machine's clock")
	assert.True(t, sh.runJSON(0, "lock s3://bkt/k --mode governance --until 2099-01-01").Lock.Active)
}

func TestEveryCommandDatesADeletionByItsFirstMarker(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/k: m m v1")
	for _, url := range []string{"s3://bkt/d", "s3://bkt/d/k"} {
		assert.Equal(t, testNow.Add(-2*day), sh.runJSON(0, "ls --deleted", url).Entries[0].DeletedAt)
	}
	for age, deletedBefore := range map[string]bool{"47h": true, "49h": false} {
		assert.Equal(t, deletedBefore, sh.runJSON(0, "purge -r s3://bkt/d --deleted --older-than", age).Removed.Files == 1)
		assert.Equal(t, deletedBefore, sh.runJSON(0, "undelete -r s3://bkt/d --since", age).Restored.Files == 0)
	}
}
