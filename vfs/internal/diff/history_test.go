package diff

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/report"
)

// historyOf reads entries, newest first. "v3" is data written at second 3, "m4" a
// marker, "s2" a snapshot, and "v3-5" data that a store without markers ended at 5,
// or at a time that it does not tell for "v3-".
func historyOf(text string) (entries []driver.Entry) {
	second := func(digits string) time.Time {
		if n, err := strconv.Atoi(digits); err == nil {
			return time.Unix(int64(n), 0)
		}
		return time.Time{}
	}
	for i, word := range strings.Fields(text) {
		written, replaced, ended := strings.Cut(word[1:], "-")
		entries = append(entries, driver.Entry{
			Key: "k", ModTime: second(written), Replaced: second(replaced),
			Current: i == 0 && !ended, DeleteMarker: word[0] == 'm', Snapshot: word[0] == 's',
		})
	}
	return entries
}

func TestDeletionsAreComparedAcrossStoresWithAndWithoutMarkers(t *testing.T) {
	for _, c := range []struct {
		first, second string
		want          report.DiffKind
	}{
		{"v5 m3 v1", "v5 v1-3", ""},
		{"v5 m4 m3 v1 m0", "v5 v1-3", ""},
		{"v5 v1", "v5 v1-5", ""},
		{"v5 m5 v1", "v5 v1-5", ""},
		{"m3 v1", "v1-3", ""},
		{"v1-", "m9 v1", ""},
		{"v5 m3 v1", "v5 v1-5", report.DiffChanged},
		{"v5 v1", "v5 v1-3", report.DiffChanged},
		{"v5 m3 v1", "v5 v1-4", report.DiffChanged},
		{"v5 m5 v1", "v5 v1", report.DiffChanged},
		{"v1", "v1-3", report.DiffChanged},
		{"v1-", "v1", report.DiffChanged},
		{"m3 v1", "v1-", report.DiffUnknown},
		{"v5 v1-5 s2", "v5 v1", report.DiffUnknown},
		{"s2", "", report.DiffUnknown},
	} {
		var got comparison
		store := func(text string) driver.Traits { return driver.Traits{Markers: !strings.Contains(text, "-")} }
		if err := got.alignHistories(historyOf(c.first), historyOf(c.second), store(c.first), store(c.second)); err != nil {
			got.fail(err)
		}
		assert.Equal(t, c.want, got.Kind, "%s and %s: %s", c.first, c.second, got.Reason)
	}
}
