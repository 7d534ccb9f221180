package retention_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

var (
	dated    = retention.Layout{Pattern: `.*?(?P<time>\d{4}-\d\d-\d\d).*`, TimeFormat: time.DateOnly}
	hourly   = retention.Layout{Pattern: `.*?(?P<time>\d{4}-\d\d-\d\d_\d{4}).*`, TimeFormat: "2006-01-02_1504"}
	anyName  = retention.Layout{Pattern: `.+`}
	twoDaily = retention.Policy{Daily: periods{Count: 2}}
)

// days has each form for each of some days in January 2025, which @ stands for.
func days(from, to int, forms ...string) (names []string) {
	for d := from; d <= to; d++ {
		for _, form := range forms {
			names = append(names, strings.ReplaceAll(form, "@", fmt.Sprintf("2025-01-%02d", d)))
		}
	}
	return names
}

func (b *bucket) putEmpty(names ...string) *bucket {
	for _, name := range names {
		b.clock = b.clock.Add(time.Second)
		require.NoError(b, b.store.Plant("backups/"+name, nil))
	}
	return b
}

// refuses checks that a run deletes nothing, and names the field that would let it go ahead.
func (b *bucket) refuses(layout retention.Layout, policy retention.Policy, field, cause string) {
	b.Helper()
	before := b.stored()
	_, err := b.run(layout, policy)
	b.holds(before...)
	var op *vfs.OpError
	require.ErrorAs(b, err, &op)
	assert.ErrorIs(b, err, fs.ErrInvalid)
	assert.ErrorContains(b, err, cause)
	assert.Equal(b, field, op.Option)
}

func TestFilesWithTheSameTimeStayOrGoTogether(t *testing.T) {
	for _, forms := range [][]string{
		{"crm-@.gz", "crm-@.gz.sha256"}, {"crm-@.gz", "crm-@.err"}, {"crm-@.gz", "crm-@.json"},
		{"crm-@.gz", "shop-@.gz"}, {"crm-@.tar.001", "crm-@.tar.002"},
	} {
		for _, policy := range []retention.Policy{{Last: 2}, twoDaily, {Daily: periods{Count: 2, Oldest: true}}} {
			b := newBucket(t).put(days(1, 4, forms...)...)
			b.mustRun(dated, policy)
			assert.ElementsMatch(t, days(3, 4, forms...), b.stored())
		}
	}
	b := newBucket(t).put(days(1, 3, "@.001", "@.002")...)
	b.mustRun(dated, retention.Policy{Last: 1, Pinned: func(b retention.Backup) (bool, error) { return b.Name == "2025-01-01.001", nil }})
	b.holds("2025-01-01.001", "2025-01-01.002", "2025-01-03.001", "2025-01-03.002")
}

func TestACompanionFileFillsNoPlace(t *testing.T) {
	for _, form := range []string{"db-@.gz.sha256", "db-@.gz.SIG", "db-@.log", "db-@.gz.part", "db-@.gz.tmp", ".db-@.gz.Xa81bQ"} {
		for _, layout := range []retention.Layout{dated, anyName} {
			b := newBucket(t).put(days(1, 3, "db-@.gz")...).put(days(4, 5, form)...)
			b.mustRun(layout, retention.Policy{Last: 2})
			assert.ElementsMatch(t, append(days(2, 3, "db-@.gz"), days(4, 5, form)...), b.stored())
		}
	}
	b := newBucket(t).put(days(1, 3, "db-@.gz.md5", "db-@.gz", "db-@.gz.sig")...)
	b.mustRun(anyName, keepOne)
	b.holds(days(3, 3, "db-@.gz", "db-@.gz.md5", "db-@.gz.sig")...)
}

func TestAnEmptyBackupFillsNoPlace(t *testing.T) {
	b := newBucket(t).putEmpty(days(1, 1, "@")...).put(days(2, 5, "@")...).putEmpty(days(5, 6, "@")...)
	res := b.mustRun(dated, twoDaily)
	b.holds("2025-01-03", "2025-01-04", "2025-01-05", "2025-01-05", "2025-01-06")
	assert.EqualValues(t, "empty", reasons(res.Plan)["2025-01-05"], "its current version is empty")

	for _, layout := range []retention.Layout{folders, {Pattern: `b\d`, Folder: true, LastFile: "meta"}} {
		b = newBucket(t).backups("b1", "b2").putEmpty("b3/data").put("b3/data.md5", "b3/meta")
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

func TestAPlanThatWouldEndASecondSeriesIsRefused(t *testing.T) {
	for _, names := range [][]string{
		days(1, 3, "crm-@_0200.gz", "shop-@_0300.gz"),
		days(1, 3, "crm-@_0200.asc", "shop-@_0300.asc"),
		days(1, 3, "@_0200-db1.gz", "@_0300-db2.gz"),
		days(1, 3, "k8s-@_0200.gz", "k8s-@_0201.json"),
		days(1, 3, "a8f3c21-@_0200.gz", "9e1d07b-@_0300.gz"),
		days(1, 3, "db-1-@_0100.gz", "db-2-@_0200.gz"),
		days(1, 3, "@_0200-node001.gz", "@_0300-node002.gz"),
		days(1, 3, "10.0.0.1-@_0200.gz", "10.0.0.2-@_0300.gz"),
		{"1-2025-01-01_0200", "2-2025-01-02_0200", "1-2025-01-03_0200", "2-2025-01-04_0200", "1-2025-01-05_0200", "2-2025-01-06_0200"},
	} {
		for _, layout := range []retention.Layout{hourly, anyName} {
			b := newBucket(t).put(names...)
			b.refuses(layout, keepOne, "OneSeries", names[len(names)-2])
			layout.OneSeries = true
			b.mustRun(layout, keepOne)
			b.holds(names[len(names)-1])
		}
	}
}

func rotating(slots int) (names []string) {
	for d := 1; d <= 25; d++ {
		names = append(names, days(d, d, fmt.Sprintf("db-%d-@.gz", d%slots))...)
	}
	return names
}

func TestTheLastOfAnOccasionalFormStaysRunAfterRun(t *testing.T) {
	for _, other := range [][]string{days(3, 3, "a-@-manual"), days(3, 5, "b-@")} {
		b := newBucket(t).put(days(1, 2, "a-@")...).put(other...).put(days(6, 8, "a-@")...)
		last := other[len(other)-1]
		for range 2 {
			assert.EqualValues(t, "other-series", reasons(b.mustRun(dated, keepOne).Plan)[last])
			assert.ElementsMatch(t, []string{"a-2025-01-02", last, "a-2025-01-08"}, b.stored())
		}
		layout := dated
		layout.OneSeries = true
		b.mustRun(layout, keepOne)
		b.holds("a-2025-01-08")
	}
}

func TestNumberedSeriesOutlastDailyRuns(t *testing.T) {
	b := newBucket(t).put(days(1, 1, "db-1-@_0100", "db-2-@_0200")...)
	for d := 2; d < 8; d++ {
		today := days(d, d, "db-1-@_0100", "db-2-@_0200")
		b.put(today...).mustRun(hourly, keepOne)
		b.mustRun(hourly, keepOne)
		assert.ElementsMatch(t, append(today, days(d-1, d-1, "db-2-@_0200")...), b.stored())
	}
}

func TestACollapseInSizeDoesNotCostTheLastLargeBackup(t *testing.T) {
	for form, size := range map[string]int{"db-@.gz": 100_000, "db-@.report": 1000} {
		b := newBucket(t)
		for _, name := range days(1, 2, "db-@.gz") {
			require.NoError(t, b.store.Plant("backups/"+name, make([]byte, size)))
		}
		b.put(days(3, 5, form)...)
		for range 2 {
			assert.EqualValues(t, "last-large", reasons(b.mustRun(dated, twoDaily).Plan)["db-2025-01-02.gz"])
			assert.ElementsMatch(t, append(days(4, 5, form), "db-2025-01-02.gz"), b.stored())
		}
		b.mustRun(dated, retention.Policy{Last: 2, AllowShrink: true})
		b.holds(days(4, 5, form)...)
	}
}

func TestCompanionsAfterTheNewestBackupAreThinned(t *testing.T) {
	for _, form := range []string{"db-@.sql.asc", "db-@.log", "db-@.err"} {
		b := newBucket(t).put("db-2025-01-01.sql").put(days(2, 5, form)...)
		b.mustRun(dated, twoDaily)
		assert.ElementsMatch(t, append(days(4, 5, form), "db-2025-01-01.sql"), b.stored())
	}
}

func TestOrdinarySeriesAreThinned(t *testing.T) {
	for name, names := range map[string][]string{
		"logs alone":  days(1, 3, "app-@.log"),
		"renamed":     slices.Concat(days(1, 2, "db-@.gz"), days(3, 4, "db-@.zst")),
		"counters":    {"2025-01-01-000002", "2025-01-02-000001", "2025-01-03-000002"},
		"commits":     {"2025-01-01-1234567", "2025-01-02-a8f3c21", "2025-01-03-7654321"},
		"half days":   days(1, 3, "@_03AM.gz", "@_03PM.gz")[1:5],
		"summer time": {"2025-01-01_CET.gz", "2025-01-02_CEST.gz", "2025-01-03_CET.gz"},
		"many commits": {
			"2025-01-01-1234567", "2025-01-02-a8f3c21", "2025-01-03-ab12345", "2025-01-04-9e1d07b",
			"2025-01-05-ab90417", "2025-01-06-fadebcc", "2025-01-07-c04e7aa", "2025-01-08-e654321",
		},
		"hours":       days(1, 4, "db-@_03.gz", "db-@_15.gz")[:7],
		"weekdays":    rotating(7),
		"slots":       rotating(3),
		"day's names": {"2025-01-06.Monday.gz", "2025-01-07.Tuesday.gz", "2025-01-13.Monday.gz"},
	} {
		for _, layout := range []retention.Layout{dated, anyName} {
			t.Run(name, func(t *testing.T) {
				b := newBucket(t).put(names...)
				b.mustRun(layout, keepOne)
				assert.Equal(t, names[len(names)-1:], b.stored())
			})
		}
	}
	b := newBucket(t).putEmpty(days(1, 3, "@")...)
	b.mustRun(dated, keepOne)
	b.holds("2025-01-03")
}

func TestWriteTimesThatContradictTheNamesAreRefused(t *testing.T) {
	for _, last := range []string{"db-2024-12-01.tar", "notes"} {
		b := newBucket(t).put(days(1, 3, "db-@.tar")...).put(last)
		b.refuses(anyName, keepOne, "ByWriteTime", "db-2025-01-03.tar")
		b.mustRun(retention.Layout{Pattern: `.+`, ByWriteTime: true}, keepOne)
		b.holds(last)
	}
}

func TestTwoSeriesThatWereCopiedOneAfterTheOtherAreRefused(t *testing.T) {
	b := newBucket(t).put(days(1, 3, "crm-@.sql")...).put(days(1, 3, "shop-@.sql")...)
	b.refuses(anyName, keepOne, "OneSeries", "crm-2025-01-03.sql")

	// A change of name, also within a day, is no second series.
	b = newBucket(t).put(days(1, 3, "crm-@.sql")...).put(days(3, 5, "shop-@.sql")...)
	b.mustRun(anyName, keepOne)
	b.holds("shop-2025-01-05.sql")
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

func TestANewClustersFolderIsNothingToDo(t *testing.T) {
	b := newBucket(t).put(days(1, 12, "control/@/_command.json")...)
	assert.EqualValues(t, 12, b.mustRun(retention.EtcdManagerLayout(), keepOne).Plan.Ignored.Files)
	_, err := b.put("main/control/spec").run(retention.EtcdManagerLayout(), keepOne)
	assert.ErrorIs(t, err, retention.ErrNoBackups)
}
