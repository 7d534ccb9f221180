package retention_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

func TestBackupsAreOrderedByTimeNotByName(t *testing.T) {
	b := newBucket(t).put("snap-alpha-1767232800", "snap-zeta-1767229200", "snap-zeta-1767225600")
	b.mustRun(k3s, retention.Policy{Last: 2})
	b.holds("snap-alpha-1767232800", "snap-zeta-1767229200")
}

func TestAPolicyCountsOnlyWhatItsPatternMatches(t *testing.T) {
	b := newBucket(t).put("db-2026-01-01.gz", "db-2026-01-02.gz", "db-2026-01-01.gz.sha256", "db-2026-13-32.gz",
		"old/db-2025-01-01.gz", "shop-db-2026-02-01.gz", "shop-db-2026-02-02.gz")
	res := b.mustRun(retention.Layout{Pattern: `db-(?P<time>.*)\.gz`, TimeFormat: time.DateOnly}, keepOne)
	b.holds("db-2026-01-01.gz.sha256", "db-2026-01-02.gz", "db-2026-13-32.gz", "old/db-2025-01-01.gz", "shop-db-2026-02-01.gz", "shop-db-2026-02-02.gz")
	assert.EqualValues(t, 5, res.Plan.Ignored.Files)
}

func TestGroupingIsExplicit(t *testing.T) {
	nodes := func() *bucket {
		b := newBucket(t)
		for i := range 18 {
			b.put(fmt.Sprintf("snap-node-%d-%d", i%3, 1767225600+i))
		}
		return b
	}
	b := nodes()
	b.refuses(retention.Layout{Pattern: k3s.Pattern, TimeFormat: k3s.TimeFormat}, retention.Policy{Last: 2}, "OneSeries", "snap-node-1")
	b.mustRun(k3s, retention.Policy{Last: 2})
	b.holds("snap-node-1-1767225616", "snap-node-2-1767225617")

	b = nodes()
	b.mustRun(retention.Layout{Pattern: `snap-(?P<group>.+)-(?P<time>\d+)`, TimeFormat: retention.UnixSeconds}, keepOne)
	b.holds("snap-node-0-1767225615", "snap-node-1-1767225616", "snap-node-2-1767225617")
}

func TestAWildcardReachesOnlyAsDeepAsTheLayoutSays(t *testing.T) {
	b := newBucket(t).put("a/1", "a/2", "a/deeper/0", "b/1", "top1", "top2")
	b.mustRun(retention.Layout{Pattern: `.*`, OneSeries: true}, keepOne)
	b.holds("a/1", "a/2", "a/deeper/0", "b/1", "top2")
	b.mustRun(retention.Layout{Pattern: `(?P<group>.*)/.*`, Depth: 2}, keepOne)
	b.holds("a/2", "a/deeper/0", "b/1", "top2")
}

func TestAWidePatternDoesNotMakeANeighbourAnUnfinishedBackup(t *testing.T) {
	wide := folders
	wide.Pattern = `.*`
	b := newBucket(t).put("b1/data", "b1/extra", "control/spec").backups("b2")
	res := b.mustRun(wide, retention.Policy{Last: 1, Grace: day})
	b.holds("b2/data", "b2/meta", "control/spec")
	assert.Equal(t, retention.Ignored{Files: 1, Examples: []string{"control/spec"}}, res.Plan.Ignored)
}

func TestFindingNothingSaysSo(t *testing.T) {
	b := newBucket(t)
	empty := b.mustRun(k3s, retention.Policy{Last: 1, Pins: []string{"b1"}})
	assert.Empty(t, empty.Plan.Decisions)

	_, err := b.backups("b1").run(k3s, keepOne)
	assert.NotErrorIs(t, err, fs.ErrNotExist)
	require.ErrorIs(t, err, retention.ErrNoBackups)
	assert.ErrorContains(t, err, `none of the 2 files there, such as "b1/data"`)
	b.holds("b1/data", "b1/meta")
}

func TestIncompleteBackupsDoNotDisplaceTheLastGoodOne(t *testing.T) {
	b := newBucket(t).ago(40 * day).backups("b1").ago(3 * day).put("b2/data").ago(time.Minute).put("b3/data")
	res := b.mustRun(folders, retention.Policy{Within: 30 * day})
	assert.Equal(t, map[string]retention.Reason{"b1": "newest", "b2": "no-grace", "b3": "no-grace"}, reasons(res.Plan))
	b.holds("b1/data", "b1/meta", "b2/data", "b3/data")

	res = b.mustRun(folders, retention.Policy{Within: 30 * day, Grace: day})
	assert.Equal(t, map[string]retention.Reason{"b1": "newest", "b2": "grace-ended", "b3": "in-grace"}, reasons(res.Plan))
	b.holds("b1/data", "b1/meta", "b3/data")
}

func TestABackupFromTheFutureDoesNotDisplaceTheNewestRealOne(t *testing.T) {
	for _, policy := range []retention.Policy{{Within: day}, keepOne, {Daily: retention.Periods{Count: 1}}} {
		b := newBucket(t).put("snap-a-1767225600", "snap-a-1767229200", "snap-a-1804161600")
		b.mustRun(k3s, policy)
		b.holds("snap-a-1767229200", "snap-a-1804161600")
	}
}

func TestPinnedBackupsStay(t *testing.T) {
	for _, policy := range []retention.Policy{
		{Last: 1, Pins: []string{"b1"}},
		{Last: 1, Pins: []string{"b1/"}},
		{Last: 1, Pinned: func(b retention.Backup) (bool, error) { return b.Name == "b1", nil }},
	} {
		b := newBucket(t).backups("b1", "b2", "b3")
		assert.Equal(t, retention.KeepPinned, reasons(b.mustRun(folders, policy).Plan)["b1"])
		b.holds("b1/data", "b1/meta", "b3/data", "b3/meta")

		policy.Grace = time.Hour
		b.ago(day).softDelete("b1/meta").mustRun(folders, policy)
		b.holds("b1/data", "b1/meta (marker)", "b1/meta", "b3/data", "b3/meta")
	}
}

func TestARefusedPlanDeletesNothing(t *testing.T) {
	unreadable := errors.New("tags unreadable")
	for want, policies := range map[error][]retention.Policy{
		unreadable:           {{Last: 1, Pinned: func(retention.Backup) (bool, error) { return false, unreadable }}},
		fs.ErrInvalid:        {{}, {Pins: []string{"b1"}}, {Last: 1, Pins: []string{"B1"}}, {Last: 1, HideLocked: true}},
		retention.ErrTooMany: {{Last: 1, MaxRemove: 2}, {Last: 1, MaxShare: 0.74}},
	} {
		for _, policy := range policies {
			b := newBucket(t).backups("b1", "b2", "b3", "b4")
			_, err := b.run(folders, policy)
			assert.ErrorIs(t, err, want)
			assert.Len(t, b.stored(), 8)
		}
	}
	b := newBucket(t).backups("b1", "b2", "b3", "b4")
	b.mustRun(folders, retention.Policy{Last: 1, MaxRemove: 3, MaxShare: 0.75})
	b.holds("b4/data", "b4/meta")
}

func TestASoftDeletedBackupDoesNotCountAndGoesAfterItsGrace(t *testing.T) {
	b := newBucket(t).backups("b2", "b1").ago(2 * day).softDelete("b1/meta")
	res := b.mustRun(folders, retention.Policy{Last: 1, Grace: 3 * day})
	assert.Equal(t, map[string]retention.Reason{"b1": "in-grace", "b2": "last"}, reasons(res.Plan))
	b.holds("b1/data", "b1/meta (marker)", "b1/meta", "b2/data", "b2/meta")

	b.mustRun(folders, retention.Policy{Last: 1, Grace: day})
	b.holds("b2/data", "b2/meta")
}

func TestSoftDeletedBackupsStayIfNoneIsComplete(t *testing.T) {
	for _, deleted := range []string{"b2/meta", "b2/data"} {
		b := newBucket(t).backups("b1", "b2").put("b3/data").softDelete("b1/data", "b1/meta", deleted)
		res := b.mustRun(folders, retention.Policy{Last: 1, Grace: day})
		assert.Equal(t, retention.KeepOnlyCopy, reasons(res.Plan)["b2"])
		assert.Empty(t, res.Removals)
	}
}

func TestAMisspeltFileNameInTheLayoutRemovesNothing(t *testing.T) {
	for _, layout := range []retention.Layout{
		{Pattern: `b\d`, OneSeries: true, Folder: true, LastFile: "Meta", Required: []string{"data"}},
		{Pattern: `b\d`, OneSeries: true, Folder: true, LastFile: "meta", Required: []string{"Data"}},
	} {
		b := newBucket(t).backups("b1", "b2")
		res := b.mustRun(layout, retention.Policy{Last: 1, Grace: time.Hour})
		assert.Equal(t, map[string]retention.Reason{"b1": "none-complete", "b2": "none-complete"}, reasons(res.Plan))
		assert.Len(t, b.stored(), 4)
	}
}

func TestARemnantNeedsNoGraceOnceThePolicyWouldNotKeepIt(t *testing.T) {
	b := newBucket(t).put("b1/meta").backups("b2").put("b3/meta").backups("b4").put("b5/meta")
	res := b.mustRun(folders, retention.Policy{Last: 2})
	assert.Equal(t, map[string]retention.Reason{"b1": "remnant", "b2": "last", "b3": "no-grace", "b4": "last", "b5": "no-grace"}, reasons(res.Plan))
	b.holds("b2/data", "b2/meta", "b3/meta", "b4/data", "b4/meta", "b5/meta")
}

func TestAnEmptyDumpDoesNotDisplaceTheLastRealOne(t *testing.T) {
	b := newBucket(t).put("snap-a-1767225600", "snap-a-1767225601")
	require.NoError(t, b.store.Plant("backups/snap-a-1767225602", nil))
	b.mustRun(k3s, keepOne)
	b.holds("snap-a-1767225601", "snap-a-1767225602")
}

func TestOfBackupsWithEqualTimesTheLastWrittenStays(t *testing.T) {
	b := newBucket(t).put("2026-01-01-8", "2026-01-01-9", "2026-01-01-10")
	b.mustRun(retention.Layout{Pattern: `(?P<time>.{10})-\d+`, TimeFormat: time.DateOnly, OneSeries: true}, keepOne)
	b.holds("2026-01-01-10", "2026-01-01-9")
}

func TestForeignFilesInAndBesideABackupAreNeverTouched(t *testing.T) {
	const old, older, newest = "2020-01-02T00:00:00Z-000002", "2020-01-01T00:00:00Z", "2020-01-03T00:00:00Z-x y"
	b := newBucket(t)
	for _, name := range []string{older, old, newest} {
		b.put(name+"/", name+"/etcd.backup.gz", name+"/_etcd_backup.meta")
	}
	foreign := []string{old, old + "/notes.txt", old + "/sub/etcd.backup.gz", "control/etcd-cluster-spec", "control/" + old + "/etcd.backup.gz"}
	b.put(foreign...).put("control/etcd-cluster-spec")
	require.NoError(t, b.store.Plant("backups2/"+older+"/etcd.backup.gz", nil))

	res := b.mustRun(anyContent(retention.EtcdManagerLayout()), retention.Policy{Last: 1, Grace: time.Second})
	assert.ElementsMatch(t, append(foreign, "control/etcd-cluster-spec", "backups2/"+older+"/etcd.backup.gz",
		old+"/", newest+"/", newest+"/etcd.backup.gz", newest+"/_etcd_backup.meta"), b.stored())
	assert.EqualValues(t, len(foreign), res.Plan.Ignored.Files)
	assert.Len(t, b.plan(anyContent(retention.EtcdManagerLayout()), keepOne).Decisions, 1)
}

func TestAWholeFolderGoesWithAllItsHistory(t *testing.T) {
	b := newBucket(t).put("b1/", "b1/wal/", "b1/wal//odd\x01", "b1/tmp").softDelete("b1/tmp").backups("b1", "b1", "b10", "b10")
	res := b.mustRun(folders, retention.Policy{Last: 1, AllowShrink: true})
	b.holds("b10/data", "b10/data", "b10/meta", "b10/meta")
	assert.Equal(t, vfs.Tally{Files: 4, Versions: 8, Markers: 1, Bytes: res.Plan.Decisions[0].Size}, res.Report.Removed)
	assert.Equal(t, vfs.Tally{Files: 2, Versions: 4, Bytes: res.Plan.Decisions[1].Size}, res.Report.Kept)
}

func TestAnyFileMakesABackupCompleteAtAnyDepth(t *testing.T) {
	anyFile := retention.Layout{Pattern: `b\d`, OneSeries: true, Folder: true, LastFile: "*"}
	b := newBucket(t).put("b1/dump", "b2/db/dump", "b3/db/dump")
	b.mustRun(anyFile, retention.Policy{Last: 2, Grace: day})
	b.holds("b2/db/dump", "b3/db/dump")
}

func TestOnlyLimitsABackupThatAnyFileCompletes(t *testing.T) {
	dumps := retention.Layout{Pattern: `b\d`, OneSeries: true, Folder: true, LastFile: "*", Only: []string{"*.sql"}}
	b := newBucket(t).put("b1/a.sql", "b1/notes", "b2/a.sql", "b3/notes")
	b.mustRun(dumps, keepOne)
	b.holds("b1/notes", "b2/a.sql", "b3/notes")
}
