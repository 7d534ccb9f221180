package retention_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs/retention"
)

// Sizes of a real dump, of one that was cut, and of a compressed nothing.
const whole, cut, stub = 100_000, 7000, 20

// endOf is the end of a day in January 2025.
func endOf(day int) time.Time { return time.Date(2025, 1, day, 23, 59, 0, 0, time.UTC) }

func (b *bucket) putSized(size int, names ...string) *bucket {
	for _, name := range names {
		b.clock = b.clock.Add(time.Second)
		require.NoError(b, b.store.Plant("backups/"+name, bytes.Repeat([]byte("x"), size)))
	}
	return b
}

func TestAFailedDumpLaterInTheDayDoesNotTakeTheGoodOnesPlace(t *testing.T) {
	for _, size := range []int{0, stub, cut} {
		b := newBucket(t).putSized(whole, days(1, 6, "@_0200")...).putSized(size, days(1, 6, "@_1400")...)
		plan := b.mustRun(hourly, retention.Policy{Daily: periods{Count: 5}}).Plan
		b.holds(days(2, 6, "@_0200", "@_1400")...)
		assert.Equal(t, retention.KeepDaily, reasons(plan)["2025-01-06_0200"])
		assert.Equal(t, time.Date(2025, 1, 6, 2, 0, 0, 0, time.UTC), plan.Newest()[""])
	}
}

func TestAFailedDumpEarlierInTheDayIsNotTheOldestThatStaysAlone(t *testing.T) {
	b := newBucket(t).putSized(stub, days(1, 3, "@_0100")...).putSized(whole, days(1, 3, "@_0200", "@_0300")...)
	b.mustRun(hourly, retention.Policy{Daily: periods{Count: 2, Oldest: true}})
	b.holds(append(days(2, 3, "@_0100", "@_0200"), "2025-01-03_0300")...)
}

func TestCutDumpsPushOutNoGoodOneAndAreNoSignOfLife(t *testing.T) {
	b := newBucket(t).putSized(whole, days(1, 4, "@")...).putSized(cut, days(5, 12, "@")...)
	res, err := b.runAt(endOf(12), dated, retention.Policy{Last: 3, MaxAge: 2 * day})
	assert.ErrorIs(t, err, retention.ErrStale)
	assert.ErrorContains(t, err, "far smaller")
	assert.Equal(t, retention.KeepSmall, reasons(res.Plan)["2025-01-12"])
	b.holds(slices.Concat(days(2, 4, "@"), days(10, 12, "@"))...)
}

func TestALastingShrinkIsTakenForRealButLeavesTheLastLargeBackup(t *testing.T) {
	b := newBucket(t).ago(now.Sub(endOf(4))).putSized(whole, days(1, 4, "@")...)
	policy := retention.Policy{Last: 3, MaxAge: 2 * day}
	var err error
	for d := 5; d <= 20; d++ {
		_, err = b.putSized(cut, days(d, d, "@")...).runAt(endOf(d), dated, policy)
	}
	assert.NoError(t, err)
	b.holds(slices.Concat(days(4, 4, "@"), days(18, 20, "@"))...)

	policy.AllowShrink = true
	_, err = b.runAt(endOf(20), dated, policy)
	assert.NoError(t, err)
	b.holds(days(18, 20, "@")...)
}

func TestStubsAreNeverTakenForAShrink(t *testing.T) {
	b := newBucket(t).putSized(whole, days(1, 4, "@")...).putSized(stub, days(5, 31, "@")...)
	_, err := b.runAt(endOf(31), dated, retention.Policy{Last: 3, MaxAge: 2 * day})
	assert.ErrorIs(t, err, retention.ErrStale)
	b.holds(slices.Concat(days(2, 4, "@"), days(29, 31, "@"))...)
}

func TestOneCutDumpOfAMonthlySeriesIsNoLastingShrink(t *testing.T) {
	b := newBucket(t).putSized(whole, "2025-01-01", "2025-02-01").putSized(cut, "2025-03-01")
	assert.Empty(t, b.mustRun(dated, retention.Policy{Last: 2}).Removals)
}

func TestTheLastLargeBackupStaysWhileTheNewerAreUnderHalfOfIt(t *testing.T) {
	for size, stays := range map[int][]string{whole/2 - 1: days(2, 2, "@"), whole / 2: nil} {
		b := newBucket(t).putSized(whole, days(1, 2, "@")...).putSized(size, days(3, 5, "@")...)
		for range 2 {
			b.mustRun(dated, twoDaily)
			b.holds(append(stays, days(4, 5, "@")...)...)
		}
	}
}

func TestABackupIsAsLargeAsItsCurrentVersion(t *testing.T) {
	b := newBucket(t).putSized(whole, days(1, 3, "@")...).putSized(stub, days(3, 3, "@")...)
	b.mustRun(dated, keepOne)
	b.holds("2025-01-02", "2025-01-03", "2025-01-03")

	// However often it was uploaded, it is no larger than the next.
	b = newBucket(t).putSized(cut, slices.Repeat([]string{"2025-01-01"}, 13)...).putSized(cut, "2025-01-02")
	b.mustRun(dated, keepOne)
	b.holds("2025-01-02")

	// The only data is in an old version.
	b = newBucket(t).putSized(whole, days(1, 2, "@")...).putSized(stub, days(1, 3, "@")...)
	b.mustRun(dated, keepOne)
	b.holds("2025-01-02", "2025-01-02", "2025-01-03")
}

func TestNothingIsPurgedFromASeriesWithoutASoundBackup(t *testing.T) {
	policy := retention.Policy{Last: 1, Grace: day}
	b := newBucket(t).putSized(whole, days(1, 3, "@")...).softDelete(days(1, 3, "@")...)
	assert.Empty(t, b.mustRun(dated, policy).Removals)
	assert.Empty(t, b.putSized(stub, "2025-01-04").mustRun(dated, policy).Removals)

	b.putSized(whole, "2025-01-05").mustRun(dated, policy)
	b.holds("2025-01-05")
}

func TestASoftDeletedBackupThatIsTheNewestGoesAfterItsGrace(t *testing.T) {
	b := newBucket(t).putSized(whole, days(1, 2, "@")...).softDelete("2025-01-02")
	b.mustRun(dated, retention.Policy{Last: 1, Grace: day})
	b.holds("2025-01-01")
}

func TestAnEmptyBackupFillsNoPlace(t *testing.T) {
	b := newBucket(t).putEmpty(days(1, 1, "@")...).put(days(2, 5, "@")...).putEmpty(days(5, 6, "@")...)
	res := b.mustRun(dated, twoDaily)
	b.holds("2025-01-03", "2025-01-04", "2025-01-05", "2025-01-05", "2025-01-06")
	assert.EqualValues(t, "empty", reasons(res.Plan)["2025-01-05"], "its current version is empty")

	for _, layout := range []retention.Layout{folders, {Pattern: `b\d`, Folder: true, LastFile: "meta", OneSeries: true}} {
		b = newBucket(t).backups("b1", "b2").putEmpty("b3/data").put("b3/meta")
		b.mustRun(layout, keepOne)
		assert.Equal(t, []string{"b2", "b3"}, b.folders())
	}

	b = newBucket(t).put("b1/data").putEmpty("b1/meta").put("b2/data").putEmpty("b2/meta")
	assert.Equal(t, retention.KeepLast, reasons(b.mustRun(folders, keepOne).Plan)["b2"], "an empty last file is only a sign")

	b = newBucket(t).put("2025-01-01").softDelete("2025-01-01").putEmpty("2025-01-02")
	res = b.mustRun(dated, retention.Policy{Last: 1, Grace: day})
	assert.Equal(t, retention.KeepOnlyCopy, reasons(res.Plan)["2025-01-01"])
}

func TestALinkFillsNoPlace(t *testing.T) {
	dir := t.TempDir()
	for i, name := range days(1, 3, "db-@.tar") {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("data"), 0o600))
		require.NoError(t, os.Chtimes(filepath.Join(dir, name), now, now.Add(time.Duration(i-9)*day)))
	}
	for _, link := range []string{"latest.tar", "db-2025-01-04.tar"} {
		if err := os.Symlink("db-2025-01-03.tar", filepath.Join(dir, link)); err != nil {
			t.Skip(err)
		}
	}
	root, err := localfs.Open(t.Context(), dir)
	require.NoError(t, err)
	for _, layout := range []retention.Layout{dated, anyName} {
		_, err = retention.Run(t.Context(), root, layout, keepOne)
		require.NoError(t, err)
		assert.FileExists(t, filepath.Join(dir, "db-2025-01-03.tar"))
		assert.FileExists(t, filepath.Join(dir, "latest.tar"))
		assert.NoFileExists(t, filepath.Join(dir, "db-2025-01-02.tar"))
	}
}

func TestAFileBetweenTheSizesDoesNotMakeStubsAShrink(t *testing.T) {
	b := newBucket(t).putSized(5_000_000, days(1, 3, "@")...).putSized(600_000, days(4, 4, "@")...).putSized(10<<10, days(5, 31, "@")...)
	_, err := b.runAt(endOf(31), dated, retention.Policy{Last: 3, MaxAge: 2 * day})
	assert.ErrorIs(t, err, retention.ErrStale)
	assert.Subset(t, b.stored(), days(1, 3, "@"))
}

func TestAShortPolicyKeepsWhatShowsThatAShrinkLasts(t *testing.T) {
	b := newBucket(t).putSized(whole, days(1, 1, "@")...)
	policy := retention.Policy{Last: 1, MaxAge: 2 * day}
	var err error
	for d := 2; d <= 20; d++ {
		_, err = b.putSized(cut, days(d, d, "@")...).runAt(endOf(d), dated, policy)
	}
	require.NoError(t, err)
	_, err = b.runAt(endOf(20), dated, policy)
	require.NoError(t, err)
	b.holds(slices.Concat(days(1, 1, "@"), days(18, 20, "@"))...)
}

func TestALargerFileDoesNotHideTheFailureOfARequiredOne(t *testing.T) {
	layout := retention.Layout{Pattern: `(?P<time>.+)`, TimeFormat: time.DateOnly, Folder: true, LastFile: "done", Required: []string{"db"}}
	b := newBucket(t).putSized(10*whole, days(1, 5, "@/files")...).put(days(1, 5, "@/done")...)
	b.putSized(whole, days(1, 3, "@/db")...).putSized(stub, days(4, 5, "@/db")...)
	_, err := b.runAt(endOf(5), layout, retention.Policy{Last: 2, MaxAge: day})
	assert.ErrorIs(t, err, retention.ErrStale)
	assert.Equal(t, days(2, 5, "@"), b.folders())
}
