package vfs

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// historyOf reads entries, newest first. "v3" is data written at second 3, "m4" a
// marker, "s2" a snapshot, and "v3-5" data that a store without markers ended at 5,
// or at a time that it does not tell for "v3-".
func historyOf(text string) (entries []entry) {
	second := func(digits string) time.Time {
		if n, err := strconv.Atoi(digits); err == nil {
			return time.Unix(int64(n), 0)
		}
		return time.Time{}
	}
	for i, word := range strings.Fields(text) {
		written, replaced, ended := strings.Cut(word[1:], "-")
		entries = append(entries, entry{
			Key: "k", ModTime: second(written), Replaced: second(replaced),
			Current: i == 0 && !ended, DeleteMarker: word[0] == 'm', Snapshot: word[0] == 's',
		})
	}
	return entries
}

func TestDeletionsAreComparedAcrossStoresWithAndWithoutMarkers(t *testing.T) {
	for _, c := range []struct {
		first, second string
		want          DiffKind
	}{
		{"v5 m3 v1", "v5 v1-3", ""},
		{"v5 m4 m3 v1 m0", "v5 v1-3", ""},
		{"v5 v1", "v5 v1-5", ""},
		{"v5 m5 v1", "v5 v1-5", ""},
		{"m3 v1", "v1-3", ""},
		{"v1-", "m9 v1", ""},
		{"v5 m3 v1", "v5 v1-5", DiffChanged},
		{"v5 v1", "v5 v1-3", DiffChanged},
		{"v5 m3 v1", "v5 v1-4", DiffChanged},
		{"v5 m5 v1", "v5 v1", DiffChanged},
		{"v1", "v1-3", DiffChanged},
		{"v1-", "v1", DiffChanged},
		{"m3 v1", "v1-", DiffUnknown},
		{"v5 v1-5 s2", "v5 v1", DiffUnknown},
		{"s2", "", DiffUnknown},
	} {
		var got comparison
		store := func(text string) Traits { return Traits{Markers: !strings.Contains(text, "-")} }
		if err := got.alignHistories(historyOf(c.first), historyOf(c.second), store(c.first), store(c.second)); err != nil {
			got.fail(err)
		}
		assert.Equal(t, c.want, got.Kind, "%s and %s: %s", c.first, c.second, got.Reason)
	}
}
