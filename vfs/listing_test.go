package vfs_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func markersLast(_ driver.ListRequest, page *driver.Page) {
	isMarker := func(e driver.Entry) bool { return e.DeleteMarker }
	markers := slices.DeleteFunc(slices.Clone(page.Entries), func(e driver.Entry) bool { return !isMarker(e) })
	page.Entries = append(slices.DeleteFunc(page.Entries, isMarker), markers...)
}

func oldestFirst(_ driver.ListRequest, page *driver.Page) {
	slices.SortStableFunc(page.Entries, func(a, b driver.Entry) int { return -strings.Compare(a.Key, b.Key) })
	slices.Reverse(page.Entries)
}

// tied gives all entries one time, and then lets quirk at the page.
func tied(quirk func(driver.ListRequest, *driver.Page)) func(driver.ListRequest, *driver.Page) {
	return func(req driver.ListRequest, page *driver.Page) {
		for i := range page.Entries {
			page.Entries[i].ModTime = epoch
		}
		quirk(req, page)
	}
}

func listed(t *testing.T, p vfs.Path) (tree, error) {
	all := tree{}
	for v, err := range vfs.TreeVersions(t.Context(), p) {
		if err != nil {
			return nil, err
		}
		key := v.Path.(*fakePath).Key()
		all[key] = append(all[key], v.ID)
	}
	return all, nil
}

func TestAListingInAKnownWrongOrderIsRepaired(t *testing.T) {
	content := tree{"t/a": {"m2", "v2", "m1", "v1"}, "t/b": {"m"}, "t/c": {"v3", "m", "v2", "v1"}, "t/d": {"v1"}}
	for _, quirk := range []func(driver.ListRequest, *driver.Page){markersLast, oldestFirst} {
		for size := 1; size <= 10; size++ {
			f := newFake(t, content)
			f.pageSize, f.afterList = size, quirk
			got, err := listed(t, f.path("t"))
			if err != nil && size < 10 {
				assert.ErrorContains(t, err, "out of order")
				continue
			}
			assert.Equal(t, content, got, "page size %d", size)
		}
	}
}

func TestMarkersListedLastDoNotBringDeletedFilesBack(t *testing.T) {
	for _, quirk := range []func(driver.ListRequest, *driver.Page){markersLast, tied(markersLast)} {
		f := newFake(t, tree{"t/a": {"m2", "v2", "m1", "v1"}, "t/b": {"m2", "v2", "m1", "v1"}})
		f.afterList = quirk
		_, err := vfs.PurgeTree(t.Context(), f.path("t"), vfs.WithOnlyDeleted(0))
		require.NoError(t, err)
		assert.Empty(t, f.content())
	}
}

func TestAPruneKeepsTheNewestOfVersionsListedOldestFirst(t *testing.T) {
	for _, quirk := range []func(driver.ListRequest, *driver.Page){oldestFirst, tied(oldestFirst)} {
		f := newFake(t, tree{"k": history("v", 4)})
		f.afterList = quirk
		_, err := vfs.Prune(t.Context(), f.path("k"), vfs.PrunePolicy{Keep: 1})
		require.NoError(t, err)
		assert.Equal(t, tree{"k": {"v4", "v3"}}, f.content())
	}
}

func TestAnOrderThatCannotBeRepairedIsNotActedOn(t *testing.T) {
	content := tree{"t/k": {"m2", "v2", "m1", "v1"}}
	f := newFake(t, content)
	f.afterList = tied(markersLast)
	_, err := listed(t, f.path("t"))
	assert.ErrorContains(t, err, "out of order")
	_, err = vfs.PruneTree(t.Context(), f.path("t"), vfs.PrunePolicy{Keep: 1})
	assert.ErrorContains(t, err, "out of order")
	assert.Equal(t, content, f.content())
}

func TestAClockThatWasSetBackStopsAPruneButNoReader(t *testing.T) {
	content := tree{"t/k": history("v", 4)}
	f := newFake(t, content)
	f.afterList = func(_ driver.ListRequest, page *driver.Page) { page.Entries[1].ModTime = epoch.Add(-time.Hour) }
	got, err := listed(t, f.path("t"))
	require.NoError(t, err)
	assert.Equal(t, content, got)
	_, err = vfs.PruneTree(t.Context(), f.path("t"), vfs.PrunePolicy{Keep: 1})
	assert.ErrorContains(t, err, "out of order")
	assert.Equal(t, content, f.content())
}

func TestAHistoryThatAPageCutsIsReadWholeOrNotAtAll(t *testing.T) {
	content := tree{"t/a": {"v1"}, "t/k": {"m", "v2", "v1"}, "t/z": {"v1"}}
	for size := 1; size <= 5; size++ {
		f := newFake(t, content)
		f.pageSize, f.lostCursor = size, "always skip"
		got, err := listed(t, f.path("t"))
		usage, usageErr := vfs.MeasureUsage(t.Context(), f.path("t"))
		if size < 3 {
			assert.ErrorContains(t, err, "t/k")
			assert.ErrorContains(t, usageErr, "t/k")
			continue
		}
		require.NoError(t, errors.Join(err, usageErr))
		assert.Equal(t, content, got)
		assert.EqualValues(t, 2, usage.Total.Deleted.Versions)
	}
}

func TestAFileThatComesBackLaterInAListingIsAnError(t *testing.T) {
	f := newFake(t, tree{"t/a": {"m", "v1"}, "t/b": {"v1"}, "t/c": {"v1"}})
	f.pageSize = 3
	var late driver.Entry
	f.afterList = func(req driver.ListRequest, page *driver.Page) {
		if req.Cursor == "" {
			late = page.Entries[1]
			page.Entries = slices.Delete(page.Entries, 1, 2)
		} else {
			page.Entries = append(page.Entries, late)
		}
	}
	_, err := listed(t, f.path("t"))
	assert.ErrorContains(t, err, "one piece")
}

func TestAHeadAboveSkippedVersionsIsNotDeleted(t *testing.T) {
	f := newFake(t, tree{"k": {"m", "v1"}})
	f.pageSize, f.lostCursor = 1, "always skip"
	_, err := vfs.PurgeVersion(t.Context(), f.path("k"), "m")
	assert.ErrorIs(t, err, vfs.ErrConflict)
	assert.ErrorIs(t, f.path("k").RemoveAllVersions(t.Context()), vfs.ErrConflict)
	assert.Equal(t, tree{"k": {"m", "v1"}}, f.content())
}

func TestAgesCountByTheStoresClock(t *testing.T) {
	content := tree{"t/k": {"m", "v1"}}
	for _, clock := range []time.Time{epoch.Add(day + time.Minute), time.Now().Add(time.Hour)} {
		f := newFake(t, content)
		f.afterList = func(_ driver.ListRequest, page *driver.Page) { page.Now = clock }
		_, purgeErr := vfs.PurgeTree(t.Context(), f.path("t"), vfs.WithOnlyDeleted(30*day))
		_, pruneErr := vfs.PruneTree(t.Context(), f.path("t"), vfs.PrunePolicy{KeepFor: 30 * day})
		assert.Equal(t, content, f.content())
		for _, err := range []error{purgeErr, pruneErr} {
			if clock.Before(time.Now()) {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, "clock")
			}
		}
		_, err := vfs.PurgeTree(t.Context(), f.path("t"), vfs.WithOnlyDeleted(30*day), vfs.WithNow(epoch.Add(31*day)))
		require.NoError(t, err)
		assert.Empty(t, f.content())
	}
}

// Writes that race are dated a little out of their order.
func TestTimesThatRacedLoseNoEntryAndRefuseNoStore(t *testing.T) {
	short, long := []string{"m2", "v4", "m1", "v3", "v2", "v1"}, history("v", 1002)
	long[1], long[1000] = "m2", "m1"
	for _, c := range []struct {
		ids          []string
		late, pageOf []int
	}{{short, []int{1, 2, 3, 4, 5}, []int{1, 2, 3, 4, 5, 7}}, {long, []int{2, 500, 999, 1000, 1001}, []int{500, 1000}}} {
		for _, late := range c.late {
			for _, size := range c.pageOf {
				for _, dialect := range []string{"", "replay"} {
					content := tree{"t/k": c.ids}
					f := newFake(t, content)
					f.pageSize, f.lostCursor = size, dialect
					before := f.files["t/k"][late-1].ModTime
					f.afterList = func(_ driver.ListRequest, page *driver.Page) {
						if i := slices.IndexFunc(page.Entries, func(e driver.Entry) bool { return e.VersionID == c.ids[late] }); i >= 0 {
							page.Entries[i].ModTime = before.Add(5 * time.Millisecond)
						}
					}
					got, err := listed(t, f.path("t"))
					require.NoError(t, err, "entry %d, page size %d", late, size)
					if size < 3 { // such a page cannot show whether the store lists its markers last
						slices.Sort(got["t/k"])
						content["t/k"] = slices.Sorted(slices.Values(c.ids))
					}
					require.True(t, slices.Equal(content["t/k"], got["t/k"]), "entry %d, page size %d: %.20v", late, size, got)
				}
			}
		}
	}
}

func TestANullVersionThatIsDatedOutOfOrderStopsAPrune(t *testing.T) {
	content := tree{"k": {"v3", "v2", "null"}}
	f := newFake(t, content)
	f.afterList = func(_ driver.ListRequest, page *driver.Page) { page.Entries[1].ModTime = epoch.Add(-time.Hour) }
	_, err := vfs.Prune(t.Context(), f.path("k"), vfs.PrunePolicy{Keep: 1})
	assert.ErrorContains(t, err, "out of order")
	assert.Equal(t, content, f.content())
}
