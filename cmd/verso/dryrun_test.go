package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func TestPlansSayWhatAnOperatorNeeds(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/accident: m v1", "d/kept: v2 v1", "d/new: v1")
	sh.store(s3test.Version{Key: "d/secret", Body: []byte("v1"), ModTime: testNow.Add(-90 * day)},
		s3test.Version{Key: "d/secret", DeleteMarker: true, ModTime: testNow.Add(-80 * day)})

	var changed []string
	for _, e := range sh.runJSON(exitDone, "versions -r s3://bkt/d --since 1d").Entries {
		changed = append(changed, e.Name+" "+e.Type)
	}
	require.Equal(t, []string{"accident marker", "kept version", "new version"}, changed)
	require.Contains(t, sh.run(exitDone, "versions s3://bkt/d/kept --since 1h").errOut, "has changed since")

	undelete := sh.run(exitDone, "undelete -r s3://bkt/d")
	require.Contains(t, undelete.out, "would restore secret (2 B), deleted 2025-12-20T12:00:00Z")
	require.Contains(t, undelete.errOut, "(deleted from 2025-12-20T12:00:00Z to 2026-03-09T12:00:00Z); --since")
	require.Equal(t, testNow.Add(-day), sh.runJSON(exitDone, "undelete s3://bkt/d/accident --list").Entries[0].DeletedAt)

	require.Contains(t, sh.run(exitDone, "restore -r s3://bkt/d --at 36h").errOut, "1 file did not exist at 2026-03-09T00:00:00Z; --delete")
	require.Zero(t, sh.runJSON(exitDone, "restore -r s3://bkt/d --at 36h --exclude new").Newer)
	require.Contains(t, sh.run(exitDone, "prune s3://bkt/d --keep 0").errOut, "the last copy of 2 deleted files")

	du := sh.run(exitDone, "du s3://bkt/d").out
	require.Contains(t, du, "replaced or deleted from 2025-12-20T12:00:00Z to 2026-03-09T12:00:00Z")
	require.Contains(t, du, "--deleted --older-than 30d")
	sh.paste(exitDone, sh.paste(exitDone, du).out)
	sh.holds("d/accident: m v1", "d/kept: v2 v1", "d/new: v1")
}

func TestLockPlanSaysWhatItCouldNotRead(t *testing.T) {
	const lock = "lock s3://bkt/k --mode compliance --for 1d"
	sh := newShell(t, s3test.Versioned)
	sh.seed("k: v1")
	require.NotContains(t, sh.run(exitFailed, lock).out, "--yes")

	sh = newShell(t, s3test.ObjectLock)
	sh.seed("k: v1")
	sh.run(exitDone, lock+" --yes")
	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObjectRetention", "s3:GetObjectLegalHold"}})
	require.Contains(t, sh.run(exitDone, lock).errOut, "could not read the present lock")
	sh.seed("d/db-1: v1")
	sh.store(s3test.Version{Key: "d/db-2", Body: []byte("v1"), ModTime: testNow})
	require.Contains(t, sh.run(exitDone, `retain s3://bkt/d --keep-last 1 --one-series --pattern db-\d`).errOut, "could not read locks")
	require.Contains(t, sh.run(exitLocked, "purge s3://bkt/k --yes").errOut, "s3:GetObjectRetention")
}

func TestDryRunIsAcceptedWhereverThereIsOneAndItsCommandGoesAhead(t *testing.T) {
	for _, line := range []string{
		"purge -r s3://bkt/d", "prune s3://bkt/d --keep 0", "rm -r s3://bkt/d", "rm s3://bkt/d/2001", "undelete -r s3://bkt/d",
		"restore -r s3://bkt/d --at 36h", "sync s3://bkt/d s3://bkt/e", "retain s3://bkt/d" + byNumber,
		"lock s3://bkt/d/2001 --hold", "lock s3://bkt/d/2001 --mode governance --for 1d",
	} {
		sh := newShell(t, s3test.ObjectLock)
		sh.seed("d/2001: v2 v1", "d/2002: v2", "d/gone: m v1")
		dump := func() []s3test.Version {
			versions, err := sh.server.Versions("bkt", "")
			require.NoError(t, err)
			return versions
		}
		before := dump()
		sh.run(exitDone, line+" -n")
		dry := sh.run(exitDone, line+" --dry-run")
		require.Equal(t, before, dump(), line)
		sh.paste(exitDone, dry.out)
		require.NotEqual(t, before, dump(), line)
	}
}

func TestADryRunMayLookAtAWholeBucket(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("gone: m v1", "live: v1")
	dry := sh.run(exitDone, "purge -r s3://bkt --deleted")
	require.Contains(t, dry.errOut, "is a whole bucket")
	require.Equal(t, "--allow-root", sh.runJSON(exitUsage, "purge -r s3://bkt --deleted --yes").Error.Flag)
	job, _ := sh.job("--shards 2 -- purge -r s3://bkt --deleted")
	require.NotContains(t, job.args(), "--allow-root")
	sh.report(exitDone, sh.runPods(job)...)
	sh.holds("gone: m v1", "live: v1")
	sh.paste(exitDone, dry.out)
	sh.holds("live: v1")
}

func TestADryRunsEntriesSayThatTheyAreOne(t *testing.T) {
	for _, line := range []string{"purge -r s3://bkt/d --list", "retain s3://bkt/d" + byNumber} {
		sh := newShell(t, s3test.Versioned)
		sh.seed("d/2001: v", "d/2002: v")
		require.True(t, sh.runJSON(exitDone, line).Entries[0].DryRun, line)
		require.False(t, sh.runJSON(exitDone, line+" --yes").Entries[0].DryRun, line)
	}
}
