package retention_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs/retention"
)

func TestWriteTimesThatContradictTheNamesAreRefused(t *testing.T) {
	for _, last := range []string{"db-2024-12-01.tar", "notes"} {
		b := newBucket(t).put(days(1, 3, "db-@.tar")...).put(last)
		b.refuses(anyName, keepOne, "ByWriteTime", "db-2025-01-03.tar")
		b.mustRun(retention.Layout{Pattern: `.+`, OneSeries: true, ByWriteTime: true}, keepOne)
		b.holds(last)
	}
}

func TestAZonesAbbreviationIsUnderstoodOrRefused(t *testing.T) {
	layout := retention.Layout{Pattern: `(?P<time>.+)`, TimeFormat: "2006-01-02_1504_MST"}
	b := newBucket(t).put("2025-10-26_0210_CET", "2025-10-26_0240_CEST")
	b.mustRun(layout, keepOne)
	b.holds("2025-10-26_0210_CET")

	b = newBucket(t).put("2025-10-26_0210_+02", "2025-10-26_0240_+03")
	b.mustRun(layout, keepOne)
	b.holds("2025-10-26_0210_+02")

	b = newBucket(t).put("2025-11-02_0110_CST", "2025-11-02_0140_CDT")
	b.refuses(layout, keepOne, "Location", "CST")
	var err error
	layout.Location, err = time.LoadLocation("America/Chicago")
	require.NoError(t, err)
	text, err := json.Marshal(b.plan(layout, keepOne)) // which drops the zone
	require.NoError(t, err)
	var saved retention.Plan
	require.NoError(t, json.Unmarshal(text, &saved))
	_, err = retention.Apply(b.ctx, b.root, saved)
	require.NoError(t, err)
	b.holds("2025-11-02_0110_CST")
}

func TestTheRepeatedHourDoesNotCostTheNewestBackup(t *testing.T) {
	const oldest, first, second = "2025-10-26_0140", "2025-10-26_0240", "2025-10-26_0210"
	b := newBucket(t).put(oldest, first, second)
	b.mustRun(hourly, keepOne)
	b.holds(second, first)

	// A copy has lost the order of the writes, but the zone shows that the hour is in doubt.
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	layout := hourly
	layout.Location = berlin
	b = newBucket(t).put(oldest, second, first)
	b.mustRun(layout, keepOne)
	b.holds(second, first)
}

func TestANameThatWasDatedAheadDoesNotCostTheNewestBackup(t *testing.T) {
	b := newBucket(t).put("2026-03-03").ago(5*day).put("2026-02-26", "2026-02-27")
	b.mustRun(dated, keepOne)
	b.holds("2026-02-27", "2026-03-03")
}

// putOnTime writes each backup at the end of the day in its name.
func (b *bucket) putOnTime(format string, names ...string) *bucket {
	for _, name := range names {
		taken, err := time.Parse(format, name)
		require.NoError(b, err)
		b.clock = taken.Add(23 * time.Hour)
		b.put(name)
	}
	return b
}

func TestAFormatWithDayAndMonthSwappedIsRefused(t *testing.T) {
	swapped := retention.Layout{Pattern: `(?P<time>.+)`, TimeFormat: "2006-02-01"}
	newBucket(t).put("2025-11-10", "2025-11-30").refuses(swapped, keepOne, "TimeFormat", `"2025-11-30" can only be read as "2006-01-02"`)
	newBucket(t).put("2025-11-10", "2025-11-12", "2025-12-01").refuses(swapped, keepOne, "TimeFormat", "were written")
	// Within one month the order is the same both ways, but the ages are not.
	newBucket(t).putOnTime(time.DateOnly, "2025-12-01", "2025-12-02", "2025-12-03").refuses(swapped, keepOne, "TimeFormat", "were written")
}

func TestAFormatWithTheDayFirstIsTakenWhereItFits(t *testing.T) {
	const format = "02.01.2006"
	layout := retention.Layout{Pattern: `(?P<time>.+)`, TimeFormat: format}
	for _, b := range []*bucket{
		newBucket(t).putOnTime(format, "10.11.2025", "12.11.2025", "01.12.2025"),
		newBucket(t).put("10.11.2025", "12.11.2025", "01.12.2025"),
		newBucket(t).put("01.12.2025", "10.11.2025", "30.11.2025"), // copied in the order of the names
	} {
		assert.Len(t, b.mustRun(layout, keepOne).Removals, 2)
		b.holds("01.12.2025")
	}
}

func TestAStrayNameIsOnlyIgnoredWhereOthersProveTheFormat(t *testing.T) {
	b := newBucket(t).put("2025-11-29", "2025-11-30", "2025-30-11")
	b.mustRun(dated, keepOne)
	b.holds("2025-11-30", "2025-30-11")
}

func TestAFormatWithDayAndYearSwappedIsRefused(t *testing.T) {
	b := newBucket(t).putOnTime("02-01-06", "29-11-25", "30-11-25", "01-12-25")
	b.refuses(retention.Layout{Pattern: `(?P<time>.+)`, TimeFormat: "06-01-02"}, keepOne, "TimeFormat", `"02-01-06"`)
	b.mustRun(retention.Layout{Pattern: `(?P<time>.+)`, TimeFormat: "02-01-06"}, keepOne)
	b.holds("01-12-25")
}

func TestANameThatWasDatedBackDoesNotCostTheNewestBackup(t *testing.T) {
	b := newBucket(t).putOnTime(time.DateOnly, "2025-12-30", "2025-12-31")
	b.clock = b.clock.Add(day)
	b.put("2025-01-01").mustRun(dated, keepOne)
	b.holds("2025-01-01", "2025-12-31")
	b.putOnTime(time.DateOnly, "2026-01-02").mustRun(dated, keepOne)
	b.holds("2026-01-02")
}

func TestANameWithOnlyADateIsAsOldAsItsWriteOnThatDay(t *testing.T) {
	b := newBucket(t).putOnTime(time.DateOnly, "2026-03-03")
	b.mustRun(dated, retention.Policy{Last: 1, MaxAge: 14 * time.Hour})
	_, err := b.run(dated, retention.Policy{Last: 1, MaxAge: 12 * time.Hour})
	assert.ErrorIs(t, err, retention.ErrStale)
}
