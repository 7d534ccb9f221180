package retention_test

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

var (
	dated    = retention.Layout{Pattern: `.*?(?P<time>\d{4}-\d\d-\d\d).*`, TimeFormat: time.DateOnly}
	hourly   = retention.Layout{Pattern: `.*?(?P<time>\d{4}-\d\d-\d\d_\d{4}).*`, TimeFormat: "2006-01-02_1504"}
	anyName  = retention.Layout{Pattern: `.+`, OneSeries: true}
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

func TestANewClustersFolderIsNothingToDo(t *testing.T) {
	b := newBucket(t).put(days(1, 12, "control/@/_command.json")...)
	assert.EqualValues(t, 12, b.mustRun(anyContent(retention.EtcdManagerLayout()), keepOne).Plan.Ignored.Files)
	_, err := b.put("main/control/spec").run(anyContent(retention.EtcdManagerLayout()), keepOne)
	assert.ErrorIs(t, err, retention.ErrNoBackups)
}

func TestNamesThatDifferInMoreThanTheirTimeAreRefused(t *testing.T) {
	for name, names := range map[string][]string{
		"one stopped before the other began": slices.Concat(days(1, 3, "crm-@.sql"), days(4, 6, "shop-@.sql")),
		"taking turns":                       days(1, 3, "db-1-@.gz", "db-2-@.gz"),
		"one by hand":                        {"db-2025-01-01-manual.gz", "db-2025-01-02.gz", "db-2025-01-03.gz"},
		"parts":                              days(1, 3, "db-@.tar.001", "db-@.tar.002"),
	} {
		t.Run(name, func(t *testing.T) {
			b := newBucket(t).put(names...)
			b.refuses(dated, keepOne, "OneSeries", names[len(names)-1])
			layout := dated
			layout.OneSeries = true
			b.mustRun(layout, keepOne)
			b.holds(names[len(names)-1])
		})
	}
}

func TestAGroupSaysOnlyWhatItsPartHolds(t *testing.T) {
	layout := retention.Layout{Pattern: `(?P<group>[a-z]+)-(?P<time>[\d-]{10}).*`, TimeFormat: time.DateOnly}
	b := newBucket(t).put(days(1, 3, "crm-@.sql")...).put(days(4, 6, "shop-@.tar")...)
	b.mustRun(layout, keepOne)
	b.holds("crm-2025-01-03.sql", "shop-2025-01-06.tar")
	b.put("shop-2025-01-07.incremental.tar").refuses(layout, keepOne, "OneSeries", "incremental")
}

func TestAPatternWithoutPartsMustSayThatItIsOneSeries(t *testing.T) {
	b := newBucket(t).put("a1", "b1", "a2", "b2")
	b.refuses(retention.Layout{Pattern: `.+`}, keepOne, "OneSeries", "neither a time part nor a group part")
	b.mustRun(retention.Layout{Pattern: `(?P<group>.)\d`}, keepOne)
	b.holds("a2", "b2")
	b.mustRun(anyName, keepOne)
	b.holds("b2")
}

func TestAChangeOfCompressionIsNoNewSeries(t *testing.T) {
	b := newBucket(t).put("2025-01-01.tar", "2025-01-02.tar.gz", "2025-01-03.tgz", "2025-01-04.tar.ZST")
	b.mustRun(dated, keepOne)
	b.holds("2025-01-04.tar.ZST")
}

func TestFilesWithTheSameTimeStayOrGoTogether(t *testing.T) {
	forms := []string{"crm-@.sql", "crm-@.sql.gz"}
	for _, policy := range []retention.Policy{{Last: 2}, twoDaily, {Daily: periods{Count: 2, Oldest: true}}} {
		b := newBucket(t).put(days(1, 4, forms...)...)
		b.mustRun(dated, policy)
		b.holds(days(3, 4, forms...)...)
	}
	b := newBucket(t).put(days(1, 3, forms...)...)
	b.mustRun(dated, retention.Policy{Last: 1, Pinned: func(b retention.Backup) (bool, error) { return b.Name == "crm-2025-01-01.sql", nil }})
	b.holds(slices.Concat(days(1, 1, forms...), days(3, 3, forms...))...)
}

func TestAChecksumOrATemporaryFileIsNeverTakenForABackup(t *testing.T) {
	oneSeries := dated
	oneSeries.OneSeries = true
	for _, layout := range []retention.Layout{oneSeries, {Pattern: `\.?(?P<group>db)-.*`}} {
		for _, form := range []string{"db-@.sql.part", "db-@.sql.sha256", "db-@.log", ".db-@.sql.Xa81bQ"} {
			newBucket(t).put(days(1, 3, "db-@.sql")...).put(days(4, 5, form)...).refuses(layout, keepOne, "Pattern", "2025-01-04")
		}
		b := newBucket(t).put(days(1, 3, "db-@.log")...)
		b.mustRun(layout, keepOne)
		b.holds("db-2025-01-03.log")
	}
}

func TestNumberedPartsAreNoFractionsOfASecond(t *testing.T) {
	b := newBucket(t).put(days(1, 3, "@_010000.001", "@_010000.002")...)
	b.mustRun(retention.Layout{Pattern: `(?P<time>.+)`, TimeFormat: "2006-01-02_150405"}, twoDaily)
	b.holds(days(2, 3, "@_010000.001", "@_010000.002")...)
}
